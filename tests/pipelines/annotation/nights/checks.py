"""What must hold of an output folder, besides which documents stand."""

import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq

import tagmill
from tests.manual import blocks

COLUMNS = {
    "documents": ["doc_key", "doc_id", "input_file", "text", "source", "metadata", "annotated_at"],
    "sentences": ["doc_key", "doc_id", "sentence", "text", "terms", "amounts"],
    "rejects": ["input_file", "location", "excerpt"],
}


@dataclass(frozen=True)
class Layers:
    word_list: str
    has_amounts: bool = False


def in_order(rows):
    return sorted(
        rows,
        key=lambda row: (
            [value or "" for value in [*row.values()][:2]] + [row.get("sentence", row.get("excerpt"))]
        ),
    )


def by_glob(output):
    return {
        table: in_order(
            row
            for file in output.glob(f"{table}/*.parquet")
            for row in pq.ParquetFile(file).read(columns, use_threads=False).to_pylist()
        )
        for table, columns in COLUMNS.items()
    }


def by_tagmill(folder):
    return {
        table: in_order(tagmill.read(folder, table, columns=columns).to_pylist())
        for table, columns in COLUMNS.items()
    }


def last_summary(output):
    return json.loads(max(output.glob("_runs/*.json")).read_text())


def tombstones(output):
    return [file.read_bytes() for file in output.glob("_erased")]


def field(document, name):
    return dict(document["metadata"])[name]


def check_sentences(tables, layers):
    texts = defaultdict(list)
    for row in tables["sentences"]:
        texts[row["doc_key"], row["doc_id"]].append(row["text"])
    expected = {(row["doc_key"], row["doc_id"]): row["text"] for row in tables["documents"]}
    assert {key: " ".join(parts) for key, parts in texts.items()} == expected, (
        "sentences and documents differ"
    )
    labels = {span["label"] for row in tables["sentences"] for span in row["terms"]}
    assert labels == {layers.word_list}, "layers differ"
    assert {row["amounts"] is not None for row in tables["sentences"]} == {layers.has_amounts}, (
        "layers differ"
    )


def check_rejects(tables, before, files):
    """Each broken line of these files is one reject. Those that no file holds any longer may stay."""
    now, earlier = (
        Counter(
            int(serial) for row in each["rejects"] for serial in re.findall(r"broken(\d+)x", row["excerpt"])
        )
        for each in (tables, before)
    )
    held = Counter(line.serial for file in files for line in file.broken)
    assert {serial: now[serial] for serial in held} == held, "rejects are lost or doubled"
    assert now <= held | earlier, "rejects are doubled"


def check_finished_line(tables, name, line):
    excerpts = [row["excerpt"] for row in tables["rejects"] if row["input_file"] == name]
    assert not [each for each in excerpts if line.text[:30] in each], (
        f"{line} is finished, and still a reject"
    )


def check_erased(output, texts):
    for file in (path for path in output.rglob("*") if path.is_file() and texts):
        content = file.read_bytes()
        if content.startswith(b"PAR1") and content.endswith(b"PAR1"):
            content += str(pq.ParquetFile(pa.BufferReader(content)).read().to_pydict()).encode()
        assert not [text for text in texts if text.encode() in content], f"erased text is in {file}"


class Database:
    """It is kept in step by the manual's loader."""

    def __init__(self):
        self.connection, loader = duckdb.connect(config={"threads": 1}), {}
        exec(*blocks("docs/nightly.md", "python"), loader)
        self.load = loader["load"]

    def check(self, output):
        self.load(self.connection, output)
        for table, columns in COLUMNS.items():
            rows = f"SELECT {', '.join(columns).replace('annotated_at', 'epoch_us(annotated_at)')} FROM"
            in_folder = self.connection.execute(
                f"{rows} '{output}/{table}/*.parquet' ORDER BY ALL"
            ).fetchall()
            assert self.connection.execute(f"{rows} {table} ORDER BY ALL").fetchall() == in_folder, table
