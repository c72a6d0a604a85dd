import pytest

from tagmill.model.base.errors import InputError
from tests.corpora import dump, ids, jsonl, news, page, rows, run_job, write


@pytest.mark.parametrize("part", ["", "*", "documents", "documents/*.parquet"])
def test_annotating_tokenized_output_gives_the_rows_of_the_raw_dumps(tmp_path, part):
    write(tmp_path / "raw/a", dump(page(1, "Moss", "Ada found moss in Oslo.[[Category:Plants]]")))
    write(tmp_path / "raw/b", news(5) + "{\n" + jsonl({"text": "Tea.", "desk": 3}))
    run_job(tmp_path / "raw", tmp_path / "direct", ["all"], shard_bytes=200)
    run_job(tmp_path / "raw", tmp_path / "tokens", shard_bytes=200)
    first = rows(tmp_path / "tokens", "sentences")[0]
    assert (first["tokens"][0]["text"], first["tokens"][0]["pos"], first["entities"]) == ("Ada", None, None)

    run_job(tmp_path / "tokens" / part, tmp_path / "later", ["all"], shard_bytes=3000)
    for table in ("documents", "sentences", "rejects"):
        assert rows(tmp_path / "later", table) == rows(tmp_path / "direct", table) != []


@pytest.mark.slow
def test_rows_follow_the_tokenized_folder_as_it_is_edited_pruned_and_compacted(corpus, out, tmp_path):
    for night in range(9):
        write(corpus / str(night), jsonl(f"Rye {night}.", "Thanks!", f"Tea {night}."))
        write(corpus / "a", news(2, night // 4).replace("rice", "rope", night % 2))
        run_job(corpus, tmp_path / "tokens", prune=True)
        run_job(tmp_path / "tokens", out)
        assert rows(out, "documents") == rows(tmp_path / "tokens", "documents")


def test_a_corpus_that_enters_both_raw_and_tokenized_stands_once(tmp_path):
    run_job(write(tmp_path / "raw", news(2)), tmp_path / "tokens")
    run_job(tmp_path / "raw", tmp_path / "out")
    run_job(tmp_path / "tokens", tmp_path / "out")
    assert ids(tmp_path / "out") == [0, 1]


def test_unfinished_output_and_a_runs_own_output_are_refused(tmp_path):
    run_job(write(tmp_path / "raw", news(2)), tmp_path / "tokens")
    with pytest.raises(InputError, match="own output"):
        run_job(tmp_path / "tokens", tmp_path / "tokens")
    (tmp_path / "tokens/_SUCCESS").unlink()
    with pytest.raises(InputError, match="unfinished"):
        run_job(tmp_path / "tokens", tmp_path / "out")


def test_the_kinds_that_markup_gave_survive(tmp_path):
    text = "Moss is a plant.\n== Is it rare? ==\n* It is not. It is common.\n== See also ==\n* [[Fern]]"
    write(tmp_path / "raw", dump(page(1, "Moss", text), page(2, "Fern", "Green\n\nIt has fronds.")))
    run_job(tmp_path / "raw", tmp_path / "tokens")
    run_job(
        (tmp_path / "raw").rename(tmp_path / "moved"), tmp_path / "tokens"
    )  # It rewrites only the documents.
    run_job(tmp_path / "tokens", tmp_path / "out", ["pos"])
    kinds = [(row["text"], row["kind"]) for row in rows(tmp_path / "out", "sentences")]
    assert kinds == [(row["text"], row["kind"]) for row in rows(tmp_path / "tokens", "sentences")]
    assert {
        ("Moss is a plant.", "prose"),
        ("Is it rare?", "heading"),
        ("It is common.", "list"),
        ("Fern", "reference"),
        ("Green", "prose"),
    } <= set(kinds)
