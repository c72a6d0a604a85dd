"""Draw the text to label, write sheets, check answers, and show, compare or restore them. See README.md."""

import argparse
import gzip
import json
import os
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import asdict
from pathlib import Path

from agreement import Row, counts, renamed
from answers import FORMAT, Label, parse_item, split_answers
from restore import answer
from sample import draw_batches
from sheets import Item, parts, render

HERE = Path(__file__).parent


def draw(data: Path, work: Path) -> None:
    batches, left_out = draw_batches(data)
    (HERE / "held-out.tsv").write_text("".join(f"{key}\t{why}\n" for key, why in sorted(left_out.items())))
    (work / "items").mkdir(parents=True, exist_ok=True)
    for name, items in batches.items():
        (work / f"items/{name}.json").write_text(json.dumps([asdict(item) for item in items]))
    print(f"Drew {len(batches)} batches. Left out of training: {dict(Counter(left_out.values()))}.")


def read_items(work: Path, batch: str) -> list[Item]:
    """A second labelling, such as dev-01b, has the items of the first."""
    file = work / f"items/{batch.removesuffix('b')}.json"
    if not file.exists():
        sys.exit(f"{file.parent}: no batch {batch}. Give a name such as open-03, or run `draw` first.")
    return [Item(**fields) for fields in json.loads(file.read_text())]


def write_sheets(work: Path, batch: str) -> None:
    for folder in ("sheets", "answers"):
        (work / folder).mkdir(parents=True, exist_ok=True)
    for number, part in enumerate(parts(read_items(work, batch)), 1):
        sheet, answers = (work / f"{folder}/{batch}.{number}.txt" for folder in ("sheets", "answers"))
        sheet.write_text("".join(render(*numbered) for numbered in part.items()), encoding="utf-8")
        print(f"{sheet}: #{min(part)} to #{max(part)}{', answered' if answers.exists() else ''}")


def check(work: Path, batch: str) -> None:
    """Write the labels of the parts that are answered, unless any has an error."""
    items = read_items(work, batch)
    labels: list[Label] = []
    errors, waiting = [], []
    for number, part in enumerate(parts(items), 1):
        file = work / f"answers/{batch}.{number}.txt"
        if not file.exists():
            waiting.append(number)
            continue
        answers: dict[int, list[str]] = {}
        for key, lines in split_answers(file.read_text(encoding="utf-8")):
            if key in answers or key not in part:
                errors.append(f"{file.name} #{key}: answered twice, or not on this sheet")
            answers[key] = lines
        for key, item in part.items():
            label, of_item = parse_item(item, answers.get(key, []))
            labels.append({"n": key} | label)
            errors += (f"{file.name} #{key} {error}" for error in of_item)
    if errors or not labels:
        sys.exit(
            "\n".join([*errors, f"Nothing written. Answers are read from {work}/answers/{batch}.N.txt."])
        )
    file = HERE / f"labels/{batch}.jsonl.gz"
    if file.exists() and len(read_labels(batch)) > len(labels):
        sys.exit(f"{file} has more items than are answered. Delete it to label the batch anew.")
    head = {"format": FORMAT, "kind": items[0].kind, "split": items[0].split, "items": len(items)}
    file.parent.mkdir(exist_ok=True)
    text = "".join(json.dumps(row, separators=(",", ":")) + "\n" for row in [head, *labels])
    file.write_bytes(gzip.compress(text.encode(), mtime=0))
    events = sum(len(label["events"]) for label in labels)
    rest = f"Parts to do: {waiting}." if waiting else "The batch is complete."
    print(f"Wrote {len(labels)} items with {events} events to {file}. {rest}")


def read_labels(batch: str) -> list[Label]:
    file = HERE / f"labels/{batch}.jsonl.gz"
    if not file.exists():
        sys.exit(f"{file} does not exist. Run `check {batch}` first.")
    head, *labels = map(json.loads, gzip.decompress(file.read_bytes()).splitlines())
    if head["format"] != FORMAT:
        sys.exit(f"{file} has format {head['format']}, and this script reads format {FORMAT}.")
    return labels


def labelled(work: Path, batch: str) -> Iterator[tuple[Label, Item]]:
    for label, item in zip(read_labels(batch), read_items(work, batch), strict=False):
        if label["hash"] != item.hash:
            sys.exit(f"{label['id']}: the text is not the one that was labelled. Check the corpus's version.")
        yield label, item


def restore(work: Path, batch: str) -> None:
    """Write the answers that `check` turns into this batch's labels, so that they can be corrected."""
    if any(work.glob(f"answers/{batch}.*.txt")):
        sys.exit(f"{work}/answers has answers for {batch}. Edit those, or delete them first.")
    answers = {}
    for label, item in labelled(work, batch):
        lines = answers[label["n"]] = answer(label, item)
        if json.loads(json.dumps({"n": label["n"]} | parse_item(item, lines)[0])) != label:
            print(f"#{label['n']}: this answer does not give quite the same label. Read it.")
    (work / "answers").mkdir(exist_ok=True)
    for number, part in enumerate(parts(read_items(work, batch)), 1):
        if text := "".join("\n".join([f"#{key}", *answers[key], ""]) for key in part if key in answers):
            (work / f"answers/{batch}.{number}.txt").write_text(text, encoding="utf-8")
    print(f"Wrote {work}/answers/{batch}.N.txt. Edit them, then run `check {batch}`.")


def rows(label: Label, item: Item) -> Iterator[dict[str, object]]:
    """Give the rows of `events` that a label stands for. A date that was not normalised stays a quote."""
    for event in label["events"]:
        row = {key: value for key, value in event.items() if key not in ("values", "spans", "mentions")}
        for role in (role for role in ("company", "counterparty", "seller") if role in row):
            names = label["companies"][row[role]]["names"]
            row[role] = item.text[slice(*names[0])] if names else "?"
        row |= {role: item.text[slice(*span)] for role, span in event.get("spans", {}).items()}
        row |= event.get("values", {})
        if item.kind == "story" and not event.get("is_background"):
            row.setdefault("event_date", item.published)
        yield row


def described(row: Row) -> str:
    return " ".join("; ".join(f"{key}={value}" for key, value in row.items()).split())


def show(work: Path, batch: str) -> None:
    for label, item in labelled(work, batch):
        for number, row in enumerate(rows(label, item)):
            print(f"#{label['n']}.{number} {described(row)}")


def compare(work: Path, *batches: str) -> None:
    """Print the rows in which each batch and its second labelling differ, and the agreement over all."""
    totals: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for batch in batches:
        for (first, item), second in zip(labelled(work, batch), read_labels(f"{batch}b"), strict=False):
            second = renamed(second, first)
            ones, others = (list(rows(label, item)) for label in (first, second))
            for row in ones + others:
                row.pop("is_doubtful", None)
            for name, same, one, other in counts(first, second, ones, others):
                totals[name].update(same=same, both=one + other)
            for sign, these, those in (("<", ones, others), (">", others, ones)):
                for row in (row for row in these if row not in those):
                    print(f"{batch} #{first['n']} {sign} {described(row)}")
    for name, total in sorted(totals.items()):
        print(f"{name}: F1 {200 * total['same'] / max(total['both'], 1):.1f} of {total['both'] // 2}")


def main() -> None:
    commands = {"sheet": write_sheets, "check": check, "show": show, "restore": restore}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default=Path(tempfile.gettempdir(), "labelling"))
    chosen = parser.add_subparsers(dest="command", required=True)
    chosen.add_parser("draw").add_argument("data", nargs="?", default=os.environ.get("TAGMILL_DATA", "."))
    for name in (*commands, "compare"):
        chosen.add_parser(name).add_argument("batches", nargs="+", metavar="batch")
    options = parser.parse_args()
    if options.command == "draw":
        draw(Path(options.data), options.work)
    elif options.command == "compare":
        compare(options.work, *options.batches)
    else:
        for batch in options.batches:
            commands[options.command](options.work, batch)


if __name__ == "__main__":
    main()
