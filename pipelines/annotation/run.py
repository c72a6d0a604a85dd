"""A whole run: plan, read the shards, settle copies and versions, rewrite what that changes, and commit."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from tagmill.model.base.errors import InputError
from tagmill.model.runtime.devices import require_gpu
from tagmill.model.stored.folder import load_model
from tagmill.model.stored.selection import BUNDLED
from tagmill.pipelines.annotation.committing import commit, publish
from tagmill.pipelines.annotation.dry_run import work_to_do
from tagmill.pipelines.annotation.indexing import process_indexing, ship_known, stored_shards
from tagmill.pipelines.annotation.preparing import Run, prepare
from tagmill.pipelines.annotation.rewrites import process_rewrite
from tagmill.pipelines.annotation.settling import settle
from tagmill.pipelines.annotation.template import describe_template
from tagmill.pipelines.annotation.worker import process_shard
from tagmill.pipelines.engines.engine import Engine, Template, WorkerContext
from tagmill.pipelines.engines.local import LocalEngine
from tagmill.pipelines.ingest.plan import RunOptions
from tagmill.pipelines.ingest.staging import finished_units
from tagmill.pipelines.migrations import shut_out_releases
from tagmill.pipelines.sources.inputs import list_inputs
from tagmill.pipelines.tables.folder import OutputFolder
from tagmill.pipelines.tables.snapshot import StoredShard
from tagmill.pipelines.work.lock import exclusive
from tagmill.pipelines.work.progress import progress
from tagmill.pipelines.work.shards import Job
from tagmill.pipelines.work.shipping import by_reference, ship, without_resources

Process = Callable[[Job, Any, WorkerContext], Mapping[str, int] | None]
_COPIED_BY_DRIVER = 64 << 20  # bytes; less is done sooner than workers would start


def run(typed_inputs: Sequence[str], job: Job, engine: Engine, options: RunOptions) -> dict[str, Any]:
    """Bring the output folder up to date, and return the summary. Raise TagmillError if it is not complete.

    A dry run returns the work to do. A template returns nothing yet: its job commits the run.
    """
    folder = OutputFolder(job.output)
    inputs = list_inputs(typed_inputs, job.output, job.skip, may_be_empty=True)
    if inputs.empty and not folder.files("documents", ".parquet"):
        raise InputError(inputs.empty[0])
    if options.dry_run:
        return work_to_do(prepare(job, inputs, options, folder.snapshot(), engine))
    if job.device == "cuda" and not engine.is_remote:
        require_gpu()
    with exclusive(job.output) as hold, folder.naming_storage_errors():
        job = replace(job, run=hold.run, ships_models=engine.is_remote)
        committed = (snapshot := folder.snapshot()) and publish(folder, snapshot)
        planned = prepare(without_resources(job), inputs, options, committed, engine)
        will_run = not isinstance(engine, Template) or engine.will_run
        if will_run:
            _begin(job, planned)
        if not isinstance(engine, Template):
            return carry_out(planned, engine)
        describe_template(planned, engine)
        if not will_run:
            folder.clear_temporary()
        hold.is_handed_over = will_run
        return {}


def carry_out(planned: Run, engine: Engine) -> dict[str, Any]:
    stored, shards = index(planned, engine), planned.sharding.shards
    ship_known(planned, stored)
    errors = _execute(planned, engine, process_shard, shards, "Reading", annotates=True)
    counters = dict(engine.counters)
    settlement = settle(planned, stored, errors)
    annotates = any(rewrite.annotates for rewrite in settlement.rewrites)
    errors = _execute(planned, engine, process_rewrite, settlement.rewrites, "Rewriting", annotates)
    return commit(planned, settlement, errors, counters)


def index(planned: Run, engine: Engine) -> list[StoredShard]:
    """Return the stored shards, each with its ledger."""
    return stored_shards(planned, _execute(planned, engine, process_indexing, planned.indexings, "Indexing"))


def _execute(
    planned: Run, engine: Engine, process: Process, units: Sequence[Any], doing: str, annotates: bool = False
) -> dict[str, str]:
    folder, work = planned.folder, partial(process, planned.job)
    if not units:
        return {}
    if not annotates and sum(unit.size for unit in units) <= _COPIED_BY_DRIVER:
        return LocalEngine(1).run(work, units, lambda *_: None)
    finished = None if isinstance(engine, LocalEngine) else partial(finished_units, folder)
    with progress(units, finished, doing) as report:
        return engine.run(work, by_reference(folder, units), report)


def _begin(job: Job, planned: Run) -> None:
    folder, may_annotate = planned.folder, planned.plan.reads or planned.backfills
    for model in job.selection.models if may_annotate else ():
        if model.folder != BUNDLED.resolve():
            load_model(model.folder)  # A damaged one must stop the run while the folder is still complete.
    shut_out_releases(folder)
    if may_annotate or planned.plan.failures:
        folder.mark_complete(False)
    folder.clear_temporary()
    if may_annotate:
        ship(job, folder)
