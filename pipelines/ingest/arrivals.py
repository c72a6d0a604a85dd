"""From what workers have staged to the night's arrivals, and from its change set to the inputs' states."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace

from tagmill.pipelines.ingest.change_set import ChangeSet
from tagmill.pipelines.ingest.faults import fault_of
from tagmill.pipelines.ingest.known import ERASED
from tagmill.pipelines.ingest.night import Arrival, Holder, StagedPiece
from tagmill.pipelines.ingest.plan import Plan, Read, RunOptions
from tagmill.pipelines.ingest.sharding import InputShard, Receipt
from tagmill.pipelines.ingest.survey import reader_versions
from tagmill.pipelines.tables.snapshot import Extent, Input
from tagmill.pipelines.work.counts import Counts, total


def inputs_as_read(plan: Plan, shards: Iterable[InputShard], receipts: Sequence[Receipt]) -> dict[str, Input]:
    """Return the inputs of which every piece has been staged, by name."""
    staged = {(receipt.shard.name, found.name) for receipt in receipts for found in receipt.extents}
    failed = {name for shard in shards for name in shard.reads if (shard.name, name) not in staged}
    extents = defaultdict(list)
    for found in sorted((f for receipt in receipts for f in receipt.extents), key=lambda f: f.extent.start):
        extents[found.name].append(found)
    return {
        name: replace(
            read.input,
            extents=[*read.input.extents, *(found.extent for found in extents[name])],
            readers=read.input.readers
            | reader_versions([each for found in extents[name] for each in found.formats]),
        )
        for name, read in plan.reads.items()
        if name not in failed
    }


def held_back(plan: Plan, as_read: Mapping[str, Input], options: RunOptions) -> dict[str, str]:
    """Say what is wrong with each bad file whose records might replace others."""
    faults = {}
    for name, read in as_read.items():
        may_replace = options.unique_ids or (
            plan.reads[name].previous is not None and not plan.reads[name].start
        )
        if may_replace and (fault := fault_of(read, options.max_reject_rate)):
            faults[name] = fault
    return faults


def arrivals_of(
    plan: Plan, accepted: Mapping[str, Input], receipts: Sequence[Receipt], options: RunOptions
) -> list[Arrival]:
    pieces = defaultdict(list)
    for receipt in receipts:
        for found in receipt.extents:
            piece = StagedPiece(
                shard=receipt.shard.name, start=found.extent.start, documents=found.extent.counts.written
            )
            pieces[found.name].append(piece)
    return [
        _arrival(plan, plan.reads[name], new, sorted(pieces[name], key=lambda piece: piece.start), options)
        for name, new in sorted(accepted.items())
    ]


def _arrival(plan: Plan, read: Read, new: Input, pieces: list[StagedPiece], options: RunOptions) -> Arrival:
    old = new if read.previous is None else plan.inputs[read.previous]
    has_lost_its_end = new.counts.read < old.counts.read or (not old.ending and new.file.size < old.file.size)
    return Arrival(
        input=read.number,
        name=_ordering_name(new),
        pieces=pieces,
        previous=read.previous,
        has_previous_bytes=read.has_previous_bytes,
        start=read.start,
        kept_documents=read.input.counts.written,
        is_reinterpreted=read.is_reinterpreted,
        is_resettled=read.is_resettled or (options.prune and old.has_copies),
        is_whole=not new.is_excerpt,
        is_derived=new.is_derived,
        is_bad=bool(fault_of(new, options.max_reject_rate)),
        is_prunable=new.name in plan.prunable and _is_trusted(new, options),
        # A moved file's bytes have not been compared, so it counts as growing unless it is shorter.
        ends_broken=new.ending == "broken" and (new.name == old.name or has_lost_its_end),
        ends_early=new.ending == "unended" and has_lost_its_end,
    )


def holders_of(plan: Plan, accepted: Mapping[str, Input], options: RunOptions) -> list[Holder]:
    """An input is left as it is if the file that may be its later state has failed."""
    failed = [read for name, read in plan.reads.items() if name not in accepted]
    untouched = {read.previous for read in failed}
    if plan.failures or any(read.input.is_derived for read in failed):  # Their rows may have moved there.
        untouched |= {number for number, each in plan.inputs.items() if each.is_derived}
    listed = set(plan.listed)
    latest = {each.name: each for each in plan.inputs.values() if each.state == "present"} | dict(accepted)
    doubtful = {name for name in listed if name not in latest or not _is_trusted(latest[name], options)}
    prunable = plan.prunable - doubtful - {read.input.name for read in failed}
    return [
        Holder(
            input=number,
            name=_ordering_name(each),
            most_documents=each.most_documents,
            is_gone=number in plan.gone and number not in untouched,
            is_prunable=each.name in prunable and number not in untouched,
        )
        for number, each in sorted(plan.inputs.items(), key=lambda item: item[1].name)
    ]


def _is_trusted(read: Input, options: RunOptions) -> bool:
    """Tell whether a file's word is enough to prune what it lacks."""
    return bool(read.counts.read) and read.ending != "broken" and not fault_of(read, options.max_reject_rate)


def _ordering_name(each: Input) -> str:
    """Another folder's files get new names as they are rewritten, which changes nothing here."""
    return each.name.rpartition("/")[0] if each.is_derived else each.name


def inputs_after(
    plan: Plan, accepted: Mapping[str, Input], holders: Iterable[Holder], changes: ChangeSet, prune: bool
) -> dict[int, Input]:
    inputs, erased = dict(plan.inputs), Counter(changes.erased)
    for number in {number for number, _ in erased}:
        extents = [_less(extent, erased[number, extent.start]) for extent in inputs[number].extents]
        inputs[number] = replace(inputs[number], extents=extents)
    inputs |= {
        holder.input: replace(inputs[holder.input], state="missing") for holder in holders if holder.is_gone
    }
    for name, new in accepted.items():
        read = plan.reads[name]
        number, new = read.number, replace(new, most_documents=new.counts.written)
        if read.previous is not None:
            old = inputs[read.previous]
            if read.number in changes.continued:
                number, most = read.previous, max(old.most_documents, new.most_documents)
                new = replace(new, most_documents=most, has_copies=old.has_copies and not prune)
            elif old.name == name:
                inputs[read.previous] = replace(old, state="superseded", extents=[])
        inputs[number] = new
    return inputs


def _less(extent: Extent, erased: int) -> Extent:
    """Count records as skipped, as if they had been erased before they were read."""
    return (
        replace(extent, counts=total([extent.counts, Counts(written=-erased, skipped={ERASED: erased})]))
        if erased
        else extent
    )
