"""What a first run costs beside the release's, and what later nights cost: nights.py DATA."""

import gzip
import json
import lzma
import shutil
import sys
import tempfile
from dataclasses import replace
from pathlib import Path
from statistics import median

import numpy as np
import pyarrow as pa
from measuring import Run, run_tagmill, use_one_core
from release import FORMAT_2, build_release

from tagmill.model.base.digests import digest
from tagmill.pipelines.ingest.ledger import HASH, read_ledger, with_ledger
from tagmill.pipelines.tables.folder import OutputFolder
from tagmill.pipelines.tables.snapshot import published_name

CORPORA = {
    "Wikipedia": "pretrain-text/wikipedia-en2018-0[01].jsonl.xz",
    "Business news": "business-text/**/*.jsonl.xz",
}
FILES, ROUNDS, REPEATS = 100, 5, 6
STORED, NIGHTLY = 10_000_000, 1000


def lines_of(file: Path) -> list[bytes]:
    return lzma.decompress(file.read_bytes()).splitlines(True)


def varied(line: bytes, word: str) -> bytes:
    return line.replace(b'"text": "', f'"text": "{word}. '.encode(), 1)


def write_corpus(folder: Path, lines: list[bytes]) -> Path:
    folder.mkdir()
    for number, part in enumerate(np.array_split(np.arange(len(lines)), FILES)):
        (folder / f"{number:03}.jsonl").write_bytes(b"".join(lines[line] for line in part))
    return folder


def measure_corpus(lines: list[bytes], folder: Path, release: dict[str, str], rounds: int) -> None:
    corpus = write_corpus(folder / "corpus", lines)
    pairs = []
    for _ in range(rounds):
        shutil.rmtree(folder / "output", ignore_errors=True)
        theirs = run_tagmill("annotate", corpus, output=folder / "output", environment=release)
        pairs.append((theirs.seconds, run_tagmill("annotate", corpus).seconds))
    first, ratios = median(ours for _, ours in pairs), sorted(ours / theirs for theirs, ours in pairs)
    print(
        f"  a first run: {first:.1f} s, {median(ratios):.3f} times the release's "
        f"({ratios[0]:.3f} to {ratios[-1]:.3f})"
    )

    def night(what: str, documents_added: int = 0) -> None:
        run = run_tagmill("annotate", corpus, output=folder / "output")
        assert (run.summary["documents"]["added"], run.summary["documents"]["orphans"]) == (
            documents_added,
            0,
        )
        print(f"  {what}: {run.seconds / first:.1%} of a first run")

    night("migrating the release's folder")
    night("with nothing to do")
    for file in sorted(corpus.iterdir()):
        file.with_suffix(".gz").write_bytes(gzip.compress(file.read_bytes()))
        file.unlink()
    night("after every file was recompressed")
    shutil.rmtree(corpus)
    corpus.mkdir()
    (corpus / "all.jsonl").write_bytes(b"".join(lines))
    night("after all were joined")
    with (corpus / "all.jsonl").open("ab") as file:
        file.writelines(varied(line, "Again") for line in lines[::100])
    night("after 1% was appended", len(lines[::100]))


def write_stories(path: Path, first: int, count: int) -> None:
    with path.open("w") as file:
        stories = ({"id": n, "text": f"Order {n} left the depot."} for n in range(first, first + count))
        file.writelines(json.dumps(story) + "\n" for story in stories)


def make_tenfold(folder: OutputFolder) -> None:
    """Add nine stand-ins for each shard: links to its tables, and a ledger of other hashes.

    A night with no copies reads all of the ledger and none of the tables, so it costs as in a real folder.
    """
    snapshot, random = folder.snapshot(), np.random.default_rng(0)
    shards = list(snapshot.shards)
    for shard in snapshot.shards:
        rows = read_ledger(folder, shard.name)
        for number in range(9):
            name = f"{digest(shard.name, number)}-{'0' * 16}"
            for table, file in shard.files.items():
                Path(folder.root, published_name(table, name)).hardlink_to(
                    Path(folder.root, published_name(table, file.stem))
                )
            hashes = pa.Array.from_buffers(
                HASH, len(rows), [None, pa.py_buffer(random.bytes(HASH.byte_width * len(rows)))]
            )
            files = {table: replace(file, stem=name) for table, file in shard.files.items()}
            others = rows.set_column(rows.schema.get_field_index("content"), "content", hashes)
            shards.append(with_ledger(folder, replace(shard, name=name, files=files), others))
    folder.commit(replace(snapshot, shards=shards))


def measure_large_folder(folder: Path) -> None:
    """What a folder's size adds does not depend on the tasks, so its texts are short and only tokenized."""
    numbers = iter(range(STORED, 2 * STORED, NIGHTLY))

    def nights(corpus: Path, output: Path) -> Run:
        runs = []
        for first in (next(numbers) for _ in range(3)):
            write_stories(corpus / f"{first}.jsonl", first, NIGHTLY)
            runs.append(run_tagmill("tokenize", corpus, output=output))
            assert runs[-1].summary["documents"]["added"] == NIGHTLY
        return sorted(runs)[1]

    (corpus := folder / "corpus").mkdir()
    write_stories(folder / "night.jsonl", 0, NIGHTLY)
    empty = median(run_tagmill("tokenize", folder / "night.jsonl").seconds for _ in range(3))
    print(f"{NIGHTLY:,} new documents into an empty folder: {empty:.1f} s")
    for first in range(0, STORED, STORED // FILES):
        write_stories(corpus / f"{first}.jsonl", first, STORED // FILES)
    run = run_tagmill("tokenize", corpus, output=folder / "output")
    print(f"  the first run of {STORED:,}: {run.seconds:.0f} s, {run.peak_bytes / 1e6:,.0f} MB")
    for is_tenfold in (False, True):
        if is_tenfold:
            make_tenfold(OutputFolder(str(folder / "output")))
        run = nights(corpus, folder / "output")
        total = run.summary["documents"]["total"]
        print(
            f"  into one of {total / 1e6:.0f} million: {run.seconds - empty:.1f} s more, "
            f"{run.peak_bytes / 1e6:,.0f} MB"
        )


def main(data: Path) -> None:
    use_one_core()
    with tempfile.TemporaryDirectory() as name:
        release = build_release(Path(name, "release"), FORMAT_2)
        write_stories(tiny := Path(name, "tiny.jsonl"), 0, 1)
        for environment in (release, None):  # Each compiles what it lacks.
            run_tagmill("annotate", tiny, environment=environment)
        corpora = {
            title: [line for file in sorted(data.glob(pattern)) for line in lines_of(file)]
            for title, pattern in CORPORA.items()
        }
        repeated = [varied(line, f"Day {n}") for n in range(REPEATS) for line in corpora["Business news"]]
        for title, lines in (corpora | {f"The news, varied {REPEATS} times": repeated}).items():
            print(f"{title}: {len(lines):,} documents, {sum(map(len, lines)) / 1e6:.0f} MB in {FILES} files")
            with tempfile.TemporaryDirectory() as folder:
                measure_corpus(lines, Path(folder), release, 1 if lines is repeated else ROUNDS)
        measure_large_folder(Path(name))


if __name__ == "__main__":
    main(Path(sys.argv[1]))
