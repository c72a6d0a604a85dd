"""Between reading and rewriting: have the change set decided, and turn it into units of work."""

import hashlib
from collections.abc import Iterable, Mapping, Sequence, Set
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import partial

import pyarrow as pa
import pyarrow.parquet as pq

from tagmill.model.base.digests import digest
from tagmill.pipelines.annotation.preparing import Run, is_outdated
from tagmill.pipelines.annotation.rewrites import Rewrite, Source
from tagmill.pipelines.annotation.staging import SPOOL, receipts_of, record_batches
from tagmill.pipelines.ingest.arrivals import arrivals_of, held_back, holders_of, inputs_after, inputs_as_read
from tagmill.pipelines.ingest.change_set import ChangeSet, Reach, decide
from tagmill.pipelines.ingest.faults import CUT_SHORT, ROWS_KEPT
from tagmill.pipelines.ingest.known import erased_hashes
from tagmill.pipelines.ingest.ledger import LEDGER, run_number
from tagmill.pipelines.ingest.likeness import COMPARED_CHARACTERS
from tagmill.pipelines.ingest.night import DocumentRef, Night
from tagmill.pipelines.ingest.options import check_no_option_is_dropped
from tagmill.pipelines.ingest.sharding import Receipt
from tagmill.pipelines.ingest.survey import find_prefix
from tagmill.pipelines.ingest.versions import LATE
from tagmill.pipelines.storage import store_for
from tagmill.pipelines.tables.compaction import compaction_groups
from tagmill.pipelines.tables.database import database, scan
from tagmill.pipelines.tables.folder import OutputFolder, ledger_name
from tagmill.pipelines.tables.schema import SCHEMA_IDS
from tagmill.pipelines.tables.snapshot import Input, StoredShard, settings_of
from tagmill.pipelines.work.counts import Counts, total
from tagmill.pipelines.work.reading import changed_during_run
from tagmill.pipelines.work.shipping import shipped_name

_MEMORY_LIMIT = "512MB"  # DuckDB's; it spills the rest


@dataclass(frozen=True, kw_only=True)
class Settlement:
    inputs: dict[int, Input]
    shards: list[StoredShard]  # stored, staged and late ones, in the order of the tables
    rewrites: list[Rewrite]
    unused: list[str]  # staged shards of inputs that have failed, from which the next run may go on
    read: Counts  # of the inputs that this run has read and accepted
    tombstones: int
    documents: dict[str, int] = field(default_factory=dict)  # as in `ChangeSet`
    holders: dict[str, list[int]] = field(default_factory=dict)
    failures: list[str]


def settle(run: Run, stored: Sequence[StoredShard], errors: Mapping[str, str]) -> Settlement:
    """Judge from the receipts, not from the engine, whose `errors` only explain those that are missing."""
    folder, plan, options, shards = run.folder, run.plan, run.options, run.sharding.shards
    fresh = receipts_of(folder, (shard.name for shard in shards))
    failures = folder.failures(shards, fresh, errors) if shards else []
    receipts = sorted(
        [*run.sharding.staged, *fresh.values()], key=lambda r: (r.extents[0].name, r.extents[0].extent.start)
    )
    accepted, erased = inputs_as_read(plan, shards, receipts), erased_hashes(folder)
    faults = {name: changed_during_run(name) for name in _overwritten(accepted, receipts)}
    faults |= {name: f"{name}: {fault}" for name, fault in held_back(plan, accepted, options).items()}
    while True:
        failures += [
            f"{line} {ROWS_KEPT}" if plan.reads[n].previous is not None else line
            for n, line in faults.items()
        ]
        accepted = {name: each for name, each in accepted.items() if name not in faults}
        used = [receipt for receipt in receipts if any(found.name in accepted for found in receipt.extents)]
        night = Night(
            run=run_number(run.job.started),
            holders=holders_of(plan, accepted, options),
            arrivals=arrivals_of(plan, accepted, used, options),
            has_refused=any(found.name not in accepted for receipt in used for found in receipt.extents),
            erased=erased if len(erased) != run.snapshot.tombstones else frozenset(),
            lost_shards=run.repair.lost,
            unique_ids=options.unique_ids and not options.limit,
            had_unique_ids=run.snapshot.has_unique_ids,
        )
        changes, files = _decided(folder, night, stored, [receipt.shard for receipt in used])
        if not (
            faults := {
                name: f"{name}: {CUT_SHORT}" for name in accepted if plan.reads[name].number in changes.cut
            }
        ):
            break
    if not options.overwrite:
        check_no_option_is_dropped(
            (plan.inputs[n] for n in changes.holders.get("updated", ())), run.job.options
        )
    inputs = inputs_after(plan, accepted, night.holders, changes, options.prune)
    everything = [*stored, *(each for receipt in used for each in _with_late(receipt.shard, changes))]
    return Settlement(
        inputs=inputs,
        shards=everything,
        rewrites=_rewrites(run, everything, changes.reach, files, inputs),
        unused=sorted(
            {receipt.shard.name for receipt in receipts} - {receipt.shard.name for receipt in used}
        ),
        read=total(found.extent.counts for r in used for found in r.extents if found.name in accepted),
        tombstones=len(erased),
        documents=changes.documents,
        holders=changes.holders,
        failures=list(dict.fromkeys(failures)),
    )


def _overwritten(as_read: Mapping[str, Input], receipts: Iterable[Receipt]) -> list[str]:
    """Each worker has checked only its own piece of a growing file."""

    def still_holds(name: str) -> bool:
        with suppress(OSError):
            file, extents = (
                store_for(name).stat(name),
                [each for each in as_read[name].extents if each.content],
            )
            return file is not None and (not extents or find_prefix(file, extents) is not None)
        return False

    growing = {found.name for receipt in receipts for found in receipt.extents if found.was_growing}
    return [name for name in sorted(growing & as_read.keys()) if not still_holds(name)]


def _decided(
    folder: OutputFolder, night: Night, stored: Sequence[StoredShard], staged: Sequence[StoredShard]
) -> tuple[ChangeSet, dict[str, tuple[str, set[int]]]]:
    """Also return each changed shard's file of changes, and the inputs that it names."""
    if night.is_idle:
        return ChangeSet(continued=set()), {}
    with database(memory_limit=_MEMORY_LIMIT, preserve_insertion_order=False) as db:
        for view, shards in (("stored", stored), ("staged", staged)):
            names = [f"{folder}/{ledger_name(shard.name)}" for shard in shards]
            (scan(db, names) if names else db.from_arrow(LEDGER.empty_table())).create_view(view)
        changes = decide(db, night, partial(_texts, folder, {s.name: s for s in (*stored, *staged)}))
        return changes, {shard: _saved(folder, rows) for shard, rows in changes.rows}


def _saved(folder: OutputFolder, changes: pa.Table) -> tuple[str, set[int]]:
    """The file is named by its content, and so is the work that it causes."""
    with folder.temporary_file() as path:
        pq.write_table(changes, path, compression="lz4", use_dictionary=False)
        name = shipped_name(hashlib.sha256(path.read_bytes()).hexdigest())
        folder.move_in(path, name)
    return name, set(changes["input"].drop_null().unique().to_pylist())


def _texts(
    folder: OutputFolder, shards: Mapping[str, StoredShard], wanted: Set[DocumentRef]
) -> dict[DocumentRef, str]:
    keys: dict[str, set[str]] = {}
    for shard, key in wanted:
        keys.setdefault(shard, set()).add(key)
    return {
        (shard, key.as_py()): text.as_py()[:COMPARED_CHARACTERS]
        for shard in keys
        for rows in record_batches(folder, shards[shard], keys[shard], ["doc_key", "text"])
        for key, text in zip(rows["doc_key"], rows["text"], strict=True)
    }


def _with_late(staged: StoredShard, changes: ChangeSet) -> list[StoredShard]:
    late = replace(staged, name=staged.name + LATE, ledger_size=0, counts={})
    return [staged, late] if late.name in changes.reach else [staged]


def _rewrites(
    run: Run,
    shards: Sequence[StoredShard],
    reach: Mapping[str, Reach],
    changes: Mapping[str, tuple[str, set[int]]],
    inputs: Mapping[int, Input],
) -> list[Rewrite]:
    def rewrite(group: Sequence[StoredShard], how_far: Reach, annotates: bool = False) -> Rewrite:
        found = [changes.get(shard.name, ("", set())) for shard in group]
        sources = [Source(shard=shard, changes=name) for shard, (name, _) in zip(group, found, strict=True)]
        numbers = set[int]().union(*(shard.counts for shard in group), *(numbers for _, numbers in found))
        names = {n: inputs[n].name for n in sorted(numbers) if n in inputs and not inputs[n].is_derived}
        made_of = [(source.shard.name, sorted(source.shard.files), source.changes) for source in sources]
        how = how_far, annotates and settings_of(run.job.stamp), SCHEMA_IDS, names
        name = f"{digest(made_of)}-{digest(how)}"
        return Rewrite(name=name, sources=sources, reach=how_far, annotates=annotates, names=names)

    stored = {shard.name for shard in run.snapshot.shards} - run.backfills - run.repair.frozen
    may_compact = run.plan.reads and run.is_whole
    groups = list(compaction_groups(shard for shard in shards if shard.name in stored)) if may_compact else []
    rewrites, merged = (
        [rewrite(group, Reach.ALL_TABLES) for group in groups],
        {s.name for g in groups for s in g},
    )
    for shard in (shard for shard in shards if shard.name not in merged):
        if shard.name in run.backfills or shard.name.endswith(LATE):
            rewrites.append(rewrite([shard], Reach.ALL_TABLES, annotates=True))
        elif shard.name in stored and is_outdated(shard):
            rewrites.append(rewrite([shard], Reach.ALL_TABLES))
        elif shard.name in reach or SPOOL in shard.files:
            rewrites.append(rewrite([shard], reach.get(shard.name, Reach.LEDGER)))
    return sorted(rewrites, key=lambda each: -each.size)
