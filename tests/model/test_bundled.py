import pytest
from seqeval.metrics import accuracy_score, f1_score

from tagmill.model.data.conll import read_conll
from tagmill.model.data.scoring import headline, score
from tagmill.model.data.tags import tag_set
from tagmill.model.evaluation import evaluate, predict
from tagmill.model.folder import BUNDLED_TAGGER, load_model
from tagmill.model.runtime.tagger import WindowTagger
from tagmill.model.training.examples import encode
from tagmill.model.training.train import reference_tags
from tests.model.reference import reference


@pytest.mark.parametrize(("task", "target"), [("pos", 94.0), ("chunk", 93.3), ("ner", 86.5)])
def test_scores_on_the_real_test_sets(data, task, target):
    model = load_model(BUNDLED_TAGGER)
    (stated,) = (s for s in model.manifest.scores if (s.task, s.split) == (task, "test"))
    measured = evaluate(data / stated.file, task)
    assert measured == pytest.approx(stated.figures, abs=0.006)
    assert headline(measured) >= target
    assert f"{headline(measured):.2f}" in (BUNDLED_TAGGER / "README.md").read_text()

    sentences = read_conll(data / stated.file, task)
    gold = [sentence.tags for sentence in sentences]
    fast = predict(WindowTagger(model, [task]), task, [sentence.words for sentence in sentences])
    outside_scorer = accuracy_score if task == "pos" else f1_score
    assert headline(measured) == pytest.approx(100 * outside_scorer(gold, fast))

    network, featurize = reference(model)
    tags = tag_set(task, model.manifest.tasks[task].labels)
    plain = reference_tags(network, encode(task, sentences, tags, featurize), tags)
    assert measured == pytest.approx(score(task, gold, plain), abs=0.1)
    assert accuracy_score(plain, fast) > 0.997


def test_bundled_models_are_small():
    assert sum(file.stat().st_size for file in BUNDLED_TAGGER.parent.rglob("*")) < 40e6
