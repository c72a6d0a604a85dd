"""What happens to inputs between two runs, and during one."""

import bz2
import gzip
import itertools
import json
import lzma
import os
import re
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

import tagmill
from tagmill.model.base.errors import InputError, TagmillError
from tagmill.pipelines.annotation import worker
from tagmill.pipelines.sources import formats
from tagmill.pipelines.storage.local import LocalStore
from tests.corpora import dump, ids, jsonl, news, page, rows, run_job, summaries, write
from tests.corpora import tagmill as command


def stored(out):
    """Return each document's key and time of annotating, by its id."""
    columns = tagmill.read(out, "documents", columns=["doc_id", "doc_key", "annotated_at"]).to_pydict()
    return {doc_id: rest for doc_id, *rest in zip(*columns.values(), strict=True)}


def texts(out):
    return sorted(row["text"] for row in rows(out, "documents"))


def table(count):
    return "id,text\n" + "".join(f"{n},Ada sold rice in Lima for {n}.\n" for n in range(count))


def append(path, content):
    with path.open("a") as file:
        file.write(content)


def before_each_shard(monkeypatch, event):
    stage = worker._stage
    monkeypatch.setattr(worker, "_stage", lambda *arguments: event() or stage(*arguments))


@pytest.mark.parametrize(
    "after",
    [
        {"a.gz": gzip.compress(news(5).encode()), "b.xz": lzma.compress(news(5, 5).encode())},
        {"month.bz2": bz2.compress(news(10).encode())},
        {"x": news(3), "y": news(4, 3), "z": news(3, 7)},
        {"a": news(5), "a (1)": news(5), "b": news(5, 5), "c": news(4, 3)},
        {"a": news(5, 5), "b": news(5)},
        {"a": "".join(reversed(news(5).splitlines(keepends=True))), "b": news(5, 5)},
    ],
    ids=["recompressed", "joined", "split", "copied", "swapped", "reordered"],
)
@pytest.mark.parametrize("prune", [False, True])
def test_records_that_move_between_files_stand_once_and_are_not_annotated_again(corpus, out, after, prune):
    files = [write(corpus / "a", news(5)), write(corpus / "b", news(5, 5))]
    run_job(corpus, out)
    before = stored(out)
    for file in files:
        file.unlink()
    for name, content in after.items():
        write(corpus / name, content)
    summary = run_job(corpus, out, prune=prune)
    assert (ids(out), stored(out)) == (list(range(10)), before)
    assert (summary.tokens_written, summary.documents["orphans"], summary.counts.written) == (0, 0, 10)
    assert {Path(row["input_file"]).name for row in rows(out, "documents")} <= after.keys()


def test_a_renamed_folder_with_one_edit_has_each_story_once(tmp_path, out):
    write(tmp_path / "old/a", news(20) + "{broken\n")
    write(tmp_path / "old/deleted", news(1, 20))
    run_job(tmp_path / "old", out, shard_bytes=500)
    before, new = stored(out), (tmp_path / "old").rename(tmp_path / "new")
    write(new / "a", news(20).replace("cost 7.", "cost nothing.") + "{broken\n")
    (new / "deleted").unlink()
    assert run_job(new, out).run_counts["written"] == 1
    assert ids(out) == list(range(21))
    assert [doc_id for doc_id, found in stored(out).items() if found != before[doc_id]] == ["7"]
    assert [row["input_file"] for row in rows(out, "rejects")] == [f"{new}/a"]
    run_job(new, out, prune=True)
    assert ids(out) == list(range(20))


@pytest.mark.parametrize("successor", ["", news(2, 3), news(4).replace("Ada sold rice in Lima", "Rain fell")])
@pytest.mark.parametrize("rotated", ["log.1", "_unlisted"])
def test_a_rotated_log_keeps_its_rows(corpus, out, successor, rotated):
    run_job(write(corpus / "log", news(3) + "{broken\n").parent, out)
    before = rows(out, "sentences")
    (corpus / "log").rename(corpus / rotated)
    write(corpus / "log", successor)
    summary = run_job(corpus, out)
    assert len(ids(out)) == 3 + successor.count("\n")
    assert all(row in rows(out, "sentences") for row in before)
    assert len(rows(out, "rejects")) == 1
    assert summary.documents["orphans"] == (0 if rotated == "log.1" else 3)


@pytest.mark.parametrize(
    ("whole", "emptied", "lines"),
    [
        (news(3), "", [jsonl({"id": 0, "text": "Rain fell."}), jsonl({"id": 1, "text": "It stopped."})]),
        (table(3), "id,text\n", ["0,Rain fell.\n", "1,It stopped.\n"]),
    ],
)
def test_a_log_that_is_emptied_and_numbered_from_one_again_loses_no_row(corpus, out, whole, emptied, lines):
    for content in (whole, emptied):
        run_job(log := write(corpus / "log.csv", content), out)
    for line in lines:
        append(log, line)
        run_job(log, out)
    assert ids(out) == [0, 0, 1, 1, 2]


def test_a_days_partition_replaces_nothing_of_the_deleted_day_before(corpus, out):
    run_job(write(corpus / "monday/part-0", news(5)).parent.parent, out)
    shutil.rmtree(corpus / "monday")
    run_job(write(corpus / "tuesday/part-0", news(5).replace("rice", "rope")).parent.parent, out)
    assert len(ids(out)) == 10


@pytest.mark.parametrize("has_ids", [True, False])
def test_a_sliding_feed_gives_every_story_once(corpus, out, has_ids):
    stories = [{"id": n if has_ids else None, "text": f"Story {n}."} for n in range(30)]
    for last in (10, 12, 20, 30):
        summary = run_job(write(corpus / "feed", jsonl(*reversed(stories[last - 10 : last]))), out)
    assert texts(out) == sorted(story["text"] for story in stories)
    assert summary.documents["orphans"] == 20


def test_a_file_that_is_edited_throughout_is_replaced(corpus, out):
    run_job(write(corpus / "a", news(30)), out)
    assert run_job(write(corpus / "a", news(30).replace("Lima", "Quito")), out).documents["replaced"] == 30
    assert ids(out) == list(range(30))


@pytest.mark.parametrize("prune", [False, True])
def test_deleting_a_first_line_changes_no_other_document(corpus, out, prune):
    run_job(write(corpus / "a", news(20)), out, shard_bytes=300)
    before = stored(out)
    summary = run_job(write(corpus / "a", news(19, 1)), out, prune=prune)
    assert stored(out) == {doc_id: found for doc_id, found in before.items() if not prune or doc_id != "0"}
    assert (summary.documents["orphans"], summary.documents["pruned"]) == (not prune, prune)


@pytest.mark.parametrize(
    ("unique_ids", "expected"), [(False, ["Oat.", "Rye.", "Tea."]), (True, ["Oat.", "Tea."])]
)
def test_a_correction_in_another_export_replaces_only_with_unique_ids(corpus, out, unique_ids, expected):
    monday = write(corpus / "monday", jsonl({"id": 1, "text": "Rye."}, {"id": 2, "text": "Tea."}))
    run_job(corpus, out, unique_ids=unique_ids)
    write(corpus / "a tuesday", jsonl({"id": 1, "text": "Oat."}))
    run_job(corpus, out, unique_ids=unique_ids)
    assert texts(out) == expected
    write(corpus / "monday.gz", gzip.compress(monday.read_bytes()))
    monday.unlink()
    run_job(corpus, out, unique_ids=unique_ids, prune=True)
    assert texts(out) == expected


def test_the_latest_fields_stand_under_the_same_key(corpus, out):
    for name, day in (("a", "2024-03-04"), ("b", "2024-03-11")):
        write(corpus / name, jsonl({"id": 1, "day": day, "text": "It opens today."}))
        run_job(corpus, out, ["date"], reading={"date_field": "day"})
        (sentence,) = rows(out, "sentences")
        assert sentence["dates"][0]["value"] == day
        assert summaries(out)[-1]["documents"]["updated"] == (name == "b")
    assert sentence["doc_key"] == tagmill.read(out, "documents")["doc_key"][0].as_py()


def test_a_renamed_text_file_has_its_new_name_as_its_id(corpus, out):
    run_job(write(corpus / "a.txt", "Rain fell."), out)
    key, _ = stored(out)["a.txt"]
    run_job((corpus / "a.txt").rename(corpus / "b.txt"), out)
    assert {doc_id: key for doc_id, (key, _) in stored(out).items()} == {"b.txt": key}


def test_a_twin_at_an_old_documents_place_gets_a_key_of_its_own(corpus, out):
    for others in ("p q r", "s t u"):
        run_job(write(corpus / "log", jsonl("Thanks!", *others.split())), out)
    assert len({row["doc_key"] for row in rows(out, "sentences") if row["text"] == "Thanks!"}) == 2


def test_a_pruned_documents_key_does_not_pass_to_a_later_twin(corpus, out):
    keys = []
    for first in ({"text": "Thanks!", "by": "Ada"}, "Rain fell.", {"text": "Thanks!", "by": "Mia"}):
        run_job(write(corpus / "log", jsonl(first)), out, prune=True)
        keys += [row["doc_key"] for row in rows(out, "documents")]
    assert len(set(keys)) == 3


def test_a_file_that_moves_to_another_partition_gets_its_new_field(corpus, out):
    run_job(write(corpus / "desk=grain/a", news(2)).parent.parent, out)
    (corpus / "desk=grain").rename(corpus / "desk=oil")
    run_job(corpus, out)
    assert [row["metadata"] for row in rows(out, "documents")] == [[("desk", "oil")]] * 2


@pytest.mark.parametrize(
    ("first", "more", "reading", "read_again"),
    [
        (news(3), "{broken\n" + news(1, 3), {}, 2),
        (news(3)[:-1], "\n{broken\n" + news(1, 3), {}, 3),
        (news(3)[:-9], news(4)[len(news(3)) - 9 :], {}, 2),
        (news(1)[:-9], news(2)[len(news(1)) - 9 :], {}, 2),
        (news(3), news(1), {}, 1),
        (news(3).replace("\n", "\r\n"), "{broken\r\n", {}, 1),
        ("Rain fell.\nIt", " stopped.\nTea.\n", {"format": "lines"}, 2),
        ("Thanks!\nRain fell.\n", "Thanks!\n", {"format": "lines"}, 1),
        ('Notes\nid, text\n1,"Rain\nfell."\n', '2, "Tea, then."\n3,a,b\n', {"format": "csv"}, 2),
        ("id,text\n1,Rain", " fell.\n2,Tea.\n", {}, 2),
        ('id,text\n1,Tea.\n2,"Rain\n', 'fell."\n', {}, 2),
    ],
)
def test_only_the_appended_part_is_read_and_the_rows_are_a_fresh_runs(
    corpus, out, first, more, reading, read_again
):
    write(corpus / "other", news(1, 9) if not reading else "")
    run_job(write(corpus / "a", first).parent, out, reading=reading)
    append(corpus / "a", more)
    assert run_job(corpus, out, reading=reading).run_counts["read"] == read_again
    run_job(corpus, out.with_name("fresh"), reading=reading)
    for name in ("documents", "sentences", "rejects"):
        assert rows(out, name) == rows(out.with_name("fresh"), name)


@pytest.mark.parametrize("shard_bytes", [200, 9999])
def test_a_growing_file_is_read_up_to_its_listed_size(corpus, out, monkeypatch, shard_bytes):
    whole = news(40)
    path = write(corpus / "a", whole[: len(news(10)) + 20])
    with monkeypatch.context() as patch:
        before_each_shard(patch, lambda: append(path, whole[path.stat().st_size :][:70]))
        run_job(corpus, out, shard_bytes=shard_bytes)
    assert (ids(out), rows(out, "rejects")) == (list(range(10)), [])
    append(path, whole[path.stat().st_size :])
    assert run_job(corpus, out).run_counts["read"] == 30
    assert ids(out) == list(range(40))


@pytest.mark.parametrize("content", [news(3, 50), news(30, 50), news(1, 20) + news(30, 50)])
@pytest.mark.parametrize("shard", [0, 2])
def test_a_file_that_is_overwritten_during_a_run_adds_nothing(corpus, out, monkeypatch, content, shard):
    run_job(write(corpus / "a", news(2)), out)
    path, shards = write(corpus / "a", news(20, 20)), itertools.count()
    with monkeypatch.context() as patch:
        before_each_shard(patch, lambda: next(shards) == shard and write(path, content) and None)
        with pytest.raises(TagmillError, match="changed or vanished during the run"):
            run_job(corpus, out, shard_bytes=300)
    assert ids(out) == [0, 1]
    run_job(corpus, out)
    assert ids(out) == [0, 1, *(json.loads(line)["id"] for line in content.splitlines())]


@pytest.mark.parametrize(
    ("whole", "spoiled", "cause"),
    [
        (news(20), news(20)[:300], "cut short in mid-record"),
        (news(20), news(20)[:-5], "cut short in mid-record"),
        (table(20), table(20)[:200], "cut short in mid-record"),
        (table(20), table(20)[:-5], "cut short in mid-record"),
        (table(20), table(20)[:25], "cut short in mid-record"),
        (table(20).strip(), table(20)[:200], "cut short in mid-record"),
        (news(20), gzip.compress(news(20)[:300].encode()), "cut short in mid-record"),
        (news(20), gzip.compress(news(20_000).encode())[:-99], "cut short"),
        (news(20), "<html><body><p>Service unavailable</p></body></html>", "now a single text"),
        (news(20), "Service unavailable", "now a single text"),
        (news(20), '{"error": "quota"}\n', '"text".*--text-field'),
        (news(20), news(1) + news(19, 1).replace('"text"', '"body"'), "19 of 20 records were rejected"),
        (
            dump(*(page(n, "T", "Rye.") for n in range(20))),
            dump(*(page(n, "T", "Rye.") for n in range(20)))[:999],
            "cut short in mid-record",
        ),
    ],
    ids=itertools.count(),
)
def test_a_bad_file_keeps_its_rows_and_fails_each_run_until_it_is_skipped(corpus, out, whole, spoiled, cause):
    run_job(write(corpus / "a", whole), out)
    before = texts(out)
    write(corpus / "a", spoiled)
    write(corpus / "b", jsonl("Zinc."))
    for prune in (False, True):
        with pytest.raises(TagmillError, match=f"{corpus}/a.*{cause}") as failure:
            run_job(corpus, out, prune=prune)
        assert failure.value.exit_status == 1
        assert texts(out) == [*before, "Zinc."]
    assert tagmill.tokenize(corpus, out, skip="a", prune=True)["counts"]["skipped_files"] == {"--skip": 1}
    assert texts(out) == [*before, "Zinc."]


@pytest.mark.parametrize("records", [news(5), jsonl(*"pqrst")])
def test_an_error_message_in_json_replaces_nothing(corpus, out, records):
    run_job(write(corpus / "a", records), out)
    before = texts(out)
    run_job(write(corpus / "a", '{"status": 429, "text": "Too many requests"}'), out)
    assert texts(out) == sorted([*before, "Too many requests"])


@pytest.mark.parametrize(("whole", "emptied"), [(news(3), ""), (table(3), "id,text\n")])
def test_an_emptied_file_is_not_pruned(corpus, out, whole, emptied):
    run_job(write(corpus / "a.csv", whole), out)
    for _ in range(2):
        (warning,) = run_job(write(corpus / "a.csv", emptied), out, prune=True).warnings
        assert "holds no records now" in warning
        assert ids(out) == [0, 1, 2]


def test_a_small_new_file_that_is_mostly_rejected_fails_and_adds_what_it_can(corpus, out):
    write(corpus / "a", news(1) + "{broken\n" * 2)
    for _ in range(2):
        with pytest.raises(TagmillError, match=f"{corpus}/a: 2 of 3 records were rejected"):
            run_job(corpus, out)
        assert (ids(out), len(rows(out, "rejects"))) == ([0], 2)
    run_job(write(corpus / "a", news(3)), out)
    assert (ids(out), rows(out, "rejects")) == ([0, 1, 2], [])


@pytest.mark.parametrize("files", [1, 4])
def test_the_reject_rate_is_that_of_this_runs_records(corpus, out, files):
    run_job(write(corpus / "old", news(5000)), out)
    for number in range(files):
        write(
            corpus / f"{number}.jsonl", news(200 // files, 5000 + 200 * number) + "{broken\n" * (200 // files)
        )
    with pytest.raises(TagmillError, match="200 of 400 records were rejected"):
        run_job(corpus, out)


def test_stray_and_unreadable_files_hold_back_no_other(corpus, out, monkeypatch):
    for name in ("good", "locked", "lost+found/a", ".git/a", "a.jsonl~", "b.jsonl.part"):
        write(corpus / name, news(1))
    write(corpus / "manifest.csv", "file,rows\ngood,1\n")

    def denying(function, names):
        def call(*arguments):
            if not isinstance(arguments[-1], int) and Path(arguments[-1]).name in names:
                raise PermissionError(13, "Permission denied", str(arguments[-1]))
            return function(*arguments)

        return call

    monkeypatch.setattr(os, "scandir", denying(os.scandir, ["lost+found", ".git"]))
    monkeypatch.setattr(LocalStore, "open", denying(LocalStore.open, ["locked"]))
    with pytest.raises(TagmillError) as failure:
        run_job(corpus, out)
    assert failure.value.exit_status == 1
    assert [Path(re.split("[:,] ", line)[0]).name for line in str(failure.value).splitlines()] == [
        "lost+found",
        "locked",
        "manifest.csv",
    ]
    assert ids(out) == [0]
    summary = tagmill.tokenize(corpus, out, skip=["lo*", "*.csv"])
    assert summary["counts"]["skipped_files"] == {"--skip": 2, "temporary file": 2}


def test_pruning_keeps_the_rows_of_a_folder_that_looks_unmounted(corpus, out):
    write(corpus / "a", news(1))
    write(corpus / "archive/2020/b", news(1, 1))
    run_job(corpus, out)
    shutil.rmtree(corpus / "archive/2020")
    (warning,) = run_job(corpus, out, prune=True).warnings
    assert warning.startswith(f"{corpus}/archive is empty")
    assert ids(out) == [0, 1]
    (corpus / "archive").rmdir()
    run_job(corpus, out, prune=True)
    assert ids(out) == [0]


def test_pruning_keeps_the_rows_of_a_disk_whose_folder_has_vanished(corpus, out, monkeypatch):
    write(corpus / "a", news(1))
    write(corpus / "disk/2020/b", news(1, 1))
    with monkeypatch.context() as patch:
        patch.setattr(os.path, "ismount", lambda path: str(path) in ("/", f"{corpus}/disk"))
        run_job(corpus, out)
    shutil.rmtree(corpus / "disk")
    assert run_job(corpus, out, prune=True).warnings == [
        f"{corpus}/disk is no longer mounted, so its rows are kept."
    ]
    assert ids(out) == [0, 1]


def test_pruning_keeps_the_rows_behind_a_link_that_leads_nowhere(corpus, out, tmp_path):
    write(corpus / "a", news(1))
    (corpus / "archive").symlink_to(write(tmp_path / "disk/b", news(1, 1)).parent)
    run_job(corpus, out)
    shutil.rmtree(tmp_path / "disk")
    (warning,) = run_job(corpus, out, prune=True).warnings
    assert warning.startswith(f"{tmp_path}/disk is gone")
    assert ids(out) == [0, 1]


@pytest.mark.parametrize("name", ["a", "renamed"])
def test_forgetting_the_date_field_stops_the_run(corpus, out, name):
    path = write(corpus / "a", jsonl({"id": 1, "day": "2024-03-04", "text": "Tea."}))
    run_job(corpus, out, reading={"date_field": "day"})
    path.rename(corpus / name)
    with pytest.raises(InputError, match="was read with --date-field day, which this run leaves out"):
        run_job(corpus, out)
    assert (rows(out, "documents")[0]["published"].day, (out / "_SUCCESS").exists()) == (4, True)
    run_job(corpus, out, overwrite=True)
    assert [row["published"] for row in rows(out, "documents")] == [None]


def test_another_text_field_replaces_every_document(corpus, out):
    write(corpus / "a", jsonl(*({"text": f"Rye {n}.", "lead": f"Rain fell on day {n}."} for n in range(3))))
    run_job(corpus, out)
    run_job(corpus, out, reading={"text_field": "lead"})
    assert texts(out) == [f"Rain fell on day {n}." for n in range(3)]


def test_a_new_task_reaches_documents_whose_inputs_are_gone(corpus, out):
    wiki = dump(page(1, "Moss", "Green\n\nAda found [[moss]] in Oslo.\n== Is it rare? ==\n* It is not."))
    gone = write(corpus / "gone", wiki)
    run_job(gone, out.with_name("fresh"), ["ner", "link"])
    run_job(gone, out)
    gone.unlink()
    assert run_job(write(corpus / "b", news(1, 2)), out, ["ner", "link"]).documents["backfilled"] == 1
    for name in ("documents", "sentences"):
        assert [row for row in rows(out, name) if row["doc_id"] == "1"] == rows(out.with_name("fresh"), name)


def test_a_backfill_needs_no_input_at_all(corpus, out):
    run_job(write(corpus / "a", news(2)), out)
    (corpus / "a").unlink()
    assert run_job(corpus, out, ["date"]).documents["backfilled"] == 2
    with pytest.raises(InputError, match="an empty folder"):
        run_job(corpus, out, ["date"])


def test_a_file_whose_permissions_change_is_hashed_once(corpus, out, monkeypatch):
    run_job(write(corpus / "a", news(2)), out)
    (corpus / "a").chmod(0o600)
    run_job(corpus, out)
    opened, open_file = [], LocalStore.open
    monkeypatch.setattr(LocalStore, "open", lambda store, name: opened.append(name) or open_file(store, name))
    run_job(corpus, out)
    assert f"{corpus}/a" not in opened


def test_a_new_reader_reads_only_its_own_inputs_again(corpus, out, monkeypatch):
    write(corpus / "a.jsonl", news(2))
    write(corpus / "b.csv", "id,text\n2,Tea.\n")
    run_job(corpus, out)
    before = stored(out)
    monkeypatch.setitem(formats.FORMAT_NAMED, "csv", replace(formats.FORMAT_NAMED["csv"], version=99))
    assert run_job(corpus, out).run_counts["read"] == 1
    assert stored(out) == before


def test_a_changed_word_list_redoes_the_work_and_a_dropped_one_needs_overwrite(corpus, out, tmp_path):
    def annotate(terms, **options):
        return tagmill.annotate(corpus, out, tasks="pos", terms=terms, workers=1, **options)["shards_written"]

    write(corpus / "a", news(1))
    assert annotate(write(tmp_path / "list", "rice\nLima")) == 1
    assert annotate(write(tmp_path / "saved again", "Term\r\nLima\r\nrice\r\n")) == 0
    assert annotate(write(tmp_path / "list", "rice")) == 1
    assert [span["text"] for span in rows(out, "sentences")[0]["terms"]] == ["rice"]
    with pytest.raises(InputError, match="holds terms, which this run would drop"):
        annotate(None)
    assert annotate(None, overwrite=True) == 1


def test_of_many_small_files_only_a_changed_one_is_read(corpus, out):
    files = [write(corpus / str(number), news(1, number)) for number in range(300)]
    run_job(corpus, out)
    os.utime(files[7], (1, 1))
    summary = run_job(corpus, out)
    assert (summary.run_counts["read"], summary.files) == (0, {"added": [], "removed": [], "rewritten": []})
    before = files[8].stat()
    os.utime(write(files[8], news(1, 8).replace("rice", "rope")), ns=(before.st_atime_ns, before.st_mtime_ns))
    summary = run_job(corpus, out)
    assert (summary.run_counts["read"], summary.documents["replaced"]) == (1, 1)
    assert [len(names) for names in summary.files.values()] == [3, 3, 3]


def test_a_summary_has_this_runs_counts_and_files(corpus, out):
    run_job(write(corpus / "a", news(60)), out)
    before = set(out.glob("*/*.parquet"))
    write(corpus / "b", news(25, 55))
    shown = command("tokenize", corpus, "--output", out).stdout
    assert "85 records read: 80 written, 5 skipped (5 copy)" in shown
    assert "In this run, 25 records read: 20 written, 5 skipped (5 copy)" in shown
    added = sorted(str(file.relative_to(out)) for file in set(out.glob("*/*.parquet")) - before)
    assert summaries(out)[-1]["files"] == {"added": added, "removed": [], "rewritten": []}


@pytest.mark.parametrize("names", [("", "out"), ("a", "")])
def test_the_empty_string_names_nothing(names):
    with pytest.raises(InputError, match="empty string"):
        tagmill.tokenize(*names)
