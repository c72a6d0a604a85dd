"""`--limit`, and previews among full runs in one folder."""

import bz2
import gzip
import io
import itertools
import shutil
import zipfile

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import tagmill
from tagmill.pipelines.storage.local import LocalStore
from tests.corpora import dump, ids, jsonl, news, page, rows, run_job, summaries, write
from tests.corpora import tagmill as command
from tests.kills import killed_at
from tests.spark import needs_java, spark_submit

TABLES = ("documents", "sentences", "rejects")


@pytest.fixture
def corpus(tmp_path):
    """Ids 0 to 29, in the order of the names."""
    write(tmp_path / "in/a", news(4) + "{broken\n" + news(6, 4))
    write(tmp_path / "in/b.gz", gzip.compress(news(10, 10).encode()))
    write(tmp_path / "in/c", news(10, 20))
    return tmp_path / "in"


def table_files(output):
    return {file: file.read_bytes() for file in output.glob("*/*.parquet")}


def assert_same_as_a_fresh_run(inputs, output, **options):
    run_job(inputs, output.with_name("fresh"), **options)
    for table in TABLES:
        assert rows(output, table) == rows(output.with_name("fresh"), table)


def as_parquet():
    file = io.BytesIO()
    pq.write_table(pa.table({"id": range(30), "text": ["Rye."] * 30}), file, row_group_size=7)
    return file.getvalue()


def as_zip():
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as archive:
        for first in range(0, 30, 5):
            archive.writestr(f"{first:02}.jsonl", news(5, first))
            archive.writestr(f"{first:02}.png", bytes(9))
    return file.getvalue()


FILES = {
    "jsonl": news(30),
    "jsonl, no last line end": news(30).strip(),
    "gzip": gzip.compress(news(30).encode()),
    "csv": "id,text\n" + "".join(f'{n},"Rye.\nTea."\n' for n in range(30)),
    "wiki": bz2.compress(
        dump(*(page(99, "T", "x", "<ns>4</ns>") + page(n, "T", "Rye.") for n in range(30))).encode()
    ),
    "parquet": as_parquet(),
    "zip": as_zip(),
}


@pytest.mark.parametrize("kind", FILES)
def test_previews_grow_and_a_full_run_ends_as_a_fresh_one(tmp_path, out, kind):
    path = write(tmp_path / "in/f", FILES[kind])
    for limit, held in [(3, 3), (12, 12), (5, 12), (30, 30), (99, 30)]:
        before = table_files(out)
        run_job(path, out, limit=limit, shard_bytes=200)
        assert ids(out) == list(range(held))
        assert before.items() <= table_files(out).items()
        assert not (out / "_SUCCESS").exists()
    previewed = rows(out, "sentences")
    run_job(path, out, shard_bytes=200)
    assert (out / "_SUCCESS").exists()
    assert rows(out, "sentences") == previewed
    assert_same_as_a_fresh_run(path, out)


@pytest.mark.parametrize(("limit", "rejects"), [(4, 0), (5, 1), (10, 1), (11, 1), (25, 1), (31, 1)])
def test_the_limit_counts_documents_across_files(corpus, out, limit, rejects):
    summary = run_job([corpus / "c", corpus / "b.gz", corpus / "a"], out, limit=limit)
    assert ids(out) == list(range(min(limit, 30)))
    assert (summary.limit, summary.counts.rejects) == (limit, rejects)


def test_a_full_run_annotates_nothing_that_a_preview_has(corpus, out):
    run_job(corpus, out, limit=12)
    assert run_job(corpus, out).run_counts["written"] == 18


@pytest.mark.parametrize("past", ["none", "a full run", "a full run, and touched files"])
def test_no_later_file_is_opened(corpus, out, monkeypatch, past):
    if past != "none":
        run_job(corpus, out)
    if "touched" in past:
        for file in corpus.iterdir():
            file.touch()
    opened, open_file = set(), LocalStore.open
    monkeypatch.setattr(LocalStore, "open", lambda store, name: opened.add(name) or open_file(store, name))
    run_job(corpus, out, limit=10)
    inputs = {name for name in opened if name.startswith(f"{corpus}/")}
    assert inputs == (set() if past == "a full run" else {f"{corpus}/a"})


def test_a_preview_of_a_complete_folder_changes_nothing(corpus, out):
    run_job(corpus, out)
    before = table_files(out)
    assert run_job(corpus, out, limit=15).warnings == []
    assert table_files(out) == before
    assert (out / "_SUCCESS").exists()


def test_a_preview_of_a_new_file_makes_the_folder_incomplete(corpus, out):
    run_job(corpus, out)
    write(corpus / "0", news(5, 30))
    run_job(corpus, out, limit=2)
    assert ids(out) == list(range(32))
    assert not (out / "_SUCCESS").exists()


@pytest.mark.parametrize("first", [None, 3])
@pytest.mark.parametrize("change", ["options", "edit"])
def test_what_would_replace_rows_is_left_to_a_full_run(corpus, out, first, change):
    run_job(corpus / "a", out, limit=first)
    options = {"reading": {"title_field": "id"}} if change == "options" else {}
    if change == "edit":
        write(corpus / "a", news(10).replace("Lima", "Quito"))
    before = table_files(out)
    (warning,) = run_job(corpus, out, limit=8, overwrite=True, **options).warnings
    assert "a preview leaves them as they are" in warning
    assert table_files(out) == before
    run_job(corpus, out, **options)
    run_job(corpus, out.with_name("fresh"), **options)
    assert ids(out) == ids(out.with_name("fresh"))


@pytest.mark.slow
def test_a_full_run_finds_a_previewed_file_that_has_moved(tmp_path, out):
    write(tmp_path / "in/a", news(40_000))  # An excerpt's hash covers only its start.
    run_job(tmp_path / "in", out, limit=3)
    keys = {row["doc_key"] for row in rows(out, "documents")}
    (tmp_path / "in").rename(tmp_path / "moved")
    run_job(tmp_path / "moved", out)
    documents = pq.read_table(out / "documents", columns=["doc_key"])["doc_key"].to_pylist()
    assert len(documents) == 40_000
    assert keys <= set(documents)


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_previewed_copy_stands_once_after_the_full_run(tmp_path, out, has_ids):
    original = write(tmp_path / "in/b", news(5) if has_ids else jsonl(*"pqrst"))
    run_job(original, out)
    shutil.copy(original, original.with_name("a"))
    run_job(original.parent, out, limit=1)
    run_job(original.parent, out)
    assert len(rows(out, "documents")) == 5


def test_a_redone_tokenized_folder_is_not_taken_in_twice(corpus, out, tmp_path):
    run_job(corpus, tmp_path / "tokens")
    run_job(tmp_path / "tokens", out, limit=5)
    write(corpus / "a", news(10))
    run_job(corpus, tmp_path / "tokens", shard_bytes=100)
    run_job(tmp_path / "tokens", out, limit=99)
    assert len(ids(out)) == len(set(ids(out)))
    run_job(tmp_path / "tokens", out)
    assert ids(out) == list(range(30))


@pytest.mark.slow
def test_damage_beyond_the_limit_does_not_matter(tmp_path, out):
    write(tmp_path / "in/cut.gz", gzip.compress(news(50_000).encode())[:-99])
    write(tmp_path / "in/good", news(5, 100))
    run_job(tmp_path / "in", out, limit=3)
    assert ids(out) == [0, 1, 2]
    with pytest.raises(tagmill.TagmillError, match=r"cut\.gz: the compressed data is cut short"):
        run_job(tmp_path / "in", out, limit=60_000)
    assert ids(out) == [0, 1, 2, *range(100, 105)]


@pytest.mark.slow
@pytest.mark.parametrize(("killed", "then"), [(17, 17), (17, None), (None, 17)])
def test_a_kill_at_any_step_doubles_nothing(corpus, tmp_path, killed, then):
    run_job(corpus, tmp_path / "first", limit=13)
    for step in itertools.count():
        out = shutil.copytree(tmp_path / "first", tmp_path / f"out{step}")
        with killed_at(step, out) as kills:
            run_job(corpus, out, limit=killed)
        run_job(corpus, out, limit=then)
        assert ids(out)[:17] == list(range(17))
        assert len(ids(out)) == len(set(ids(out)))
        run_job(corpus, out)
        assert ids(out) == list(range(30))
        if not kills:
            break
    assert step > 5


def test_a_dry_run_lists_only_the_previews_files(corpus, out):
    assert tagmill.tokenize(corpus, out, limit=11, dry_run=True)["add"] == [f"{corpus}/a", f"{corpus}/b.gz"]


@pytest.mark.parametrize(
    ("options", "message"),
    [({"limit": 3, "prune": True}, "Leave out --prune"), ({"limit": 0}, "limit must be a whole number")],
)
def test_mistakes_are_refused(corpus, out, options, message):
    with pytest.raises(tagmill.InputError, match=message):
        tagmill.annotate(corpus, out, **options)
    assert not out.exists()


@pytest.mark.parametrize(
    "engine",
    [
        "local",
        pytest.param("beam", marks=pytest.mark.slow),
        pytest.param("spark", marks=[needs_java, pytest.mark.slow]),
    ],
)
def test_each_engine_previews(corpus, out, engine):
    arguments = (corpus, "--output", out, "--limit", 13, "--workers", 1 if engine == "local" else 2)
    if engine == "spark":
        done = spark_submit("annotate.py", *arguments)
    else:
        done = command("annotate", *arguments, "--engine", engine)
    assert "A preview of up to 13 document(s)" in done.stdout, done.stderr[-3000:]
    assert summaries(out)[0]["engine"] == engine
    assert ids(out) == list(range(13))
    assert not (out / "_SUCCESS").exists()


@pytest.mark.slow
def test_a_template_that_previews_does_not_mark_the_folder_complete(corpus, out, tmp_path):
    # With no runner named, the described job runs here.
    template = [f"--template_location={tmp_path}/template"]
    assert tagmill.tokenize(corpus, out, limit=13, engine="beam", pipeline_options=template) == {}
    assert ids(out) == list(range(13))
    assert not (out / "_SUCCESS").exists()
