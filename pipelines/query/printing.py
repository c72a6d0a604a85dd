"""What `tagmill query` prints. DuckDB spells the values, so no type needs a Python library."""

import json
import re
import sys
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from operator import call
from typing import Literal

from tagmill.model.base.errors import TagmillError, printable
from tagmill.pipelines.query.sql import Result, run_query

Format = Literal["table", "csv", "json"]

_HELD_BYTES = 8 << 20  # None of a result is printed until it is this long, so that it can start again.
_WIDEST_COLUMN = 100  # A longer value is printed whole, and pushes the rest of its row along.
_NUMBER = re.compile(r"u?(tiny|small|big|huge)int|u?integer|bignum|float|double|decimal")
_STARTS_OF_FORMULAS = ("=", "+", "-", "@", "\t", "\r", "\n")
_NEEDS_QUOTES = re.compile(r'[,"\r\n]')
_STRING_OR_NOT_FINITE = re.compile(r'("[^"\\]*(?:\\.[^"\\]*)*")|NaN|-?Infinity')
# JSON allows these in a string, but a terminal acts on them, or a reader ends a line there.
_RAW_CONTROLS = re.compile("[\x7f-\x9f\u2028-\u202e\u2066-\u2069]")


def print_query(name: str, sql: str, style: Format) -> None:
    has_printed = False

    def print_rows(result: Result | None) -> None:
        nonlocal has_printed
        if has_printed:
            raise TagmillError(f"{name} changed while the rows were printed, so some are missing. Ask again.")
        held = bytearray()
        for text in _FORMATS[style](result) if result else ():
            held += text.encode()
            if has_printed or len(held) >= _HELD_BYTES:
                has_printed = True
                sys.stdout.buffer.write(held)
                held.clear()
        sys.stdout.buffer.write(held)
        sys.stdout.flush()

    run_query(name, sql, print_rows)


def _are_numbers(result: Result) -> list[bool]:
    return [bool(_NUMBER.fullmatch(kind.id)) for kind in result.relation.types]


def _table(result: Result) -> Iterator[str]:
    """Every row is printed. The first batch sets the columns' widths."""
    from rich.cells import cell_len

    header, are_numbers = list(map(_shown, result.relation.columns)), _are_numbers(result)
    batches = ([list(map(_shown, row)) for row in batch] for batch in result.as_text("{}::VARCHAR"))
    first = next(batches, [])
    widths = [min(max(map(cell_len, column)), _WIDEST_COLUMN) for column in zip(header, *first, strict=True)]

    def line(row: Sequence[str]) -> str:
        cells = []
        for cell, width, is_number in zip(row, widths, are_numbers, strict=True):
            padding = " " * (width - cell_len(cell))
            cells.append(padding + cell if is_number else cell + padding)
        return "  ".join(cells).rstrip(" ") + "\n"

    for batch in chain([[header, ["─" * width for width in widths]], first], batches):
        yield "".join(map(line, batch))


def _shown(value: str | None) -> str:
    if value is None:
        return "NULL"
    return value if value.isprintable() else printable(value).replace("\n", r"\n").replace("\t", r"\t")


def _csv(result: Result) -> Iterator[str]:
    """With these line ends Python's writer would not quote a carriage return, which then starts a row."""
    spellings = [_csv_number if is_number else _csv_text for is_number in _are_numbers(result)]
    yield ",".join(map(_csv_text, result.relation.columns)) + "\n"
    for batch in result.as_text("{}::VARCHAR"):
        yield "".join(",".join(map(call, spellings, row)) + "\n" for row in batch)


def _csv_number(value: str | None) -> str:
    return value or ""


def _csv_text(value: str | None) -> str:
    if not value:
        return "" if value is None else '""'
    if value.startswith(_STARTS_OF_FORMULAS):
        value = f"'{value}"  # Or a spreadsheet would run it.
    return '"' + value.replace('"', '""') + '"' if _NEEDS_QUOTES.search(value) else value


def _json(result: Result) -> Iterator[str]:
    """One array, with an object on each line."""
    keys, separator = (
        [json.dumps(name, ensure_ascii=False) for name in _distinct(result.relation.columns)],
        "\n",
    )
    yield "["
    for batch in result.as_text("coalesce(to_json({})::VARCHAR, 'null')"):
        members = (",".join(map("{}:{}".format, keys, row)) for row in batch)
        yield separator + _strict(",\n".join(f"{{{each}}}" for each in members))
        separator = ",\n"
    yield "\n]\n"


def _distinct(names: Sequence[str]) -> list[str]:
    """Number a repeated name as DuckDB does, since a parser of JSON would keep only one of the values."""
    distinct: list[str] = []
    for name in names:
        key, number = name, 0
        while key in distinct or (number and key in names):
            number += 1
            key = f"{name}_{number}"
        distinct.append(key)
    return distinct


def _strict(text: str) -> str:
    """JSON has no NaN or infinity, which DuckDB writes all the same. They become null."""
    if "NaN" in text or "Infinity" in text:
        text = _STRING_OR_NOT_FINITE.sub(lambda match: match[1] or "null", text)
    return _RAW_CONTROLS.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


_FORMATS: dict[Format, Callable[[Result], Iterator[str]]] = {
    "table": _table,
    "csv": _csv,
    "json": _json,
}
