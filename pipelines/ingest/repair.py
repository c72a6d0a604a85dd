"""What to redo for the tables' damaged files. It reads and writes no file."""

from collections import Counter
from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass, replace

from tagmill.pipelines.sources.inputs import Inputs
from tagmill.pipelines.tables.snapshot import UNKNOWN_TOKENIZER, Snapshot, published_name


@dataclass(frozen=True, kw_only=True)
class Repair:
    snapshot: Snapshot  # without the damaged files, and with the work that makes them again marked as due
    lost: Set[str] = frozenset()  # shards whose documents must come from their inputs again
    frozen: Set[str] = frozenset()  # shards that are left for their owner to restore
    warnings: Sequence[str] = ()
    failures: Sequence[str] = ()


def plan_repair(
    snapshot: Snapshot, damage: Mapping[str, Set[str]], inputs: Inputs, output: str, prune: bool
) -> Repair:
    shards, holders, retired = [], dict(snapshot.inputs), list(snapshot.retired)
    lost, frozen, failures, mended = set[str](), set[str](), [], Counter[str]()
    for shard in snapshot.shards:
        tables = damage.get(shard.name, set())
        absent = [holders[n].name for n in shard.counts if holders[n].name not in inputs.files]
        if "documents" in tables and (absent or shard.orphans.written) and not prune:
            frozen.add(shard.name)
            failures.append(
                f"{output}/{published_name('documents', shard.files['documents'].stem)} has lost the rows of "
                f"{absent[0] if absent else 'orphans'}, which this run cannot read again. Restore the file, "
                "give that input, or drop its rows with --prune."
            )
        elif tables:
            mended.update(tables)
            retired += [published_name(table, shard.files[table].stem) for table in tables]
            shard = replace(shard, files={t: file for t, file in shard.files.items() if t not in tables})
            if "documents" in tables:
                lost.add(shard.name)
            elif tables - {"rejects"}:
                shard = replace(shard, stamp=shard.stamp | UNKNOWN_TOKENIZER)
            if tables & {"documents", "rejects"}:
                holders |= {number: replace(holders[number], readers={}) for number in shard.counts}
        shards.append(shard)
    return Repair(
        snapshot=replace(snapshot, inputs=holders, shards=shards, retired=retired),
        lost=lost,
        frozen=frozen,
        warnings=[
            f"{output}/{table}: {count:,} file(s) were missing or damaged" for table, count in mended.items()
        ],
        failures=failures,
    )
