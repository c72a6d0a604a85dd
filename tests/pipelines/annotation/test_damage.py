"""What a run makes of an output folder whose files have been lost or changed."""

import json
import shutil

import pytest

from tagmill.model.base.errors import InputError, TagmillError
from tests.corpora import ids, jsonl, news, rows, run_job, write

DAMAGE = {
    "deleted": lambda file: file.unlink(),
    "cut": lambda file: file.write_bytes(file.read_bytes()[:-9]),
    "changed": lambda file: file.write_bytes(file.read_bytes()[:9] + bytes(9) + file.read_bytes()[18:]),
}


def tables(out):
    return [rows(out, table) for table in ("documents", "sentences", "rejects")]


@pytest.mark.parametrize(
    ("folder", "damage"),
    [
        ("documents", "deleted"),
        ("documents", "changed"),
        ("sentences", "cut"),
        ("rejects", "deleted"),
        ("_ledger", "cut"),
    ],
)
def test_a_damaged_file_is_made_again_with_the_same_keys(corpus, out, folder, damage):
    run_job(write(corpus / "a", jsonl("Oat.", "Rye.") + news(3) + "{broken\n"), out)
    before = tables(out)
    DAMAGE[damage](next((out / folder).iterdir()))
    assert "missing or damaged" in run_job(corpus, out).warnings[0]
    assert tables(out) == before
    assert run_job(corpus, out).warnings == []


@pytest.mark.parametrize("lost", ["sentences", "_ledger", "_runs", "_snapshot.json"])
def test_documents_outlive_their_inputs_and_the_loss_of_any_other_file(corpus, out, lost):
    gone = write(corpus / "gone", news(9) + "{broken\n")
    write(corpus / "kept", news(1, 9))
    run_job(corpus, out, shard_bytes=200)
    before = tables(out)
    gone.unlink()
    (shutil.rmtree if (out / lost).is_dir() else DAMAGE["deleted"])(out / lost)
    assert run_job(corpus, out).documents["orphans"] == 9
    assert tables(out) == before


def test_documents_that_cannot_be_read_again_are_named_until_they_are_pruned(corpus, out):
    gone, _ = write(corpus / "gone", news(1)), write(corpus / "kept", news(1, 1))
    run_job(corpus, out)
    gone.unlink()
    DAMAGE["cut"](next((out / "documents").iterdir()))
    for _ in range(2):
        with pytest.raises(TagmillError, match=f"has lost the rows of {gone}"):
            run_job(corpus, out)
        assert len(rows(out, "sentences")) == 4
    run_job(corpus, out, prune=True)
    assert (ids(out), len(rows(out, "sentences"))) == ([1], 2)


def test_another_folders_file_is_named_and_left(corpus, out, tmp_path):
    run_job(write(corpus / "a", news(1)), out)
    run_job(write(tmp_path / "b", news(1, 1)), tmp_path / "other")
    stray = shutil.copy(next((tmp_path / "other/documents").iterdir()), out / "documents")
    with pytest.raises(TagmillError, match=f"{stray} is not in _snapshot.json"):
        run_job(corpus, out)
    assert ids(out) == [0, 1]


def test_a_later_format_is_refused(corpus, out):
    run_job(write(corpus / "a", news(1)), out)
    (out / "_snapshot.json").write_text(json.dumps({"format_version": 4}))
    with pytest.raises(InputError, match="a newer tagmill wrote this folder"):
        run_job(corpus, out)
