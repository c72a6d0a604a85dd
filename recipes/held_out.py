"""Keep development and test sentences out of pretraining: python recipes/held_out.py DATA OUTPUT.jsonl.

Some of the news comes from the same Reuters year as CoNLL-2003. This writes the stories that share
no sentence with those sets.
"""

import json
import lzma
import sys
from pathlib import Path

from tagmill.model.data.conll import read_conll
from tagmill.model.text.tokenizer import tokenize
from tagmill.pretrain.skipgram import sentence_keys

FILES = [
    "conll2000/test.txt.gz",
    "conll2003/eng.testa.gz",
    "conll2003/eng.testb.gz",
    "ud-ewt/en_ewt-ud-dev.conllu.gz",
    "ud-ewt/en_ewt-ud-test.conllu.gz",
]


def held_out_sentences(data: Path) -> list[list[str]]:
    return [sentence.words for name in FILES for sentence in read_conll(data / "tagging" / name, "pos")]


def main(data: Path, output: Path) -> None:
    banned, shards = (
        sentence_keys(held_out_sentences(data)),
        sorted(data.glob("pretrain-text/news-*.jsonl.xz")),
    )
    stories = [
        line for shard in shards for line in lzma.decompress(shard.read_bytes()).splitlines(keepends=True)
    ]
    kept = [
        s for s in stories if banned.isdisjoint(sentence_keys(tokenize([json.loads(s)["text"]]).sentences()))
    ]
    output.parent.mkdir(parents=True, exist_ok=True)
    output.write_bytes(b"".join(kept))
    print(f"Wrote {output}, leaving out {len(stories) - len(kept)} of {len(stories):,} stories.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
