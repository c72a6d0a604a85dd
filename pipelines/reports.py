"""What a run tells its user."""

from tagmill.pipelines.conclusion import Summary
from tagmill.pipelines.planning import Plan


def work_to_do(plan: Plan) -> str:
    names = sorted({piece.file.name for shard in plan.shards for piece in shard.pieces})
    lines = [f"{'redo' if name in plan.changed else 'add'}\t{name}" for name in names]
    lines += [f"prune\t{name}" for name in plan.pruned] + [f"fail\t{failure}" for failure in plan.failures]
    size = sum(shard.size for shard in plan.shards) / 1e6
    work = f"{len(plan.shards):,} shard(s) to write from {size:,.1f} MB of {len(names):,} input(s)"
    return "\n".join(
        [*lines, f"{work}, {len(plan.done):,} up to date, {len(plan.pruned):,} input(s) to prune"]
    )


def work_done(summary: Summary, output: str) -> str:
    counts = summary.counts

    def by_reason(what: str, tally: dict[str, int]) -> str:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in sorted(tally.items()))
        return f"{sum(tally.values()):,} {what}" + (f" ({reasons})" if tally else "")

    fates = by_reason("skipped", counts.skipped), by_reason("rejected", counts.rejected)
    lines = [f"{counts.read:,} records read: {counts.written:,} written, {', '.join(fates)}"]
    if counts.skipped_files:
        lines.append(by_reason("file(s) skipped", counts.skipped_files))
    lines.append(f"{counts.sentences:,} sentences, {counts.tokens:,} tokens in {output}")
    pruned = f", {summary.inputs_pruned:,} input(s) pruned" if summary.inputs_pruned else ""
    work = f"{summary.shards_written:,} shard(s) written in {summary.seconds:.1f} s"
    lines.append(f"{work}, {summary.shards_kept:,} up to date" + pruned)
    return "\n".join(lines)
