"""Tables, headings, lists and paragraphs."""

import re

_TABLE_EDGE = re.compile(r"\n[ \t:]*(?:(\{\|)|\|\}|(==))")
_RULE = "----"


def remove_tables(text: str) -> str:
    """Remove tables. Of one that is never closed, only the rows go, in `paragraphs`."""
    if "{|" not in text:
        return text
    text = "\n" + text
    kept, done = [], 0
    opened: list[int] = []
    closed: list[tuple[int, int]] = []
    for edge in _TABLE_EDGE.finditer(text):
        if edge[1]:
            opened.append(edge.start())
        elif edge[2]:  # A template may have closed the table, so none is let run past a heading.
            opened.clear()
        elif opened:
            start = opened.pop()
            while closed and closed[-1][0] > start:
                closed.pop()
            closed.append((start, edge.end()))
    for start, stop in closed:
        kept.append(text[done:start])
        done = stop
    return "\n\n".join([*kept, text[done:]])


def paragraphs(text: str) -> str:
    """Make each paragraph, heading and list item a line, with a blank line between.

    A heading over nothing goes.
    """
    found: list[str] = []
    headings: list[tuple[int, str]] = []  # still waiting for text below them
    runs_on = False
    for line in text.split("\n"):
        line = line.strip()
        sign, is_block = line[:1], False
        if sign in "=*#:;|!{-":  # True of an empty line too.
            if sign == "=" and line.endswith("="):
                level = len(line) - len(line.lstrip("="))
                headings = [heading for heading in headings if heading[0] < min(level, 6)]
                headings.append((min(level, 6), line.strip("= ")))
                line = ""
            elif sign in "*#:;":
                line, is_block = line.lstrip("*#:; "), True
            elif line.startswith(_RULE):
                line, is_block = line.lstrip("- "), True
            if line.startswith(("|", "!", "{|")) or not any(map(str.isalnum, line)):
                runs_on = False
                continue
        if headings:
            found += ["\n\n" + title for _, title in headings if title]
            headings = []
        found += (" " if runs_on and not is_block else "\n\n", line)
        runs_on = not is_block
    return "".join(found)[2:]
