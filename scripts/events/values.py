"""Turn a quoted sum, count or day into its value, so that a labeller need not type it."""

import re
from datetime import date, timedelta

SCALES = {
    **dict.fromkeys(["thousand", "k"], 1e3),
    **dict.fromkeys(["million", "millions", "mln", "mn", "mm", "m", "mio"], 1e6),
    **dict.fromkeys(["billion", "bln", "bn", "b"], 1e9),
    "trillion": 1e12,
    **dict.fromkeys(["cent", "cents", "ct", "cts", "pence", "p"], 0.01),
}
NUMBERS = "zero one two three four five six seven eight nine ten eleven twelve".split()
NUMBER = re.compile(rf"(\d[\d,]*(?:\.\d+)?|\.\d+|\b(?:{'|'.join(NUMBERS)})\b)\)?[ -]*(?:euro (?=c))?([a-z]*)")
# The first that matches wins, so the plain dollar is last.
CURRENCIES = {
    "CAD": r"\bc(?:a|ad|dn)?\$|canadian",
    "AUD": r"\bau?\$|australian",
    "HKD": r"hk\$|hong kong",
    "SGD": r"\bs\$|singapore",
    "NZD": r"nz\$",
    "TWD": r"\bn?t\$|taiwan",
    "BRL": r"\br\$|reais",
    "EUR": r"€|euro",
    "GBP": r"£|pound|pence|\bstg|\dp\b",
    "JPY": r"yen",
    "CHF": r"swiss",
    "CNY": r"yuan|rmb",
    "KRW": r"\bwon\b",
    "SEK": r"swedish",
    "NOK": r"norwegian",
    "DKK": r"danish",
    "INR": r"rupee",
    "DEM": r"\bmarks",
    "USD": r"\$|dollar|dlr|\bcents?\b|\bcts?\b",
}
WEEKDAYS = "monday tuesday wednesday thursday friday saturday sunday".split()
DATE = re.compile(r"\d{4}(?:-(?:Q[1-4]|H[12]|W\d\d|(?:0[1-9]|1[0-2])(?:-[0-3]\d)?))?")


def number(quote: str) -> tuple[float, float] | None:
    """Give the figure and its scale: "$2.5 billion" is (2.5, 1e9)."""
    found = NUMBER.findall(quote.lower())
    if len(found) != 1 or re.search(r"\d,\d\d?\b", quote):
        return None
    figure, word = found[0]
    return float(NUMBERS.index(figure) if figure in NUMBERS else figure.replace(",", "")), SCALES.get(word, 1)


def currency(quote: str) -> str | None:
    quote = quote.lower()
    named = (code for code in CURRENCIES if re.search(rf"\b{code.lower()}(?![a-z])", quote))
    worded = (code for code, words in CURRENCIES.items() if re.search(words, quote))
    return next(named, None) or next(worded, None)


def day(quote: str, published: str) -> str | None:
    """Read a year, or a day that is told from the day of publication. A weekday is the latest one."""
    today, quote = date.fromisoformat(published), quote.lower()
    if quote in WEEKDAYS:
        return str(today - timedelta((today.weekday() - WEEKDAYS.index(quote)) % 7))
    if re.fullmatch(r"\d{4}", quote):
        return quote
    return {
        "today": published,
        "yesterday": str(today - timedelta(1)),
        "last year": str(today.year - 1),
        "this year": str(today.year),
        "next year": str(today.year + 1),
    }.get(quote)
