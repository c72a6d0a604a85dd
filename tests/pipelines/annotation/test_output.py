"""What one run leaves in its folder."""

import gzip
import hashlib
import json
from datetime import UTC, datetime

import duckdb
import pyarrow.parquet as pq
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tagmill.model.base.errors import InputError, TagmillError
from tagmill.model.stored.folder import read_manifest
from tagmill.model.stored.selection import BUNDLED
from tests.corpora import dump, ids, jsonl, news, page, rows, run_job, write

SPAN = 'STRUCT("label" VARCHAR, "text" VARCHAR, "start" INTEGER, stop INTEGER, token_start INTEGER, token_stop INTEGER, score FLOAT)'


def spans_with(fields):
    return f"{SPAN[:-1]}, {fields})[]"


COLUMNS = {
    "documents": "doc_key VARCHAR, doc_id VARCHAR, input_file VARCHAR, source VARCHAR, title VARCHAR, "
    "published TIMESTAMP WITH TIME ZONE, topics VARCHAR[], text VARCHAR, metadata MAP(VARCHAR, VARCHAR), "
    "text_hash VARCHAR, language VARCHAR, annotated_at TIMESTAMP WITH TIME ZONE, "
    "sections STRUCT(title VARCHAR, level INTEGER, start INTEGER, stop INTEGER)[], "
    "links STRUCT(target VARCHAR, start INTEGER, stop INTEGER)[]",
    "sentences": "doc_key VARCHAR, doc_id VARCHAR, sentence INTEGER, start INTEGER, stop INTEGER, text VARCHAR, "
    f"tokens STRUCT(text VARCHAR, start INTEGER, stop INTEGER, pos VARCHAR, lemma VARCHAR, upos VARCHAR, "
    f"head INTEGER, dep VARCHAR)[], chunks {SPAN}[], entities {spans_with('name VARCHAR, link VARCHAR')}, "
    f"frames STRUCT(predicate {SPAN}, arguments {SPAN}[])[], labels MAP(VARCHAR, FLOAT), "
    f"token_scores MAP(VARCHAR, FLOAT[]), cues {SPAN}[], spans MAP(VARCHAR, {SPAN}[]), "
    f"document_published TIMESTAMP WITH TIME ZONE, kind VARCHAR, dates {spans_with('value VARCHAR')}, "
    f"amounts {spans_with('number DOUBLE, upper DOUBLE, unit VARCHAR')}, terms {spans_with('id VARCHAR')}",
    "rejects": "input_file VARCHAR, location VARCHAR, doc_id VARCHAR, reason VARCHAR, excerpt VARCHAR",
}


@pytest.mark.parametrize("table", COLUMNS)
def test_tables_have_the_declared_schema_and_name_their_model(tmp_path, table):
    run_job(write(tmp_path / "a", news(2)), tmp_path / "out", ["pos", "chunk", "ner"])
    (file,) = (tmp_path / "out" / table).iterdir()
    described = ", ".join(f"{row[0]} {row[1]}" for row in duckdb.sql(f"DESCRIBE FROM '{file}'").fetchall())
    assert described.replace('"', "") == COLUMNS[table].replace('"', "")
    stamp = json.loads(pq.read_schema(file).metadata[b"tagmill"])
    assert (stamp["schema_version"], stamp["precision"]) == (3, "int8")
    assert stamp["models"] == [
        {"name": "english", "hash": read_manifest(BUNDLED).hash, "tasks": ["pos", "chunk", "ner"]}
    ]


def test_sentences_join_to_documents_whose_ids_repeat_or_are_missing(tmp_path):
    lines = jsonl(
        {"id": 1, "title": "T", "text": "🦊 Lima won. Oslo lost."}, {"id": 1, "text": "Tea."}, "Rice."
    )
    run_job(
        write(tmp_path / "a", lines + '{"text": "half \\ud800 pair", "k\\udc00": "\\udc00"}'),
        tmp_path / "out",
        ["ner"],
    )
    joined = duckdb.sql(f"""
        SELECT d.doc_id, title, s.text, d.text[s.start + 1 : s.stop] = s.text
        FROM '{tmp_path}/out/sentences/*.parquet' s JOIN '{tmp_path}/out/documents/*.parquet' d USING (doc_key)
        ORDER BY s.text""")
    assert joined.fetchall() == [
        ("1", "T", "Oslo lost.", True),
        (None, None, "Rice.", True),
        ("1", None, "Tea.", True),
        (None, None, "half \ufffd pair", True),
        ("1", "T", "🦊 Lima won.", True),
    ]


RECORDS = st.sampled_from(
    [page(1, "A", "Tea. Rice."), page(2, "B", ""), page(3, "&", "x"), page(4, "D", "#REDIRECT [[A]]")]
)


@given(st.lists(RECORDS, max_size=6), st.integers(60, 1500))
@settings(max_examples=25)
def test_counts_balance_with_the_rows_at_any_shard_size(tmp_path_factory, pages, shard_bytes):
    folder = tmp_path_factory.mktemp("run")
    path = write(folder / "a", dump(page(0, "First", "Moss."), *pages))
    counts = run_job(path, folder / "out", shard_bytes=shard_bytes, max_reject_rate=1).counts
    assert (
        counts.read
        == len(pages) + 1
        == counts.written + sum(counts.skipped.values()) + sum(counts.rejected.values())
    )
    written = [len(rows(folder / "out", table)) for table in ("documents", "sentences", "rejects")]
    assert written == [counts.written, counts.sentences, sum(counts.rejected.values())]
    run_job(path, folder / "whole")
    assert all(
        rows(folder / "out", table) == rows(folder / "whole", table) for table in ("documents", "sentences")
    )


def test_folders_and_globs_reach_each_file_once_and_count_the_rest(tmp_path):
    for name, content in {
        "a.jsonl": news(1),
        "deep/b[1].jsonl": news(1, 1),
        "README.md": "Hi.",
        "sources.json": news(1, 2),
        ".x": "Hi.",
        "i.png": bytes(50),
    }.items():
        write(tmp_path / "in" / name, content)
    (tmp_path / "link").symlink_to(tmp_path / "in/a.jsonl")
    inputs = [tmp_path / "in", tmp_path / "in/**/*.jsonl", tmp_path / "link", tmp_path / "in/deep/b[1].jsonl"]
    for _ in range(2):  # The second run must not read the first one's output.
        summary = run_job(inputs, tmp_path / "in/out")
        assert ids(tmp_path / "in/out") == [0, 1, 2]
        assert summary.counts.skipped_files == {"about the corpus": 1, "hidden file": 1, "unknown format": 1}


def test_small_files_are_grouped_and_a_large_one_is_split(tmp_path):
    for n in range(20):
        write(tmp_path / f"in/{n}", news(1, n))
    assert run_job(tmp_path / "in", tmp_path / "small").shards_written == 1
    assert run_job(write(tmp_path / "big", news(40_000)), tmp_path / "large", workers=2).shards_written == 2
    assert ids(tmp_path / "large") == list(range(40_000))


@pytest.mark.parametrize(
    ("content", "cause"), [(gzip.compress(news(90).encode()), "gzip"), ("id,text\n" + "1,Tea.\n" * 50, "CSV")]
)
def test_says_when_a_file_cannot_be_split(tmp_path, content, cause):
    summary = run_job(write(tmp_path / "a", content), tmp_path / "out", shard_bytes=100)
    assert (summary.shards_written, summary.warnings) == (
        1,
        [f"{tmp_path}/a: {cause} cannot be split, so one worker reads it"],
    )


def test_too_many_rejects_fail_every_run_until_allowed(tmp_path):
    run_job(write(tmp_path / "a", news(99) + "{\n" * 99), tmp_path / "few")
    path = write(tmp_path / "a", news(900) + "{\n" * 100)
    for _ in range(2):
        with pytest.raises(TagmillError, match=r"100 of 1,000 records were rejected \(100 broken JSON\)"):
            run_job(path, tmp_path / "out")
        assert not (tmp_path / "out/_SUCCESS").exists()
    assert run_job(path, tmp_path / "out", max_reject_rate=0.1).shards_written == 0
    assert (tmp_path / "out/_SUCCESS").exists()


def test_a_file_with_no_usable_record_is_an_error(tmp_path):
    with pytest.raises(InputError, match=r"a: no usable record \(2 broken JSON\)"):
        run_job(write(tmp_path / "a", '{"text": "Rain\n{"text\n'), tmp_path / "out")


def test_a_cut_file_fails_alone_and_is_not_committed(tmp_path):
    whole = gzip.compress(news(20_000, 10).encode())
    write(tmp_path / "in/good", news(2))
    write(tmp_path / "in/cut", whole[:-200])
    with pytest.raises(TagmillError, match="in/cut: the compressed data is cut short"):
        run_job(tmp_path / "in", tmp_path / "out")
    assert ids(tmp_path / "out") == [0, 1]
    assert not (tmp_path / "out/_SUCCESS").exists()
    write(tmp_path / "in/cut", whole)
    assert run_job(tmp_path / "in", tmp_path / "out").shards_kept == 1
    assert ids(tmp_path / "out") == [0, 1, *range(10, 20_010)]


def test_a_document_has_its_texts_hash_and_its_runs_time_and_lends_its_date_to_its_sentences(tmp_path):
    lines = jsonl({"text": "Café. Tea.", "day": "2020-05-04"}, {"text": ""}, {"text": "Rye."})
    summary = run_job(write(tmp_path / "a", lines), tmp_path / "out", reading={"date_field": "day"})
    for row in pq.read_table(tmp_path / "out/documents").to_pylist():
        assert row["text_hash"] == hashlib.sha256(row["text"].encode()).hexdigest()
        assert row["annotated_at"].isoformat() == summary.started
    day = datetime(2020, 5, 4, tzinfo=UTC)
    dates = {row["text"]: row["document_published"] for row in rows(tmp_path / "out", "sentences")}
    assert dates == {"Café.": day, "Tea.": day, "Rye.": None}
