"""Frozen dataclasses from parsed TOML or JSON, with every key and type checked."""

import tomllib
from dataclasses import MISSING, fields, is_dataclass
from functools import cache
from pathlib import Path
from types import NoneType, UnionType
from typing import Any, Literal, TypeVar, cast, get_args, get_origin, get_type_hints

from tagmill.model.data.files import numbered_lines
from tagmill.model.errors import InputError

Record = TypeVar("Record")
_hints = cache(get_type_hints)


def parse_as(kind: type[Record], value: object) -> Record:
    """Build a `kind`, or raise a ValueError that names the key at fault."""
    return cast(Record, _parse(kind, value, ""))


def read_toml(kind: type[Record], path: Path, **defaults: object) -> Record:
    text = "\n".join(line for _, line in numbered_lines(path))
    try:
        return parse_as(kind, defaults | tomllib.loads(text))
    except ValueError as error:
        raise InputError(f"{path}: {error}.") from None


def _parse(kind: Any, value: Any, key: str) -> Any:
    origin, arguments = get_origin(kind), get_args(kind)
    if origin is UnionType and arguments[1] is NoneType:
        return None if value is None else _parse(arguments[0], value, key)
    if origin is Literal:
        if value not in arguments:
            raise ValueError(f"{key} must be one of {', '.join(arguments)}, not {value!r}")
        return value
    if kind is float and type(value) is int:
        return float(value)
    expected = dict if is_dataclass(kind) else origin or kind
    if type(value) is not expected:
        raise ValueError(f"{key or 'the file'} must be of type {expected.__name__}, not {value!r:.40}")
    if origin is list:
        return [_parse(arguments[0], item, key) for item in value]
    if origin is dict:
        return {name: _parse(arguments[1], item, f"{key}.{name}") for name, item in value.items()}
    return _parse_fields(kind, value, key) if is_dataclass(kind) else value


def _parse_fields(kind: Any, table: dict[str, Any], key: str) -> Any:
    hints, prefix = _hints(kind), f"{key}." if key else ""
    for name in table:
        if name not in hints:
            raise ValueError(f'unknown key "{prefix}{name}" (known: {", ".join(hints)})')
    for field in fields(kind):
        if field.name not in table and field.default is field.default_factory is MISSING:
            raise ValueError(f'missing key "{prefix}{field.name}"')
    values = {name: _parse(hints[name], item, prefix + name) for name, item in table.items()}
    try:
        return kind(**values)
    except ValueError as error:
        raise ValueError(f"{key}: {error}" if key else str(error)) from None
