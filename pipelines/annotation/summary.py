"""What a run tells of itself, in `_runs/` and to its caller."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from datetime import UTC, datetime
from typing import Any

from tagmill.model.base.errors import TagmillError
from tagmill.model.runtime.selection import Selection
from tagmill.model.stages.language import ENGLISH
from tagmill.model.stored.selection import BUNDLED
from tagmill.pipelines.annotation.preparing import Run
from tagmill.pipelines.annotation.settling import Settlement
from tagmill.pipelines.ingest.faults import record_error
from tagmill.pipelines.ingest.plan import listed_inputs
from tagmill.pipelines.tables.snapshot import FORMAT_VERSION, Input, Snapshot, StoredShard, published_name
from tagmill.pipelines.work.counts import Counts, total, total_seconds

COPY = "copy"  # a reason to skip a record
_MUCH = 0.1  # of a run's documents
_REMOVALS = ("replaced", "pruned", "erased", "lost")


@dataclass(frozen=True, kw_only=True)
class Summary:
    format_version: int = FORMAT_VERSION
    started: str
    seconds: float
    engine: str
    limit: int | None  # of a preview
    is_complete: bool
    shards_written: int
    shards_kept: int
    shards_upgraded: int
    tokens_written: int
    inputs_pruned: int
    inputs_moved: int
    tombstones_added: int
    documents: dict[str, int]
    counts: Counts  # of all the run's inputs, with what earlier runs did of them
    run_counts: Counts  # of this run alone
    files: dict[str, list[str]]
    engine_counters: dict[str, int]
    stage_seconds: dict[str, float]
    devices: dict[str, int]  # shards written on each
    warnings: list[str]
    failures: list[str]


def summarise(
    run: Run,
    settlement: Settlement,
    after: Snapshot,
    results: Mapping[str, StoredShard],
    counters: Mapping[str, int],
) -> tuple[dict[str, Any], TagmillError | None]:
    """`results` tells what has become of each shard that was rewritten."""
    plan, stored = run.plan, {shard.name: shard for shard in run.snapshot.shards}
    staged = [results.get(shard.name, shard) for shard in settlement.shards if shard.name not in stored]
    backfilled = [results[name] for name in run.backfills]
    written = [shard for shard in (*staged, *backfilled) if shard.counts]
    listed = listed_inputs(plan, after.inputs)
    named = total(
        counts for shard in after.shards for number, counts in shard.counts.items() if number in listed
    )
    this_run = _balanced(settlement.read, total(shard.totals for shard in staged))
    annotated = total(shard.totals for shard in written)

    failures = [*plan.failures, *settlement.failures]
    if lost := settlement.documents.get("lost"):
        failures.append(
            f"{run.job.output}/documents: {lost:,} document(s) were in damaged files, and no input has them."
        )
    error = record_error(listed.values(), this_run, run.options.max_reject_rate, run.job.output)
    if failures:
        error = TagmillError("\n".join([*failures, *([str(error)] if error else [])]))
    files = _file_changes(run, after, written)
    gone = {
        n for n, each in plan.inputs.items() if n in plan.gone or settlement.inputs[n].state != each.state
    }
    summary = Summary(
        started=run.job.started.isoformat(),
        seconds=round((datetime.now(UTC) - run.job.started).total_seconds(), 3),
        engine=run.engine,
        limit=run.options.limit,
        is_complete=not error and (run.is_whole or (run.was_complete and not plan.reads)),
        shards_written=len(written),
        shards_kept=len(stored) - len(backfilled),
        shards_upgraded=run.upgrades,
        tokens_written=annotated.tokens,
        inputs_pruned=len(set(settlement.holders.get("pruned", ())) - listed.keys()),
        inputs_moved=len(gone.intersection(settlement.holders.get("moved", ()))),
        tombstones_added=after.tombstones - run.snapshot.tombstones,
        documents={
            "added": this_run.written - settlement.documents.get("updated", 0),
            **{cause: settlement.documents.get(cause, 0) for cause in ("updated", *_REMOVALS)},
            "backfilled": sum(shard.totals.written for shard in backfilled),
            "total": sum(shard.totals.written for shard in after.shards),
            "orphans": sum(shard.orphans.written for shard in after.shards),
        },
        counts=_balanced(total([plan.skipped, *(each.counts for each in listed.values())]), named),
        run_counts=this_run,
        files=files,
        engine_counters=dict(counters),
        stage_seconds={
            step: round(spent, 3) for step, spent in total_seconds(s.seconds for s in written).items()
        },
        devices=dict(Counter(shard.device for shard in written)),
        warnings=[
            *plan.warnings,
            *(line for each in listed.values() for line in _warnings(each)),
            *_other_languages(run.job.selection, annotated),
        ],
        failures=str(error).splitlines() if error else [],
    )
    return {**asdict(summary), **run.job.stamp}, error


def _balanced(read: Counts, stored: Counts) -> Counts:
    """The records that were documents, and are not stored under these inputs' names, are copies."""
    skipped = dict(Counter(read.skipped) + Counter({COPY: read.written - stored.written}))
    return replace(
        read,
        written=stored.written,
        skipped=skipped,
        sentences=stored.sentences,
        tokens=stored.tokens,
        languages=stored.languages,
    )


def _file_changes(run: Run, after: Snapshot, written: list[StoredShard]) -> dict[str, list[str]]:
    unreported, before, files = run.snapshot.unreported, set(run.files), after.files.keys()
    annotated = {published_name(table, file.stem) for shard in written for table, file in shard.files.items()}
    added = files & {*annotated, *unreported.get("added", ())}
    told = {name for names in unreported.values() for name in names}
    return {
        "added": sorted(added),
        "removed": sorted((before | told) - files),
        "rewritten": sorted(((files - before) | (files & told)) - added),
    }


def _warnings(read: Input) -> list[str]:
    notices = read.counts.warnings.items()
    lines = [f"{warning}{f' ({times:,} times)' if times > 1 else ''}" for warning, times in notices]
    if read.ending == "broken" and read.may_grow:
        lines.append("its last line is unfinished. It is a reject until the file grows.")
    if read.most_documents and not read.counts.read:
        lines.append("it holds no records now. Its earlier rows are kept.")
    return [f"{read.name}: {line}" for line in lines]


def _other_languages(selection: Selection, counts: Counts) -> list[str]:
    """A model of the user's own does not state its language."""
    others = Counter({code: count for code, count in counts.languages.items() if code != ENGLISH})
    is_much = others and others.total() >= _MUCH * counts.written
    if (
        selection.language
        or not is_much
        or not any(model.folder == BUNDLED.resolve() for model in selection.models)
    ):
        return []
    commonest = ", ".join(f"{count:,} {code}" for code, count in others.most_common(3))
    return [
        f"{others.total():,} of {counts.written:,} documents are not in English, the models' language "
        f"({commonest}), so their tags are unreliable. --language en would keep them without sentences."
    ]
