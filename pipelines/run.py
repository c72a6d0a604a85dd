"""A whole run: list, plan, schedule, and judge the result from the commits."""

import logging
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from datetime import UTC, datetime
from functools import partial

from tagmill.model.errors import InputError, TagmillError
from tagmill.pipelines.counts import Counts, total
from tagmill.pipelines.engines.engine import Engine
from tagmill.pipelines.output.commit import FORMAT_VERSION, Commit
from tagmill.pipelines.output.folder import OutputFolder
from tagmill.pipelines.output.lock import exclusive
from tagmill.pipelines.planning import Plan, make_plan
from tagmill.pipelines.progress import progress
from tagmill.pipelines.shards import Job
from tagmill.pipelines.sources.inputs import Inputs, list_inputs
from tagmill.pipelines.worker import process_shard

log = logging.getLogger(__name__)

MIN_REJECTS = 100  # Fewer never fail a run, however small it is.


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    shard_bytes: int | None = None
    max_reject_rate: float = 0.05
    overwrite: bool = False


@dataclass(frozen=True, kw_only=True)
class Summary:
    """`counts` covers all of the run's inputs, shards that earlier runs did included."""

    format_version: int = FORMAT_VERSION
    started: str
    seconds: float
    engine: str
    shards_written: int
    shards_kept: int
    tokens_written: int
    counts: Counts
    stage_seconds: dict[str, float]
    warnings: list[str]
    failures: list[str] = field(default_factory=list)


def run(typed_inputs: Sequence[str], job: Job, engine: Engine, options: RunOptions) -> Summary:
    """Bring the output folder up to date with the inputs. Raise TagmillError if it is not complete."""
    started, clock = datetime.now(UTC), time.perf_counter()
    inputs = list_inputs(typed_inputs, job.output)
    folder = OutputFolder(job.output)
    with exclusive(job.output):
        contents = folder.contents()
        plan = make_plan(
            job, inputs, contents.commits, engine.workers, options.shard_bytes, options.overwrite
        )
        for warning in plan.warnings:
            log.warning("%s", warning)
        if plan.shards or plan.trims or plan.failures or contents.debris:
            folder.mark_complete(False)
        folder.clear_temporary()
        for name in contents.debris:
            folder.remove(name)
        for commit, kept in plan.trims:
            folder.trim(commit, kept)
        written, failures = _schedule(job, plan, engine, folder) if plan.shards else ([], [])

        by_input = _counts_by_input(inputs, [*plan.done, *written])
        counts = total([*by_input.values(), Counts(skipped_files=dict(plan.skipped_files))])
        error = _verdict(job, [*plan.failures, *failures], by_input, inputs, options.max_reject_rate)
        stages: dict[str, float] = defaultdict(float)
        for commit in written:
            for stage, seconds in commit.seconds.items():
                stages[stage] += seconds
        summary = Summary(
            started=started.isoformat(),
            seconds=round(time.perf_counter() - clock, 3),
            engine=engine.name,
            shards_written=len(written),
            shards_kept=len(plan.done),
            tokens_written=sum(piece.counts.tokens for commit in written for piece in commit.pieces),
            counts=counts,
            stage_seconds={stage: round(seconds, 3) for stage, seconds in stages.items()},
            warnings=[*plan.warnings, *(f"{n}: {w}" for n, c in by_input.items() for w in c.warnings)],
            failures=str(error).splitlines() if error else [],
        )
        folder.save_summary(f"{started:%Y%m%dT%H%M%S.%fZ}", {**asdict(summary), **job.stamp})
        folder.clear_temporary()
        folder.mark_complete(error is None)
    for warning in summary.warnings[len(plan.warnings) :]:
        log.warning("%s", warning)
    if error:
        raise error
    return summary


def _schedule(job: Job, plan: Plan, engine: Engine, folder: OutputFolder) -> tuple[list[Commit], list[str]]:
    """Run the shards. Return their commits, and a line for each input that failed."""
    with progress(plan.shards, folder.committed) as report:
        errors = engine.run(partial(process_shard, job), plan.shards, report)
    committed = folder.committed()
    commits = folder.commits(shard.name for shard in plan.shards if shard.name in committed)
    return list(commits), folder.failures(plan.shards, committed, errors)


def _counts_by_input(inputs: Inputs, commits: Sequence[Commit]) -> dict[str, Counts]:
    parts = defaultdict(list)
    for commit in commits:
        for piece in commit.pieces:
            if piece.input in inputs.files:
                parts[piece.input].append(piece.counts)
    return {name: total(counts) for name, counts in parts.items()}


def _verdict(
    job: Job, failures: list[str], by_input: dict[str, Counts], inputs: Inputs, max_reject_rate: float
) -> TagmillError | None:
    if failures:
        return TagmillError("\n".join(failures))
    see = f"See {job.output}/rejects."
    for name, counts in by_input.items():
        # In a folder, a file of one bad record is just a reject.
        is_corpus = name in inputs.named or counts.read > 1
        if is_corpus and not (counts.written or counts.skipped):
            cause = f" ({_reasons(counts)}). {see}" if counts.rejected else "."
            return InputError(f"{name}: no usable record{cause}")
    try:
        check_reject_rate(total(by_input.values()), max_reject_rate, see)
    except TagmillError as error:
        return error
    return None


def check_reject_rate(counts: Counts, limit: float, advice: str) -> None:
    rejects = sum(counts.rejected.values())
    if rejects >= MIN_REJECTS and rejects > limit * counts.read:
        raise TagmillError(
            f"{rejects:,} of {counts.read:,} records were rejected ({_reasons(counts)}), more than "
            f"--max-reject-rate {limit:g} allows. {advice}"
        )


def _reasons(counts: Counts) -> str:
    return ", ".join(f"{count:,} {reason}" for reason, count in counts.rejected.items())
