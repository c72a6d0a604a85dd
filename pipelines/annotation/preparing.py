"""What a run sets out to do. Preparing changes nothing."""

import logging
from dataclasses import dataclass, field, replace

from tagmill.model.base.errors import InputError, TagmillError
from tagmill.pipelines.engines.engine import Engine
from tagmill.pipelines.ingest.known import check_tombstones
from tagmill.pipelines.ingest.options import check_no_layer_is_dropped
from tagmill.pipelines.ingest.plan import Plan, RunOptions, plan_reads
from tagmill.pipelines.ingest.repair import Repair, plan_repair
from tagmill.pipelines.ingest.sharding import Sharding, cut_into_shards
from tagmill.pipelines.ingest.staging import finished_units, receipts_of
from tagmill.pipelines.ingest.survey import survey
from tagmill.pipelines.migrations import open_for_run
from tagmill.pipelines.migrations.indexing import Indexing
from tagmill.pipelines.sources.inputs import Inputs
from tagmill.pipelines.tables.damage import damaged_tables, with_versions
from tagmill.pipelines.tables.folder import SNAPSHOT, SUCCESS, OutputFolder
from tagmill.pipelines.tables.schema import SCHEMA_IDS, tables_of
from tagmill.pipelines.tables.snapshot import Snapshot, StoredShard, settings_of
from tagmill.pipelines.work.shards import Job

log = logging.getLogger(__name__)


@dataclass(frozen=True, kw_only=True)
class Run:
    """It pickles, for a job that must end without a driver."""

    job: Job
    options: RunOptions
    engine: str
    committed: Snapshot | None  # as it lies in the folder, if it is of today's format
    files: list[str]  # of the tables, before any repair
    was_complete: bool
    indexings: list[Indexing]
    repair: Repair
    plan: Plan
    sharding: Sharding = field(default_factory=Sharding)
    backfills: set[str] = field(default_factory=set)  # shards to annotate again
    is_whole: bool = True  # whether it leaves the folder complete, if nothing fails

    @property
    def folder(self) -> OutputFolder:
        return OutputFolder(self.job.output)

    @property
    def snapshot(self) -> Snapshot:
        return self.repair.snapshot

    @property
    def upgrades(self) -> int:
        return sum(is_outdated(shard) or not shard.ledger_size for shard in self.snapshot.shards)


def is_outdated(shard: StoredShard) -> bool:
    """Tell whether it lacks a table, or a table's newest columns."""
    return any(t not in shard.files or shard.files[t].schema != SCHEMA_IDS[t] for t in tables_of(shard.tasks))


def prepare(job: Job, inputs: Inputs, options: RunOptions, committed: Snapshot | None, engine: Engine) -> Run:
    folder = OutputFolder(job.output)
    snapshot, indexings, warnings = open_for_run(folder, committed, job.options)
    listed, settings = folder.table_files(), settings_of(job.stamp)
    damage = {} if options.limit else damaged_tables(folder, snapshot, listed)
    sound = snapshot if options.limit else with_versions(snapshot, listed, damage.keys())
    repair = plan_repair(sound, damage, inputs, job.output, options.prune)
    if repair.frozen & {each.shard.name for each in indexings} and not options.dry_run:
        raise TagmillError("\n".join(repair.failures))  # A shard's ledger is made from its documents.
    stale = [s for s in repair.snapshot.shards if s.settings != settings and s.name not in repair.frozen]
    if inputs.empty and (options.limit or options.prune or not stale):  # Only a backfill needs no input.
        raise InputError(inputs.empty[0])
    check_tombstones(folder, 0 if options.overwrite else snapshot.tombstones)
    if not (options.overwrite or options.limit):
        check_no_layer_is_dropped(stale, job)
    found = survey(repair.snapshot, inputs, job.options, prune=options.prune, limit=options.limit)
    plan = plan_reads(repair.snapshot, found, job.options, options)
    receipts = receipts_of(folder, finished_units(folder)) if plan.reads else {}
    sharding = cut_into_shards(plan.reads, receipts.values(), job, engine.workers, options.shard_bytes)

    plan.warnings += [*inputs.empty, *warnings, *repair.warnings, *sharding.warnings]
    if stale and options.limit:
        plan.warnings.append(
            f"{folder} holds rows from other tasks or models, and a preview leaves them as they are."
        )
    plan.failures += repair.failures
    plan.failures += [
        f"{folder}/{name} is not in {SNAPSHOT}. Delete the file, or delete {SNAPSHOT} to take it in."
        for name in sorted(listed.keys() - snapshot.files.keys() - set(snapshot.retired))
    ]
    for warning in plan.warnings:
        log.warning("%s", warning)
    repaired = {shard.name: shard for shard in repair.snapshot.shards}
    return Run(
        job=job,
        options=options,
        engine=engine.name,
        committed=committed,
        files=list(snapshot.files),
        was_complete=folder.exists(SUCCESS),
        indexings=[replace(each, shard=repaired[each.shard.name]) for each in indexings],
        repair=repair,
        plan=plan,
        sharding=sharding,
        backfills=set() if options.limit else {shard.name for shard in stale},
        is_whole=not options.limit,
    )
