"""Input files in memory, and what happens to them between two nights. Each record knows which one it is."""

import bz2
import gzip
import itertools
import json
from dataclasses import dataclass, field, replace
from functools import cached_property, partial

import pyarrow as pa

WORDS = """
    apple barley basket bridge butter candle carpet castle cattle cheese cherry church cloth coffee copper
    cotton country doctor engine farmer field flour flower forest garden ginger glass grain hammer harbour
    honey horse house island kettle kitchen ladder leather lemon letter market meadow metal money morning
    mountain needle office onion orange paper pepper picture potato powder railway river road rope sailor
    school sheep silver spring station stone street sugar summer table timber tower valley village wagon
    water weather wheat window winter
""".split()
THANKS = "Thanks!"
COMPRESSORS = {
    "": bytes,
    ".gz": partial(gzip.compress, mtime=0),
    ".bz2": partial(bz2.compress, compresslevel=1),
    ".zst": partial(pa.compress, codec="zstd", asbytes=True),
}
ANCHOR = "anchor"  # It never changes, so the folder is never empty, as an unmounted disk's is.
UNLISTED = ["a.bak", "_old/b"]


@dataclass(frozen=True)
class Record:
    """`serial` is its identity, and is stored as metadata. All versions of a text have one `origin`."""

    serial: int
    origin: int = field(compare=False)
    id: str | None = field(compare=False)
    text: str | None = field(compare=False)  # None in a broken line
    note: str = field(default="first", compare=False)
    between: tuple[int, ...] = field(default=(), compare=False)  # the origins on either side of a "Thanks!"

    def __repr__(self):
        return f"{self.id or ''}#{self.serial}{ {None: ':broken', THANKS: ':thanks'}.get(self.text, '') }"

    def line(self, is_csv, text_field="text"):
        if self.text is None:
            return f"broken{self.serial}x,,,,,too many\n" if is_csv else f'{{"broken{self.serial}x\n'
        if is_csv:
            return f'{self.id or ""},{self.serial},{self.note},"{self.text}"\n'
        fields = {"id": self.id, "serial": self.serial, "note": self.note, text_field: self.text}
        return json.dumps({name: value for name, value in fields.items() if value is not None}) + "\n"


@dataclass(frozen=True)
class File:
    lines: tuple[Record, ...] = ()
    is_csv: bool = False
    compression: str = ""
    missing: int = 0  # bytes of the last line: none, its line break, or some of its text too
    damage: str | None = None
    time: int = 0

    @cached_property
    def records(self):
        return [line for line in (self.lines[:-1] if self.missing > 1 else self.lines) if line.text]

    @cached_property
    def broken(self):
        return [line for line in self.lines if not line.text]

    @cached_property
    def content(self):
        if self.damage == "error page":
            return b"<html><body><p>Too many requests. Please try again later.</p></body></html>"
        if not self.lines:
            return b""
        names = ["text", *["body" if self.damage == "renamed field" else "text"] * (len(self.lines) - 1)]
        text = "id,serial,note,text\n" * self.is_csv + "".join(
            line.line(self.is_csv, name) for line, name in zip(self.lines, names, strict=True)
        )
        content = COMPRESSORS[self.compression](text[: len(text) - self.missing].encode())
        return content[:-6] if self.damage == "cut archive" else content


class Inputs:
    """Each change takes the names of a file that exists and of any other."""

    def __init__(self, random):
        self.random, self.serials, self.clock = random, itertools.count(100), itertools.count(1)
        self.share_without_ids = random.choice([0, 0.3, 0.3, 0.9])
        self.root, self.folder, self.files = "in0", "day0", {}
        self.put(ANCHOR, File(self.records(["anchor1", "anchor2"])))

    def listed(self):
        return {f"{self.root}/{name}": file for name, file in self.files.items() if name not in UNLISTED}

    def change(self):
        """Make a random change, and return its name."""
        names = ["a", "a.1", "a.2", "b", "c", f"{self.folder}/a", f"{self.folder}/d"]
        present = sorted(self.files.keys() - {ANCHOR})
        change = self.random.choices(list(CHANGES), CHANGES.values())[0] if len(present) > 1 else Inputs.add
        name = self.random.choice(present or names)
        other = self.random.choice([each for each in names if each != name])
        if name in present and self.files[name].damage and change not in (Inputs.add, Inputs.delete):
            change = Inputs.mend
        change(self, name, other)
        return f"{change.__name__} {name} {other}"

    def put(self, name, file, **changes):
        time = next(self.clock) // 3  # Some times are equal.
        self.files[name] = replace(file, time=time, **changes)

    def rewrite(self, name, lines, source=None):
        self.put(name, self.files[source or name], lines=tuple(lines), missing=0)

    def record(self, doc_id, text=None):
        serial, words = next(self.serials), self.random.sample(WORDS, 10)
        text = text or f"Tea {' '.join(words[:5])}. Rye {' '.join(words[5:])} lot{serial}x."
        return Record(serial, serial, doc_id, text)

    def records(self, ids):
        lines = [self.record(doc_id) for doc_id in ids]
        if len(ids) > 1 and not any(ids) and self.random.random() < 0.4:
            at = self.random.randrange(1, len(lines))
            between = lines[at - 1].origin, lines[at].origin
            lines.insert(at, replace(self.record(None, THANKS), between=between))
        if len(ids) > 2 and self.random.random() < 0.2:
            lines.insert(len(lines) - 1, replace(self.record(None), text=None))
        return tuple(lines)

    def following(self, lines, count=None):
        """Make records that go on as these do: with no ids, with ids from 1, or with ids of their own."""
        count = count or self.random.randint(1, 6)
        if last := [line.id for line in lines if line.text][-1:]:
            (last,) = last
        elif self.random.random() < self.share_without_ids:
            last = None
        else:
            last = self.random.choice(["0", "own"])
        if last is None:
            return self.records([None] * count)
        if last.isdigit():
            return self.records([str(int(last) + 1 + n) for n in range(count)])
        return self.records([f"s{next(self.serials)}" for _ in range(count)])

    def version(self, record):
        if record.text in (None, THANKS):
            return record
        serial = next(self.serials)
        return replace(record, serial=serial, text=f"{record.text.rpartition(' ')[0]} lot{serial}x.")

    def position(self, name):
        return self.random.randrange(len(self.files[name].lines) or 1)

    def add(self, _, other):
        self.put(other, File(self.following(()), is_csv=self.random.random() < 0.15))

    def append(self, name, _):
        lines = self.files[name].lines
        self.rewrite(name, lines + self.following(lines))

    def append_unfinished(self, name, other):
        self.append(name, other)
        self.put(name, self.files[name], missing=self.random.choice([1, 12, 12]))

    def repeat_a_record(self, name, _):
        lines = self.files[name].lines
        self.rewrite(name, lines + lines[self.position(name) :][:1])

    def cut(self, name, _):
        self.rewrite(name, self.files[name].lines[: self.position(name) or 1])

    def cut_in_mid_record(self, name, other):
        self.cut(name, other)
        self.put(name, self.files[name], missing=12)

    def drop_a_line(self, name, _):
        lines, at = self.files[name].lines, self.position(name)
        self.rewrite(name, lines[:at] + lines[at + 1 :])

    def empty(self, name, _):
        self.put(name, File())

    def spoil(self, name, _):
        file = self.files[name]
        kinds = ["error page", *["renamed field"] * (len(file.records) > 2 and not file.is_csv)]
        damage = "cut archive" if file.compression and file.lines else self.random.choice(kinds)
        self.put(name, file, damage=damage, missing=0)

    def mend(self, name, _):
        self.put(name, self.files[name], damage=None)

    def touch(self, name, _):
        self.put(name, self.files[name])

    def rename(self, name, other):
        self.files[other] = self.files.pop(name)

    def rotate(self, name, other):
        """The old file may go where no run looks, and the new one often numbers its records from 1 again."""
        is_csv = self.files[name].is_csv
        self.rename(name, self.random.choice([other, other, *UNLISTED]))
        self.put(name, File(self.random.choice([(), *[self.following(())] * 3]), is_csv))

    def rotate_a_chain(self, *_):
        for old, new in (("a.2", self.random.choice(UNLISTED)), ("a.1", "a.2"), ("a", "a.1")):
            if old in self.files:
                self.rename(old, new)
        self.add(None, "a")

    def slide(self, name, _):
        lines, count = self.files[name].lines, self.position(name) + 1
        self.rewrite(name, lines[count:] + self.following(lines, count))

    def recompress(self, name, _):
        file, compression = self.files.pop(name), self.random.choice(list(COMPRESSORS))
        if name not in UNLISTED and self.random.random() < 0.7:
            name = name.removesuffix(file.compression) + compression
        elif name.endswith(tuple(filter(None, COMPRESSORS))):
            name = name.rpartition(".")[0]
        self.put(name, file, compression=compression, missing=0)

    def join(self, name, other):
        parts = dict.fromkeys([name, self.random.choice(sorted(self.files.keys() - {ANCHOR}))])
        self.rewrite(other, [line for part in parts for line in self.files[part].lines], source=name)
        for part in [part for part in parts if part != other] * (self.random.random() < 0.7):
            del self.files[part]

    def split(self, name, other):
        lines, at = self.files[name].lines, self.position(name)
        self.rewrite(other, lines[at:], source=name)
        self.rewrite(name, lines[:at])

    def overlap(self, name, other):
        lines = self.files[name].lines
        self.rewrite(other, lines[self.position(name) :] + self.following(lines), source=name)

    def overlap_and_correct(self, name, other):
        self.overlap(name, other)
        self.edit(other, name)

    def download_again(self, name, other):
        self.put(other, self.files[name])

    def reorder(self, name, _):
        lines, at = self.files[name].lines, self.position(name)
        orders = [self.random.sample(lines, len(lines)), lines[::-1], lines[at:] + lines[:at]]
        self.rewrite(name, self.random.choice(orders))

    def edit(self, name, _):
        lines, at = self.files[name].lines, self.position(name)
        self.rewrite(name, [self.version(line) if n == at else line for n, line in enumerate(lines)])

    def edit_all(self, name, _):
        self.rewrite(name, map(self.version, self.files[name].lines))

    def edit_a_note(self, name, _):
        lines, note = self.files[name].lines, f"note{next(self.serials)}"
        chosen = lines[self.position(name) :][:1]
        self.rewrite(name, [replace(line, note=note) if line in chosen else line for line in lines])

    def delete(self, name, _):
        del self.files[name]

    def rename_a_folder(self, *_):
        old, self.folder = self.folder, f"day{next(self.serials)}"
        self.files = {name.replace(f"{old}/", f"{self.folder}/"): file for name, file in self.files.items()}

    def rename_the_root(self, *_):
        self.root = f"in{next(self.serials)}"


CHANGES = {
    getattr(Inputs, name): weight
    for weight, names in {
        5: "add append edit",
        3: "append_unfinished rotate slide recompress overlap delete cut_in_mid_record spoil",
        2: "cut drop_a_line rename rotate_a_chain join split download_again reorder edit_a_note",
        1: "repeat_a_record empty touch overlap_and_correct edit_all rename_a_folder",
        0.5: "rename_the_root",
    }.items()
    for name in names.split()
}
