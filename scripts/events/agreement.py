"""Count where two labellings of one item agree."""

from collections.abc import Hashable, Iterator, Mapping, Sequence
from itertools import product

from answers import Label

Row = Mapping[str, object]
# What is measured, how many agree, and how many each labelling has.
Count = tuple[str, int, int, int]
PARTIES = ("company", "counterparty", "seller")


def paired(weights: Mapping[tuple[int, int], float]) -> dict[int, int]:
    """Pair one to one, the heaviest first. A weight of 0 is no pair."""
    pairs: dict[int, int] = {}
    for one, other in sorted(weights, key=lambda pair: -weights[pair]):
        if weights[one, other] and one not in pairs and other not in pairs.values():
            pairs[one] = other
    return pairs


def company_pairs(first: Label, second: Label) -> dict[int, int]:
    """Two companies are the same if their names overlap."""
    ones, others = (
        [{at for span in company["names"] for at in range(*span)} for company in label["companies"]]
        for label in (first, second)
    )
    return paired({(i, j): len(a & b) for (i, a), (j, b) in product(enumerate(ones), enumerate(others))})


def likeness(one: Row, other: Row) -> int:
    """Two events are the same if they have one type and share a party. Equal fields choose among several."""
    parties = [{row[role] for role in PARTIES if role in row} for row in (one, other)]
    if one["type"] != other["type"] or one.get("metric") != other.get("metric"):
        return 0
    return sum(value == other.get(key) for key, value in one.items()) if parties[0] & parties[1] else 0


def event_pairs(first: Sequence[Row], second: Sequence[Row]) -> dict[int, int]:
    return paired({(i, j): likeness(a, b) for (i, a), (j, b) in product(enumerate(first), enumerate(second))})


def renamed(second: Label, first: Label) -> Label:
    """Give the second label the first one's names, so that one company reads the same in both."""
    same = {j: first["companies"][i]["names"] for i, j in company_pairs(first, second).items()}
    companies = [c | {"names": same.get(j, c["names"])} for j, c in enumerate(second["companies"])]
    return second | {"companies": companies}


def of_companies(label: Label) -> dict[str, set[Hashable]]:
    named = {tuple(c["names"][0]): c for c in label["companies"] if c["names"]}
    return {
        "companies": set(named),
        "companies, with their tone": {(name, c.get("tone")) for name, c in named.items()},
        "main companies": {name for name, c in named.items() if c.get("is_main")},
        "references": {(name, *span) for name, c in named.items() for span in c.get("references", [])},
    }


def counts(first: Label, second: Label, ones: Sequence[Row], others: Sequence[Row]) -> Iterator[Count]:
    """`second` has been `renamed`, and `ones` and `others` are the two labels' rows."""
    for (name, one), other in zip(of_companies(first).items(), of_companies(second).values(), strict=True):
        yield name, len(one & other), len(one), len(other)
    pairs = [(ones[i], others[j]) for i, j in event_pairs(ones, others).items()]
    yield "events", len(pairs), len(ones), len(others)
    yield "events, with every field", sum(a == b for a, b in pairs), len(ones), len(others)
    for a, b in pairs:
        for key in (a.keys() | b.keys()) - {"type", "metric"}:
            yield f"field {key}", a.get(key) == b.get(key), key in a, key in b
