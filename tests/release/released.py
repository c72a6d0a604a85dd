"""The output folders that the releases wrote, and their users' commands."""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import tagmill
from tests.corpora import rows
from tests.manual import ROOT, blocks

FORMATS = ROOT / "tests/formats"
TABLES = ("documents", "sentences", "rejects")


@dataclass(frozen=True)
class Released:
    folder: Path
    inputs: str
    options: dict[str, Any]

    def run(self, inputs=None, **options):
        return tagmill.annotate(inputs or self.inputs, self.folder, workers=1, **self.options | options)

    def tables(self):
        return {table: rows(self.folder, table) for table in TABLES}

    def keys(self):
        return {row["doc_key"]: row["text"] for row in rows(self.folder, "documents")}

    def texts(self):
        return sorted(row["text"] for row in rows(self.folder, "documents"))

    def rejects(self):
        """Whether a location has a line's number depends on where the shard began."""
        return [(row["input_file"], row["reason"], row["excerpt"]) for row in rows(self.folder, "rejects")]

    def files(self, pattern="**/*"):
        found = (path for path in self.folder.glob(pattern) if path.is_file() and path.name != "_lock")
        return {path: (path.read_bytes(), path.stat().st_mtime_ns) for path in found}

    def shard_of(self, name):
        """Return the first shard that has documents of an input."""
        records = {file.stem: json.loads(file.read_text()) for file in self.folder.glob("_commits/*")}
        return min(
            (piece["start"], shard)
            for shard, record in records.items()
            for piece in record["pieces"]
            if name in piece["input"] and piece["counts"]["written"]
        )[1]


def of_format_1(stored, bucket):
    options = {"tasks": "pos,chunk,ner,srl,hedge,sentiment", "date_field": "day"}
    return Released(stored / "nightly", f"{bucket.url}/nightly", options)


def of_format_2(stored, bucket):
    """Its model is its own, so a new bundled one is no reason to annotate it again."""
    files = {"model": stored / "tagger", "terms": stored / "terms.txt", "kb": stored / "kb"}
    return Released(
        stored / "nightly",
        f"{bucket.url}/daily",
        {"tasks": "pos,ner,terms,link", "date_field": "day", **files},
    )


def load(database, folder):
    """Run the manual's loader."""
    exec(*blocks("docs/nightly.md", "python"), names := {})
    names["load"](database, folder)


def assert_in_step(database, folder):
    load(database, folder)
    for table in TABLES:
        stored = f"read_parquet('{folder}/{table}/*.parquet', filename = true)"
        loaded = database.sql(f"SELECT filename, doc_id FROM {table} ORDER BY ALL").fetchall()
        assert (
            loaded
            == database.sql(f"SELECT parse_filename(filename), doc_id FROM {stored} ORDER BY ALL").fetchall()
        )
