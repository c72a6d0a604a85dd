import pytest

from tagmill.model.text.features import FEATURES, PADDING, RARE, Featurizer, normal_forms
from tagmill.model.text.tokenizer import given_tokens


def rows_of(words, features, vocabulary=()):
    rows, word_of_token = Featurizer(features, vocabulary, 1 << 20)(given_tokens([words]))
    assert (rows[0] == PADDING).all()
    return rows[word_of_token].tolist()


def test_normal_forms():
    words = ["Café", "Cafe\u0301", "PS2", "1,999.50", "``", "”", "n’t", "—", "…", "co\u00adop"]
    assert normal_forms(given_tokens([words])) == [
        "cafe",
        "cafe",
        "ps0",
        "0,0.0",
        '"',
        '"',
        "n't",
        "--",
        "...",
        "coop",
    ]


def test_words_are_looked_up_by_normal_form():
    assert rows_of(["Tea", "1987", "moss", "TEA"], ["word"], ["0", "tea"]) == [[3], [2], [RARE], [3]]


def test_caps_tells_five_classes_apart():
    one, other = (
        rows_of(["tea", "NATO", "Oslo", "iPod", "42"], ["caps"]),
        rows_of(["é", "U.S.", "McCoy", "eBay", ","], ["caps"]),
    )
    assert one == other
    assert len(set(map(tuple, one))) == 5


@pytest.mark.parametrize(
    ("feature", "word", "alike", "unlike"),
    [
        ("suffix2", "walked", "RED", "walker"),
        ("prefix3", "unhappy", "Unhook", "undo"),
        ("shape", "Oslo-1996", "Lima-2024", "Oslo-96"),
    ],
)
def test_hashed_features_see_only_their_part(feature, word, alike, unlike):
    first, second, third = rows_of([word, alike, unlike], [feature])
    assert first == second != third


def test_casing_belongs_to_the_sentence():
    sentences = [["the", "UN", "1"], ["THE", "UN", "1"], ["the", "un", "1"], ["1"], ["Go"], ["é"], ["É"]]
    rows, word_of_token = Featurizer(["casing", "word"], ["0"], 9)(given_tokens(sentences))
    assert (rows[word_of_token, 0] - 2).tolist() == [0, 0, 0, 1, 1, 1, 2, 2, 2, 3, 0, 2, 1]
    assert rows[word_of_token[[2, 5, 8, 9]], 1].tolist() == [2] * 4


def test_typography_changes_no_feature():
    plain, fancy = ["n't", '"', '"', "--", "...", "'"], ["n’t", "“", "``", "—", "…", "‘"]
    assert rows_of(plain, list(FEATURES), ['"', "--"]) == rows_of(fancy, list(FEATURES), ['"', "--"])


def test_hashes_are_those_that_stored_models_were_trained_with():
    def slow_hash(text):
        state = 0xCBF29CE484222325
        for character in text:
            state = (state ^ ord(character)) * 0x9E3779B97F4A7C15 % 2**64
            state ^= state >> 29
        return (state >> 2) + 1

    assert rows_of(["Walking"], ["suffix3", "prefix1"]) == [
        [2 + slow_hash(part) % (1 << 20) for part in ("ing", "w")]
    ]
