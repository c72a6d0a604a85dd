"""How to read a file: what the user said, and what planning found out from its first bytes."""

from dataclasses import dataclass
from typing import Any, Literal

DateOrder = Literal["dmy", "mdy"]


@dataclass(frozen=True, kw_only=True)
class ReadOptions:
    """A field that is not named has its usual name. Only `text` must then exist."""

    format: str | None = None
    id_field: str | None = None
    title_field: str | None = None
    date_field: str | None = None
    text_field: str | None = None
    date_order: DateOrder | None = None
    encoding: str | None = None
    html: bool | None = None  # whether the text field holds HTML
    wikitext: bool | None = None  # whether a wiki's pages keep their markup, and its redirects are documents

    @property
    def given(self) -> dict[str, Any]:
        return {name: value for name, value in vars(self).items() if value is not None}


@dataclass(frozen=True, kw_only=True, slots=True)
class Layout:
    format: str
    compression: str | None = None
    encoding: str = "utf-8"  # "ascii" while the first bytes leave it open
    newline: str = "\n"
    delimiter: str = ","
    header_line: int = 1
    is_quoted: bool | None = None  # whether a TSV file uses quoting, if its first rows show that
    date_order: DateOrder | None = None
    namespaces: tuple[tuple[int, str], ...] = ()  # a wiki's
    indivisible: str | None = None  # what stops workers from sharing the file


class NotACorpusError(Exception):
    """A file holds no corpus. In a folder or archive it is skipped; named alone, it is an error."""

    def __init__(self, reason: str, advice: str = "") -> None:
        super().__init__(reason, advice)
        self.reason, self.advice = reason, advice


class DamagedFileError(Exception):
    """A file cannot be read to its end, and trying again will not help."""
