"""Tasks trained from labelled texts, with no recipe."""

import json
import random
import re
import shlex
from dataclasses import replace
from itertools import product

import numpy as np
import pytest
import torch
from scipy.special import logit

import tagmill
from tagmill.model.annotations.tasks import Task
from tagmill.model.annotator import ArrowAnnotator
from tagmill.model.base.errors import InputError
from tagmill.model.networks.probe.config import ProbeConfig
from tagmill.model.runtime.backend import FAST_PATH
from tagmill.model.runtime.gpu.backend import torch_backend
from tagmill.model.runtime.selection import select
from tagmill.model.stored import selection
from tagmill.model.stored.folder import Model, load_model, read_manifest, save_model
from tagmill.model.training.probe.likelihood import PathLikelihood
from tagmill.model.training.probe.logistic import best_threshold, calibrated
from tests import corpora
from tests.corpora import write
from tests.labelled import corpus
from tests.manual import blocks, copy_examples
from tests.spark import needs_java, spark_submit

CROPS = "wheat corn rice barley cotton coffee cocoa soybeans potatoes tobacco".split()
GOODS = "steel cars shoes copper furniture computers toys cement engines books".split()
FRAMES = ["Exports of {} fell in May.", "Kenya bought more {} last year.", "The price of {} is rising."]
OTHERS = [
    "The meeting ended early.",
    "It rained in Leeds.",
    "Nobody would comment.",
    "Talks resume on Monday.",
]
GUIDE, MISTAKE = "docs/guides/own-labels.md", re.compile(r"  (line \d+: (missed|wrongly)|and \d+ more)")
STORY = "The meeting ended early. Peru sells barley to Chile. Nobody would comment."


def trained(folder, name, rows):
    write(folder / f"{name}.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    tagmill.train(folder / f"{name}.jsonl", folder / name, task=name)
    return folder / name


@pytest.fixture(scope="module")
def farming(tmp_path_factory):
    """Each row has three sentences, and one of them decides. It scores the whole text, and reads the network."""
    folder, chance, rows = tmp_path_factory.mktemp("farming"), random.Random(0), []
    for thing in (CROPS + GOODS) * 3:
        sentences = [chance.choice(FRAMES).format(thing), *chance.sample(OTHERS, 2)]
        rows.append({"text": " ".join(chance.sample(sentences, 3)), "label": thing in CROPS})
    write(folder / "rows.jsonl", "".join(json.dumps(row) + "\n" for row in rows))
    blend = "blends.farming = { cues = 0.5, words = 0.25, network = 0.25, text = 0.5 }"
    recipe = write(folder / "recipe.toml", f'kind = "probe"\ntask = "farming"\ntrain = "rows.jsonl"\n{blend}')
    tagmill.train(recipe, folder / "model")
    return folder / "model"


@pytest.fixture(scope="module")
def crop(tmp_path_factory):
    rows = [
        {
            "text": frame.format(thing),
            "label": [[start, start + len(thing), "CROP"]] if thing in CROPS else [],
        }
        for frame in FRAMES
        for thing in CROPS + GOODS
        for start in [frame.index("{")]
    ]
    return trained(tmp_path_factory.mktemp("crop"), "crop", rows)


def rows(model, tasks, texts=(STORY,), backend=FAST_PATH):
    annotator = ArrowAnnotator(select(model, tasks), backend)
    return [row for batch in annotator.annotate(texts) for row in batch.sentences.to_pylist()]


def test_the_output_shows_which_sentence_and_word_decided(farming):
    found = rows(farming, None)
    assert [dict(row["labels"])["farming"] >= 0.5 for row in found] == [False, True, False]
    assert [cue["text"] for row in found for cue in row["cues"]] == ["barley"]


def test_spans_are_found_for_words_never_shown(crop):
    (row,) = rows(crop, None, ["Chad grows sorghum and imports bicycles."])
    assert [(span["label"], span["text"]) for span in dict(row["spans"])["crop"]] == [("CROP", "sorghum")]


def test_own_and_bundled_tasks_share_one_pass_and_keep_their_answers(farming, crop):
    networks = []
    counting = replace(FAST_PATH, scorer=lambda *given: networks.append(given) or FAST_PATH.scorer(*given))
    together = rows([farming, crop], "ner,tone,farming,crop", backend=counting)
    assert len(networks) == 1
    for one, bundled, labels, spans in zip(
        together, rows(None, "ner,tone"), rows(farming, None), rows(crop, None), strict=True
    ):
        assert one["entities"] == bundled["entities"]
        assert dict(one["labels"]) == dict(bundled["labels"] + labels["labels"])
        assert one["spans"] == spans["spans"]


def test_a_later_bundled_model_changes_nothing(farming, crop, small_model, monkeypatch):
    before = rows([farming, crop], "farming,crop")
    monkeypatch.setattr(selection, "BUNDLED", small_model)
    after = rows([farming, crop], "ner,farming,crop")
    assert [(row["labels"], row["spans"]) for row in after] == [(r["labels"], r["spans"]) for r in before]
    assert [row["entities"] for row in after] == [row["entities"] for row in rows(small_model, "ner")]


def test_stored_weights_keep_their_meaning(farming, tmp_path):
    """Users' models hold such tables. A change to this arithmetic needs a new format version."""
    stored = load_model(farming)
    manifest = replace(stored.manifest, network=ProbeConfig(pairs=1, reads_texts=True))
    weights = {
        "pairs": np.array([[2, 3]], np.int32),
        # The pair, two reserved rows, "rice" and "fell": for a sentence, and for its text.
        "table": np.array([[1, 0], [0, 0], [0, 0], [2, 3], [-1, 0]], np.float16),
        "bias": np.array([-0.5, 0.25], np.float32),
        "text_shares": np.array([0.5], np.float32),
    }
    save_model(Model(manifest, ["rice", "fell"], weights, stored.parts), tmp_path)
    assert json.loads((tmp_path / "manifest.json").read_text())["format_version"] == 2

    first, second = (dict(row["labels"])["farming"] for row in rows(tmp_path, None, ["Rice fell. Rice."]))
    alone = np.array([(1 + 2 - 1) / 13**0.5, 2 / 12**0.5]) - 0.5
    of_text = 3 * (4 / 15) ** 0.5 + 0.25  # In a text, a word of the first sentence counts three times.
    assert logit([first, second]) == pytest.approx(alone + (of_text - alone.max()) / 2, abs=1e-3)


def test_a_text_scores_the_same_in_any_batch_and_when_memory_runs_out(farming):
    def frugal(*given):
        scorer = FAST_PATH.scorer(*given)
        score = scorer.micro_batches

        def micro_batches(table_rows, tokens, bounds):
            if len(tokens) > 20:
                raise MemoryError
            return score(table_rows, tokens, bounds)

        scorer.micro_batches = micro_batches
        return scorer

    texts, alone = ["Rice is dear.", "", STORY], rows(farming, None)
    assert rows(farming, None, texts)[1:] == alone
    assert rows(farming, None, texts, replace(FAST_PATH, scorer=frugal))[1:] == alone


def test_torch_agrees_with_the_integer_runtime(farming, crop):
    on_torch = rows(
        [farming, crop], "pos,farming,crop", backend=torch_backend(torch.device("cpu"), torch.float32)
    )
    for found, wanted in zip(on_torch, rows([farming, crop], "pos,farming,crop"), strict=True):
        assert dict(found["labels"]) == pytest.approx(dict(wanted["labels"]), abs=0.03)
        assert [s["text"] for s in dict(found["spans"])["crop"]] == [
            s["text"] for s in dict(wanted["spans"])["crop"]
        ]
        assert found["tokens"] == wanted["tokens"]


def test_the_written_recipe_trains_the_same_model(crop, tmp_path):
    tagmill.train(crop / "recipe.toml", tmp_path)
    assert read_manifest(tmp_path).hash == read_manifest(crop).hash


def test_evaluate_reads_the_same_kinds_of_file(farming, crop, tmp_path):
    labelled = write(tmp_path / "a.csv", f"body,y\n{STORY},1\nPeru sells steel to Chile.,0\nRice is dear.,0")
    metrics = tagmill.evaluate(labelled, "farming", model=farming, text_field="body")
    assert (metrics["precision"], metrics["recall"]) == (50, 100)
    assert tagmill.evaluate(crop.with_suffix(".jsonl"), "crop", model=crop)["f1"] == 100


def test_a_probe_without_its_network_is_damaged(crop, tmp_path):
    save_model(replace(load_model(crop), parts=[]), tmp_path)
    with pytest.raises(InputError, match="does not hold the network that the probe reads"):
        load_model(tmp_path)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        ("text,label\nA b.,1\nC d.,0", {}, "name their task with --task NAME"),
        ("text,label\nA b.,1\nC d.,0", {"task": "my task"}, "small letters, digits and _"),
        ("text,label\nA b.,1\nC d.,0", {"task": "mine"}, "too few"),
        (
            "text,label\n" + "".join(f"Row {n}.,{int(n < 2)}\n" for n in range(9)),
            {"task": "mine"},
            "3 rows with",
        ),
        ("text,label\n" + "".join(f"Row {n}.,x{n}\n" for n in range(201)), {"task": "mine"}, "--label-field"),
    ],
    ids=["no task", "bad name", "two rows", "rare label", "ids"],
)
def test_what_cannot_be_learned_is_refused(tmp_path, content, options, message):
    with pytest.raises(InputError, match=message):
        tagmill.train(write(tmp_path / "rows.csv", content), tmp_path / "model", **options)
    assert not (tmp_path / "model").exists()


def test_faulty_spans_are_warned_of_in_training_and_in_evaluating(crop, tmp_path, caplog):
    faulty = write(tmp_path / "a.jsonl", json.dumps({"text": "Rice fell.", "label": [[0, 3, "CROP"]]}))
    tagmill.evaluate(faulty, "crop", model=crop)
    more = crop.with_suffix(".jsonl").read_text().splitlines()[:6]
    tagmill.train(write(tmp_path / "b.jsonl", "\n".join([faulty.read_text(), *more])), tmp_path, task="crop")
    warnings = [record.getMessage() for record in caplog.records if record.levelname == "WARNING"]
    assert ['line 1: CROP "Ric" to "Rice"' in warning for warning in warnings] == [True, True]


def test_the_likelihood_sums_over_every_legal_path():
    task, gold, bounds = Task(kind="spans", labels=["X"]), np.array([1, 3, 0, 4]), np.array([0, 3, 4])

    def by_counting(scores):
        total = -scores[np.arange(4), gold].sum()
        for sentence in np.split(scores, [3]):
            sums = [
                sentence[np.arange(len(path)), path].sum()
                for path in product(range(5), repeat=len(sentence))
                if re.fullmatch("(O|S|BI*E)*", "".join(task.tags[tag][0] for tag in path))
            ]
            total += np.logaddexp.reduce(sums)
        return total

    scores, direction = np.random.default_rng(0).normal(size=(2, 4, 5))
    value, gradient = PathLikelihood(task, gold, bounds)(scores)
    assert value == pytest.approx(by_counting(scores))
    slope = (by_counting(scores + 1e-6 * direction) - value) / 1e-6
    assert (gradient * direction).sum() == pytest.approx(slope, abs=1e-4)


@pytest.mark.slow
def test_a_conll_file_of_plain_tags_gives_a_tagger_of_tokens(tmp_path):
    tagmill.train(write(tmp_path / "train", corpus(40)), tmp_path / "model", task="mine", column=2)
    unseen = write(tmp_path / "test", corpus(20, seed=1))
    assert tagmill.evaluate(unseen, "mine", model=tmp_path / "model", column=2)["accuracy"] == 100


def test_texts_with_no_words_have_no_spans(crop):
    assert rows(crop, None, ["", " "]) == []


def test_calibration_recovers_the_odds_that_drew_the_labels():
    chance = np.random.default_rng(0)
    logits = chance.normal(size=20_000)
    gold = chance.random(len(logits)) < 1 / (1 + np.exp(1 - 3 * logits))
    assert calibrated(logits, gold)[:2] == pytest.approx((3, -1), abs=0.1)


def test_the_threshold_of_a_coin_is_a_third():
    """Saying yes to all gives an F1 of two thirds."""
    assert 1 / (1 + np.exp(-best_threshold(np.zeros(100)))) == pytest.approx(1 / 3)


@pytest.mark.slow
def test_labels_drawn_by_chance_score_no_better_than_chance(tmp_path):
    chance = random.Random(0)
    texts = [" ".join(chance.sample(CROPS + GOODS, 6)) for _ in range(200)]
    drawn = [{"text": text, "label": chance.random() < 0.2} for text in texts]
    (score,) = read_manifest(trained(tmp_path, "noise", drawn * 2)).scores
    assert score.figures["f1"] < 40  # Always saying yes gives 33.


@pytest.mark.slow
def test_the_guide_runs_as_it_is_printed(tmp_path):
    """Scores may differ a little with the machine's BLAS, and the order of the mistakes with them."""

    def without_scores(output):
        return [re.sub(r" *\d+\.\d+", " ", line) for line in output.splitlines() if not MISTAKE.match(line)]

    examples = copy_examples(tmp_path)
    for commands, shown in zip(blocks(GUIDE, "sh"), blocks(GUIDE, "text"), strict=True):
        runs = [corpora.tagmill(*shlex.split(line)[1:], cwd=examples) for line in commands.splitlines()]
        assert [done.returncode for done in runs] == [0] * len(runs)
        output = runs[-1].stderr + runs[-1].stdout
        assert without_scores(output.strip()) == without_scores(shown)
        for found, wanted in zip(
            *(re.findall(r"(?m)^  all .*", text) for text in (output, shown)), strict=True
        ):
            assert list(map(float, found.split()[1:])) == pytest.approx(
                list(map(float, wanted.split()[1:])), abs=3
            )


@pytest.mark.slow
@pytest.mark.parametrize("engine", ["beam", pytest.param("spark", marks=needs_java)])
def test_engines_give_the_rows_of_the_local_one(farming, crop, tmp_path, engine):
    news, tasks = write(tmp_path / "news.jsonl", corpora.jsonl(STORY, "Rice is dear.")), "ner,farming,crop"
    arguments = [news, "--model", farming, "--model", crop, "--tasks", tasks, "--output", tmp_path / engine]
    if engine == "spark":
        done = spark_submit("annotate.py", *arguments, master="local[1]")
    else:
        done = corpora.tagmill("annotate", *arguments, "--engine", engine)
    assert done.returncode == 0, done.stderr[-3000:]
    tagmill.annotate(news, tmp_path / "local", model=[farming, crop], tasks=tasks, workers=1)
    assert corpora.rows(tmp_path / engine, "sentences") == corpora.rows(tmp_path / "local", "sentences")
