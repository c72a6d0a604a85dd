"""What the English Wikipedia's common inline templates say.

These were chosen by counting templates in running prose. All others say nothing: the commonest
are citations, maintenance notes and pronunciations. No argument is shown twice, so the text
cannot grow with nesting.
"""

import re
from collections.abc import Callable
from functools import lru_cache
from typing import NamedTuple

from tagmill.pipelines.sources.wikitext.tags import superscript, verbatim


class Arguments(NamedTuple):
    numbered: list[str]
    named: dict[str, str]
    title: str

    def at(self, number: int) -> str:
        """Return an argument by its number from 1, or nothing."""
        return self.numbered[number - 1] if number <= len(self.numbered) else ""

    def given(self) -> list[str]:
        return [value for value in self.numbered if value]


Wording = Callable[[Arguments], str]

_MONTHS = [
    "",
    *"January February March April May June July August September October November December".split(),
]
_NUMBER = re.compile(r"[-+\u2212]?\.?\d[\d.,/+e-]*")
_RANGES = {
    **dict.fromkeys(["-", "\u2013"], "\u2013"),
    **dict.fromkeys(["to", "to(-)"], " to "),
    **dict.fromkeys(["and", "and(-)", "&"], " and "),
    **dict.fromkeys(["x", "\u00d7", "by"], " by "),
    **dict.fromkeys(["+/-", "\u00b1"], " \u00b1 "),
    "or": " or ",
}
_UNITS = {
    **dict.fromkeys(["C", "C-change"], "°C"),
    **dict.fromkeys(["F", "F-change"], "°F"),
    **dict.fromkeys(["km2", "sqkm"], "km²"),
    **dict.fromkeys(["sqmi", "mi2"], "sq mi"),
    **dict.fromkeys(["sqft", "ft2"], "sq ft"),
    "m2": "m²",
    "m3": "m³",
    "km3": "km³",
    "m3/s": "m³/s",
    "cuft": "cu ft",
    "acre": "acres",
    "oilbbl": "barrels",
    "oilbbl/d": "barrels per day",
    "USgal": "US gallons",
    "kn": "knots",
    "PD/sqmi": "per sq mi",
    "PD/km2": "per km²",
    "LT": "long tons",
    "ST": "short tons",
}
_MULTIPLES = {
    **dict.fromkeys(["e3", "k"], "thousand"),
    **dict.fromkeys(["e6", "M"], "million"),
    **dict.fromkeys(["e9", "G"], "billion"),
    **dict.fromkeys(["e12", "T"], "trillion"),
}
_MULTIPLIED = re.compile(r"(e[369]|e12|[kMGT](?=oilbbl|cuft|USgal))(.+)")


def _convert(arguments: Arguments) -> str:
    """Give the quantity as its author typed it, without the conversion."""
    values, words, i = arguments.numbered, [arguments.at(1)], 1
    while i + 1 < len(values) and values[i] in _RANGES:
        words += [_RANGES[values[i]], values[i + 1]]
        i += 2
    words.append(_unit(arguments.at(i + 1)))
    if _NUMBER.fullmatch(arguments.at(i + 2)) and arguments.at(i + 3) in ("in", "oz", "lb", "ft"):
        words += [" ", values[i + 1], _unit(values[i + 2])]  # 6 ft 2 in
    return "".join(words)


def _unit(code: str) -> str:
    if multiplied := _MULTIPLIED.fullmatch(code):
        return f" {_MULTIPLES[multiplied[1]]} {_UNITS.get(multiplied[2], multiplied[2])}"
    return f" {_UNITS.get(code, code)}" if code else ""


def _date(arguments: Arguments) -> str:
    year, month, day = (arguments.at(number) for number in (1, 2, 3))
    if month.isdecimal() and len(month) <= 2 and int(month) <= 12:
        month = _MONTHS[int(month)]
    day = day.lstrip("0")
    if day and arguments.named.get("df", "us").lower() == "us":
        return f"{month} {day}, {year}"
    return " ".join(filter(None, [day, month, year]))


def _as_of(arguments: Arguments) -> str:
    named = arguments.named
    if alternative := named.get("alt"):
        return alternative
    lead = "" if named.get("bare") else "Since " if named.get("since") else "As of "
    date = _date(arguments._replace(named={"df": "day", **named}))
    return (lead.lower() if named.get("lc") else lead) + date + named.get("post", "")


def _fraction(arguments: Arguments) -> str:
    *whole, above, below = ["1", *arguments.numbered][-max(len(arguments.numbered), 2) :]
    return " ".join([*whole, f"{above}/{below}"])


def _value(arguments: Arguments) -> str:
    named, number, error = arguments.named, arguments.at(1), arguments.at(2)
    text = number + (f" ± {error}" if error[:1].isdigit() else "")
    if exponent := named.get("e"):
        text += ("\u00d7" if number else "") + "10" + superscript(exponent)
    unit = "/".join(filter(None, [named.get("u") or named.get("ul"), named.get("up")]))
    return f"{text} {unit}".strip()


def _coordinates(arguments: Arguments) -> str:
    if arguments.named.get("display") in ("title", "t"):
        return ""
    words, marks = [], iter("°\u2032\u2033")
    for value in arguments.given():
        if value in ("N", "S", "E", "W"):
            words.append(value + " ")
            marks = iter("°\u2032\u2033")
        elif _NUMBER.fullmatch(value):
            words.append(value + next(marks, ""))
    is_decimal = len(words) == 2
    return f"{arguments.at(1)}, {arguments.at(2)}" if is_decimal else "".join(words).strip()


def _japanese(arguments: Arguments) -> str:
    first, *others = arguments.given()[:3] or [""]
    return f"{first} ({', '.join(others)})" if others else first


def _quotation(arguments: Arguments) -> str:
    text = arguments.named.get("text") or arguments.named.get("quote") or arguments.at(1)
    return f"\n\n{text}\n\n"


def _author_and_year(arguments: Arguments) -> str:
    *authors, year = arguments.given() or [""]
    return f"{' and '.join(authors)} ({year})" if authors else year


def _last(arguments: Arguments) -> str:
    return arguments.named.get("text") or (arguments.given() or [""])[-1]


def _filled(pattern: str) -> Wording:
    """Put the first three arguments into a pattern as {0}, {1} and {2}."""
    return lambda arguments: pattern.format(*(arguments.at(number) for number in (1, 2, 3)))


def _joined(separator: str) -> Wording:
    return lambda arguments: separator.join(arguments.given())


_GROUPS: dict[str, Wording] = {
    "convert|cvt": _convert,
    "birth date|birth date and age|bda|dob|death date|death date and age|start date|end date"
    "|start date and age|film date|dts": _date,
    "as of|asof": _as_of,
    "frac|sfrac|fraction": _fraction,
    "val": _value,
    "coord": _coordinates,
    "nihongo|nihongo2|nihongo3": _japanese,
    "quote|blockquote|cquote|quotation|bquote|poem quote|poemquote": _quotation,
    "harvtxt|harvnb": _author_and_year,
    "transl|transliteration|tlit|script|rtl-lang|wikt-lang|resize|color|font color|w": _last,
    "lang|langx": lambda a: a.named.get("text") or a.at(2),
    "ill|interlanguage link": lambda a: a.named.get("lt") or a.at(1),
    "ipa": lambda a: "" if a.at(2) else a.at(1),
    "pagename": lambda a: verbatim(a.title),
    "circa|c.|ca|ca.": lambda a: ("c. " + " \u2013 c. ".join(a.given()[:2])).strip(),
    "chem|chem2|linktext|sic|not a typo|notatypo": _joined(""),
    "hlist|ubl|unbulleted list|enum": _joined(", "),
    "mp|mpl|bibleref|bibleref2|bibleverse|currency": lambda a: " ".join(a.given()[:2]),
    "nowrap|nobr|avoid wrap|nobold|noitalic|small|smaller|big|large|em|strong|sub|var|mvar|math"
    "|code|mono|sc|smallcaps|small caps|overline|abbr|tooltip|unicode|iast|nastaliq|vr|vanchor"
    "|visible anchor|formatnum|nts|date|railgauge|track gauge|flag|flagcountry|flagu|keypress"
    "|ipalink|ipa link|citation needed span|cn span|clarify span|plainlist|flatlist|angbr": _filled("{0}"),
    "ipablink": _filled("&#91;{0}&#93;"),
    "ipaslink": _filled("/{0}/"),
    "sup": lambda a: superscript(a.at(1)),
    "e": lambda a: "\u00d710" + superscript(a.at(1)),
    "sortname": _filled("{0} {1}"),
    "oldstyledate": _filled("{0} {1}"),
    "ship": _filled("{0} {1}"),
    "sclass": _filled("{0}-class {1}"),
    "ma|mya": _filled("{0} million years ago"),
    "fl.|floruit": _filled("fl. {0}"),
    "née|nee": _filled("née {0}"),
    "us$|usd": _filled("US${0}"),
    "gbp": _filled("£{0}"),
    "eur|euro|€": _filled("€{0}"),
    "jpy": _filled("¥{0}"),
    "inr": _filled("₹{0}"),
    "cad|ca$": _filled("CA${0}"),
    "aud|a$": _filled("A${0}"),
    "bce": lambda a: f"{_last(a)} BCE",
    "ce": lambda a: f"{_last(a)} CE",
    "nbsp|nbs|spaces|space|sp|thinsp": _filled(" "),
    "ndash|en dash": _filled("\u2013"),
    "mdash|mdashb|em dash": _filled("\u2014"),
    "snd|spnd|snds|spaced ndash|spaced en dash|dash": _filled(" \u2013 "),
    "·|dot|middot": _filled(" · "),
    "'|`": _filled("&#39;"),
    "'s": _filled("&#39;s"),
    "' \"|'\"": _filled('&#39;"'),
    "\" '": _filled('"&#39;'),
    '-"': _filled('"'),
    "=": _filled("&#61;"),
    "pi": _filled("π"),
    "lord": _filled("LORD"),
    **{ship: _filled(ship.upper() + " {0}") for ship in "uss hms hmas hmcs sms ss mv rms".split()},
}
_WORDINGS = {name: wording for names, wording in _GROUPS.items() for name in names.split("|")}


@lru_cache(maxsize=4096)
def wording_of(name: str) -> Wording | None:
    name = " ".join(name.replace("_", " ").split()).lower()
    return _WORDINGS.get("nowrap" if name.startswith(("lang-", "script/")) else name)
