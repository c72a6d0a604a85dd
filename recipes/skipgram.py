"""Train the vectors that `tagger.toml` starts from: python recipes/skipgram.py DATA OUTPUT."""

import json
import lzma
import os
import random
import sys
from pathlib import Path

from held_out import held_out_sentences

from tagmill.pretrain.skipgram import train_skipgram


def main(data: Path, output: Path) -> None:
    texts = []
    for shard in sorted(data.glob("pretrain-text/*.jsonl.xz")):
        with lzma.open(shard) as lines:
            texts += [json.loads(line)["text"] for line in lines]
    random.Random(0).shuffle(texts)
    output.parent.mkdir(parents=True, exist_ok=True)
    left_out = train_skipgram(
        texts,
        output,
        held_out=held_out_sentences(data),
        words=100_000,
        dimensions=64,
        window=2,
        epochs=6,
        workers=os.cpu_count() or 1,
    )
    print(f"Wrote {output}, leaving out {left_out} sentences of development and test sets.")


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
