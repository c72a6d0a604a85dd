"""A whole run: plan, read the shards, settle copies and versions, rewrite what that changes, and commit."""

import logging
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from tagmill.model.base.errors import InputError
from tagmill.model.runtime.devices import require_gpu
from tagmill.model.stored.folder import load_model
from tagmill.pipelines.annotation.committing import commit, publish
from tagmill.pipelines.annotation.indexing import process_indexing, stored_shards
from tagmill.pipelines.annotation.preparing import Run, prepare, work_to_do
from tagmill.pipelines.annotation.rewrites import process_rewrite
from tagmill.pipelines.annotation.settling import settle
from tagmill.pipelines.annotation.staging import finished_units
from tagmill.pipelines.annotation.template import describe_template
from tagmill.pipelines.annotation.worker import process_shard
from tagmill.pipelines.engines.engine import Engine, Template, Work
from tagmill.pipelines.engines.local import LocalEngine
from tagmill.pipelines.ingest.known import ship_filter
from tagmill.pipelines.ingest.plan import RunOptions
from tagmill.pipelines.sources.inputs import list_inputs
from tagmill.pipelines.tables.folder import OutputFolder
from tagmill.pipelines.work.lock import exclusive
from tagmill.pipelines.work.progress import progress
from tagmill.pipelines.work.shards import Job
from tagmill.pipelines.work.shipping import by_reference, ship, without_resources

log = logging.getLogger(__name__)

_COPIED_BY_DRIVER = 64 << 20  # bytes; less is done sooner than workers would start


def run(typed_inputs: Sequence[str], job: Job, engine: Engine, options: RunOptions) -> dict[str, Any]:
    """Bring the output folder up to date, and return the summary. Raise TagmillError if it is not complete.

    A dry run returns the work to do. A template returns nothing yet: its job commits the run.
    """
    inputs, folder = list_inputs(typed_inputs, job.output, job.skip), OutputFolder(job.output)
    if options.dry_run:
        return work_to_do(
            _logged(prepare(job, inputs, options, folder.snapshot(), engine.name, engine.workers))
        )
    if job.device == "cuda" and not engine.is_remote:
        require_gpu()
    with exclusive(job.output) as hold, folder.naming_storage_errors():
        job = replace(job, run=hold.run, ships_models=engine.is_remote)
        committed = (snapshot := folder.snapshot()) and publish(folder, snapshot)
        planned = _logged(
            prepare(without_resources(job), inputs, options, committed, engine.name, engine.workers)
        )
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
    job, folder, shards = planned.job, planned.folder, planned.sharding.shards
    stored = stored_shards(
        planned, execute(planned, engine, partial(process_indexing, job), planned.indexings, "Indexing")
    )
    if shards:
        ship_filter(
            folder, job.run, [shard.name for shard in stored if shard.name not in planned.repair.lost]
        )
    errors = execute(planned, engine, partial(process_shard, job), shards, "Reading", annotates=True)
    counters = dict(engine.counters)
    try:
        settlement = settle(planned, stored, errors)
    except InputError:  # It has refused to take data away, so the tables are as they were.
        folder.mark_complete(planned.was_complete)
        raise
    annotates = any(rewrite.annotates for rewrite in settlement.rewrites)
    errors = execute(
        planned, engine, partial(process_rewrite, job), settlement.rewrites, "Rewriting", annotates
    )
    return commit(planned, settlement, errors, counters)


def execute(
    planned: Run, engine: Engine, work: Work[Any], units: Sequence[Any], doing: str, annotates: bool = False
) -> dict[str, str]:
    if not units:
        return {}
    folder = planned.folder
    if not annotates and sum(unit.size for unit in units) <= _COPIED_BY_DRIVER:
        return LocalEngine(1).run(work, units, lambda *_: None)
    with progress(
        units, None if isinstance(engine, LocalEngine) else partial(finished_units, folder), doing
    ) as report:
        return engine.run(work, by_reference(folder, units), report)


def _logged(planned: Run) -> Run:
    for warning in planned.plan.warnings:
        log.warning("%s", warning)
    return planned


def _begin(job: Job, planned: Run) -> None:
    folder, may_annotate = planned.folder, planned.plan.reads or planned.backfills
    for model in job.selection.models if may_annotate else ():
        load_model(model.folder)  # A damaged one must stop the run while the folder is still complete.
    if may_annotate or planned.plan.failures:
        folder.mark_complete(False)
    folder.clear_temporary()
    if may_annotate:
        ship(job, folder)
