"""Random steps: changes to the inputs, runs, previews, erasures and kills. Each is checked as it ends."""

import copy
import random
from collections import Counter
from dataclasses import replace
from functools import partial

import tagmill
from tests.corpora import write
from tests.kills import killed_at
from tests.pipelines.annotation.nights import checks
from tests.pipelines.annotation.nights.checks import Layers, field
from tests.pipelines.annotation.nights.inputs import ANCHOR, THANKS, Inputs
from tests.pipelines.annotation.nights.oracle import Oracle


class Nights:
    def __init__(self, place, seed, scratch, **options):
        self.place, self.random, self.options = place, random.Random(seed), {"workers": 1} | options
        self.output = f"{place.root}/out"
        self.inputs, self.oracle, self.database = Inputs(self.random), Oracle(), checks.Database()
        self.word_lists = {name: write(scratch / name, f"term,label\ntea,{name}") for name in "AB"}
        self.layers = self.stored_layers = Layers("A")
        self.unique_ids = self.has_unique_ids = False
        self.written = {}  # the files as they are in the place
        self.tables = {table: [] for table in checks.COLUMNS}
        self.records, self.meanings, self.notes = {}, {}, set()  # by serial, by key, and those seen

    def change(self):
        """Change the inputs in a way that the rules can follow."""
        inputs = self.inputs
        while True:
            before, oracle = (inputs.root, inputs.folder, dict(inputs.files)), self.oracle
            change = inputs.change()
            if (inputs.root, inputs.folder) != before[:2]:
                oracle = copy.copy(oracle)
                oracle.rename(f"{before[0]}/{before[1]}", f"{before[0]}/{inputs.folder}")
                oracle.rename(before[0], inputs.root)
            if oracle.is_clear(inputs.listed()):
                break
            inputs.root, inputs.folder, inputs.files = before
        self.oracle = oracle
        self.records |= {line.serial: line for file in inputs.files.values() for line in file.lines}
        print(change)  # pytest shows the story of a failure.

    def write_inputs(self):
        files = {f"{self.inputs.root}/{name}": file for name, file in self.inputs.files.items()}
        self.records |= {line.serial: line for line in self.inputs.files[ANCHOR].lines}
        for name, file in files.items():
            if self.written.get(name) is not file:
                self.place.put(name, file)
        for name in self.written.keys() - files.keys():
            self.place.delete(name)
        self.written = files
        return self.inputs.listed()

    def full_name(self, name):
        return f"{self.place.root}/{name}"

    def annotate(self, **options):
        """Return the summary and the error, one of which is empty."""
        options |= {"shard_bytes": self.random.choice([300, 1000, 50_000]), "unique_ids": self.unique_ids}
        print("annotate", options, self.layers)
        for name, file in sorted(self.inputs.listed().items()):
            print("   ", name, *file.lines, *filter(None, [file.damage, file.missing, "csv" * file.is_csv]))
        try:
            return tagmill.annotate(
                self.full_name(self.inputs.root),
                self.output,
                tasks=["terms", *["amount"] * self.layers.has_amounts],
                terms=self.word_lists[self.layers.word_list],
                **options | self.options,
            ), ""
        except tagmill.TagmillError as error:
            return None, str(error)

    def run(self, prune=False):
        files = self.write_inputs()
        summary, error = self.annotate(prune=prune)
        output = self.place.output()
        bad = {name for name, file in files.items() if self.oracle.is_bad(name, file)}
        named = {name for name in files if any(f"{self.full_name(name)}{end}" in error for end in ":,")}
        assert (named, bool(error)) == (bad, bool(bad)), error
        assert (output / "_SUCCESS").exists() == (not bad)
        self.accept_run(checks.by_glob(output), files, prune)
        self.check_summary(summary or checks.last_summary(output), files)
        self.check_folder(output, thoroughly=self.random.random() < 0.15)

    def accept_run(self, tables, files, prune):
        """Check the tables that a run has committed, and go on from them."""
        oracle, found = self.oracle, self.found(tables)
        least, most, standing = map(self.documents, (*oracle.bounds(files, prune), found))
        assert not least - standing, f"lost: {least - standing}"
        assert not standing - most, f"doubled, or not removed: {standing - most}"
        if self.unique_ids:
            latest, ids = oracle.latest(files), Counter(record.id for record in found.elements() if record.id)
            assert set(ids.values()) == {1}, f"an id is doubled: {ids.most_common(1)}"
            stale = [record for record in found if record.id and record not in latest[record.id]]
            assert not stale, f"not the latest of its id: {stale}"
        self.check_keys(tables, is_backfill=self.layers != self.stored_layers)
        self.check_places(tables, files)
        checks.check_sentences(tables, self.layers)
        checks.check_rejects(tables, self.tables, oracle.as_read(files).values())
        for name, file in oracle.as_read(files).items():
            past, *others = oracle.pasts[name]
            if past.missing > 1 and not others and oracle.has_only_grown(name, file) and not file.missing:
                checks.check_finished_line(tables, self.full_name(name), past.lines[-1])
        oracle.commit(files, found, self.unique_ids)
        self.tables, self.stored_layers, self.has_unique_ids = tables, self.layers, self.unique_ids

    def documents(self, records):
        """With --unique-ids, all versions of an id are one document."""
        if not self.unique_ids:
            return records
        return Counter({record.id or record: 1 if record.id else count for record, count in records.items()})

    def record_of(self, document):
        record = self.records[int(field(document, "serial"))]
        assert (document["doc_id"], document["text"]) == (record.id, record.text)
        return record

    def found(self, tables):
        return Counter(map(self.record_of, tables["documents"]))

    def check_keys(self, tables, is_backfill=False):
        before, after = ({row["doc_key"]: row for row in each["documents"]} for each in (self.tables, tables))
        assert len(after) == len(tables["documents"]), "a key is doubled"
        for key, row in after.items():
            assert self.meanings.setdefault(key, self.record_of(row)) == self.record_of(row), (
                "a key is reused"
            )
        staying = Counter(self.meanings[key] for key in before.keys() & after.keys())
        assert staying == self.found(self.tables) & self.found(tables), "a key has changed"
        for key in before.keys() & after.keys():
            changed = {column for column, value in after[key].items() if value != before[key][column]}
            has_cause = is_backfill or changed & {"source", "metadata"}
            assert has_cause or "annotated_at" not in changed, f"annotated again: {self.meanings[key]}"

    def check_places(self, tables, files):
        """Each document names an input that holds it, and has the latest of its other fields."""
        holdings, notes = self.oracle.holdings(files), {}
        for name, records in holdings.items():
            if [past.content for past in self.oracle.pasts[name]] != [files[name].content]:
                for record in records:
                    notes.setdefault(record, set()).add(record.note)
        old_notes = {row["doc_key"]: {field(row, "note")} for row in self.tables["documents"]}
        holders = {self.full_name(name): records for name, records in holdings.items()}
        in_place = Counter()
        for row in tables["documents"]:
            record = self.record_of(row)
            in_place[record] += record in holders.get(row["input_file"], ())
            came, old = notes.get(record, set()), old_notes.get(row["doc_key"])
            if old and self.oracle.stored[record] == 1:
                is_news = came and not came & self.notes
                assert field(row, "note") in (came if is_news else came | old), f"the fields of {record}"
        astray = (self.oracle.held(files) & self.found(tables)) - in_place
        assert not astray, f"input_file is no holder: {astray}"
        self.notes.update(record.note for records in holdings.values() for record in records)

    def check_summary(self, summary, files):
        stored, held = self.oracle.stored, self.oracle.held(files)
        assert summary["documents"]["total"] == stored.total()
        assert summary["documents"]["orphans"] == (self.documents(stored) - self.documents(held)).total()

    def check_folder(self, output, thoroughly=True):
        if thoroughly:
            assert checks.by_tagmill(self.output) == self.tables
            self.database.check(output)
            checks.check_erased(output, self.erased_texts())

    def erased_texts(self):
        return {text for _, text in self.oracle.erased}

    def killed(self, action):
        """Return the tables that the kill leaves. On a disk, each is whole for any reader."""
        before = checks.by_glob(self.place.output())
        since = self.random.choice([None, "_snapshot.json"])  # Half of the kills aim at the commit.
        step = self.random.randrange(self.random.choice([12, 60]))
        with killed_at(step, self.output, since) as kills:
            action()
        print("killed at step" if kills else "ended before step", step, "since", since)
        tables = checks.by_tagmill(self.output)
        if "://" not in self.output:
            for table, rows in checks.by_glob(self.place.output()).items():
                assert rows in (before[table], self.tables[table], tables[table]), f"{table} is not whole"
        return tables

    def kill(self, prune):
        files = self.write_inputs()
        tables = self.killed(partial(self.annotate, prune=prune))
        if tables != self.tables:
            self.accept_run(tables, files, prune)
        else:
            self.oracle.commit(files, self.oracle.stored, self.unique_ids, is_sure=False)
        if self.random.random() < 0.4 or not self.oracle.is_clear(files):
            self.run(prune)

    def preview(self):
        """It only adds rows, and the next run ends as if there had been none."""
        if self.unique_ids or self.layers != self.stored_layers:
            return  # A preview leaves ids and other layers to the full run.
        files, limit = self.write_inputs(), self.random.randint(1, 30)
        self.annotate(limit=limit)
        tables, stored = checks.by_tagmill(self.output), self.oracle.stored
        found = self.found(tables)
        assert not stored - found, "a preview has removed rows"
        assert (found - stored).total() <= limit
        if extra := found - (stored | self.oracle.held(files)):
            # The limit may fall before the third in a row of copies with no id. The full run must see to them.
            assert extra.total() <= 3, f"doubled: {extra}"
            assert not any(record.id for record in extra), f"doubled: {extra}"
            self.oracle.commit(files, found - extra, self.unique_ids, is_sure=False)
            self.run()
            return
        self.check_keys(tables)
        checks.check_sentences(tables, self.layers)
        self.tables = tables
        self.oracle.commit(files, found, self.unique_ids, is_sure=False)
        if self.random.random() < 0.4 or not self.oracle.is_clear(files):
            self.run()

    def erase(self, may_be_killed=True):
        documents = self.tables["documents"]
        choices = [row for row in documents if not (row["doc_id"] or "").startswith(ANCHOR)]
        choices = [row for row in choices if row["text"] != THANKS]
        choices.sort(key=lambda row: (row["text"], row["doc_id"] or ""))  # Files' names differ each time.
        chosen = self.random.sample(choices, min(len(choices), self.random.choice([1, 1, 3])))
        ids = [row["doc_id"] for row in chosen if row["doc_id"] and self.random.random() < 0.6]
        keys = [row["doc_key"] for row in chosen if row["doc_id"] not in ids]
        gone = {self.record_of(row) for row in documents if row["doc_id"] in ids or row["doc_key"] in keys}
        if self.has_unique_ids:  # The versions that they have superseded go with them.
            gone |= {
                record for record in self.oracle.arrivals if record.id in {each.id for each in gone} - {None}
            }
        oracle = copy.copy(self.oracle)
        oracle.erase(gone)
        if not gone or not oracle.is_clear(self.inputs.listed()):
            return
        named = {"doc_id": ids, "doc_key": keys}
        options = {name: each if each[1:] else each[0] for name, each in named.items() if each}
        print("erase", options, gone)
        if self.random.random() < 0.2:
            tagmill.report(self.output)
        action = partial(tagmill.erase, self.output, **options)
        if is_killed := may_be_killed and self.random.random() < 0.4:
            tombstones = checks.tombstones(self.place.output())
            if (tables := self.killed(action)) == self.tables:
                if checks.tombstones(self.place.output()) != tombstones:  # The next run finishes it.
                    self.oracle = oracle
                return
        else:
            action()
            tables = checks.by_glob(self.place.output())
        assert tables["documents"] == [row for row in documents if self.record_of(row) in oracle.stored]
        checks.check_sentences(tables, self.stored_layers)
        self.oracle, self.tables = oracle, tables
        if not is_killed:
            self.check_folder(self.place.output())

    def choose_other_layers(self):
        if self.random.random() < 0.2:
            self.layers = replace(self.layers, has_amounts=True)
        else:
            self.layers = replace(self.layers, word_list="AB"[self.layers.word_list == "A"])

    def step(self, share_of_runs):
        draw, prune = self.random.random(), self.random.random() < 0.3
        if self.random.random() > share_of_runs:
            self.change()
        elif draw < 0.05:
            self.choose_other_layers()
        elif draw < 0.13:
            self.erase()
        elif draw < 0.21:
            self.preview()
        elif draw < 0.45:
            self.kill(prune)
        else:
            self.run(prune)

    def live_through(self, steps, share_of_runs, unique_ids_from=None):
        """Runs take nearly all of the time. The fewer they are, the more changes each one meets."""
        self.run()
        for step in range(steps):
            self.unique_ids |= step == unique_ids_from
            self.step(share_of_runs)
        self.run()
        self.check_folder(self.place.output())
