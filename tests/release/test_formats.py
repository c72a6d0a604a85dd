"""What earlier releases stored must keep opening, whole. The files in `formats/` are never changed."""

from pathlib import Path

import pyarrow.parquet as pq
import pytest

import tagmill
from tagmill.model.datasets.conll import read_conll
from tagmill.model.stored.folder import load_model
from tagmill.pipelines.distillation import run as distillation
from tagmill.pipelines.work import shards
from tagmill.pipelines.work.folder import WorkFolder
from tagmill.pretrain.ranking.checkpoint import load_checkpoint
from tests.corpora import assert_kept, jsonl, rows, write
from tests.release.released import FORMATS
from tests.teacher import write_teacher
from tests.unlabelled import prose


@pytest.mark.slow
def test_a_report_tells_of_an_output_folder(format_1, format_2):
    page = Path(tagmill.report(format_1 / "output")).read_text()
    assert all(text in page for text in ("Siemens AG", "broken JSON", "<b>3</b>records read"))
    page = Path(tagmill.report(format_2 / "nightly")).read_text()
    assert all(text in page for text in ("Ada Byrne", "broken JSON", "<b>17</b>records read"))


@pytest.mark.parametrize("name", ["1/output", "2/nightly"])
def test_an_output_folder_is_an_input(name, tmp_path):
    tagmill.tokenize(FORMATS / name, tmp_path / "again", workers=1)
    for table in ("documents", "rejects"):
        assert_kept(rows(tmp_path / "again", table), rows(FORMATS / name, table))


def test_a_model_and_a_knowledge_base_keep_their_answers(format_2):
    (stored,) = (row for row in rows(format_2 / "nightly", "sentences") if row["doc_id"] == "0")
    annotator = tagmill.load(format_2 / "tagger", tasks="ner,link", kb=format_2 / "kb")
    found = [(span.text, span.label, span.link) for span in annotator(stored["text"]).entities]
    assert found == [(span["text"], span["label"], span["link"]) for span in stored["entities"]]
    assert found == [("Ada Byrne", "PER", "Ada Byrne (trader)"), ("Lima", "LOC", "Lima")]


def test_a_model_with_a_part_keeps_its_hash_and_its_answers(format_1):
    assert load_model(format_1 / "tagger").manifest.hash.startswith("fb1e0273816cb109")
    (sentence,) = tagmill.load(format_1 / "tagger")("Ada Byrne sold green tea in New Delhi.").sentences
    assert [(span.text, span.label) for span in sentence.entities] == [
        ("Ada Byrne", "PER"),
        ("New Delhi", "LOC"),
    ]


def test_a_joint_model_keeps_its_answers(format_1):
    documents = tagmill.load(format_1 / "joint")(["Mia perhaps sold rice.", "Mia then sold rice."])
    assert [document.sentences[0].labels["doubt"] > 0.5 for document in documents] == [True, False]


@pytest.mark.parametrize("stored", ["format_1", "format_2"])
def test_pretraining_goes_on_from_a_checkpoint(stored, tmp_path, request):
    folder = request.getfixturevalue(stored) / "pretraining"

    def checkpoint():
        return load_checkpoint(WorkFolder(str(folder)), "checkpoint.safetensors")

    before, corpus = checkpoint(), write(tmp_path / "corpus", prose(300))
    tagmill.pretrain_lm(corpus, folder, epochs=4, recipe=FORMATS / "1/pretraining.toml", workers=1)
    curve, after = before.description.progress.curve, checkpoint()
    assert after.words == before.words
    assert after.description.progress.curve[: len(curve)] == curve != after.description.progress.curve


def test_a_distilled_folder_is_training_data(format_1):
    assert [s.tags for s in read_conll(format_1 / "distilled", "ner")] == [
        ["B-PER", "E-PER", "O", "O", "S-LOC", "O"]
    ]


@pytest.mark.slow
def test_a_distilled_folder_of_format_2_takes_more_words(format_2, bucket, monkeypatch):
    monkeypatch.chdir(format_2)
    write_teacher(format_2 / "teacher")
    assert len(read_conll(format_2 / "distilled", "ner")) == 2
    assert tagmill.distil(f"{bucket.url}/unlabelled.jsonl", "distilled", teacher="teacher")["sentences"] == 20


@pytest.mark.slow
def test_a_half_done_distilled_folder_resumes(format_1, bucket, monkeypatch):
    monkeypatch.chdir(format_1)
    monkeypatch.setattr(distillation, "PART_SENTENCES", 8)
    write_teacher(format_1 / "teacher")
    first = format_1 / "half-distilled/00000.conll"
    before = first.stat().st_mtime_ns
    done = tagmill.distil(
        f"{bucket.url}/unlabelled.jsonl", "half-distilled", teacher="teacher", exclude="distilled"
    )
    assert done["sentences"] == 20
    assert first.stat().st_mtime_ns == before
    years = sorted(int(sentence.words[5]) for sentence in read_conll(format_1 / "half-distilled", "ner"))
    assert years == list(range(1000, 1020))


@pytest.mark.slow
def test_the_bundled_model_gives_the_released_tokens_names_and_labels(format_1, bucket, tmp_path):
    """It is another model, so its scores are others."""

    def plain(folder):
        return sorted(
            (
                row["doc_id"],
                row["sentence"],
                [(token["text"], token["start"]) for token in row["tokens"]],
                [(entity["label"], entity["text"]) for entity in row["entities"]],
                [(label, score >= 0.5) for label, score in row["labels"]],
            )
            for row in pq.read_table(folder / "sentences").to_pylist()
        )

    tasks = "pos,chunk,ner,srl,hedge,sentiment"
    tagmill.annotate(f"{bucket.url}/nightly", tmp_path / "today", tasks=tasks, date_field="day", workers=1)
    assert plain(tmp_path / "today") == plain(format_1 / "nightly")


@pytest.mark.slow
def test_a_distilled_folder_keeps_the_labels_of_sentences_that_are_still_split_alike(tmp_path):
    texts = ["Ada left for Lima.[4] Ada left in 1001.", "Ada left for Li-\nma in 1002.", "Ada left in 1003."]
    corpus, out = write(tmp_path / "corpus", jsonl(*texts)), tmp_path / "out"
    teacher = write_teacher(tmp_path / "teacher")
    with pytest.MonkeyPatch.context() as release:
        release.setattr(shards, "TOKENIZER_VERSION", 1)
        tagmill.distil(corpus, out, teacher=teacher, words=1)
    # The release's sentences, with a tag that this teacher never gives.
    released = ["Ada left for Lima .", "[ 4 ] Ada left in 1001 .", "Ada left in 1003 ."]
    blocks = ("".join(f"{word}\tB-OLD\n" for word in sentence.split()) + "\n" for sentence in released)
    (out / "00000.conll").write_text("".join(blocks))
    for _ in range(2):
        assert tagmill.distil(corpus, out, teacher=teacher)["sentences"] == 4
        assert sorted((" ".join(s.words), s.tags[0]) for s in read_conll(out, "ner")) == [
            ("Ada left for Lima . [ 4 ]", "S-PER"),
            ("Ada left for Lima in 1002 .", "S-PER"),
            ("Ada left in 1001 .", "S-PER"),
            ("Ada left in 1003 .", "S-OLD"),
        ]


def pretrain_on(text, format_1, epochs):
    corpus = write(format_1 / "corpus", text)
    tagmill.pretrain_lm(
        corpus, format_1 / "pretraining", epochs=epochs, recipe=format_1 / "pretraining.toml", workers=1
    )
    return load_checkpoint(WorkFolder(str(format_1 / "pretraining")), "checkpoint.safetensors")


@pytest.mark.slow
def test_pretraining_goes_on_when_the_corpus_is_split_a_little_differently(format_1):
    before = load_checkpoint(WorkFolder(str(format_1 / "pretraining")), "checkpoint.safetensors")
    # The release counted "By late" as two tokens. Broken like this they are one, and a new word.
    text = prose(300).replace("By late", "By-\\nlate", 20)
    for epochs in (4, 5):
        after = pretrain_on(text, format_1, epochs)
        assert after.words == before.words
        assert after.description.progress.curve[0] == before.description.progress.curve[0]
        assert after.description.progress.epochs >= epochs
    with pytest.raises(tagmill.InputError, match="corpus was"):  # From now on it is known exactly.
        pretrain_on(prose(300), format_1, 6)


@pytest.mark.parametrize(
    "text",
    [prose(330), prose(300, "March May October November December Smarch".split())],
    ids=["longer", "other words"],
)
@pytest.mark.slow
def test_pretraining_still_refuses_another_corpus(format_1, text):
    with pytest.raises(tagmill.InputError, match="corpus was 2315 tokens"):
        pretrain_on(text, format_1, 4)
