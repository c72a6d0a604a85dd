"""Check a labeller's answer for one item, and turn it into a label that has offsets and no text."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import values
from corpora import Span
from sheets import Item

FORMAT = 1
Label = dict[str, Any]

# The code, the type, and the keys that it takes besides `d`.
TYPES = {
    "acq": ("acquisition", "o s a u cur st"),
    "fund": ("funding", "o a u cur"),
    "res": ("results", "a u pa cur per"),
    "fc": ("forecast", "a u pa cur per"),
    "div": ("dividend", "a pa cur"),
    "bb": ("buyback", "a u cur"),
    "con": ("contract", "o a u cur"),
    "part": ("partnership", "o"),
    "cuts": ("job_cuts", "q"),
    "app": ("appointment", "p j"),
    "dep": ("departure", "p j"),
    "suit": ("lawsuit", "o a u cur"),
    "pen": ("penalty", "o a u cur"),
    "bank": ("bankruptcy", ""),
    "rec": ("recall", "q"),
}
METRICS = {"rev": "revenue", "pro": "profit", "eps": "earnings_per_share"}
STATUSES = {"d": "done", "p": "planned", "m": "possible", "c": "cancelled"}
TONES = {"+": "good", "-": "bad", "": "neutral"}
ROLES = {
    "o": "counterparty",
    "s": "seller",
    "p": "person",
    "j": "job_title",
    "a": "amount",
    "u": "upper_amount",
    "pa": "prior_amount",
    "st": "stake",
    "q": "quantity",
    "per": "period",
    "d": "event_date",
}
SUMS = ("a", "u", "pa")
LETTER = r"[A-Z]\d?"
LEGAL_FORM = re.compile(
    r"(?i)(?:,? (?:& Co|Inc|Corp|Corporation|Incorporated|Co|Ltd|Limited|LLC|LLP|L\.?P|Plc|AG|SE|S\.?A|N\.?V"
    r"|AB|ASA|SpA|GmbH|Oyj|A/S|Pty)\.?)+$"
)
LOOK_ALIKES = ["'\u2019\u2018", '"\u201c\u201d', "-\u2010\u2011\u2013\u2014"]


class AnswerError(Exception):
    pass


@dataclass(frozen=True)
class Company:
    is_main: bool
    tone: str
    names: list[str]
    references: list[Span]


def split(text: str, sign: str) -> list[str]:
    """Split at each `sign` that has no backslash before it."""
    return re.split(rf"(?<!\\){re.escape(sign)}", text)


def occurrences(item: Item, quote: str, any_case: bool = True) -> list[Span]:
    """Find `phrase`, `3:phrase` (in line 3) or `3:phrase~2` (its second occurrence there)."""
    plain = re.sub(r"\\([|@>])|@\d+", r"\1", quote).strip()
    parsed = re.fullmatch(r"(?:(\d+):)?(.+?)(?:~([1-9]\d?))?", plain)
    if not parsed:
        raise AnswerError("a quote is empty")
    line, phrase, nth = parsed.groups()
    if line and int(line) >= len(item.lines):
        raise AnswerError(f'"{quote}": there is no line {line}')
    pattern = "".join(
        r"\s+" if c == " " else next((f"[{a}]" for a in LOOK_ALIKES if c in a), re.escape(c))
        for c in " ".join(phrase.split())
    )
    # A figure is not found inside a longer one: "$2" in "$2.5".
    before = r"(?<!\d)(?<!\d[.,])" if phrase[0].isdigit() else r"(?<![^\W\d])" * phrase[0].isalpha()
    after = r"(?![.,]?\d)" if phrase[-1].isdigit() else r"(?!\w)" * phrase[-1].isalpha()
    found: list[Span] = []
    for number in [int(line)] if line else range(len(item.lines)):
        flags = re.IGNORECASE if any_case or item.line(number).isupper() else 0
        matches = re.compile(before + pattern + after, flags).finditer(item.text, *item.lines[number])
        found += (match.span() for match in matches)
    return found[int(nth) - 1 : int(nth)] if nth else found


def locate(item: Item, quote: str, any_case: bool = True) -> list[Span]:
    if found := occurrences(item, quote, any_case) or occurrences(item, quote):
        return found
    elsewhere = sorted({line_of(item, span) for span in occurrences(item, re.sub(r"^\d+:", "", quote))})
    hint = f"it is in line {', '.join(map(str, elsewhere))}" if elsewhere else "quote whole words, as printed"
    raise AnswerError(f'"{quote}" is not found: {hint}')


def line_of(item: Item, span: Span) -> int:
    return next(number for number, (start, stop) in enumerate(item.lines) if start <= span[0] < stop)


def overlaps(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]


def nearest(item: Item, spans: Sequence[Span], trigger: Span, ahead: int = 1) -> Span | None:
    """Choose the nearest in the trigger's line. Distance after the trigger counts `ahead` times."""
    near = [span for span in spans if line_of(item, span) == line_of(item, trigger)]
    return min(near, key=lambda s: max(trigger[0] - s[1], (s[0] - trigger[1]) * ahead), default=None)


def parse_company(item: Item, line: str) -> tuple[str, Company]:
    parsed = re.fullmatch(rf"({LETTER})(\*?)([+-]?) +((?:\\@|[^@])+?)((?: *(?<!\\)@.*)?)", line)
    if not parsed:
        raise AnswerError('write a company as "A*+ Full Name|Short name @1-3,5"')
    names = [] if parsed[4] == "?" else [name.strip() for name in split(parsed[4], "|")]
    if not names and item.kind != "sentence":
        raise AnswerError("only a further sentence may have a company without a name")
    for name in names:
        locate(item, name)
    marked, references = item.references, []
    for reference in (part.strip() for part in split(parsed[5], "@")[1:]):
        if re.fullmatch(r"\d+(-\d+)?([, ]+\d+(-\d+)?)*,?", reference):
            for first, last in re.findall(r"(\d+)(?:-(\d+))?", reference):
                if not 1 <= int(first) <= int(last or first) <= len(marked):
                    raise AnswerError(f"@{reference}: this item has {len(marked)} marks")
                references += marked[int(first) - 1 : int(last or first)]
        else:
            references.append(locate(item, reference)[0])
    return parsed[1], Company(bool(parsed[2]), TONES[parsed[3]], names, sorted(set(references)))


def name_spans(item: Item, companies: dict[str, Company]) -> dict[str, list[Span]]:
    """Mark every occurrence of every name, with and without its legal form. The longest match wins."""
    candidates = []
    for letter, company in companies.items():
        for rank, name in enumerate(company.names):
            pinned = bool(re.match(r"\d+:", name))
            candidates += [(span, not pinned, 0, rank, letter) for span in locate(item, name, False)]
            for variant in (name.upper(), LEGAL_FORM.sub("", name), LEGAL_FORM.sub("", name).upper()):
                if len(variant) > 3 or LEGAL_FORM.sub("", name) == variant:
                    candidates += [
                        (span, True, 1, rank, letter) for span in occurrences(item, variant, False)
                    ]
    kept: dict[Span, tuple[int, int, str]] = {}
    for span, _, derived, rank, letter in sorted(candidates, key=lambda c: (c[0][0] - c[0][1], c[1:])):
        if not any(overlaps(span, other) for other in kept):
            kept[span] = (derived, rank, letter)
    # The fullest name, which the labeller gives first, comes first, as the body spells it.
    ordered = sorted(kept, key=lambda span: (kept[span], line_of(item, span) == 0, span))
    return {letter: [span for span in ordered if kept[span][2] == letter] for letter in companies}


def parse_triggers(item: Item, words: Sequence[str]) -> Iterator[Label]:
    for word in words:
        parsed = re.fullmatch(r"(\d+:.+?)(?:/([dpmc]))?", word)
        if not parsed:
            raise AnswerError(f'"{word}": a trigger is a line and one word, as in 1:buy')
        if item.kind == "sentence" and not word.startswith("2:"):
            raise AnswerError(f'"{word}": only line 2 of a further sentence is labelled')
        found = locate(item, parsed[1])
        if len(found) > 1:
            raise AnswerError(f'"{word}" occurs {len(found)} times: write {parsed[1]}~1 or {parsed[1]}~2')
        yield {"trigger": found[0]} | ({"status": STATUSES[parsed[2]]} if parsed[2] else {})


def split_value(key: str, answer: str) -> tuple[list[str], str, int]:
    """Part "-$2 million|$2 mln>2e6" into its quotes, the value that is given, and the sign."""
    quotes, given = answer, ""
    if key not in ("o", "s", "p", "j"):
        quotes, given, *_ = *split(answer, ">"), ""
    sign = -1 if key in SUMS and quotes.startswith("-") else 1
    return [quote for quote in split(quotes[sign < 0 :], "|") if quote.strip()], given.strip(), sign


def parse_values(item: Item, fields: dict[str, str], quoted: dict[str, str]) -> Label:
    found: Label = {}
    for key in (key for key in (*SUMS, "st", "q") if key in fields):
        _, given, sign = split_value(key, fields[key])
        if re.fullmatch(r"-?\d*\.?\d+(e\d+)?", given):
            found[ROLES[key]] = float(given) if sign > 0 else -abs(float(given))
        elif not given and (number := values.number(quoted.get(key, ""))):
            figure, scale = number
            # A range prints its scale once, after the larger figure: "$2.1 to $2.3 billion".
            larger = values.number(quoted.get("u" if sign > 0 else "a", ""))
            if key in ("a", "u") and larger and scale == 1 and figure <= larger[0]:
                scale = larger[1]
            found[ROLES[key]] = round(sign * figure * scale, 6)
        else:
            raise AnswerError(f"{key}={fields[key]}: quote one figure, or add its value, as in >2.5e6")
    if sums := [key for key in SUMS if key in fields]:
        codes = (values.currency(quoted.get(key, "")) for key in sums)
        code = fields.get("cur") or next(filter(None, codes), None)
        if code and re.fullmatch("[A-Z]{3}", code):
            found["currency"] = code
        elif code or item.kind == "story":
            raise AnswerError("add the currency's ISO code, as in cur=SEK")
    if item.kind == "story" and item.published:
        for key in (key for key in ("per", "d") if key in fields):
            value = split_value(key, fields[key])[1] or values.day(quoted.get(key, ""), item.published)
            if not value or not values.DATE.fullmatch(value):
                raise AnswerError(f"{key}={fields[key]}: add >2025, >2025-Q3, >2025-H1, >2025-07 or a day")
            found[ROLES[key]] = value
    return found


def parse_event(item: Item, line: str, mentions_of: dict[str, list[Span]]) -> Label:
    head, *pairs = re.split(r" +([a-z]+)=", line)
    fields = dict(zip(pairs[::2], map(str.strip, pairs[1::2]), strict=True))
    if len(head.split()) < 4:
        raise AnswerError('write an event as "type status company line:trigger ... key=value ..."')
    codes, flags, company, *triggers = head.split()
    code, _, metric = codes.partition(".")
    if code not in TYPES:
        raise AnswerError(f'no type "{code}": use {" ".join(TYPES)}')
    if metric and (metric not in METRICS or code not in ("res", "fc")):
        raise AnswerError(f'no metric "{codes}": res and fc take .rev, .pro or .eps')
    if not re.fullmatch(r"[dpmc][+-]?b?\??", flags):
        raise AnswerError(f'"{flags}": give a status (d p m c), then any of + or -, b and ?, in that order')
    allowed = [*TYPES[code][1].split(), "d"]
    if set(fields) - set(allowed) or len(fields) * 2 != len(pairs):
        raise AnswerError(f"{code} takes {' '.join(allowed)}, each at most once")
    if code in ("res", "fc") and not metric and set(fields) & set(SUMS):
        raise AnswerError(f"a figure needs a metric: {code}.rev, {code}.pro or {code}.eps")

    event: Label = {
        "type": TYPES[code][0],
        "status": STATUSES[flags[0]],
        "tone": TONES[flags[1:].strip("b?")],
    }
    event |= {name: True for flag, name in (("b", "is_background"), ("?", "is_doubtful")) if flag in flags}
    event |= {"metric": METRICS[metric]} if metric else {}
    mentions = list(parse_triggers(item, triggers))
    parties = {ROLES[key]: fields.pop(key) for key in "os" if re.fullmatch(LETTER, fields.get(key, ""))}
    parties = parties if company == "-" else {"company": company, **parties}
    if not parties or len(set(parties.values())) < len(parties):
        raise AnswerError("an event needs a company's letter in one of its roles, and no letter in two")
    candidates, spans = {}, {}
    for role, letter in parties.items():
        if letter not in mentions_of:
            raise AnswerError(f'"{letter}" is not the letter of a company of this item')
        event[role], candidates[role] = list(mentions_of).index(letter), mentions_of[letter]
    for key in (key for key in ROLES if key in fields):
        quotes, given, _ = split_value(key, fields[key])
        if not quotes and not given:
            raise AnswerError(f"{key}= is empty: leave it out")
        if found := [locate(item, quote) for quote in quotes]:
            candidates[ROLES[key]] = [span for of_quote in found for span in of_quote]
            local = (nearest(item, found[0], mention["trigger"]) for mention in mentions)
            spans[ROLES[key]] = next(filter(None, local), found[0][0])
    if "amount" in spans and spans["amount"] == spans.get("prior_amount"):
        raise AnswerError("a and pa are the same words: tell them apart, as in a=1:5 cts~1 pa=1:5 cts~2")
    quoted = {
        key: " ".join(item.text[slice(*spans[role])].split()) for key, role in ROLES.items() if role in spans
    }
    for mention in mentions:
        for role, of_role in candidates.items():
            # The company that acts mostly stands before its trigger.
            if span := nearest(item, of_role, mention["trigger"], 20 if role == "company" else 1):
                mention[role] = span
    optional = {"values": parse_values(item, fields, quoted), "spans": spans}
    return event | {name: value for name, value in optional.items() if value} | {"mentions": mentions}


def parse_item(item: Item, lines: Sequence[str]) -> tuple[Label, list[str]]:
    """Give the label, which is complete only if there are no errors, and the errors."""
    errors = [] if lines else ['no answer: write "-" after its number if there is nothing to label']
    companies: dict[str, Company] = {}
    for line in (line for line in lines if line[0].isupper()):
        try:
            letter, company = parse_company(item, line)
            if letter in companies:
                raise AnswerError(f"{letter} is used twice")
            if any(set(company.references) & set(other.references) for other in companies.values()):
                raise AnswerError("one of its marks is given to another company too")
            companies[letter] = company
        except AnswerError as error:
            errors.append(f"{line[:40]}: {error}")
    names = name_spans(item, companies)
    errors += [
        f"{c}: its names all lie within another's" for c in names if companies[c].names and not names[c]
    ]
    if sum(company.is_main for company in companies.values()) > 2:
        errors.append("more than two main companies")
    mentions_of = {letter: names[letter] + company.references for letter, company in companies.items()}
    events = []
    for line in (line for line in lines if not line[0].isupper() and line not in ("-", "none")):
        try:
            events.append(parse_event(item, line, mentions_of))
        except AnswerError as error:
            errors.append(f"{line[:40]}: {error}")
    label: Label = {"id": item.id, "hash": item.hash, "labelled": item.labelled, "draw": item.draw}
    label |= {"context": item.lines[1]} if item.kind == "sentence" else {"length": item.length}
    label["companies"] = [
        {"names": names[letter]}
        | ({"references": company.references} if company.references else {})
        | ({"tone": company.tone} if item.kind != "sentence" else {})
        | ({"is_main": True} if company.is_main and item.kind != "sentence" else {})
        for letter, company in companies.items()
    ]
    return label | {"events": events}, errors


def split_answers(text: str) -> Iterator[tuple[int, list[str]]]:
    """Give each item's number and lines. "#4,7 -" answers two items."""
    for numbers, body in re.findall(r"(?ms)^#(\d+(?:,\d+)*)(.*?)(?=^#\d|\Z)", text):
        for number in numbers.split(","):
            yield int(number), [line.strip() for line in body.splitlines() if line.strip()]
