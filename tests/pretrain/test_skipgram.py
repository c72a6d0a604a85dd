from gensim.models import KeyedVectors

from tagmill.pretrain.skipgram import train_skipgram


def test_learns_normal_forms_and_leaves_held_out_sentences_out(tmp_path):
    texts = ["The Café sold 12 plums. A secret can’t be in the vectors."] * 5
    held_out = ["A secret ca n't be in the vectors .".split()]
    left_out = train_skipgram(
        texts, tmp_path / "v.txt", held_out=held_out, words=99, dimensions=4, window=2, epochs=1, workers=1
    )
    assert left_out == 5
    assert set(KeyedVectors.load_word2vec_format(tmp_path / "v.txt").index_to_key) == {
        "the",
        "cafe",
        "sold",
        "0",
        "plums",
        ".",
    }
