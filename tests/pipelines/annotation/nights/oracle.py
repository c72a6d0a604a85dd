"""Which records must stand after a run. It follows docs/nightly.md, and imports nothing of tagmill.

`Oracle.bounds` is the oracle. The rest keeps the nights to what bytes can tell: where the truth of a change
cannot be seen in the files, `replaced` allows both results, or `is_clear` has the change taken back.
"""

from collections import Counter, defaultdict
from functools import reduce
from itertools import pairwise
from operator import or_
from typing import NamedTuple

from tests.pipelines.annotation.nights.inputs import THANKS, File

NO_FILE = File()


class Arrival(NamedTuple):
    """Bounds on when a record came, each a run, an input and a line."""

    first: tuple
    last: tuple


class Oracle:
    def __init__(self):
        self.stored = Counter()
        self.erased = set()  # ids with their texts
        # What tagmill last read under a name. After a kill or a preview it is one of several files.
        self.pasts = defaultdict(lambda: [NO_FILE])
        self.last_holders, self.all_holders = defaultdict(set), defaultdict(set)
        self.arrivals, self.copies = {}, Counter()  # for --unique-ids
        self.renamed = set()  # the inputs whose folder has been renamed since the last run
        self.longest = Counter()  # the most records that any file of each base name has held
        self.runs = 0

    def bounds(self, files, prune):
        """Return the records that must stand, and those that may."""
        held = self.held(files)
        least, most = self.stored | held, self.stored | held
        surely, maybe = self.replaced(files)
        empty_or_bad = {name for name in files if not self.has_rows(name, files)}
        not_whole = empty_or_bad | {name for name, file in files.items() if file.missing > 1}
        for record in self.stored - held:
            last, ever = self.last_holders[record], self.all_holders[record]
            if record in maybe or (prune and last - empty_or_bad):
                least[record] = held[record]
            if (record in surely and not last & empty_or_bad) or (prune and not ever & not_whole):
                most[record] = held[record]
        return +least, +most

    def latest(self, files):
        """With --unique-ids, return the versions of each id that may be its latest."""
        arrivals, versions = self.arrived(files), defaultdict(list)
        for record in self.stored | self.held(files):
            versions[record.id].append(record)
        versions.pop(None, None)
        return {
            doc_id: {r for r in records if arrivals[r].last >= max(arrivals[each].first for each in records)}
            for doc_id, records in versions.items()
        }

    def as_read(self, files):
        """A bad file holds what it held."""
        return {
            name: self.pasts[name][0] if self.is_bad(name, file) else file for name, file in files.items()
        }

    def holdings(self, files):
        return {name: self.unerased(file) for name, file in self.as_read(files).items()}

    def held(self, files):
        """Equal records are separate documents within an input, and copies across inputs."""
        return reduce(or_, map(Counter, self.holdings(files).values()))

    def unerased(self, file):
        return [record for record in file.records if (record.id, record.text) not in self.erased]

    def is_bad(self, name, file):
        return bool(file.damage) or (file.missing > 1 and not self.has_only_grown(name, file))

    def has_only_grown(self, name, file):
        return all(file.content.startswith(past.content) for past in self.pasts[name])

    def has_rows(self, name, files):
        return bool(files[name].lines) and not self.is_bad(name, files[name])

    def arrived(self, files):
        """A record that has only moved is no later. One more copy of it, or other fields, may count as later."""
        places = defaultdict(list)
        for name, file in sorted(self.as_read(files).items()):
            for line, record in enumerate(file.records):
                places[record].append((self.runs, name, line))
        arrivals = {record: Arrival(each[-1], each[-1]) for record, each in places.items()} | self.arrivals
        for record, _, _ in self.copies_in(files) - self.copies:
            arrivals[record] = arrivals[record]._replace(last=places[record][-1])
        return arrivals

    def copies_in(self, files):
        return Counter(
            (r, r.note, file.is_csv) for file in self.as_read(files).values() for r in file.records
        )

    def replaced(self, files):
        """Return the records that a new version surely replaces, and those that one may."""
        surely, maybe = set(), set()
        for name in (name for name in files if self.has_rows(name, files)):
            new, pasts = self.unerased(files[name]), self.pasts[name]
            if self.is_surely_the_same_input(name, new):
                surely |= set.intersection(*(edited(self.unerased(past), new) for past in pasts))
            for past in pasts:
                if not is_new_file(self.unerased(past), new):
                    maybe |= displaced(past.records, files[name].records)
                    maybe |= displaced(self.unerased(past), new)
        for record in self.stored:  # A file that has left its folder may be taken for the same input.
            names = {name.rpartition("/")[2] for name in self.last_holders[record]}
            moved = (file for name, file in files.items() if name.rpartition("/")[2] in names)
            if any(record.origin in origins(file.records) and record not in file.records for file in moved):
                maybe.add(record)
        return {record for record in surely if self.stored[record] == 1}, maybe

    def is_surely_the_same_input(self, name, new):
        """In a renamed folder, half of a file's records must be unchanged."""
        once = {record for record, count in Counter(new).items() if count == 1}
        kept = once.intersection(*(past.records for past in self.pasts[name]))
        longest = max(self.longest[name.rpartition("/")[2]], len(new))
        return name not in self.renamed or 2 * len(kept) >= longest

    def commit(self, files, stored, unique_ids, is_sure=True):
        """Take note of a run. If it is not sure, tagmill may have recorded any of the files, or none."""
        known = {*stored, *(self.held(files) if is_sure else self.arrivals)}
        arrivals = {record: arrival for record, arrival in self.arrived(files).items() if record in known}
        for record, (first, last) in arrivals.items():
            if not unique_ids:  # A later run will find the records of this one under other names.
                arrivals[record] = Arrival(first[:1], (last[0], "~"))
            elif is_sure:
                arrivals[record] = Arrival(last, last) if record in stored else Arrival(first, first)
        self.arrivals = arrivals
        self.copies = self.copies_in(files) if is_sure else self.copies_in(files) & self.copies
        holders = defaultdict(set)
        for name, records in self.holdings(files).items():
            for record in records:
                holders[record].add(name)
        for record, names in holders.items():
            self.last_holders[record] = names if is_sure else names | self.last_holders[record]
            self.all_holders[record] |= names
        for name in {*files, *self.pasts}:
            file, base = files.get(name, NO_FILE), name.rpartition("/")[2]
            self.longest = self.longest | Counter({base: len(file.records)})
            if not self.is_bad(name, file):
                others = [] if is_sure and file.lines else self.pasts[name]
                self.pasts[name] = [past for past in others if past.content != file.content] + [file]
        self.stored, self.runs = stored, self.runs + 1
        self.renamed = set() if is_sure else self.renamed

    def rename(self, old, new):
        """Take note that a folder has another name. Its files are the same inputs."""

        def moved(name):
            return new + name.removeprefix(old) if name.startswith(f"{old}/") else name

        self.renamed = self.renamed | {moved(name) for name in self.pasts if moved(name) != name}
        self.pasts = defaultdict(self.pasts.default_factory, {moved(n): p for n, p in self.pasts.items()})
        self.last_holders, self.all_holders = (
            defaultdict(set, {record: {*names, *map(moved, names)} for record, names in holders.items()})
            for holders in (self.last_holders, self.all_holders)
        )

    def erase(self, records):
        self.erased = self.erased | {(record.id, record.text) for record in records}
        self.stored = Counter({record: n for record, n in self.stored.items() if record not in records})

    def is_clear(self, files):
        """Tell whether the rules say which files are bad, and take each record for the one that it is."""
        if not all(self.is_clearly_sound_or_bad(name, file) for name, file in files.items()):
            return False
        sound = {name: file for name, file in files.items() if not self.is_bad(name, file)}
        return all(self.are_copies_clear(name, file, sound) for name, file in sound.items())

    def is_clearly_sound_or_bad(self, name, file):
        past, *others = self.pasts[name]
        if file.lines and len(file.broken) + (file.missing > 1) >= len(file.records):
            return False
        if file.missing and (file.compression or not file.lines or file.lines[-1].text in (None, THANKS)):
            return False
        if file.damage == "renamed field" and self.unerased(file) != file.records:
            return False  # A hash cannot tell that a reject quotes an erased text.
        if not file.damage and (not file.missing or self.has_only_grown(name, file)):
            return True
        if others or name in self.renamed:
            return False
        if file.damage:
            return file.damage == "cut archive" or len(past.records) > 1
        return file.missing > 1 and file.records[:1] == past.records[:1]

    def are_copies_clear(self, name, file, sound):
        """A record with no id is known by its input or by its neighbours."""
        records = self.unerased(file)
        nameless = [record for record in records if not record.id]
        if len(set(nameless)) < len(nameless):
            return False
        pasts = [self.unerased(past) for past in self.pasts[name]]
        at_home = set.intersection(*(set(past) if is_same_file(past, records) else set() for past in pasts))
        at_home = at_home if self.is_surely_the_same_input(name, records) else set()
        elsewhere = [set(self.unerased(other)) for each, other in sound.items() if each != name]
        stored = set(self.stored)
        for record in nameless:
            if record.text == THANKS and not is_flanked(record, file.records):
                return False
            if record in at_home:
                continue
            sources = (
                [stored] if record in stored else [stored | each for each in elsewhere if record in each]
            )
            if not all(lies_among(known, record, file) for known in sources):
                return False
            if record.text == THANKS and not sources:  # A new one beside a copy would pass for a copy.
                at = file.records.index(record)
                if any(
                    each in known for each in file.records[at - 1 : at + 2] for known in (stored, *elsewhere)
                ):
                    return False
        return True


def is_flanked(record, records):
    """Only the texts before and after it tell which "Thanks!" this is."""
    at = records.index(record)
    return tuple(origins(records[max(at - 1, 0) : at] + records[at + 1 : at + 2])) == record.between


def lies_among(known, record, file):
    lines = [line for line in file.lines if line.text != THANKS or line == record]
    rows = [lines[:2], lines[-2:], *(lines[at : at + 3] for at in range(len(lines) - 2))]
    if record.text == THANKS:
        at = lines.index(record)
        return all(side in known and lies_among(known, side, file) for side in (lines[at - 1], lines[at + 1]))
    return any(record in row and all(line in known and line in file.records for line in row) for row in rows)


def origins(records):
    return [record.origin for record in records]


def is_same_file(old, new):
    kept = set(old) & set(new)
    return any(record.id for record in kept) or 2 * len(kept) > len(old) or origins(old) == origins(new)


def is_new_file(old, new):
    return len(set(old)) > 1 and not set(origins(old)) & set(origins(new))


def gaps(records, kept):
    """Group the other records by the two kept ones between which they lie."""
    edges = [(-1, "start"), *((at, r) for at, r in enumerate(records) if r in kept), (len(records), "end")]
    return {(left, right): records[start + 1 : end] for (start, left), (end, right) in pairwise(edges)}


def edited(old, new):
    """Find the records that were edited in plain sight: under their own id, or one for one in their place."""
    if not is_same_file(old, new):
        return set()
    kept, gone = set(old) & set(new), set(old) - set(new)
    came, ids = set(origins(set(new) - kept)), Counter(record.id for record in gone)
    found = {record for record in gone if record.id and record.origin in came and ids[record.id] == 1}
    if [record for record in old if record in kept] == [record for record in new if record in kept]:
        after = gaps(new, kept)
        for place, records in gaps(old, kept).items():
            if origins(after[place])[: len(records)] == origins(records):
                found.update(record for record in records if not record.id)
    return found


def displaced(old, new):
    """Find the records that went as another came with their id, or to their place."""
    kept, gone, came = set(old) & set(new), Counter(old) - Counter(new), Counter(new) - Counter(old)
    found = {record for record in gone if record.id and any(other.id == record.id for other in came)}
    filled = [place for place, records in gaps(new, kept).items() if records]
    for (left, right), records in gaps(old, kept).items():
        if any(left == before or right == after for before, after in filled):
            found.update(record for record in records if not record.id)
    return found
