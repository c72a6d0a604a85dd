"""Turn a label back into the answer that gives it."""

import re
from collections.abc import Iterator, Sequence

from answers import METRICS, ROLES, STATUSES, TONES, TYPES, Label, line_of, occurrences, parse_item
from sheets import Item

CODES = {name: code for table in (METRICS, STATUSES, TONES) for code, name in table.items()}
CODES |= {name: code for code, (name, _) in TYPES.items()}


def letter(index: int) -> str:
    return chr(ord("A") + index % 26) + (str(index // 26 + 1) if index >= 26 else "")


def quote(item: Item, span: Sequence[int]) -> str:
    return re.sub(r"[|@>]", r"\\\g<0>", " ".join(item.text[slice(*span)].split()))


def pinned(item: Item, span: Sequence[int], any_case: bool = True) -> str:
    """Quote that occurrence alone, as in `3:words~2`."""
    start, stop = span
    text = f"{line_of(item, (start, stop))}:{quote(item, span)}"
    found = occurrences(item, text, any_case)
    return f"{text}~{found.index((start, stop)) + 1}" if len(found) > 1 else text


def company_line(item: Item, index: int, company: Label, pin: bool) -> str:
    names = (pinned(item, span, False) if pin else quote(item, span) for span in company["names"])
    marks = {span: str(mark) for mark, span in enumerate(item.references, 1)}
    references = (f" @{marks.get(tuple(s)) or pinned(item, s)}" for s in company.get("references", []))
    flags = "*" * company.get("is_main", False) + CODES[company.get("tone", "neutral")]
    return f"{letter(index)}{flags} {'|'.join(dict.fromkeys(names)) or '?'}{''.join(references)}"


def event_words(item: Item, event: Label) -> Iterator[str]:
    spans, values, mentions = event.get("spans", {}), event.get("values", {}), event["mentions"]
    yield ".".join(CODES[event[key]] for key in ("type", "metric") if key in event)
    flags = "b" * event.get("is_background", False) + "?" * event.get("is_doubtful", False)
    yield CODES[event["status"]] + CODES[event["tone"]] + flags
    yield letter(event["company"]) if "company" in event else "-"
    for mention in mentions:
        yield pinned(item, mention["trigger"]) + (
            f"/{CODES[mention['status']]}" if "status" in mention else ""
        )
    for key, role in ROLES.items():
        if role in event:
            yield f"{key}={letter(event[role])}"
        elif role in spans or role in values:
            quotes = dict.fromkeys(pinned(item, of[role]) for of in (spans, *mentions) if role in of)
            yield f"{key}={'|'.join(quotes)}" + (
                f">{values[role]}".replace("e+", "e") if role in values else ""
            )
    if "currency" in values:
        yield f"cur={values['currency']}"


def answer(label: Label, item: Item) -> list[str]:
    """Names are pinned to their lines only if they would be marked otherwise without that."""
    for pin in (False, True):
        lines = [company_line(item, index, company, pin) for index, company in enumerate(label["companies"])]
        marked = [
            [list(span) for span in company["names"]] for company in parse_item(item, lines)[0]["companies"]
        ]
        if marked == [company["names"] for company in label["companies"]]:
            break
    return lines + [" ".join(event_words(item, event)) for event in label["events"]] or ["-"]
