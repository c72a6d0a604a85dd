"""CSV and TSV, as programs and spreadsheets save them."""

import csv
from collections import Counter, deque
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice, zip_longest

from tagmill.model.base.errors import InputError
from tagmill.pipelines.sources.fields import Row, check_fields, field_names, matching_fields
from tagmill.pipelines.sources.formats.format import Format
from tagmill.pipelines.sources.layout import Layout
from tagmill.pipelines.sources.records import MAX_RECORD_BYTES, TOO_LARGE, Item, Reject, Skip, reject
from tagmill.pipelines.sources.rows import RowReader
from tagmill.pipelines.sources.streams.encodings import BAD_ENCODING, assumed_encoding, decode
from tagmill.pipelines.sources.streams.segments import Segment, Source, lines

BROKEN_QUOTING = "broken quoting"
_MAX_SPAN = 200_000  # lines in one row
_REREAD_SPAN = 100  # The same for a row that is read again, which keeps the cost linear.
_Record = tuple[Segment, list[str]]  # a row as it was written, and its cells


def inspect_delimited(head: Source, _is_whole: bool) -> Layout:
    if head.layout.delimiter == "\t":
        head = replace(head, layout=replace(head.layout, is_quoted=_uses_quoting(head)))
    reader, records = RowReader(head), _records(head)
    header = _header(next(records, None), head)
    check_fields(f"line {head.layout.header_line}", [*header, *reader.partitions], head.options)
    rows = (record for record in records if not isinstance(record, Reject))
    return reader.with_date_order((line.place, reader.complete(_row(header, cells))) for line, cells in rows)


def _uses_quoting(head: Source) -> bool | None:
    """Tell whether a TSV file's quotation marks are quoting or text, if its first rows agree on that."""
    layout = head.layout
    records = _records(replace(head, layout=replace(layout, is_quoted=True)))
    rows = [record for record in records if not isinstance(record, Reject)]
    has_quoting = has_plain_quotes = has_joined_rows = False
    for number, (row, cells) in enumerate(rows):
        if b'"' not in row.data:
            continue
        if [cell.strip() for cell in cells] == [cell.strip() for cell in _split(row.data, layout)]:
            has_plain_quotes = True
        elif number == 0:  # A writer that quotes the header quotes everything.
            return True
        elif _are_rows(row.data.split(layout.newline.encode()), len(rows[0][1]), layout):
            has_joined_rows = True
        elif b'""' in row.data or any(mark in cell for cell in cells for mark in "\t\r\n"):
            has_quoting = True
    if has_quoting:
        return None if has_plain_quotes else True
    return False if has_plain_quotes or has_joined_rows else None


def read_delimited(source: Source) -> Iterator[Item]:
    """A range that does not begin the file begins at the end of a row."""
    reader, records = RowReader(source), _records(replace(source, start=0, first_line=0))
    first = next(records, None)
    header = _header(first, source)
    if source.start and isinstance(first, tuple):
        records = _records(source, first)
    for record in records:
        if isinstance(record, Reject):
            yield record
            continue
        line, cells = record
        if any(cell.strip() for cell in cells[len(header) :]):
            yield reject(line.place, "more cells than the header", line.data)
        elif len(header) > 1 and _column_names(cells) == header:
            yield Skip("repeated header")
        elif any(cell.strip() for cell in cells):
            yield from assumed_encoding(line.data, source.layout, source.options)
            yield from reader.read(_row(header, cells), line.place, line.data)


def _is_padded(header: Segment, layout: Layout) -> bool:
    """Tell whether a space follows each delimiter."""
    return f"{layout.delimiter} ".encode() in header.data


def _header(first: Reject | _Record | None, source: Source) -> list[str]:
    cells = [] if first is None or isinstance(first, Reject) else first[1]
    for name in field_names(source.options).values():
        found = matching_fields(name, cells)
        if len(found) > 1 or (found and cells.count(found[0]) > 1):
            raise InputError(f'line {source.layout.header_line}: two columns are "{name}". Rename one.')
    return _column_names(cells)


def _column_names(cells: list[str]) -> list[str]:
    """Give every column a name of its own."""
    names, seen = [], Counter[str]()
    for number, cell in enumerate(cells, 1):
        name = cell.strip().lstrip("\ufeff")
        names.append(f"{name or 'column'} {number}" if seen[name] or not name else name)
        seen[name] += 1
    return names


def _row(header: list[str], cells: list[str]) -> Row:
    return {name: cell or None for name, cell in zip_longest(header, cells[: len(header)])}


def _split(line: bytes, layout: Layout) -> list[str]:
    """Read a line of TSV that has no quoting."""
    return (decode(line, layout.encoding) or "").rstrip("\r").split("\t")


def _is_unquoted(taken: list[Segment], width: int, layout: Layout) -> bool:
    """Tell whether lines of TSV that parse as one row are better read as they stand."""
    if len(taken) == 1:
        return layout.is_quoted is False and b'"' in taken[0].data
    return not layout.is_quoted and _are_rows([line.data for line in taken], width, layout)


def _are_rows(written: list[bytes], width: int, layout: Layout) -> bool:
    """Tell whether several lines each have the shape of a row: a quotation may open in one and end later."""
    rows = [_split(line, layout) for line in written if line.strip()]
    if len(rows) < 2 or any(len(row) == 1 for row in rows):
        return False
    # With two columns, one tab in a quoted text makes that shape too. Its first cell is then unlike an id.
    starts = {(row[0] == "", row[0].isdigit()) for row in rows}
    is_alike = len(starts) == 1 or width > 2 or layout.is_quoted is False
    return is_alike and 2 * sum(len(row) == width for row in rows) > len(rows)


def _records(source: Source, header: _Record | None = None) -> Iterator[Reject | _Record]:
    """Yield each row from the header on or, if the header is given, from the range's start.

    A quote that is never closed costs one line: the lines that it swallowed are read again.
    """
    layout = source.layout
    csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
    fresh = islice(lines(source), 0 if source.start else layout.header_line - 1, None)
    again: deque[Segment] = deque()
    taken: list[Segment] = []
    is_padded = header is None or _is_padded(header[0], layout)

    def feed(span: int) -> Iterator[str]:
        size = 0
        while len(taken) < span and (line := again.popleft() if again else next(fresh, None)):
            taken.append(line)
            size += len(line.data) + 1
            if line.too_large or size > MAX_RECORD_BYTES + 1:
                raise _BadRowError(TOO_LARGE)
            if (text := decode(line.data, layout.encoding)) is None:
                raise _BadRowError(BAD_ENCODING)
            yield text + layout.newline

    while True:
        taken.clear()
        rows = csv.reader(
            feed(_REREAD_SPAN if again else _MAX_SPAN),
            delimiter=layout.delimiter,
            skipinitialspace=is_padded,
            strict=True,
        )
        try:
            if (cells := next(rows, None)) is None:
                return
            if header is None:
                header, is_padded = (taken[0], cells), _is_padded(taken[0], layout)
            elif layout.delimiter == "\t" and _is_unquoted(taken, len(header[1]), layout):
                again.extendleft(reversed(taken[1:]))
                cells = _split(taken[0].data, layout)
            elif len(taken) > 1:
                whole = layout.newline.encode().join(line.data for line in taken)
                place = replace(taken[0].place, is_unended=taken[-1].place.is_unended)
                taken[0] = taken[0]._replace(data=whole, place=place)
            yield taken[0], cells
        except (csv.Error, _BadRowError) as error:
            first, reason = (taken[0], str(error) if isinstance(error, _BadRowError) else BROKEN_QUOTING)
            again.extendleft(reversed(taken[1:]))
            text = None if first.too_large else decode(first.data, layout.encoding)
            if layout.delimiter == "\t" and text is not None:  # Most TSV is written without quoting.
                yield first, _split(first.data, layout)
            else:
                yield reject(first.place, reason, first.data)


class _BadRowError(Exception):
    pass


# These have no first bytes of their own: `detect` looks for a header when no other format matches.
CSV = Format(
    name="csv",
    description="CSV",
    version=2,
    inspect=inspect_delimited,
    read=read_delimited,
    splittable=False,
    is_lines=True,
)
TSV = replace(CSV, name="tsv", description="TSV")
