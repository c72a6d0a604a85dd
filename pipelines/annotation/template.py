"""A run with no driver, as a Dataflow template makes. Workers take its steps, and may repeat any."""

import json
from collections.abc import Sequence
from contextlib import suppress
from functools import partial

from tagmill.model.base.errors import TagmillError
from tagmill.pipelines.annotation.committing import commit, publish, summary_name
from tagmill.pipelines.annotation.indexing import process_indexing, ship_known, stored_shards
from tagmill.pipelines.annotation.preparing import Run
from tagmill.pipelines.annotation.rewrites import Rewrite, process_rewrite
from tagmill.pipelines.annotation.settling import Settlement, settle
from tagmill.pipelines.annotation.worker import process_shard
from tagmill.pipelines.engines.engine import Phase, Template
from tagmill.pipelines.ingest.sharding import InputShard
from tagmill.pipelines.migrations.indexing import Indexing
from tagmill.pipelines.tables.folder import OutputFolder
from tagmill.pipelines.work.lock import check_held, release
from tagmill.pipelines.work.shards import Job
from tagmill.pipelines.work.shipping import Reference, shipped_name


def describe_template(run: Run, engine: Template) -> None:
    job, reference = run.job, Reference(run.folder, run)
    phases = [
        Phase(partial(_indexings, reference), partial(process_indexing, job)),
        Phase(partial(_shards, reference), partial(process_shard, job)),
        Phase(partial(_rewrites, reference), partial(process_rewrite, job)),
    ]
    engine.describe(phases if run.indexings else phases[1:], partial(_finish, job, reference))


def _indexings(reference: Reference[Run]) -> list[Indexing]:
    return reference.get().indexings


def _shards(reference: Reference[Run]) -> Sequence[InputShard]:
    run = reference.get()
    with suppress(TagmillError):  # The last step reports it.
        ship_known(run, stored_shards(run, {}))
        return run.sharding.shards
    return []


def _rewrites(reference: Reference[Run]) -> list[Rewrite]:
    with suppress(TagmillError):
        return _settled(reference.get()).rewrites
    return []


def _settled(run: Run) -> Settlement:
    """Inputs may change from one step to the next, so the first settlement stands."""
    name = shipped_name(run.job.run, "settlement")
    if not (settlement := run.folder.load(name, Settlement)):
        run.folder.save(name, settlement := settle(run, stored_shards(run, {}), {}))
    return settlement


def _finish(job: Job, reference: Reference[Run]) -> None:
    """After a transient error the lock stays, for the next attempt."""
    folder, name = OutputFolder(job.output), summary_name(job.started)
    if (snapshot := folder.snapshot()) and snapshot.summary:  # An earlier attempt has committed.
        check_held(job.output, job.run)
        publish(folder, snapshot)
    elif not folder.exists(name):
        try:
            commit(run := reference.get(), _settled(run), {}, {})
        except TagmillError:
            if not folder.exists(name):
                release(job.output, job.run)
                raise
    summary = json.loads(folder.read(name))
    with suppress(TagmillError):  # An earlier attempt may have freed the lock.
        check_held(job.output, job.run)
        folder.mark_complete(summary["is_complete"])
        release(job.output, job.run)
    if summary["failures"]:
        raise TagmillError("\n".join(summary["failures"]))
