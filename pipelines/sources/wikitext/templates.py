"""Find templates, innermost first, and replace each with its words or with nothing."""

import re
from collections.abc import Callable

from tagmill.pipelines.sources.records import MAX_NESTING
from tagmill.pipelines.sources.wikitext.wording import Arguments, wording_of

_NAME = re.compile(r"[^|{}:]{0,80}")
_BAR_OR_LINK = re.compile(r"\||\[\[[^\[\]]*\]\]")
_ARGUMENT_NAME = re.compile(r"[\w -]{1,40}")


def expand_templates(text: str, title: str) -> str:
    """Raise RecursionError past the nesting limit. Braces without a partner go; their text stays."""
    pieces: list[str] = []
    opened: list[int] = []  # For each open template, where in `pieces` its text begins.
    find, done = text.find, 0
    opening, closing = find("{{"), find("}}")
    while closing >= 0:
        if 0 <= opening < closing:
            pieces.append(text[done:opening])
            opened.append(len(pieces))
            if len(opened) > MAX_NESTING:
                raise RecursionError
            done = opening + 2
            if text.startswith("{", done) and not text.startswith(("{{", "{|"), done):
                done += 1  # A parameter: {{{1}}}.
                closing += text.startswith("}}}", closing)
            opening = find("{{", done)
            continue
        pieces.append(text[done:closing])
        if opened:
            first = opened.pop()
            name = _NAME.match(pieces[first])[0]  # type: ignore[index]
            wording = wording_of(name)
            words = _render(wording, "".join(pieces[first:])[len(name) + 1 :], title) if wording else ""
            pieces[first:] = [words]
        done = closing + 2
        closing = find("}}", done)
    pieces.append(text[done:].replace("{{", ""))
    return "".join(pieces)


def _render(wording: Callable[[Arguments], str], inside: str, title: str) -> str:
    if "[[" in inside:
        cuts = [bar.start() for bar in _BAR_OR_LINK.finditer(inside) if bar[0] == "|"]
        parts = [inside[a + 1 : b] for a, b in zip([-1, *cuts], [*cuts, len(inside)], strict=True)]
    else:
        parts = inside.split("|")
    numbered, named = [], {}
    for part in parts:
        name, equals, value = part.partition("=")
        if equals and _ARGUMENT_NAME.fullmatch(name := name.strip()):
            named[name.lower()] = value.strip()
        else:
            numbered.append(part.strip())
    for number in range(1, 10):
        if str(number) in named:
            numbered += [""] * (number - len(numbered))
            numbered[number - 1] = named.pop(str(number))
    return wording(Arguments(numbered, named, title))
