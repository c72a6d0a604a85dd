"""What a run over a corpus tells its user."""

from collections.abc import Mapping
from typing import Any

from tagmill.model.base.errors import printable

_CHANGES = ("replaced", "updated", "pruned", "erased", "backfilled")


def work_to_do(work: Mapping[str, Any]) -> str:
    """Give each input one line, whatever its name."""
    rows: list[tuple[str, ...]] = []
    rows += [(kind, name) for kind in ("add", "append", "redo", "prune", "fail") for name in work[kind]]
    rows += [("move", old, new) for new, old in work["move"].items()]
    lines = ["\t".join(cell.replace("\t", "\\t").replace("\n", "\\n") for cell in row) for row in rows]
    to_read = sum(len(work[kind]) for kind in ("add", "append", "redo", "move"))
    inputs = f"{work['bytes'] / 1e6:,.1f} MB of {to_read:,} input(s)"
    kept = f"{work['shards_kept']:,} up to date, {len(work['prune']):,} input(s) to prune"
    kept += "".join(
        f", {n:,} shard(s) to {how}" for how in ("backfill", "upgrade") if (n := work[f"shards_to_{how}"])
    )
    lines.append(f"{work['shards']:,} shard(s) to write from {inputs}, {kept}")
    if removing := [kind for kind in ("redo", "move", "prune") if work[kind]]:
        lines.append(f"Inputs marked {' or '.join(removing)} may have documents replaced or removed.")
    return printable("\n".join(lines))


def work_done(summary: Mapping[str, Any], output: str) -> str:
    if not summary:
        return "The job is described, and has not run."
    counts = summary["counts"]

    def by_reason(what: str, tally: dict[str, int]) -> str:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in sorted(tally.items()))
        return f"{sum(tally.values()):,} {what}" + (f" ({reasons})" if tally else "")

    fates = by_reason("skipped", counts["skipped"]), by_reason("rejected", counts["rejected"])
    lines = [f"{counts['read']:,} records read: {counts['written']:,} written, {', '.join(fates)}"]
    if counts["skipped_files"]:
        lines.append(by_reason("file(s) skipped", counts["skipped_files"]))
    lines.append(f"{counts['sentences']:,} sentences, {counts['tokens']:,} tokens in {output}")
    added = summary["run_counts"]
    if (added["read"], added["written"]) != (counts["read"], counts["written"]):
        skipped = [by_reason("skipped", added["skipped"])] if added["skipped"] else []
        rest = ", ".join([*skipped, by_reason("rejected", added["rejected"])])
        lines.append(f"In this run, {added['read']:,} records read: {added['written']:,} written, {rest}")
    documents = summary["documents"]
    if changes := [f"{documents[how]:,} {how}" for how in _CHANGES if documents[how]]:
        lines.append(f"Stored documents: {', '.join(changes)}")
    if documents["orphans"]:
        lines.append(
            f"{documents['orphans']:,} document(s) are no longer in their inputs. They stay until --prune."
        )
    others = {
        "inputs_pruned": "input(s) pruned",
        "inputs_moved": "input(s) moved",
        "shards_upgraded": "shard(s) upgraded",
    }
    more = "".join(f", {summary[key]:,} {what}" for key, what in others.items() if summary[key])
    work = f"{summary['shards_written']:,} shard(s) written in {summary['seconds']:.1f} s"
    lines.append(f"{work}, {summary['shards_kept']:,} up to date" + more)
    if any(summary["files"].values()):
        lines.append(
            "Table files: " + ", ".join(f"{len(names):,} {how}" for how, names in summary["files"].items())
        )
    if summary["limit"]:
        lines.append(
            f"A preview of up to {summary['limit']:,} document(s). Without --limit, a run does the rest."
        )
    return printable("\n".join(lines))
