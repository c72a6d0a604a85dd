"""From a survey of the inputs, what to read. It reads and writes no file."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property

from tagmill.model.base.arguments import check_count, check_share
from tagmill.model.base.digests import digest
from tagmill.model.base.errors import InputError
from tagmill.pipelines.ingest.faults import judge_problems
from tagmill.pipelines.ingest.options import check_no_option_is_dropped
from tagmill.pipelines.ingest.survey import (
    Survey,
    current_inputs,
    is_read_alike,
    is_unchanged,
    reader_versions,
)
from tagmill.pipelines.sources.detect import EMPTY_FILE
from tagmill.pipelines.sources.formats import may_grow
from tagmill.pipelines.sources.layout import NotACorpusError, ReadOptions
from tagmill.pipelines.storage.store import StoredFile
from tagmill.pipelines.tables.snapshot import Input, Snapshot
from tagmill.pipelines.work.counts import Counts
from tagmill.pipelines.work.planning import Inspection, Problem
from tagmill.pipelines.work.shards import Piece

_SINGLE_DOCUMENT_FORMATS = ("text", "html")


@dataclass(frozen=True, kw_only=True)
class RunOptions:
    shard_bytes: int | None = None
    max_reject_rate: float = 0.05
    overwrite: bool = False
    prune: bool = False
    unique_ids: bool = False
    dry_run: bool = False
    limit: int | None = None

    def __post_init__(self) -> None:
        check_count("shard_bytes", self.shard_bytes)
        check_share("max_reject_rate", self.max_reject_rate)
        check_count("limit", self.limit)
        if self.limit and self.prune:
            raise InputError("--limit is a preview, which removes no rows. Leave out --prune or --limit.")


@dataclass(frozen=True, kw_only=True)
class Read:
    """An input to read, from the end of the extents that stay."""

    input: Input
    inspection: Inspection | None = None  # An empty file has none.
    excerpt: Piece | None = None
    first_line: int = 0
    # As in `Arrival`:
    previous: int | None = None
    has_previous_bytes: bool = False
    is_reinterpreted: bool = False
    is_resettled: bool = False

    @property
    def start(self) -> int:
        return self.input.extents[-1].stop if self.input.extents else 0

    @cached_property
    def identity(self) -> int:
        """Stand for these bytes, read this way."""
        file, read_as = self.input.file, (self.input.readers, self.input.options)
        records = self.excerpt and self.excerpt.records
        return int(
            digest(file.name, file.size, file.version, file.touched, read_as, self.start, records)[:15], 16
        )

    @property
    def number(self) -> int:
        """Return the input's number among the staged rows."""
        return self.previous if self.start and self.previous is not None else self.identity


@dataclass(kw_only=True)
class Plan:
    listed: list[str] = field(default_factory=list)
    reads: dict[str, Read] = field(default_factory=dict)  # by name
    inputs: dict[int, Input]  # the snapshot's, with what the survey has shown of them
    gone: set[int] = field(default_factory=set)  # inputs that have just been found missing
    prunable: set[str] = field(default_factory=set)  # names whose orphans go, unless a read fails
    skipped: Counts = field(default_factory=Counts)
    warnings: list[str] = field(default_factory=list)
    failures: list[str] = field(default_factory=list)


def plan_reads(snapshot: Snapshot, survey: Survey, reading: ReadOptions, options: RunOptions) -> Plan:
    plan = Plan(listed=list(survey.inputs.files), inputs=dict(snapshot.inputs))
    numbers = current_inputs(snapshot)
    problems: dict[str, Problem] = {}
    for name, file in survey.inputs.files.items():
        number, found = numbers.get(name), survey.findings.get(name)
        mount = survey.mounts.get(name.rpartition("/")[0], "")
        stored = None if number is None else replace(plan.inputs[number], mount=mount)
        if stored and _has_become_one_document(stored, found, reading):
            found = NotACorpusError(
                "it held records, and is now a single text", "If that is right, give --format."
            )
        read: Read | None = None
        if isinstance(found, Inspection):
            read = _whole(Input(file=file, options=reading.given, mount=mount), found, survey.excerpt)
            if stored:
                read = _of_stored(replace(read, previous=number), stored, survey, reading, options)
                stored = stored if read else replace(stored, file=file)
        elif stored and isinstance(found, NotACorpusError) and found.reason == EMPTY_FILE:
            emptied = replace(stored, file=file, state="present", extents=[])
            read = Read(input=emptied, previous=number) if emptied != stored else None
        elif found:
            problems[name] = found
        if number is not None and stored:
            plan.inputs[number] = stored
        if read:
            plan.reads[name] = read
    plan.failures, plan.warnings, plan.skipped = judge_problems(problems, survey.inputs, numbers.keys())
    _find_moves(plan, survey)
    if options.limit:
        _only_add(plan)
        return plan
    reread = [plan.inputs[r.previous] for r in plan.reads.values() if r.previous is not None and r.inspection]
    check_no_option_is_dropped([] if options.overwrite else reread, reading)
    _find_prunable(plan, survey, survey.inputs.files.keys() - problems.keys(), options.prune)
    return plan


def _has_become_one_document(stored: Input, found: Inspection | Problem | None, reading: ReadOptions) -> bool:
    """An error message that is saved over a corpus reads as plain text or as a page."""
    if reading.format or "format" in stored.options or not isinstance(found, Inspection):
        return False
    had_records = stored.most_documents > 1 or stored.format not in ("", *_SINGLE_DOCUMENT_FORMATS)
    return had_records and found.layout.format in _SINGLE_DOCUMENT_FORMATS


def _whole(new: Input, found: Inspection, excerpt: Piece | None) -> Read:
    excerpt = excerpt if excerpt and excerpt.file == new.file else None
    kind = found.layout.format
    described = replace(
        new,
        format=kind,
        readers=reader_versions([kind]),
        may_grow=may_grow(found.layout),
        is_excerpt=bool(excerpt),
    )
    return Read(input=described, inspection=found, excerpt=excerpt)


def _of_stored(
    read: Read, stored: Input, survey: Survey, reading: ReadOptions, options: RunOptions
) -> Read | None:
    """Leave out what has been read. Return None if that is all."""
    assert read.inspection
    is_table = bool(read.inspection.layout.indivisible)
    file, prefix = read.input.file, survey.prefixes.get(stored.name)
    if stored.most_documents and not stored.counts.written:  # A new file begins with the same header too.
        prefix = None
    is_alike = is_read_alike(stored, reading) and stored.format == read.input.format
    has_bytes = bool(prefix) or is_unchanged(stored, file)
    read = replace(
        read,
        has_previous_bytes=has_bytes,
        is_reinterpreted=has_bytes and (stored.is_excerpt or not is_alike),
        is_resettled=not options.limit and (stored.is_excerpt or (options.prune and stored.has_copies)),
    )
    if not (prefix and is_alike and stored.state == "present") or read.is_resettled:
        return read
    last, closed = stored.extents[-1], [extent for extent in stored.extents if not extent.is_open]
    if last.hashed_stop == file.size:
        return None
    ends_with_a_row = prefix.ends_with_a_row or not is_table
    if read.input.may_grow and (last.at_line_end or last.is_open) and closed and ends_with_a_row:
        return replace(read, input=replace(read.input, extents=closed), first_line=1 + prefix.lines)
    return read


def _only_add(plan: Plan) -> None:
    """A preview reads only new files, appended lines, and more of its own excerpts."""
    plan.gone, left = set(), []
    for name, read in list(plan.reads.items()):
        if read.previous is None:
            continue
        stored = plan.inputs[read.previous]
        goes_on = read.has_previous_bytes and stored.options == read.input.options
        if goes_on and read.excerpt and (read.excerpt.records or 0) <= stored.counts.read:
            del plan.reads[name]
        elif not (goes_on and (stored.is_excerpt or (read.start and not read.excerpt))):
            del plan.reads[name]
            left.append(name)
    if left:
        more = f" and {len(left) - 1:,} more" if len(left) > 1 else ""
        plan.warnings.append(
            f"{left[0]}{more}: the folder holds rows from other options or an earlier state of this input, "
            "and a preview leaves them as they are. Use another --output, or run without --limit."
        )


def _find_moves(plan: Plan, survey: Survey) -> None:
    """Pair each new name with a missing input that it may be. Their records will tell whether it is."""
    missing = {name for name, absence in survey.absences.items() if not absence.doubt}
    plan.gone = {n for n, each in plan.inputs.items() if each.state == "present" and each.name in missing}
    free: dict[object, list[int]] = defaultdict(list)
    for number, each in plan.inputs.items():
        if (number in plan.gone or each.state == "missing") and each.name not in survey.inputs.files:
            for trait in _traits(each.file):
                free[trait].append(number)
    taken, old_roots = set[int](), set[str]()
    for strength in range(3 if free else 0):
        for name, read in plan.reads.items():
            candidates = free[_traits(read.input.file)[strength]]
            while read.previous is None and candidates and not read.input.is_derived:
                if (number := candidates.pop()) not in taken:
                    taken.add(number)
                    plan.reads[name] = read = replace(read, previous=number)
                    old_roots.add(_moved_part(plan.inputs[number].name, name))
    for number, each in plan.inputs.items():
        if (number in plan.gone or each.state != "present") and each.name.startswith(tuple(old_roots)):
            plan.inputs[number] = replace(each, is_left_behind=True)


def _traits(file: StoredFile) -> tuple[object, ...]:
    """List what a move keeps, the most telling first."""
    parts = file.name.split("/")
    return (file.size, file.version, parts[-1]), tuple(parts[-2:]), parts[-1]


def _moved_part(old: str, new: str) -> str:
    """From /a/in/x and /b/in/x, return /a/."""
    old_parts, new_parts = old.split("/"), new.split("/")
    while len(old_parts) > 2 and new_parts and old_parts[-1] == new_parts[-1]:
        del old_parts[-1], new_parts[-1]
    return "/".join(old_parts) + "/"


def _find_prunable(plan: Plan, survey: Survey, readable: Iterable[str], prune: bool) -> None:
    """Another folder's tables are followed even without --prune: their own run has applied the rules."""
    roots = tuple(survey.inputs.roots)
    plan.prunable = set(readable) if prune else set()
    for each in plan.inputs.values():
        absence, is_named = survey.absences.get(each.name), each.name.startswith(roots)
        if absence and absence.doubt:
            plan.warnings += [absence.doubt] if prune and absence.doubt not in plan.warnings else []
        elif absence and (prune or (each.is_derived and is_named)):
            if absence.has_folder or is_named or each.is_left_behind:
                plan.prunable.add(each.name)
            elif (warning := _not_named(each.name)) not in plan.warnings:
                plan.warnings.append(warning)


def _not_named(name: str) -> str:
    return f"{name.rpartition('/')[0]} is gone, and lies below no input of this run, so its rows are kept."


def listed_inputs(plan: Plan, inputs: Mapping[int, Input]) -> dict[int, Input]:
    names = set(plan.listed)
    return {number: each for number, each in inputs.items() if each.state == "present" and each.name in names}
