"""tagmill's whole process against spaCy's loop alone, on one core: annotate.py CORPUS.jsonl.xz."""

import json
import lzma
import sys
import tempfile
from pathlib import Path

from measuring import Timer, run_tagmill, use_one_core

ROUNDS = 5  # Each times a whole run of tagmill, then spaCy on a fifth of the text.


def main(corpus: Path) -> None:
    use_one_core()
    import spacy

    content = lzma.decompress(corpus.read_bytes())
    paragraphs = [p for line in content.splitlines() for p in json.loads(line)["text"].split("\n") if p]
    nlp = spacy.load("en_core_web_sm", exclude=["parser", "lemmatizer", "attribute_ruler", "senter"])
    list(nlp.pipe(paragraphs[:100]))

    with tempfile.TemporaryDirectory() as folder:
        plain = Path(folder, "corpus.jsonl")
        plain.write_bytes(content)
        cache = {"NUMBA_CACHE_DIR": f"{folder}/compiled"}
        first = run_tagmill("annotate", plain, environment=cache)
        runs, theirs, their_tokens = [], Timer(), 0
        for turn in range(ROUNDS):
            runs.append(run_tagmill("annotate", plain, environment=cache))
            with theirs:
                their_tokens += sum(map(len, nlp.pipe(paragraphs[turn::ROUNDS], batch_size=32)))

    runs.sort(key=lambda run: run.seconds)
    ours = runs[ROUNDS // 2]
    tokens, stages = ours.summary["counts"]["tokens"], ours.summary["stage_seconds"]
    our_rate, their_rate = tokens / ours.seconds, their_tokens / theirs.seconds
    print(f"\n{'':34}{'tokens':>10}{'seconds':>9}{'tokens/s':>10}")
    peer = f"spaCy {spacy.__version__}, tagger and NER"
    print(f"{peer:34}{their_tokens:10,}{theirs.seconds:9.2f}{their_rate:10,.0f}")
    print(f"{'tagmill, POS + chunks + NER':34}{tokens:10,}{ours.seconds:9.2f}{our_rate:10,.0f}")
    print(f"\ntagmill is {our_rate / their_rate:.1f} times as fast, in {ours.peak_bytes / 1e6:.0f} MB.")
    print(f"That is the median of {ROUNDS} runs, from {runs[0].seconds:.2f} to {runs[-1].seconds:.2f} s.")
    print(f"A machine's first run also compiles, and took {first.seconds:.1f} s.\n")
    for stage, seconds in {"start-up and exit": ours.seconds - sum(stages.values()), **stages}.items():
        print(f"{stage:20}{seconds:6.2f} s{seconds / ours.seconds:6.0%}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
