"""Read the five corpora as stories, and split a story into sentences.

Committed offsets point into `Story.text`, so a change to how it is built invalidates the labels.
"""

import gzip
import hashlib
import html
import json
import lzma
import re
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date
from pathlib import Path

Span = tuple[int, int]

FILES = {
    "press": "business-text/press-releases.jsonl.xz",
    "reuters2010": "business-text/noncommercial/reuters-2010-2012.jsonl.xz",
    "reuters1987": "dumps/reuters21578/reut2-*.sgm.gz",
    "reuters1996": "pretrain-text/news-rcv1c50-*.jsonl.xz",
    "wikinews": "pretrain-text/news-wikinews*.jsonl.xz",
}
MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()
ABBREVIATION = re.compile(
    r"(?:\b(?:Inc|Corp|Co|Cos|Ltd|Bros|Mr|Mrs|Ms|Dr|Prof|St|Ft|Mt|Jr|Sr|No|Gov|Sen|Rep|Gen|Lt|Col|vs|v|Pty"
    r"|Jan|Feb|Aug|Sept?|Oct|Nov|Dec|Calif|Fla|Mass|Md|Va|Pa|Ill|Ph\.D|[A-Z])|\.[a-z])\.$"
)
SENTENCE_END = re.compile(r"[.!?][\"\u201d\u2019)]*\s+(?=[\"\u201c]?[A-Z])")
SENTENCE_START = re.compile(r"[\"\u201c]|(?:The|It|He|She|They|This|But|In|Under)\b")


@dataclass(frozen=True)
class Story:
    id: str  # The corpus and a hash: the publishers' own ids often spell out the headline.
    published: str | None
    text: str  # The title, which may be empty, a newline, and the body.

    @property
    def title(self) -> str:
        return self.text.partition("\n")[0]


def digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:10]


def read(data: Path, corpus: str) -> Iterator[Story]:
    files = sorted(data.glob(FILES[corpus]))
    if not files:
        raise SystemExit(f"{data}: no {FILES[corpus]}. Name the corpora's folder as DATA or TAGMILL_DATA.")
    for file in files:
        for record in sgml_records(file) if corpus == "reuters1987" else json_records(file):
            text = f"{' '.join(record['title'].split())}\n{record['text']}"
            yield Story(f"{corpus}:{digest(record['id'])}", record.get("date"), text)


def json_records(file: Path) -> Iterator[dict[str, str]]:
    with lzma.open(file) as lines:
        yield from map(json.loads, lines)


def sgml_records(file: Path) -> Iterator[dict[str, str]]:
    for record in gzip.decompress(file.read_bytes()).decode("latin-1").split("</REUTERS>"):
        head = re.search(r'NEWID="(\d+)">\s*<DATE>\s*(\d+)-(\w+)-(\d+)', record)
        parts = re.search(r"(?s)<TITLE>(.*?)</TITLE>.*?<BODY>(.*?)</BODY>", record)
        if head and parts:
            body = re.sub(r"(?i)\s*reuter\s*$", "", html.unescape(parts[2]))
            yield {
                "id": head[1],
                "date": str(date(int(head[4]), MONTHS.index(head[3].lower()) + 1, int(head[2]))),
                "title": html.unescape(parts[1]),
                "text": "\n".join(" ".join(paragraph.split()) for paragraph in body.split("\n  ")),
            }


def sentences(story: Story, words: int) -> list[Span]:
    """Give the title, then sentences up to the end that is nearest to `words` words of the body."""
    spans, count = [(0, len(story.title))], 0
    for start, stop in body_sentences(story):
        length = len(story.text[start:stop].split())
        if count and count + length / 2 > words:
            break
        spans.append((start, stop))
        count += length
    return spans


def body_sentences(story: Story) -> Iterator[Span]:
    text = story.text
    for paragraph in re.compile(r"\S(?:.*\S)?").finditer(text, len(story.title)):
        start = paragraph.start()
        for end in SENTENCE_END.finditer(text, *paragraph.span()):
            stop = end.start() + len(end[0].rstrip())
            if not ABBREVIATION.search(text, max(start, stop - 8), stop) or (
                SENTENCE_START.match(text, end.end())
            ):
                yield start, stop
                start = end.end()
        yield start, paragraph.end()
