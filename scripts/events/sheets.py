"""Show stories, openings and sentences to a labeller, as numbered lines with numbered references."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date

from corpora import Span, digest

PART_CHARACTERS = 24_000
REFERENCE = re.compile(
    r"\b(?:[Ii]ts?|[Ww]e|[Oo]ur|[Tt]he (?:[Cc]ompany|[Ff]irm|[Gg]roup|[Bb]ank|Corporation|lender|insurer"
    r"|retailer|airline|carrier|[a-z]*maker)(?! [A-Z]| of\b))\b(?!-)"
)


@dataclass(frozen=True)
class Item:
    id: str
    kind: str  # story, opening or sentence
    split: str
    draw: str  # "plain", "follow-up", or the cue that chose it
    published: str | None
    text: str  # The story's text as far as it is shown.
    length: int  # That of the whole story.
    lines: Sequence[Span]  # Line 0 is the title. A sentence is line 2, after its context.

    def drawn_by(self, draw: str) -> "Item":
        return replace(self, draw=draw)

    def line(self, number: int) -> str:
        return self.text[slice(*self.lines[number])]

    @property
    def labelled(self) -> Span:
        return (self.lines[2][0] if self.kind == "sentence" else 0, len(self.text))

    @property
    def labelled_text(self) -> str:
        return self.text[slice(*self.labelled)]

    @property
    def hash(self) -> str:
        return digest(self.text)

    @property
    def references(self) -> list[Span]:
        """The words that may stand for a company."""
        return [found.span() for found in REFERENCE.finditer(self.text, *self.labelled)]


def render(number: int, item: Item) -> str:
    head = f"#{number}"
    if item.kind == "story" and item.published:
        head += f" {date.fromisoformat(item.published):%a %Y-%m-%d}"
    marks = {stop: mark for mark, (_, stop) in enumerate(item.references, 1)}
    shown = [head]
    for line, (start, stop) in enumerate(item.lines):
        text = item.text[start:stop]
        for end in sorted((end for end in marks if start < end <= stop), reverse=True):
            text = f"{text[: end - start]}@{marks[end]}{text[end - start :]}"
        if text:
            shown.append(f"{line} {' '.join(text.split())}")
    return "\n".join(shown) + "\n\n"


def parts(items: Sequence[Item]) -> list[dict[int, Item]]:
    """Number a batch's items, and share them evenly among sheets that are short enough to show whole."""
    sizes = [len(render(number, item)) for number, item in enumerate(items, 1)]
    share = sum(sizes) / -(-sum(sizes) // (PART_CHARACTERS - max(sizes) // 2))
    found: list[dict[int, Item]] = [{}]
    used = 0
    for number, (item, size) in enumerate(zip(items, sizes, strict=True), 1):
        if used >= share or used + size > PART_CHARACTERS:
            found.append({})
            used = 0
        found[-1][number] = item
        used += size
    return found
