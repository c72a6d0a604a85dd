"""An output folder of an earlier release becomes one of today's, and loses nothing on the way."""

import gzip
import hashlib
import itertools
import json
import os
import shutil
from dataclasses import replace

import duckdb
import pyarrow.parquet as pq
import pytest

import tagmill
from tagmill.model.runtime.selection import select
from tagmill.pipelines.annotation.annotating import ShardAnnotator
from tagmill.pipelines.annotation.run import run
from tagmill.pipelines.engines.beam import BeamTemplate
from tagmill.pipelines.ingest.plan import RunOptions
from tagmill.pipelines.sinks import parquet
from tagmill.pipelines.sources.layout import ReadOptions
from tagmill.pipelines.tables.schema import TABLES as SCHEMAS
from tagmill.pipelines.work.shards import Job
from tests.corpora import assert_kept, jsonl, rows, summaries, write
from tests.corpora import tagmill as command
from tests.kills import killed_at
from tests.release.released import TABLES, assert_in_step, load, of_format_1, of_format_2
from tests.spark import needs_java, spark_submit

TEA = jsonl({"id": 99, "day": "2020-05-09", "text": "Tea."})
DOUBLED = ["Rain closed the road to New Delhi.", "Tom Ray Lund sold rice in Perth."]
slow = pytest.mark.slow


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    monkeypatch.setattr(os, "fsync", lambda _: None)
    monkeypatch.setattr(parquet, "GRACE_SECONDS", 0)


@pytest.fixture
def first(format_1, bucket):
    return of_format_1(format_1, bucket)


@pytest.fixture
def second(format_2, bucket):
    return of_format_2(format_2, bucket)


@pytest.fixture(params=[pytest.param("first", marks=slow), "second"])
def old(request):
    return request.getfixturevalue(request.param)


@pytest.fixture
def no_annotating(monkeypatch):
    monkeypatch.setattr(ShardAnnotator, "_annotate", lambda *_: pytest.fail("A document was annotated."))


def edit(bucket, old, name, change):
    key = f"{old.inputs.removeprefix(bucket.url + '/')}/{name}"
    bucket.put(key, change(bucket.get(key)[key]))


def assert_migrated(old):
    """Every document with words has its sentences, in today's schema, and no record of a shard is left."""
    documents = rows(old.folder, "documents")
    assert {row["doc_key"] for row in rows(old.folder, "sentences")} == {
        row["doc_key"] for row in documents if row["text"]
    }
    assert all(row["text_hash"] == hashlib.sha256(row["text"].encode()).hexdigest() for row in documents)
    for table in TABLES:
        assert all(pq.read_schema(file).equals(SCHEMAS[table]) for file in (old.folder / table).iterdir())
    # Both releases refuse a folder in which any record is of a later format.
    assert [json.loads(file.read_text()) for file in old.folder.glob("_commits/*")] == [{"format_version": 3}]
    assert not (old.folder / "_tables.json").exists()
    assert not [file for file in old.folder.glob("_pending/**/*") if file.is_file()]
    assert (old.folder / "_SUCCESS").exists()


@pytest.mark.usefixtures("no_annotating")
def test_format_2_is_migrated_with_no_table_file_changed(second):
    files, counts = second.files("[a-z]*/*"), summaries(second.folder)[-1]["counts"]
    before, summary = second.tables(), second.run()
    assert second.files("[a-z]*/*").items() <= files.items()
    assert second.tables() == before
    assert [len(names) for names in summary["files"].values()] == [0, 3, 0]  # One shard had no rows.
    assert (summary["shards_upgraded"], summary["run_counts"]["read"]) == (6, 0)
    assert summary["counts"] == counts
    assert_migrated(second)
    assert second.run()["shards_upgraded"] == 0


@pytest.mark.parametrize("inputs_are_gone", [False, pytest.param(True, marks=slow)])
def test_format_1_is_backfilled_and_keeps_its_keys(first, bucket, tmp_path, inputs_are_gone):
    documents, rejects = rows(first.folder, "documents"), first.rejects()
    if inputs_are_gone:
        bucket.bucket.objects.delete()
    new = write(tmp_path / "new", TEA)
    summary = first.run(new if inputs_are_gone else [first.inputs, new])
    assert (summary["documents"]["backfilled"], summary["documents"]["added"]) == (8, 1)
    assert_kept([row for row in rows(first.folder, "documents") if row["doc_id"] != "99"], documents)
    assert first.rejects() == rejects
    assert {row["kind"] for row in rows(first.folder, "sentences")} <= {"prose", "heading"}
    assert_migrated(first)
    assert not any(first.run(new)["files"].values())


@slow
def test_a_backfill_keeps_the_headings_of_an_input_that_is_gone(second, bucket):
    def kinds():
        return [(row["doc_key"], row["text"], row["kind"]) for row in rows(second.folder, "sentences")]

    before = kinds()
    bucket.bucket.Object("daily/wiki.xml").delete()
    assert second.run(tasks="pos,ner,terms,link,date")["documents"]["backfilled"] == 16
    assert kinds() == before
    assert ("Early years", "heading") in [row[1:] for row in before]


def test_reading_querying_and_a_dry_run_change_no_byte(old):
    files, stored = old.files(), old.tables()
    for table in TABLES:
        assert sorted(tagmill.read(old.folder, table)["doc_id"].to_pylist(), key=str) == sorted(
            (row["doc_id"] for row in stored[table]), key=str
        )
    entities = tagmill.query(old.folder, "SELECT doc_key, text FROM entities ORDER BY ALL").to_pylist()
    assert [tuple(row.values()) for row in entities] == sorted(
        (row["doc_key"], entity["text"]) for row in stored["sentences"] for entity in row["entities"]
    )
    work = old.run(dry_run=True)
    assert work["shards_to_upgrade"] == len(list(old.folder.glob("documents/*")))
    assert (work["add"], work["prune"], work["fail"]) == ([], [], [])
    assert old.files() == files


@slow
def test_a_preview_only_adds(old, tmp_path):
    before = old.keys()
    old.run(write(tmp_path / "new", TEA + TEA.replace("99", "98")), limit=1)
    assert before.items() < old.keys().items()
    assert old.texts() == sorted([*before.values(), "Tea."])
    old.run()
    assert old.texts() == sorted([*before.values(), "Tea."])
    assert_migrated(old)


@slow
def test_an_erased_document_does_not_come_back(old, bucket):
    kept = {key: text for key, text in old.keys().items() if not text.startswith("Rain")}
    tagmill.erase(old.folder, doc_id=5)
    assert old.keys() == kept
    edit(bucket, old, "large.jsonl", lambda content: b"\n" + content)
    old.run()
    assert old.keys() == kept
    assert_migrated(old)


def test_forgetting_the_date_field_stops_the_migration(old):
    files = old.files()
    with pytest.raises(tagmill.InputError, match="--date-field"):
        old.run(date_field=None)
    assert old.files() == files


@slow
def test_forgetting_the_date_field_stops_a_later_run_too(second, tmp_path):
    second.run(write(tmp_path / "new", TEA), date_field=None)
    with pytest.raises(tagmill.InputError, match="--date-field"):
        second.run(date_field=None)
    assert second.run()["run_counts"]["read"] == 0


def recompress(bucket, prefix):
    for key, content in bucket.get(f"{prefix}/").items():
        bucket.put(f"{key}.gz", gzip.compress(content))
        bucket.bucket.Object(key).delete()
    return f"{bucket.url}/{prefix}"


def move(bucket, prefix):
    for key, content in bucket.get(f"{prefix}/").items():
        bucket.put(key.replace(prefix, "moved"), content)
        bucket.bucket.Object(key).delete()
    return f"{bucket.url}/moved"


@pytest.mark.parametrize("is_migrated", [False, True])
@pytest.mark.parametrize("change", [move, recompress])
@slow
def test_moved_inputs_keep_their_rows_and_keys(old, bucket, change, is_migrated):
    before = old.keys()
    if is_migrated:
        old.run()
    summary = old.run(change(bucket, old.inputs.rpartition("/")[2]))
    assert old.keys() == before
    assert summary["documents"]["added"] == 0
    # A stored copy whose input is gone may be left as an orphan, as its original stands for it.
    documents = (row for row in rows(old.folder, "documents") if row["text"] not in DOUBLED)
    names = {row["input_file"] for row in (*documents, *rows(old.folder, "rejects"))}
    assert names <= {f"{bucket.url}/{key}" for key in bucket.get("")}


@pytest.mark.parametrize("is_migrated", [False, pytest.param(True, marks=slow)])
def test_an_edit_replaces_one_document(old, bucket, is_migrated):
    before = old.keys()
    if is_migrated:
        old.run()
    edit(bucket, old, "large.jsonl", lambda content: content.replace("🦊".encode(), b"Fox:"))
    old.run()
    assert [text[0] for _, text in before.items() - old.keys().items()] == ["🦊"]
    assert [text[:4] for key, text in old.keys().items() if key not in before] == ["Fox:"]


def test_only_appended_lines_are_read(second, bucket):
    before = second.keys()
    edit(bucket, second, "large.jsonl", lambda content: content + TEA.encode())
    assert second.run()["run_counts"]["read"] == 1
    assert before.items() < second.keys().items()


@slow
def test_a_shortened_input_keeps_its_rows_until_prune(old, bucket):
    before = old.keys()
    edit(bucket, old, "large.jsonl", lambda content: content.partition(b"\n")[2])
    assert old.run()["documents"]["orphans"] == 1
    assert old.keys() == before
    old.run(prune=True)
    assert "0" not in {row["doc_id"] for row in rows(old.folder, "documents")}


@pytest.mark.usefixtures("no_annotating")
@pytest.mark.parametrize("is_migrated", [pytest.param(False, marks=slow), True])
def test_stored_copies_stay_until_prune_but_two_lone_thanks_are_no_copies(second, is_migrated):
    before = second.keys()
    if is_migrated:
        second.run()
    assert [second.texts().count(text) for text in (*DOUBLED, "Thanks!")] == [2, 2, 2]
    second.run(prune=True)
    assert [second.texts().count(text) for text in (*DOUBLED, "Thanks!")] == [1, 1, 2]
    assert sorted(text for _, text in before.items() - second.keys().items()) == DOUBLED
    assert second.keys().items() < before.items()
    assert_migrated(second)
    assert second.run(prune=True)["run_counts"]["read"] == 0


def test_the_loader_keeps_in_step_a_database_that_it_loaded_before(second, bucket):
    with duckdb.connect() as database:
        load(database, second.folder)
        edit(bucket, second, "large.jsonl", lambda content: content.replace(b"Byrne", b"Lund") + TEA.encode())
        for prune in (False, True):
            second.run(prune=prune)
            assert_in_step(database, second.folder)


@slow
def test_the_loader_finds_every_row_of_format_1(first):
    first.run()
    with duckdb.connect() as database:
        assert_in_step(database, first.folder)


@slow
@pytest.mark.parametrize("engine", ["local", "beam", pytest.param("spark", marks=needs_java)])
def test_each_engine_migrates(old, tmp_path, engine):
    before = old.keys()
    options = [f"--{name.replace('_', '-')}={value}" for name, value in old.options.items()]
    arguments = [write(tmp_path / "new", TEA), "--output", old.folder, *options]
    if engine == "spark":
        done = spark_submit("annotate.py", *arguments)
    else:
        done = command("annotate", *arguments, "--engine", engine, "--workers", 2)
    assert done.returncode == 0, done.stderr
    assert summaries(old.folder)[-1]["engine"] == engine
    assert before.items() < old.keys().items()
    assert_migrated(old)


@slow
def test_a_template_migrates(old):
    before, options = old.keys(), old.options
    chosen = select(options.get("model"), options["tasks"], terms=options.get("terms"), kb=options.get("kb"))
    job = Job(str(old.folder), ReadOptions(date_field="day"), chosen, "cpu")
    # With no runner named, the job runs here.
    assert run([old.inputs], job, BeamTemplate(1, [], {}, "cpu", []), RunOptions()) == {}
    assert old.keys() == before
    assert_migrated(old)


@slow
def test_a_kill_at_any_step_leaves_every_row_readable_and_the_next_run_finishes(old, tmp_path):
    before, new = old.keys(), write(tmp_path / "new", TEA)
    sentences = {(row["doc_key"], row["text"]) for row in rows(old.folder, "sentences")}
    for step in itertools.count():
        copy = replace(old, folder=shutil.copytree(old.folder, tmp_path / f"killed at {step}"))
        with killed_at(step, copy.folder) as kills:
            copy.run(new)
        read = tagmill.read(copy.folder, columns=["doc_key", "text"]).to_pylist()
        assert sorted(tuple(row.values()) for row in read if row["text"] != "Tea.") == sorted(sentences)
        assert before.items() <= copy.keys().items()
        copy.run(new)
        assert before.items() < copy.keys().items()
        assert copy.texts() == sorted([*before.values(), "Tea."])
        assert_migrated(copy)
        if not kills:
            break
    assert step > 20


def test_a_new_folder_shuts_out_the_releases_too(tmp_path):
    tagmill.tokenize(write(tmp_path / "new", TEA), tmp_path / "out", workers=1)
    assert [json.loads(file.read_text()) for file in tmp_path.glob("out/_commits/*")] == [
        {"format_version": 3}
    ]


# Folders that a release left half done, or that were damaged since.


@pytest.mark.usefixtures("no_annotating")
@pytest.mark.parametrize("steps_done", [2, *(pytest.param(steps, marks=slow) for steps in (0, 4, 5, 8))])
def test_a_swap_that_the_release_began_is_finished(second, steps_done):
    folder, before = second.folder, second.tables()
    replaced, new = second.shard_of("large"), f"{'a' * 16}-{'b' * 16}"
    with duckdb.connect() as database:
        load(database, folder)
        places = [*((table, table, "parquet") for table in sorted(TABLES)), ("_commits", "json", "json")]
        removals = [folder / f"{table}/{replaced}.{suffix}" for table, _, suffix in places]
        moves = [
            (folder / f"_pending/{new}.{kind}", folder / f"{t}/{new}.{suffix}") for t, kind, suffix in places
        ]
        for stored, (pending, _) in zip(removals, moves, strict=True):
            write(pending, stored.read_bytes())
        write(folder / "_pending/swap.json", json.dumps({"swaps": [{"old": [replaced], "new": [new]}]}))
        for file in removals[:steps_done]:
            file.unlink()
        for pending, published in moves[: max(steps_done - len(removals), 0)]:
            pending.rename(published)
        assert len(tagmill.read(folder)) == len(before["sentences"])
        second.run()
        assert_in_step(database, folder)
    assert second.tables() == before
    assert_migrated(second)


@slow
def test_a_shard_that_a_worker_was_publishing_keeps_its_keys(second):
    before, shard = second.keys(), second.shard_of("large")
    for name in (f"_commits/{shard}.json", f"sentences/{shard}.parquet"):
        (second.folder / name).unlink()
    write(second.folder / f"_tmp/{shard}.publishing", "")
    second.run()
    assert second.keys() == before
    assert_migrated(second)


@pytest.mark.parametrize("is_listed", [True, False])
@slow
def test_the_loader_learns_of_files_whose_summary_the_release_never_wrote(second, is_listed):
    last, listing = max(second.folder.glob("_runs/*")), second.folder / "_tables.json"
    listing.write_text(json.dumps(json.loads(listing.read_text()) | {"summary": last.read_text()}))
    last.unlink()
    if not is_listed:
        listing.unlink()
    with duckdb.connect() as database:
        load(database, second.folder)
        assert len(second.run()["files"]["added"]) == 3
        assert_in_step(database, second.folder)


@slow
def test_a_run_goes_on_from_the_excerpts_of_previews(second):
    preview = replace(second, folder=second.folder.with_name("preview"))
    before = preview.keys()
    assert preview.run(limit=5)["documents"]["added"] == 1
    preview.run()
    assert before.items() < preview.keys().items()
    assert preview.texts() == sorted([*set(second.texts()), "Thanks!"])
    assert_migrated(preview)


@slow
def test_lost_records_are_restored_from_the_tables(old):
    before, rejects = old.keys(), old.rejects()
    shutil.rmtree(old.folder / "_commits")
    summary = old.run()
    assert "restored the records" in summary["warnings"][0]
    assert summary["documents"]["orphans"] == 0
    assert old.keys() == before
    assert old.rejects() == rejects
    assert_migrated(old)


def test_a_lost_record_does_not_let_the_date_field_be_forgotten(second):
    shutil.rmtree(second.folder / "_commits")
    with pytest.raises(tagmill.InputError, match="--date-field"):
        second.run(date_field=None)


def test_erase_names_a_file_that_is_missing(second):
    (second.folder / f"sentences/{second.shard_of('large')}.parquet").unlink()
    with pytest.raises(tagmill.TagmillError, match=r"sentences/.*\.parquet is missing"):
        tagmill.erase(second.folder, doc_id=5)


@slow
@pytest.mark.parametrize("table", TABLES)
@pytest.mark.parametrize("is_cut", [False, True])
def test_lost_files_are_made_again(old, table, is_cut):
    texts, rejects = old.texts(), old.rejects()
    for file in old.folder.glob(f"{table}/*"):
        file.write_bytes(file.read_bytes()[:500]) if is_cut else file.unlink()
    with pytest.raises(tagmill.TagmillError, match="Run the job again"):
        tagmill.read(old.folder, table)
    old.run()
    for text in DOUBLED if table == "documents" else ():  # When they are read again, copies stand once.
        if texts.count(text) == 2:
            texts.remove(text)
    assert old.texts() == texts
    assert old.rejects() == rejects
    assert_migrated(old)


@slow
def test_lost_documents_of_an_input_that_is_gone_stop_the_migration_until_prune(second, bucket):
    (second.folder / f"documents/{second.shard_of('wiki')}.parquet").unlink()
    bucket.bucket.Object("daily/wiki.xml").delete()
    files = second.files()
    with pytest.raises(tagmill.TagmillError, match=r"has lost the rows of s3://corpora/daily/wiki\.xml"):
        second.run()
    assert second.files() == files
    second.run(prune=True)
    assert_migrated(second)


@slow
def test_a_trim_that_the_first_release_began_loses_no_row(first, bucket):
    before, record = first.keys(), first.folder / f"_commits/{first.shard_of('small-a')}.json"
    commit = json.loads(record.read_text())
    record.write_text(json.dumps(commit | {"trimming": True, "pieces": commit["pieces"][1:]}))
    bucket.bucket.Object("nightly/small-a.jsonl").delete()
    first.run()
    assert first.keys() == before
    first.run(prune=True)
    assert sorted(int(row["doc_id"]) for row in rows(first.folder, "documents")) == [0, 1, 2, 3, 4, 5, 7]
    assert [row["excerpt"] for row in rows(first.folder, "rejects")] == ["{broken"]
    assert_migrated(first)
