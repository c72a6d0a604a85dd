"""tagmill's whole process against spaCy's loop alone, on one core: annotate.py CORPUS.jsonl.xz."""

import argparse
import json
import lzma
import tempfile
from pathlib import Path

from measuring import Run, Timer, run_tagmill, use_one_core

ROUNDS = 5  # of the default tasks. The slower ones run once each, in the rounds between.
DEFAULT, OTHERS = "pos,chunk,ner", ["srl", "hedge,sentiment"]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--peer-share", type=int, default=8, help="spaCy reads one paragraph in this many.")
    arguments = parser.parse_args()
    use_one_core()
    import spacy

    content = lzma.decompress(arguments.corpus.read_bytes())
    paragraphs = [p for line in content.splitlines() for p in json.loads(line)["text"].split("\n") if p]
    nlp = spacy.load("en_core_web_sm", exclude=["parser", "lemmatizer", "attribute_ruler", "senter"])
    list(nlp.pipe(paragraphs[:100]))

    with tempfile.TemporaryDirectory() as folder:
        plain, tiny = Path(folder, "corpus.jsonl"), Path(folder, "tiny.jsonl")
        plain.write_bytes(content)
        tiny.write_bytes(content.splitlines()[0])
        cache = {"NUMBA_CACHE_DIR": f"{folder}/compiled"}
        first = run_tagmill("annotate", tiny, "--tasks", "all", environment=cache)
        runs, theirs, their_tokens = dict[str, list[Run]](), Timer(), 0
        for turn in range(ROUNDS):
            for tasks in [DEFAULT, *OTHERS[turn : turn + 1]]:
                runs.setdefault(tasks, []).append(
                    run_tagmill("annotate", plain, "--tasks", tasks, environment=cache)
                )
            with theirs:
                share = paragraphs[turn :: ROUNDS * arguments.peer_share]
                their_tokens += sum(map(len, nlp.pipe(share, batch_size=32)))

    their_rate = their_tokens / theirs.seconds
    print(f"spaCy {spacy.__version__}, tagger and NER: {their_tokens:,} tokens, {their_rate:,.0f} a second")
    print(f"A machine's first run compiles, and took {first.seconds:.1f} s on one document.")
    for tasks, own in runs.items():
        ours = sorted(own, key=lambda run: run.seconds)[len(own) // 2]
        rate, stages = ours.summary["counts"]["tokens"] / ours.seconds, ours.summary["stage_seconds"]
        ratio, megabytes = rate / their_rate, ours.peak_bytes / 1e6
        print(f"\n{tasks}: {rate:,.0f} tokens/s, {ratio:.1f} times spaCy, {megabytes:.0f} MB")
        print(f"  seconds: {', '.join(f'{run.seconds:.2f}' for run in own)}")
        shares = {"start-up and exit": ours.seconds - sum(stages.values()), **stages}
        print(f"  {', '.join(f'{stage} {seconds / ours.seconds:.0%}' for stage, seconds in shares.items())}")


if __name__ == "__main__":
    main()
