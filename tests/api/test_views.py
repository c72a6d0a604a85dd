"""`tagmill.read`, and the same views of an annotator's results, against rows unnested in plain Python."""

import shutil

import pyarrow as pa
import pyarrow.compute as pc
import pytest

import tagmill
from tagmill.pipelines.tables import reading
from tagmill.pipelines.tables.schema import TABLES
from tagmill.pipelines.tables.views import VIEWS
from tests.corpora import dump, jsonl, news, page, rows, write
from tests.manual import ROOT

TEXTS = [
    "🦊 Acme Corp may buy Widget Inc for $3 million on Monday. It is a wonderful deal!",
    "",
    "No",
    "Stop. Profit fell 5% in May 2021, Jane Doe said, and rice could be scarce.",
]
KEYS = ("doc_key", "doc_id", "document_published", "sentence", "kind")
PLACE = ("text", "start", "stop")


def picked(row, names):
    return {name: row[name] for name in names}


def spans_in(layer):
    return lambda row: [span | {"sentence_text": row["text"]} for span in row[layer]]


UNNESTED = {
    "tokens": lambda row: [{"token": n, **token} for n, token in enumerate(row["tokens"])],
    **{layer: spans_in(layer) for layer in ("chunks", "entities", "dates", "amounts", "terms")},
    "frames": lambda row: [
        {"frame": n, "predicate": frame["predicate"]["text"], **span, "sentence_text": row["text"]}
        for n, frame in enumerate(row["frames"])
        for span in [frame["predicate"], *frame["arguments"]]
    ],
    "labels": lambda row: [{"label": k, "score": v, **picked(row, PLACE)} for k, v in row["labels"]],
    "cues": lambda row: [
        cue | {"sentence_score": dict(row["labels"])[cue["label"]]} for cue in spans_in("cues")(row)
    ],
    "token_scores": lambda row: [
        {"label": label, "token": n, **picked(row["tokens"][n], PLACE), "score": score}
        for label, scores in row["token_scores"]
        for n, score in enumerate(scores)
    ],
}


@pytest.fixture(scope="module")
def options(tmp_path_factory):
    return {"tasks": "all", "terms": write(tmp_path_factory.mktemp("views") / "terms", "rice")}


@pytest.fixture(scope="module")
def output(tmp_path_factory, options):
    folder = tmp_path_factory.mktemp("views")
    records = [{"id": n, "text": text, "day": "2021-06-04", "desk": "a"} for n, text in enumerate(TEXTS)]
    corpus = write(folder / "corpus", jsonl(*records) + "{broken\n")
    tagmill.annotate(corpus, folder / "out", date_field="day", shard_bytes=200, workers=1, **options)
    return folder / "out"


@pytest.fixture(scope="module")
def documents(options):
    return tagmill.load(**options)(TEXTS, published="2021-06-04")


@pytest.mark.parametrize("batch_rows", [1, 100])
@pytest.mark.parametrize("view", UNNESTED)
def test_a_view_has_a_row_for_each_item_in_the_order_of_the_input(output, monkeypatch, view, batch_rows):
    monkeypatch.setattr(reading, "_BATCH_ROWS", batch_rows)
    sentences = sorted(rows(output, "sentences"), key=lambda row: (row["doc_id"], row["sentence"]))
    expected = [picked(row, KEYS) | item for row in sentences for item in UNNESTED[view](row)]
    assert expected
    assert tagmill.read(output, view).to_pylist() == expected


@pytest.mark.parametrize("view", ["sentences", *UNNESTED])
def test_an_annotators_results_have_the_same_views(output, documents, monkeypatch, view):
    monkeypatch.setattr("tagmill.pipelines.interactive.document._DOCUMENTS_AT_ONCE", 1)
    stored, held = tagmill.read(output, view), documents.to_arrow(view)
    assert held.schema == stored.schema == documents[:0].to_arrow(view).schema
    assert held["doc_key"].to_pylist() == stored["doc_id"].to_pylist()
    assert held.drop_columns(["doc_key", "doc_id"]) == stored.drop_columns(["doc_key", "doc_id"])


def test_the_tables_of_documents_and_rejects(output, documents):
    shared = ["text", "text_hash", "language", "published"]
    assert documents.to_arrow("documents").select(shared) == tagmill.read(output, "documents", columns=shared)
    assert tagmill.read(output, "rejects")["excerpt"][0].as_py().startswith("{broken")
    with pytest.raises(tagmill.InputError, match="Only an output folder has rejects"):
        documents.to_pandas("rejects")


def test_every_nested_column_has_a_flat_view():
    for field in (field for schema in TABLES.values() for field in schema if pa.types.is_nested(field.type)):
        assert not any(map(pa.types.is_nested, VIEWS[field.name].schema.types))


def test_the_spans_of_ones_own_model(small_model):
    spans = tagmill.load(small_model)(["", "Mia ate plums."]).to_arrow("spans")
    assert spans.select(["doc_key", "task", "text"]).to_pylist() == [
        {"doc_key": "1", "task": "food", "text": "plums"}
    ]


def test_the_views_of_documents(output, tmp_path):
    text = "🦊 Otters eat [[Fish|small fish]].\n== Range ==\nRivers.\n[[Category:Mammals]]"
    tagmill.tokenize(write(tmp_path / "wiki", dump(page(7, "Otter", text))), tmp_path / "out")
    assert tagmill.read(tmp_path / "out", "links", columns=["doc_id", "target", "text"]).to_pylist() == [
        {"doc_id": "7", "target": "Fish", "text": "small fish"}
    ]
    assert tagmill.read(tmp_path / "out", "sections")["title"].to_pylist()[-1] == "Range"
    assert tagmill.read(tmp_path / "out", "topics")["topic"].to_pylist() == ["Mammals"]
    desks = tagmill.read(output, "metadata", where=pc.field("key") == "desk")
    assert desks["value"].to_pylist() == ["a"] * 4
    assert len(tagmill.read(output, "links")) == 0


def test_a_filter_may_use_a_column_that_is_left_out(output):
    found = tagmill.read(output, "entities", columns="text", where=pc.field("label") == "PER")
    assert found.to_pydict() == {"text": ["Jane Doe"]}


def test_a_layer_that_was_not_asked_for_is_no_empty_table(tmp_path):
    tagmill.tokenize(write(tmp_path / "a", news(2)), tmp_path / "out")
    with pytest.raises(tagmill.InputError, match=r"No labels were asked for. Annotate with the task hedge"):
        tagmill.read(tmp_path / "out", "labels")
    with pytest.raises(tagmill.InputError, match="Load an annotator with the task date"):
        tagmill.load()("Go.").to_pandas("dates")


def test_a_folder_of_the_first_release_has_null_in_newer_columns():
    folder = ROOT / "tests/formats/1/output"
    entities = tagmill.read(folder, "entities")
    assert len(entities) == sum(len(row["entities"] or ()) for row in rows(folder, "sentences")) > 0
    assert entities["link"].null_count == len(entities)


def test_a_preview_is_read_with_a_warning(tmp_path, caplog):
    tagmill.tokenize(write(tmp_path / "a", news(5)), tmp_path / "out", limit=2)
    assert len(tagmill.read(tmp_path / "out", "documents")) == 2
    assert "is incomplete" in caplog.text


def test_damage_is_named(output, tmp_path):
    copy = shutil.copytree(output, tmp_path / "out")
    file = write(min((copy / "sentences").iterdir()), "cut short")
    with pytest.raises(tagmill.TagmillError, match=f"{file.name}: the data is damaged"):
        tagmill.read(copy, "labels")
    file.unlink()
    with pytest.raises(tagmill.TagmillError, match=f"{file.name} is missing"):
        tagmill.read(copy, "labels")


@pytest.mark.parametrize(
    ("below", "arguments", "error", "message"),
    [
        ("", {"view": "ner"}, tagmill.InputError, "no view 'ner'. Choose from documents, .* entities"),
        ("", {"columns": ["word"]}, tagmill.InputError, "sentences has no column 'word'"),
        ("", {"where": "score > 1"}, TypeError, "must be an Arrow expression"),
        ("sentences", {}, tagmill.InputError, "no tagmill output there"),
        ("absent", {}, tagmill.InputError, "no tagmill output there"),
    ],
)
def test_mistakes_are_refused(output, below, arguments, error, message):
    with pytest.raises(error, match=message):
        tagmill.read(output / below, **arguments)
