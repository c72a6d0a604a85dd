"""Between reading and rewriting: have the change set decided, and turn it into units of work."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from tagmill.model.base.digests import digest
from tagmill.model.base.errors import InputError
from tagmill.pipelines.annotation.preparing import Run, is_outdated
from tagmill.pipelines.annotation.rewrites import Rewrite, Source
from tagmill.pipelines.ingest.arrivals import arrivals_of, held_back, holders_of, inputs_after, inputs_as_read
from tagmill.pipelines.ingest.change_set import ChangeSet, Reach
from tagmill.pipelines.ingest.deciding import SavedChanges, decide_in
from tagmill.pipelines.ingest.faults import CUT_SHORT, KEPT
from tagmill.pipelines.ingest.known import erased_hashes
from tagmill.pipelines.ingest.ledger import run_number
from tagmill.pipelines.ingest.night import Night
from tagmill.pipelines.ingest.options import check_no_option_is_dropped
from tagmill.pipelines.ingest.sharding import Receipt
from tagmill.pipelines.ingest.staging import SPOOL, receipts_of
from tagmill.pipelines.ingest.survey import find_prefix
from tagmill.pipelines.ingest.versions import LATE
from tagmill.pipelines.storage import store_for
from tagmill.pipelines.tables.compaction import compaction_groups
from tagmill.pipelines.tables.schema import SCHEMA_IDS
from tagmill.pipelines.tables.snapshot import Input, StoredShard, settings_of
from tagmill.pipelines.work.counts import Counts, total
from tagmill.pipelines.work.reading import changed_during_run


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
    receipts = [*run.sharding.staged, *fresh.values()]
    receipts.sort(key=lambda receipt: (receipt.extents[0].name, receipt.extents[0].extent.start))
    accepted, erased = inputs_as_read(plan, shards, receipts), erased_hashes(folder)
    faults = {name: changed_during_run(name) for name in _overwritten(accepted, receipts)}
    faults |= {name: f"{name}: {fault}" for name, fault in held_back(plan, accepted, options).items()}
    while True:
        failures += [
            line if plan.reads[n].previous is None else f"{line} {KEPT}" for n, line in faults.items()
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
        changes, files = decide_in(folder, night, stored, [receipt.shard for receipt in used])
        if not changes.cut:
            break
        faults = {name: f"{name}: {CUT_SHORT}" for name in accepted if plan.reads[name].number in changes.cut}
    updated = [plan.inputs[number] for number in changes.holders.get("updated", ())]
    try:
        check_no_option_is_dropped([] if options.overwrite else updated, run.job.options)
    except InputError:  # The tables stay as they were.
        folder.mark_complete(run.was_complete)
        raise
    inputs = inputs_after(plan, accepted, night.holders, changes, options.prune)
    everything = [*stored, *(each for receipt in used for each in _with_late(receipt.shard, changes))]
    return Settlement(
        inputs=inputs,
        shards=everything,
        rewrites=_rewrites(run, everything, changes.reach, files, inputs),
        unused=sorted({each.shard.name for each in receipts} - {each.shard.name for each in used}),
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
            file, extents = store_for(name).stat(name), [e for e in as_read[name].extents if e.content]
            return file is not None and (not extents or find_prefix(file, extents) is not None)
        return False

    growing = {found.name for receipt in receipts for found in receipt.extents if found.was_growing}
    return [name for name in sorted(growing & as_read.keys()) if not still_holds(name)]


def _with_late(staged: StoredShard, changes: ChangeSet) -> list[StoredShard]:
    late = replace(staged, name=staged.name + LATE, ledger_size=0, counts={})
    return [staged, late] if late.name in changes.reach else [staged]


def _rewrites(
    run: Run,
    shards: Sequence[StoredShard],
    reach: Mapping[str, Reach],
    changes: Mapping[str, SavedChanges],
    inputs: Mapping[int, Input],
) -> list[Rewrite]:
    def rewrite(group: Sequence[StoredShard], how_far: Reach, annotates: bool = False) -> Rewrite:
        found = [changes.get(shard.name, SavedChanges("", set())) for shard in group]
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
    rewrites = [rewrite(group, Reach.ALL_TABLES) for group in groups]
    merged = {shard.name for group in groups for shard in group}
    for shard in (shard for shard in shards if shard.name not in merged):
        if shard.name in run.backfills or shard.name.endswith(LATE):
            rewrites.append(rewrite([shard], Reach.ALL_TABLES, annotates=True))
        elif shard.name in stored and is_outdated(shard):
            rewrites.append(rewrite([shard], Reach.ALL_TABLES))
        elif shard.name in reach or SPOOL in shard.files:
            rewrites.append(rewrite([shard], reach.get(shard.name, Reach.LEDGER)))
    return sorted(rewrites, key=lambda each: -each.size)
