"""Erased means gone."""

import gzip
import itertools
import shutil

import pyarrow.parquet as pq
import pytest

import tagmill
from tests.corpora import ids, jsonl, news, rows, run_job, summaries, write
from tests.corpora import tagmill as command
from tests.kills import killed_at

SECRET = {"id": 7, "title": "Zyxwv", "text": "Zyxwv Quorn lives at the old mill in Lima."}


def traces(out):
    """List the files that still have the name, compressed or not."""

    def content(file):
        data = file.read_bytes()
        return str(pq.ParquetFile(file).read().to_pylist()).encode() if data.startswith(b"PAR1") else data

    return [file for file in out.rglob("*") if file.is_file() and b"Zyxwv" in content(file)]


def test_an_erased_document_is_in_no_file_and_is_never_read_again(corpus, out):
    broken = jsonl({"id": 7, "body": "Zyxwv"}) + jsonl({"text": SECRET["text"]})[:-3] + "\n"
    path = write(corpus / "a", news(3) + jsonl(SECRET) + broken + "{other\n")
    run_job(corpus, out, ["ner"])
    tagmill.report(out)
    assert len(traces(out)) == 4
    assert command("erase", out, "--doc-id", 7).stdout == "1 document(s) erased, 3 left\n"
    assert (traces(out), (out / "_SUCCESS").exists()) == ([], True)
    assert summaries(out)[-1]["files"]["removed"]
    assert run_job(corpus, out, ["ner"]).counts.skipped == {"erased": 1}
    write(corpus / "a.gz", gzip.compress(path.read_bytes()))
    path.unlink()
    run_job(corpus, out, ["ner"])
    assert (traces(out), ids(out), [row["excerpt"] for row in rows(out, "rejects")]) == (
        [],
        [0, 1, 2],
        ["{other"],
    )


def test_a_files_only_record_can_be_erased_by_its_key(corpus, out):
    run_job(write(corpus / "a.txt", SECRET["text"]), out)
    tagmill.erase(out, doc_key=rows(out, "documents")[0]["doc_key"])
    run_job((corpus / "a.txt").rename(corpus / "b.txt"), out)
    assert (traces(out), len(tagmill.read(out))) == ([], 0)


def test_a_later_record_with_an_erased_id_is_another_document(corpus, out):
    run_job(write(corpus / "a", jsonl(SECRET)), out)
    tagmill.erase(out, doc_id="7")
    run_job(write(corpus / "b", news(1, 7)), out)
    assert ids(out) == [7]


def test_a_superseded_version_does_not_come_back(corpus, out):
    write(corpus / "a", jsonl(SECRET | {"text": "Zyxwv moved."}) + news(1))
    write(corpus / "b", jsonl(SECRET))
    run_job(corpus, out, unique_ids=True)
    tagmill.erase(out, doc_id=[7])
    run_job((corpus / "a").rename(corpus / "c"), out, unique_ids=True)
    assert (traces(out), ids(out)) == ([], [0])


def test_what_a_failed_run_left_is_erased_too(corpus, out):
    run_job(write(corpus / "a", news(2) + jsonl(SECRET)), out)
    with pytest.raises(tagmill.TagmillError, match="cut short"):
        run_job(write(corpus / "a", jsonl(SECRET) + news(1)[:20]), out)
    tagmill.erase(out, doc_id=7)
    assert (traces(out), (out / "_SUCCESS").exists()) == ([], False)


def test_a_run_stops_if_the_tombstones_are_lost(corpus, out):
    run_job(write(corpus / "a", news(1) + jsonl(SECRET)), out)
    tagmill.erase(out, doc_id=7)
    (out / "_erased").unlink()
    (corpus / "a").rename(corpus / "b")
    with pytest.raises(tagmill.InputError, match="_erased is missing or damaged"):
        run_job(corpus, out)
    run_job(corpus, out, overwrite=True)
    assert ids(out) == [0, 7]


def test_an_unknown_id_is_named(corpus, out, caplog):
    run_job(write(corpus / "a", news(1)), out)
    assert tagmill.erase(out, doc_id=["0", "9"])["documents"]["erased"] == 1
    assert caplog.messages[-1] == f"{out} holds no document '9'."


@pytest.mark.parametrize(
    ("options", "message"), [({}, "Name the documents"), ({"doc_id": 1}, "no tagmill output")]
)
def test_mistakes_are_refused(out, options, message):
    with pytest.raises(tagmill.InputError, match=message):
        tagmill.erase(out, **options)
    assert not out.exists()


@pytest.mark.slow
def test_after_a_kill_at_any_step_the_same_command_finishes(corpus, tmp_path):
    run_job(write(corpus / "a", news(2) + jsonl(SECRET)), tmp_path / "first")
    tagmill.report(tmp_path / "first")
    for step in itertools.count():
        out = shutil.copytree(tmp_path / "first", tmp_path / str(step))
        with killed_at(step, out) as kills:
            tagmill.erase(out, doc_id=7)
        tagmill.erase(out, doc_id=7)
        assert (traces(out), ids(out)) == ([], [0, 1])
        if not kills:
            break
    assert step > 10
