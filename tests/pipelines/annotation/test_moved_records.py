"""Records and folders that move on the same night as something else changes."""

import itertools

import pytest

import tagmill
from tests.corpora import ids, jsonl, news, rows, run_job, write
from tests.kills import killed_at


def documents(out, *columns):
    return sorted(
        tagmill.read(out, "documents", columns=columns).to_pylist(), key=lambda row: row[columns[0]]
    )


def test_a_renamed_folder_whose_files_are_cut_alike_changes_input_file(tmp_path):
    write(tmp_path / "old/a", news(2))
    run_job(tmp_path / "old", tmp_path / "out")
    run_job((tmp_path / "old").rename(tmp_path / "new"), tmp_path / "out")
    assert {row["input_file"] for row in rows(tmp_path / "out", "documents")} == {str(tmp_path / "new/a")}


def test_a_record_that_is_edited_here_and_copied_there_is_not_annotated_again(tmp_path):
    write(tmp_path / "in/a", news(3))
    run_job(tmp_path / "in", tmp_path / "out")
    before = documents(tmp_path / "out", "doc_key", "annotated_at")
    write(tmp_path / "in/a", news(3).replace("cost 1", "cost less"))
    write(tmp_path / "in/b", news(3))
    run_job(tmp_path / "in", tmp_path / "out")
    after = documents(tmp_path / "out", "doc_key", "annotated_at")
    assert [row for row in after if row in before] == before
    assert len(after) == 4


def test_a_growing_file_in_a_renamed_folder_is_not_cut_short(tmp_path):
    write(tmp_path / "old/a", news(3))
    run_job(tmp_path / "old", tmp_path / "out")
    write((tmp_path / "old").rename(tmp_path / "new") / "a", news(5)[:-12])
    run_job(tmp_path / "new", tmp_path / "out")
    assert ids(tmp_path / "out") == [0, 1, 2, 3]


def test_orphans_from_before_a_folder_was_renamed_are_pruned(tmp_path):
    write(tmp_path / "old/a", news(2))
    deleted = write(tmp_path / "old/b", news(2, 10))
    run_job(tmp_path / "old", tmp_path / "out")
    deleted.unlink()
    run_job(tmp_path / "old", tmp_path / "out")
    run_job((tmp_path / "old").rename(tmp_path / "new"), tmp_path / "out")
    run_job(tmp_path / "new", tmp_path / "out", prune=True)
    assert ids(tmp_path / "out") == [0, 1]


def test_the_later_input_wins_an_id_though_a_killed_run_read_it_first(tmp_path):
    write(tmp_path / "in/a", jsonl({"id": 1, "text": "Rye."}))
    write(tmp_path / "in/b", jsonl({"id": 1, "text": "The larger shard is read first."}))
    for step in itertools.count():
        out = tmp_path / f"out{step}"
        with killed_at(step, out):
            run_job(tmp_path / "in", out, unique_ids=True, shard_bytes=60)
        if any(out.glob("_pending/*.receipt")):
            break
    run_job(tmp_path / "in", out, unique_ids=True, shard_bytes=60)
    assert [row["text"] for row in rows(out, "documents")] == ["The larger shard is read first."]


def test_editing_the_neighbour_of_a_repeated_text_changes_no_other_document(tmp_path):
    texts = ["Rye one.", "Thanks!", "Rye two.", "Tea one.", "Tea two.", "Thanks!", "Tea three."]
    run_job(write(tmp_path / "a", jsonl(*texts)), tmp_path / "out")
    before = documents(tmp_path / "out", "doc_key", "text")
    run_job(write(tmp_path / "a", jsonl(*texts).replace("Tea two", "Tea 2")), tmp_path / "out")
    after = documents(tmp_path / "out", "doc_key", "text")
    assert [row["text"] for row in before if row not in after] == ["Tea two."]


@pytest.mark.parametrize(
    ("start", "line"),
    [(jsonl("One.", "Two.", "Three."), jsonl("Four.")), (news(3), news(1))],
    ids=["with no id", "repeated"],
)
def test_an_appended_line_stands_once_if_a_copy_of_the_file_has_it_too(tmp_path, start, line):
    write(tmp_path / "in/log", start)
    run_job(tmp_path / "in", tmp_path / "out")
    write(tmp_path / "in/backup", start + line)
    write(tmp_path / "in/log", start + line)
    run_job(tmp_path / "in", tmp_path / "out")
    assert len(rows(tmp_path / "out", "documents")) == 4


def test_a_preview_does_not_hide_that_a_folder_was_renamed(tmp_path):
    write(tmp_path / "old/a", news(3))
    run_job(tmp_path / "old", tmp_path / "out")
    write((tmp_path / "old").rename(tmp_path / "new") / "a", news(3).replace("cost 1", "cost less"))
    run_job(tmp_path / "new", tmp_path / "out", limit=10)
    run_job(tmp_path / "new", tmp_path / "out", prune=True)
    assert ids(tmp_path / "out") == [0, 1, 2]


def test_repeated_texts_stand_once_after_files_are_joined_and_reversed(tmp_path):
    first, second = ([f"{name} one.", "Thanks!", f"{name} two."] for name in ("Rye", "Tea"))
    parts = write(tmp_path / "in/a", jsonl(*first)), write(tmp_path / "in/b", jsonl(*second))
    run_job(tmp_path / "in", tmp_path / "out")
    for part in parts:
        part.unlink()
    write(tmp_path / "in/c", jsonl(*reversed(first + second)))
    run_job(tmp_path / "in", tmp_path / "out")
    assert len(rows(tmp_path / "out", "documents")) == 6
