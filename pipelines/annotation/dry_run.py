"""What a run would do."""

from tagmill.pipelines.annotation.preparing import Run


def work_to_do(run: Run) -> dict[str, object]:
    """Describe a run that will not be made. Only the inputs to redo, move or prune may lose documents."""
    plan, inputs = run.plan, run.plan.inputs
    kinds: dict[str, list[str]] = {"add": [], "append": [], "redo": []}
    moves = {}
    for name, read in plan.reads.items():
        if read.previous is None:
            kinds["add"].append(name)
        elif inputs[read.previous].name != name:
            moves[name] = inputs[read.previous].name
        else:
            is_append = read.has_previous_bytes and not (read.is_reinterpreted or read.is_resettled)
            kinds["append" if is_append else "redo"].append(name)
    with_orphans = {inputs[n].name for shard in run.snapshot.shards for n in shard.orphaned_by}
    prune = (plan.prunable - set(plan.listed) - set(moves.values())) | (plan.prunable & with_orphans)
    return kinds | {
        "move": moves,
        "prune": sorted(prune),
        "fail": plan.failures,
        "shards": len(run.sharding.shards),
        "bytes": sum(shard.size for shard in run.sharding.shards),
        "shards_kept": len(run.snapshot.shards) - len(run.backfills),
        "shards_to_backfill": len(run.backfills),
        "shards_to_upgrade": run.upgrades,
    }
