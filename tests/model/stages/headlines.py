"""A stage with a table, and the life of a folder that has it: headlines.py FOLDER RELEASE.

It needs a process of its own, as the schemas are made from `STAGES` when they are first imported.
"""

import pickle
import sys
from pathlib import Path

import numpy as np
import pyarrow as pa

import tagmill
from tagmill.model import stages
from tagmill.model.annotations.schema import Table
from tagmill.model.base.errors import InputError
from tagmill.model.text.tokenizer import Tokens, tokenize

FOLDER, RELEASE = Path(sys.argv[1]), int(sys.argv[2])
COLUMNS = ["place", "name"] if RELEASE == 1 else ["place", "label", "name"]
ROW = pa.struct([(name, pa.string()) for name in COLUMNS])


class Headlines(stages.Stage):
    """The names in each document's title, and in its last sentence that ends with a name."""

    name, version, calls = "headlines", 1, ("ner",)
    tables = (Table("headlines", ROW),)

    def __call__(self, batch):
        found = [[] for _ in batch.texts]
        titles = tokenize([title or "" for title in batch.titles])
        for place, tokens in {"title": titles, "end": last_ending_in_a_name(batch.tokens)}.items():
            entities = batch.tag(tokens)["entities"].to_pylist()
            for text, spans in zip(tokens.text_of_sentence, entities, strict=True):
                found[text] += [{"place": place, "name": s["text"], "label": s["label"]} for s in spans]
        return {"headlines": pa.array(found, pa.list_(ROW))}


def last_ending_in_a_name(tokens):
    sentences = enumerate(zip(tokens.text_of_sentence, tokens.sentences(), strict=True))
    last = {text: number for number, (text, words) in sentences if words[-1] == "." and words[-2].istitle()}
    ranges = [range(*tokens.bounds[number : number + 2]) for number in last.values()]
    chosen = [token for each in ranges for token in each]
    bounds = np.cumsum([0, *map(len, ranges)], dtype=np.int32)
    return Tokens(tokens.characters, tokens.starts[chosen], tokens.stops[chosen], bounds)


stages.STAGES += (Headlines,)

from tests.corpora import jsonl, rows, write  # noqa: E402

IN, OUT = FOLDER / "in", FOLDER / "out"
STORIES = [
    {
        "id": 1,
        "title": "Angela Merkel resigns",
        "day": "2020-05-04",
        "text": "She left Bonn. She is in Lima.",
    },
    {"id": 2, "text": "The ferry left Kiel. It sailed to Oslo."},
    {"id": 3, "text": "It rained in London today."},
    {"id": 4, "text": "The train goes to Paris."},
]


def annotate(inputs=IN, output=OUT, tasks="headlines", **options):
    return tagmill.annotate(inputs, output, tasks=tasks, date_field="day", workers=1, **options)


def state(folder=OUT, **more):
    def in_order(found):
        return sorted(found, key=lambda row: (row["doc_id"], row["place"], row["name"]))

    def answer(function, argument):
        try:
            return in_order(function(folder, argument).to_pylist())
        except InputError as error:
            return str(error)

    return more | {
        "stored": in_order(rows(folder, "headlines")),
        "read": answer(tagmill.read, "headlines"),
        "queried": answer(tagmill.query, "FROM headlines"),
        "files": len(list(folder.glob("headlines/*"))),
        "documents": {(row["doc_key"], row["doc_id"]) for row in rows(folder, "documents")},
        "entities": [row["entities"] for row in rows(folder, "sentences")],
    }


def first_release():
    write(IN / "a", jsonl(*STORIES))
    annotate()
    yield "first run", state()

    tasks = "pos,chunk,ner,srl,hedge,sentiment,headlines"
    annotate(write(FOLDER / "other", jsonl(STORIES[2] | {"day": "2021-01-01"})), FOLDER / "released", tasks)
    yield "released folder", state(FOLDER / "released")

    STORIES[1]["text"] = "The ferry left Kiel. A bus went on to Berlin."
    write(IN / "a", jsonl(*STORIES))
    annotate()
    yield "edit", state()

    write(IN / "a", jsonl(*STORIES[:3]))
    annotate()
    yield "shortened", state()
    annotate(prune=True)
    yield "prune", state()

    for number in range(10, 19):
        write(IN / str(number), jsonl({"id": number, "day": "2021-01-01", "text": "The pope lives in Rome."}))
        annotate()
    yield "nine nights", state()

    tagmill.erase(OUT, doc_id="1")
    yield "erase", state()

    summary = tagmill.annotate(OUT, FOLDER / "derived", tasks="headlines", workers=1)
    yield "derived", state(FOLDER / "derived", summary=summary)


def second_release():
    yield "new column", state()
    yield "migration", state(summary=annotate())

    Headlines.version += 1
    annotate()
    yield "new version", state()

    try:
        annotate(tasks="ner")
    except InputError as error:
        yield "left out", state(error=str(error))
    annotate(tasks="ner", overwrite=True)
    yield "overwrite", state()


sys.stdout.buffer.write(pickle.dumps(dict(first_release() if RELEASE == 1 else second_release())))
