"""Look at the first bytes of files, and cut what is to be read into shards."""

import io
import logging
import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import BinaryIO, NamedTuple

from tagmill.model.base.errors import InputError, cause_of
from tagmill.pipelines.sources.detect import UNKNOWN_FORMAT, detect
from tagmill.pipelines.sources.formats import may_grow
from tagmill.pipelines.sources.inputs import Inputs
from tagmill.pipelines.sources.layout import DamagedFileError, Layout, NotACorpusError, ReadOptions
from tagmill.pipelines.storage import each_of, store_for
from tagmill.pipelines.work.fingerprints import HashedRange, head_hash
from tagmill.pipelines.work.shards import Job, Piece, Shard, shard_of

log = logging.getLogger(__name__)

MIN_SHARD_BYTES, _MAX_SHARD_BYTES = 1 << 20, 64 << 20
_MAX_GROUP_PIECES = 1000
_TAIL_BYTES = 1 << 16  # read at a time, in search of the last line end

# Why a file cannot be read. An InputError says that an option may be wrong.
Problem = NotACorpusError | DamagedFileError | InputError | OSError


class Inspection(NamedTuple):
    layout: Layout
    head: str
    last_line_end: int | None  # in a file that may grow; 0 if it has none


@dataclass
class ReadingPlan:
    shards: list[Shard]
    failures: list[str]


def inspect_files(
    inputs: Inputs, names: Sequence[str], options: ReadOptions
) -> dict[str, Inspection | Problem]:
    layouts: dict[Layout, Layout] = {}  # Files share one object, which keeps a large plan small.

    def inspect(name: str) -> Inspection | Problem:
        size = inputs.files[name].size
        try:
            with store_for(name).open(name) as opened:
                file = io.BufferedReader(HashedRange(opened, 0, 0, size))  # It ends at the listed size.
                layout = detect(name, file, size, options, named=name in inputs.named)
                line_end = _last_line_end(file, size, layout) if may_grow(layout) else None
                return Inspection(layouts.setdefault(layout, layout), head_hash(file, size), line_end)
        except (NotACorpusError, DamagedFileError, InputError, OSError) as error:
            return error.with_traceback(None)

    return dict(zip(names, each_of(inspect, names), strict=True))


def _last_line_end(file: BinaryIO, size: int, layout: Layout) -> int:
    for stop in range(size, 0, -_TAIL_BYTES):
        start = file.seek(max(stop - _TAIL_BYTES, 0))
        if (place := file.read(stop - start).rfind(layout.newline.encode())) >= 0:
            return start + place
    return 0


def describe_problem(name: str, problem: Problem) -> str:
    if isinstance(problem, InputError):
        return str(problem)
    if isinstance(problem, NotACorpusError):
        return f"{name}: {problem.reason}. {problem.advice}".strip()
    return f"{name}: {cause_of(problem)}."


def no_corpus(skipped: Mapping[str, int]) -> InputError:
    reasons = ", ".join(f"{count} {reason}" for reason, count in skipped.items())
    return InputError(f"No corpus among the inputs (skipped: {reasons or 'all'}).")


def plan_reading(job: Job, inputs: Inputs, workers: int) -> ReadingPlan:
    """Plan for a job that needs all of its inputs, and writes no tables."""
    pieces, failures, skipped = list[Piece](), list(inputs.failures), inputs.skipped.copy()
    for name, found in inspect_files(inputs, list(inputs.files), job.options).items():
        if isinstance(found, Inspection):
            pieces.append(Piece(inputs.files[name], found.layout, 0, inputs.files[name].size, found.head))
        elif isinstance(found, DamagedFileError):
            failures.append(describe_problem(name, found))
        elif name in inputs.named or not isinstance(found, NotACorpusError):
            raise InputError(describe_problem(name, found))
        else:
            skipped[found.reason] += 1
            if found.reason == UNKNOWN_FORMAT:
                log.warning("%s: unknown format, skipped", name)
    if not (pieces or failures):
        raise no_corpus(skipped)
    size = fair_share(pieces, workers)
    for warning in unsplit_warnings(pieces, size):
        log.warning("%s", warning)
    shards = [shard_of(group, job.settings) for group in grouped(pieces, size)]
    return ReadingPlan(sorted(shards, key=lambda shard: -shard.size), failures)


def fair_share(pieces: Sequence[Piece], workers: int) -> int:
    """Return the size of a shard, in bytes."""
    share = math.ceil(sum(piece.stop - piece.start for piece in pieces) / workers)
    return min(max(share, MIN_SHARD_BYTES), _MAX_SHARD_BYTES)


def unsplit_warnings(pieces: Sequence[Piece], shard_bytes: int) -> list[str]:
    return [
        f"{piece.file.name}: {piece.layout.indivisible} cannot be split, so one worker reads it"
        for piece in pieces
        if piece.layout.indivisible
        and piece.stop - piece.start > shard_bytes
        and piece.layout.format != "text"
    ]


def grouped(pieces: Iterable[Piece], size: int) -> Iterator[tuple[Piece, ...]]:
    """Split large pieces evenly, and group small ones."""
    group, total = list[Piece](), 0
    for piece in pieces:
        length = piece.stop - piece.start
        # The next night may redo an open last line, and would have to copy all the rows beside it.
        is_open = piece.open_from is not None and piece.file.size > MIN_SHARD_BYTES
        # Two output folders may have the same keys, which a shard must not.
        is_apart = is_open or piece.layout.format == "tagmill"
        if piece.records:  # An excerpt cannot be split by bytes.
            yield (piece,)
            continue
        if length > size or is_apart:
            yield from ((part,) for part in _split(piece, size))
            continue
        if group and (total + length > size or len(group) == _MAX_GROUP_PIECES):
            yield tuple(group)
            group, total = [], 0
        group.append(piece)
        total += length
    if group:
        yield tuple(group)


def _split(piece: Piece, size: int) -> Iterator[Piece]:
    length = piece.stop - piece.start
    count = 1 if piece.layout.indivisible or piece.open_from is not None else math.ceil(length / size)
    for start, stop in pairwise(piece.start + length * part // count for part in range(count + 1)):
        at_line_end = piece.at_line_end and stop == piece.stop
        first_line = piece.first_line if start == piece.start else 0
        yield replace(piece, start=start, stop=stop, at_line_end=at_line_end, first_line=first_line)
