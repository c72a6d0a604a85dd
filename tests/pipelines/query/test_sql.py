"""`tagmill.query`, against `tagmill.read` and against rows counted by hand."""

import shutil
import subprocess
import sys
from pathlib import Path

import fsspec
import pytest

import tagmill
from tagmill.pipelines.query import sql
from tagmill.pipelines.tables.views import VIEWS
from tests.clouds import S3, Gcs, running
from tests.corpora import jsonl, news, write
from tests.manual import ROOT


def values(folder, query):
    return tagmill.query(folder, query).column(0).to_pylist()


@pytest.mark.parametrize("view", [view for view in VIEWS if view != "spans"])
def test_a_view_in_sql_equals_the_one_that_read_gives(every_layer, view):
    expected = tagmill.read(every_layer, view)
    assert len(expected)
    assert tagmill.query(every_layer, f"FROM {view}") == expected


def test_the_spans_of_ones_own_model_are_equal_too(tmp_path, small_model):
    corpus = write(tmp_path / "a", jsonl("No.", "Mia ate plums."))
    tagmill.annotate(corpus, tmp_path / "out", model=small_model, workers=1)
    assert values(tmp_path / "out", "SELECT text FROM spans") == ["plums"]
    assert tagmill.query(tmp_path / "out", "FROM spans") == tagmill.read(tmp_path / "out", "spans")


@pytest.mark.parametrize(
    "folder", sorted(ROOT.glob("tests/formats/*/output")), ids=lambda path: path.parent.name
)
def test_a_folder_of_an_earlier_format_has_todays_columns_and_stays_unchanged(folder):
    before = {path: path.stat().st_mtime_ns for path in folder.rglob("*")}
    views = values(folder, "SHOW TABLES")
    assert {"documents", "sentences", "entities", "links"} <= set(views)
    for view in views:
        assert tagmill.query(folder, f"FROM {view}") == tagmill.read(folder, view)
    assert {path: path.stat().st_mtime_ns for path in folder.rglob("*")} == before


def test_a_view_joins_with_itself(every_layer):
    pairs = """SELECT b.text FROM Tokens a JOIN "tokens" b USING (doc_key, sentence)
        WHERE a.text = 'Widget' AND b.token = a.token + 1"""
    assert values(every_layer, pairs) == ["Inc"]


def test_a_querys_own_names_do_not_reach_into_the_views(every_layer):
    query = "WITH sentences AS (SELECT 'PER' AS label) SELECT text FROM entities JOIN sentences USING (label)"
    assert values(every_layer, query) == ["Jane Doe"]


def test_the_catalog_lists_every_view_although_the_query_names_one(every_layer):
    names = values(
        every_layer, "SELECT table_name FROM information_schema.tables WHERE table_name <> 'tokens'"
    )
    assert set(names) == set(VIEWS) - {"tokens", "spans"}


def test_a_script_may_use_the_users_files(every_layer, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    tagmill.query(every_layer, "COPY (FROM topics) TO 'topics.csv'")
    assert values(every_layer, "CREATE TABLE t AS FROM 'topics.csv'; SELECT topic FROM t; -- done") == [
        "Mammals"
    ]


@pytest.mark.parametrize("name", ['it\'s "so"', "[ab]", "*", "a?", "day=1", "doc_id=9", "a\\b {c} %20 é"])
def test_a_folders_name_is_neither_sql_nor_a_pattern(every_layer, tmp_path, name):
    for other in ("a", "ab", name):
        shutil.copytree(every_layer, tmp_path / other)
    assert tagmill.query(tmp_path / name, "FROM documents") == tagmill.read(every_layer, "documents")


def test_a_folder_in_another_store(every_layer, tmp_path):
    store, root = fsspec.filesystem("memory"), f"memory://{tmp_path.name}/out"
    store.put(str(every_layer), root, recursive=True)
    assert tagmill.query(root, "FROM entities") == tagmill.read(every_layer, "entities")
    store.rm(f"{root}/sentences/{max(every_layer.glob('sentences/*')).name}")
    with pytest.raises(tagmill.TagmillError, match="parquet is missing"):
        tagmill.query(root, "FROM entities")


@pytest.mark.slow
@pytest.mark.parametrize("kind", [S3, Gcs])
def test_a_folder_in_a_bucket(every_layer, kind):
    with running(kind) as cloud:
        for file in filter(Path.is_file, every_layer.rglob("*")):
            cloud.put(f"it's out/{file.relative_to(every_layer)}", file.read_bytes())
        assert tagmill.query(f"{cloud.url}/it's out", "FROM cues") == tagmill.read(every_layer, "cues")


def test_a_script_with_no_result_gives_an_empty_table(every_layer):
    assert len(tagmill.query(every_layer, "-- FROM topics")) == 0


def test_no_extension_is_fetched(every_layer):
    assert values(every_layer, "SELECT current_setting('autoinstall_known_extensions')") == [False]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELEC 1", "syntax error"),
        ("SELECT word FROM tokens", '"word" not found'),
        ("FROM entitis", 'Did you mean "entities"'),
        ("FROM wanted", "wanted does not exist"),
        ("SELECT text::INT FROM tokens", "Could not convert"),
        ("SELECT regexp_matches(text, text || '(') FROM tokens", "missing \\)"),
        ("SELECT count(*) FROM Spans WHERE label = 'x'", "No spans were asked for. Annotate with a model"),
        (" \n", "The query is empty"),
        ("SELECT '\udce9'", "not UTF-8"),
    ],
)
def test_a_wrong_query_is_the_users_mistake(every_layer, query, message):
    with pytest.raises(tagmill.InputError, match=message):
        tagmill.query(every_layer, query)


def test_a_layer_that_was_not_asked_for_is_still_a_null_column(every_layer):
    assert values(every_layer, "SELECT count(spans) FROM sentences") == [0]


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda file: file.unlink(), " is missing"),
        (lambda file: write(file, "cut short"), ": the data is damaged"),
        (
            lambda file: write(file, b"PAR1" + b"\xff" * 300 + file.read_bytes()[304:]),
            ": the data is damaged",
        ),
    ],
)
@pytest.mark.parametrize("choose", [min, max])
def test_damage_is_named_and_is_no_mistake_of_the_users(every_layer, tmp_path, damage, message, choose):
    copy = shutil.copytree(every_layer, tmp_path / "out")
    damage(file := choose(copy.glob("documents/*"), key=lambda file: file.stat().st_size))
    with pytest.raises(tagmill.TagmillError, match=file.name + message) as raised:
        tagmill.query(copy, "FROM documents")
    assert raised.value.exit_status == 1
    assert values(copy, "SELECT count(*) FROM rejects") == [1]


def test_a_query_starts_again_if_a_commit_removes_its_files(tmp_path, monkeypatch):
    tagmill.tokenize(write(tmp_path / "a", news(3)), tmp_path / "out", workers=1)
    create_views = sql.create_views

    def with_a_commit(*arguments):
        create_views(*arguments)
        monkeypatch.undo()
        tagmill.erase(tmp_path / "out", doc_id="1")

    monkeypatch.setattr(sql, "create_views", with_a_commit)
    assert values(tmp_path / "out", "SELECT doc_id FROM documents") == ["0", "2"]


STAGE_WITH_A_TABLE = """
import pickle, sys
import pyarrow as pa
import tagmill.model.stages as stages
from tagmill.model.annotations.schema import Table

WORD = pa.struct([("word", pa.string()), ("order", pa.list_(pa.int32()))])

class Words(stages.Stage):
    name, version, tables = "word", 1, (Table("words", WORD),)

    def __call__(self, batch):
        rows = [[{"word": word, "order": [n]} for n, word in enumerate(text.split())] for text in batch.texts]
        return {"words": pa.array(rows, pa.list_(WORD))}

stages.STAGES += (Words,)

import pytest, tagmill

corpus, output = sys.argv[1:]
tagmill.tokenize(corpus, output, workers=1)
for ask in (
    lambda: tagmill.read(output, "words"),
    lambda: tagmill.query(output, "FROM words"),
    lambda: tagmill.load(tasks="date")("Tea").to_arrow("words"),
):
    pytest.raises(tagmill.InputError, ask).match("No words were asked for. .* with the task word")
tagmill.annotate(corpus, output, tasks="word", date_field="day", workers=1)
stored = tagmill.read(output, "words")
assert stored["word"].to_pylist() == ["Green", "tea", "Rye"]
assert tagmill.query(output, "FROM words") == stored
documents = tagmill.load(tasks="word")(["Green tea", "", "Rye"], published="2021-06-04")
held = pickle.loads(pickle.dumps(documents)).to_arrow("words")
assert held["doc_key"].to_pylist() == ["0", "0", "2"]
assert held.drop_columns(["doc_key", "doc_id"]) == stored.drop_columns(["doc_key", "doc_id"])
assert documents[1:2].to_arrow("words") == documents[:0].to_arrow("words") == stored[:0]
"""


def test_a_stages_table_is_read_and_queried_with_no_other_edit(tmp_path):
    corpus = write(
        tmp_path / "a", jsonl(*({"text": text, "day": "2021-06-04"} for text in ("Green tea", "Rye")))
    )
    subprocess.run([sys.executable, "-c", STAGE_WITH_A_TABLE, corpus, tmp_path / "out"], check=True)
