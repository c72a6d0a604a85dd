"""Set the test and development stories aside, then draw the training text. No step is random.

The cues below only choose what is shown. No label comes from them.
"""

import gzip
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from datetime import date
from itertools import islice, zip_longest
from pathlib import Path

from corpora import FILES, Span, Story, digest, read, sentences
from sheets import Item

STORY_WORDS, OPENING_WORDS = 600, 140
# The first day, the last day and the number of stories.
HELD_OUT = {
    ("test", "reuters2010"): ("2012-01-01", "2012-12-31", 200),
    ("dev", "reuters2010"): ("2010-01-01", "2011-10-31", 120),
    ("test", "press"): ("2025-11-01", "2026-12-31", 200),
    ("dev", "press"): ("2025-10-01", "2025-10-31", 120),
}
LAST_TRAINING_DAY = "2025-09-30"
OPENINGS = {"press": 1300, "reuters1987": 800, "reuters1996": 560, "wikinews": 380}
SENTENCES = {"press": 1900, "reuters1987": 1400, "reuters1996": 2100, "wikinews": 600}
BATCH_SIZES = {"test": 50, "dev": 48, "open": 160, "sent": 500}

TYPE_CUES = {
    "acquisition": r"acquir|acquisition|merge|takeover|to buy|buys|bought|stake in|to sell|divest|bid for",
    "funding": r"raise[sd]? \S*\d|funding round|series [a-e]\b|(?:public|direct|share|stock) offering|ipo\b"
    r"|private placement|credit facility|financing|bond issue|rights issue|loan (?:from|to|for)",
    "results": r"net (?:income|loss|profit)|(?:profits?|revenues?|earnings|sales) (?:rose|fell|of|grew|up|"
    r"down|increased|decreased|jump|drop)|(?:quarter|q[1-4]|year|financial)\b.{0,20} results|earned",
    "forecast": r"(?:expects?|sees|forecasts?|raises|cuts|lowers|reaffirms|confirms|projects|warns?|warned)\b"
    r".{0,40}(?:revenue|profit|earnings|sales|loss|guidance|outlook|forecast)",
    "dividend": r"dividend|payout",
    "buyback": r"buy-? ?back|repurchas",
    "contract": r"(?:wins?|won|award\w*|secure[sd]|receive[sd]|gets|sign\w+)\b.{0,50}\b(?:contract|order)s?\b"
    r"|supply (?:deal|agreement)",
    "partnership": r"partners with|partnership with|joint venture|alliance with|licen[sc]\w+ (?:deal|agree)"
    r"|teams? up|collaboration with",
    "job_cuts": r"lay-?offs?|la(?:y|id|ying) off|job (?:cuts|losses)|redundancies"
    r"|(?:cut|shed|eliminat|slash|axe|reduc)\w* .{0,30}(?:jobs|work ?force|positions|staff|employees)",
    "appointment": r"appoint|(?:names|named|promote[sd]|elect\w+|hires|joins)\b.{0,50}"
    r"(?:chief|ceo|cfo|president|chair|director|board)",
    "departure": r"resign|step\w* down|retir(?:e|es|ed|ing)\b|oust|quits?\b|fired|departure of",
    "lawsuit": r"sue[sd]?\b|suing|lawsuit|suit against|filed (?:a )?suit|class action|indicted|charged with",
    "penalty": r"fine[ds]\b|fine of|penalt(?:y|ies)|to settle|settle[sd]\b|in damages|ordered to pay",
    "bankruptcy": r"bankrupt|chapter (?:11|7)|insolven|receivership|default(?:s|ed)\b|into administration",
    "recall": r"recall(?:s|ing|ed)?\b(?! that| how|[,.:] )",
}
STATUS_CUES = {
    "cancelled": r"den(?:y|ie[sd])\b|reject|terminat|call\w* off|withdr[ae]w|abandon|scrap|cancel|suspend"
    r"|omit|no plans|dismiss|drop(?:s|ped) (?:its|a|the|plan|bid|suit)|rul\w+ out|collapse|not for sale",
    "possible": r"in talks|rumou?r|consider(?:s|ing)|mull|explor(?:es|ing)|sources? (?:said|say|close)"
    r"|speculat|may (?:buy|sell|cut|bid|file|seek|have to)|letter of intent|non-binding|reportedly|threaten",
}
TYPES = {name: re.compile(rf"\b(?:{cue})") for name, cue in TYPE_CUES.items()}
STATUSES = {name: re.compile(rf"\b(?:{cue})") for name, cue in STATUS_CUES.items()}
BUSINESS = re.compile(r"\b(?:[Cc]ompany|Inc|Corp|Corporation|Ltd|Plc|firm|[a-z]*maker|retailer|airline)\b")
TICKER = re.compile(r"\((?:[A-Za-z .-]+: ?)([A-Z]{2,6})\b|\b([A-Z0-9]{1,6}[a-z]?\.[A-Z]{1,2}) \)")
# Holes that an extractor left, tables of figures, and the legal small print of a release.
UNFIT = re.compile(r"[a-z] [,.] |\(\)|(?s:\bvs\b.*){5}|[Ff]orward-[Ll]ooking|\.{6}")


def shuffled(items: Iterable[Item]) -> list[Item]:
    return sorted(items, key=lambda item: digest(f"{item.id} {item.lines[-1]}"))


def shingles(text: str) -> set[str]:
    words = re.findall(r"[a-z0-9]+", text.lower())
    return {" ".join(words[first : first + 7]) for first in range(len(words) - 6)}


def is_repeat(text: str, seen: set[str]) -> bool:
    own = shingles(text)
    return len(own & seen) >= 0.3 * len(own)


def cues(text: str) -> list[str]:
    text = text.lower()
    types = [name for name, cue in TYPES.items() if cue.search(text)]
    return types and types + [name for name, cue in STATUSES.items() if cue.search(text)]


def by_cue(items: Sequence[Item], cued: Callable[[Item], str], weights: dict[str, int]) -> Iterator[Item]:
    """Take from each cue in turn, so that a rare type has as many as a common one until it runs out."""
    groups = defaultdict(list)
    for item in items:
        for cue in cues(cued(item)):
            groups[cue].append(item.drawn_by(cue))
    turns = [turn for cue in sorted(groups) for turn in [iter(groups[cue])] * weights.get(cue, 1)]
    return (item for turn in zip_longest(*turns) for item in turn if item)


def take(items: Iterable[Item], count: int, seen: set[str], per: Counter[str], limit: int) -> list[Item]:
    """Take items that repeat nothing in `seen`, and at most `limit` of a story or ticker."""
    taken: list[Item] = []
    for item in items:
        if len(taken) == count:
            break
        key = item.id if item.kind != "story" else next(iter(tickers(item.text)), item.id)
        if per[key] < limit and not is_repeat(item.labelled_text, seen):
            per[key] += 1
            seen |= shingles(item.labelled_text)
            taken.append(item)
    return taken


def tickers(text: str) -> list[str]:
    return [found[1] or found[2] for found in TICKER.finditer(text, 0, 700)]


def subjects(releases: Sequence[Story]) -> dict[str, set[str]]:
    """Say whom each release is about: its tickers, the rare names in its title, and how that begins."""
    common = Counter(word for story in releases for word in set(re.findall(r"\b[a-z]+\b", story.text)))
    keys = {}
    for story in releases:
        words = re.findall(r"[a-z0-9]{2,}", re.sub(r"^\w+Breaks", "", story.title).lower())
        names = {word for word in words if common[word] < 8 and word.isalpha()}
        keys[story.id] = names | {" ".join(words[:2])}
    titles = Counter(key for own in keys.values() for key in own)
    return {
        story.id: {key for key in keys[story.id] if titles[key] <= 60 and key} | set(tickers(story.text))
        for story in releases
    }


def follow_ups(chosen: Sequence[Item], pool: Sequence[Item]) -> Iterator[Item]:
    """Find other stories on the same firm and type within ten days: merging across stories needs some."""

    def topics(item: Item) -> set[tuple[str, str]]:
        types = [cue for cue in cues(item.text[:300]) if cue in TYPES]
        return {(code, cue) for code in tickers(item.text)[:1] for cue in types}

    of_topic = defaultdict(list)
    for item in pool:
        for topic in topics(item):
            of_topic[topic].append(item)
    for item in chosen:
        day = date.fromisoformat(item.published or "")
        near = (
            other.drawn_by("follow-up")
            for topic in sorted(topics(item))
            for other in of_topic[topic]
            if other.id != item.id and abs((date.fromisoformat(other.published or "") - day).days) <= 10
        )
        yield from islice(near, 2)


def item_of(story: Story, kind: str, split: str, lines: Sequence[Span]) -> Item:
    text = story.text[: lines[-1][1]]
    return Item(story.id, kind, split, "plain", story.published, text, len(story.text), tuple(lines))


def held_out(stories: Iterable[Story], split: str, corpus: str, seen: set[str]) -> list[Item]:
    first, last, count = HELD_OUT[split, corpus]
    pool = shuffled(
        item_of(story, "story", split, sentences(story, STORY_WORDS))
        for story in stories
        if first <= (story.published or "") <= last
    )
    per: Counter[str] = Counter()
    chosen = take(pool, count * 2 // 5, seen, per, 3)
    cued = by_cue(pool, lambda item: item.line(0), {"acquisition": 2})
    chosen += take(cued, count * 9 // 20, seen, per, 3)
    chosen += take(follow_ups(chosen, pool), count - len(chosen), seen, per, 5)
    return chosen + take(pool, count - len(chosen), seen, per, 3)


def training(stories: Sequence[Story], corpus: str, seen: set[str]) -> tuple[list[Item], list[Item]]:
    """Draw openings, then sentences outside them. Those drawn without a cue mostly have no event."""
    weights = {"acquisition": 2, "cancelled": 2, "possible": 2}

    def draw(pool: list[Item], count: int, cued: Callable[[Item], str], limit: int) -> list[Item]:
        pool = shuffled(item for item in pool if not UNFIT.search(item.labelled_text))
        per: Counter[str] = Counter()
        chosen = take(by_cue(business(pool), cued, weights), count * 4 // 5, seen, per, limit)
        return chosen + take(pool, count - len(chosen), seen, per, limit)

    def business(pool: list[Item]) -> list[Item]:
        return [item for item in pool if item.id in of_business]

    least = 2 if corpus == "wikinews" else 1
    of_business = {
        story.id
        for story in stories
        if corpus == "press" or len(BUSINESS.findall(story.text, 0, 1000)) >= least
    }
    pool = [item_of(story, "opening", "train", sentences(story, OPENING_WORDS)) for story in stories]
    pool = [item for item in pool if len(item.lines) > 1 and len(item.text) < 1800]
    openings = draw(pool, OPENINGS[corpus], lambda item: item.text[: item.lines[1][1] + 100], 1)
    read_to = {item.id: len(item.text) for item in openings}
    pool = []
    for story in stories:
        if story.id in of_business:
            title, *body = sentences(story, 450)
            for before, (start, stop) in zip([(title[1], title[1]), *body], body, strict=False):
                if start >= read_to.get(story.id, 0) and 50 <= stop - start <= 420 > before[1] - before[0]:
                    pool.append(item_of(story, "sentence", "train", [title, before, (start, stop)]))
    return openings, draw(pool, SENTENCES[corpus], lambda item: item.line(2), 3)


def conll_shingles(data: Path) -> set[str]:
    """CoNLL-2003's test sets come from the same wire and year as Reuter_50_50."""
    files = sorted(data.glob("tagging/conll2003/eng.test[ab].gz"))
    lines = (line for file in files for line in gzip.decompress(file.read_bytes()).decode().splitlines())
    return shingles(" ".join(line.partition(" ")[0] for line in lines))


def draw_batches(data: Path) -> tuple[dict[str, list[Item]], dict[str, str]]:
    """Give the batches by name, and why each story that training must leave out is left out."""
    stories = {corpus: list(read(data, corpus)) for corpus in FILES}
    about = subjects(stories["press"])
    items: dict[str, list[Item]] = {name: [] for name in BATCH_SIZES}
    seen: set[str] = set()
    taken_subjects: set[str] = set()
    for split, corpus in HELD_OUT:
        free = (story for story in stories[corpus] if not about.get(story.id, set()) & taken_subjects)
        chosen = held_out(free, split, corpus, seen)
        items[split] += chosen
        taken_subjects.update(*(about.get(item.id, ()) for item in chosen))
    left_out = {item.id: item.split for item in items["test"] + items["dev"]}
    seen |= conll_shingles(data)
    for story in stories["press"] + stories["reuters1996"]:
        if story.id not in left_out and (story.published or "") <= LAST_TRAINING_DAY:
            if about.get(story.id, set()) & taken_subjects:
                left_out[story.id] = "same-subject"
            elif is_repeat(story.text[:1500], seen):
                left_out[story.id] = "near-duplicate"
    for corpus in OPENINGS:
        allowed = [
            story
            for story in stories[corpus]
            if story.id not in left_out and (story.published or "") <= LAST_TRAINING_DAY
        ]
        openings, further = training(allowed, corpus, seen)
        items["open"] += openings
        items["sent"] += further
    batches = {}
    for name, size in BATCH_SIZES.items():
        # Another order than that of the draw, so that every batch is a fair mix.
        mixed = sorted(items[name], key=lambda item: digest(item.text))
        for number, first in enumerate(range(0, len(mixed), size), 1):
            batches[f"{name}-{number:02}"] = mixed[first : first + size]
    return batches, left_out
