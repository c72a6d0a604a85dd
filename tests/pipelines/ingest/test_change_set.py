"""The decision of a night, on rows in memory. A record is written "id:text", or "text" if it has no id."""

import random
from collections import Counter
from hashlib import blake2b

import duckdb
import pyarrow as pa
import pytest

from tagmill.pipelines.ingest import followers
from tagmill.pipelines.ingest.change_set import Reach, decide
from tagmill.pipelines.ingest.ledger import LEDGER
from tagmill.pipelines.ingest.likeness import are_versions
from tagmill.pipelines.ingest.night import Arrival, Holder, Night, StagedPiece


def hashed(text, size=12):
    return blake2b(text.encode(), digest_size=size).digest()


def ledger_of(shard, files, first_input, run, known=()):
    """Each record's key is its shard, file, position and self. What follows a slash is another field."""
    return [
        {
            "shard": shard,
            "doc_key": f"{shard} {name} {position} {record.partition('/')[0]}",
            "input": number,
            "piece": 0,
            "position": position,
            "run": run,
            "id": hashed(record.partition(":")[0]) if ":" in record else None,
            "content": (content := hashed(record.partition("/")[0])),
            "fields": hashed(record.partition("/")[2], 8),
            "is_reject": False,
            "is_held": True,
            "is_current": content not in known,
            "is_named": content not in known,
        }
        for number, (name, records) in enumerate(files.items(), first_input)
        for position, record in enumerate(records.split())
    ]


def night(before, read, gone=(), prune=False, erased=(), **options):
    """Return the change set, and the ledger after it."""
    stored = ledger_of("old", before, 0, run=1)
    staged = ledger_of("new", read, 100, run=2, known={row["content"] for row in stored})
    numbers = {name: number for number, name in enumerate(before)}
    holders = [
        Holder(
            input=number,
            name=name,
            most_documents=len(before[name].split()),
            is_gone=name in gone,
            is_prunable=prune and (name in gone or name in read),
        )
        for name, number in numbers.items()
    ]
    arrivals = [
        Arrival(
            input=number,
            name=name,
            pieces=[StagedPiece(shard="new", start=0, documents=len(records.split()))],
            previous=numbers.get(name),
            is_prunable=prune,
        )
        for number, (name, records) in enumerate(read.items(), 100)
    ]
    db = duckdb.connect()
    for view, rows in (("stored", stored), ("staged", staged)):
        db.from_arrow(pa.Table.from_pylist(rows, LEDGER)).create(view)
    described = Night(run=2, holders=holders, arrivals=arrivals, erased=set(map(hashed, erased)), **options)
    changes = decide(db, described, lambda refs: {ref: ref[1].split()[-1].rpartition(":")[2] for ref in refs})
    changed = [row for _, rows in changes.rows for row in rows.read_all().to_pylist()]
    replaced = {(row["shard"], row["doc_key"]) for row in changed}
    annotated = [row for row in staged if row["is_current"]]
    rows = [row for row in (*stored, *annotated) if (row["shard"], row["doc_key"]) not in replaced] + changed
    return changes, rows


def keys_of(rows):
    return sorted(row["doc_key"] for row in rows if row["is_named"])


def standing(*arguments, **options):
    return Counter(key.split()[-1] for key in keys_of(night(*arguments, **options)[1]))


def records(written):
    return Counter(written.split())


@pytest.mark.parametrize(
    ("before", "read", "expected"),
    [
        ({"a": "1:x 2:y"}, {"b": "2:y 3:z"}, "1:x 2:y 3:z"),
        ({}, {"a": "1:x 2:y", "b": "2:y", "c": "2:y 1:x"}, "1:x 2:y"),
        ({"a": "1:x"}, {"b": "1:x 1:x", "c": "1:x 1:x"}, "1:x 1:x"),
        ({"a": "1:x 2:y"}, {"b": "1:z"}, "1:x 2:y 1:z"),
        ({"a": "p thanks q"}, {"b": "r thanks s"}, "p q r s thanks thanks"),
        ({"a": "thanks q"}, {"b": "thanks s"}, "q s thanks thanks"),
        ({"a": "p good nice q"}, {"b": "r good nice s"}, "p q r s good good nice nice"),
        ({"a": "p ok ok ok q"}, {"b": "r ok ok ok s"}, "p q r s ok ok ok ok ok ok"),
        ({"a": "p thanks q"}, {"b": "thanks"}, "p thanks q"),
        ({"a": "p q r s"}, {"b": "r s t u"}, "p q r s t u"),
        ({"a": "p q r"}, {"b": "s p q r t"}, "p q r s t"),
        ({"a": "p ok q ok", "b": "r ok s"}, {"c": "p ok q ok r ok s"}, "p q r s ok ok ok"),
    ],
)
def test_a_copy_stands_once(before, read, expected):
    assert standing(before, read) == records(expected)


@pytest.mark.parametrize(
    ("old", "new", "expected"),
    [
        ("1:x 2:y", "1:x 2:z", "1:x 2:z"),
        ("1:x", "1:z", "1:z"),
        ("1:x 2:y 3:z", "2:y", "1:x 2:y 3:z"),
        ("1:x 2:y", "1:p 2:q", "1:x 2:y 1:p 2:q"),
        ("1:x 2:y 1:p 2:q", "1:p 2:q 1:r 2:s", "1:x 2:y 1:p 2:q 1:r 2:s"),
        ("1:x 2:y 1:p 2:q", "1:x 2:y 1:r 2:q", "1:x 2:y 1:r 2:q"),
        ("p q r", "p z r", "p z r"),
        ("p q r s", "q z s t", "p q z s t"),
        ("p q r s t", "s t u v w", "p q r s t u v w"),
        ("t s r q p", "w v u t s", "p q r s t u v w"),
        ("p q", "q r", "p q r"),
        ("thanks p q r", "thanks s t u", "p q r s t u thanks thanks"),
        ("p ok q ok r", "r ok ok q p", "p q r ok ok"),
        ("p ok q r s t", "q r s t u ok v", "p q r s t u v ok ok"),
        ("p q ok r s t", "p x ok y s t", "p x ok y s t"),
    ],
)
def test_only_a_new_version_replaces_a_document(old, new, expected):
    assert standing({"a": old}, {"a": new}) == records(expected)


def test_a_replaced_document_stays_while_another_input_holds_it():
    assert standing({"a": "1:x 2:y"}, {"a": "1:x 2:z", "b": "1:x 2:y"}) == records("1:x 2:y 2:z")


def test_a_moved_record_keeps_its_own_key_and_not_its_twins():
    _, rows = night({"a": "p ok q", "b": "r ok s"}, {"c": "r ok s"}, gone=["a", "b"], prune=True)
    assert keys_of(rows) == ["old b 0 r", "old b 1 ok", "old b 2 s"]


def test_a_night_with_no_copies_changes_no_shard():
    changes, _ = night({"a": "1:x thanks p"}, {"b": "2:y q"})
    assert changes.reach == {}


def test_a_move_leaves_the_annotations_alone():
    changes, _ = night({"a": "1:x 2:y"}, {"b": "1:x 2:y"}, gone=["a"])
    assert changes.reach == {"old": Reach.DOCUMENTS, "new": Reach.LEDGER}


def test_other_fields_update_a_document_under_its_key():
    changes, rows = night({"a": "1:x/monday"}, {"b": "1:x/tuesday"})
    assert keys_of(rows) == ["old a 0 1:x"]
    assert changes.documents["updated"] == 1


@pytest.mark.parametrize(
    ("read", "gone", "expected"),
    [({"a": "1:x"}, [], "1:x 3:z"), ({}, ["a"], "3:z"), ({"c": "2:y"}, ["a"], "2:y 3:z")],
)
def test_pruning_removes_what_no_input_holds(read, gone, expected):
    assert standing({"a": "1:x 2:y", "b": "3:z"}, read, gone, prune=True) == records(expected)


@pytest.mark.parametrize(
    ("before", "read", "expected"),
    [
        ({"b": "1:x"}, {"a": "1:y"}, "1:y"),
        ({}, {"a": "1:x", "b": "1:y"}, "1:y"),
        ({}, {"a": "1:x 1:y 2:z 2:z"}, "1:y 2:z"),
        ({"a": "1:x", "b": "1:y p"}, {"c": "q"}, "1:y p q"),
    ],
)
def test_with_unique_ids_the_latest_record_stands(before, read, expected):
    assert standing(before, read, unique_ids=True) == records(expected)


@pytest.mark.parametrize(
    "seed", [0, 1, 2, *(pytest.param(seed, marks=pytest.mark.slow) for seed in range(3, 60))]
)
def test_setting_followers_aside_changes_no_result(seed, monkeypatch):
    draw = random.Random(seed)
    ids = draw.choice([lambda _: "", lambda n: f"{n}:", lambda n: f"{n % 40}:"])
    old = [f"{ids(n)}{'ok' if draw.random() < 0.05 else f't{n}'}" for n in range(160)]
    edits = [lambda _: "", lambda r: f"{r}x", lambda r: f"{r}/later", lambda r: f"{r} {r}"]
    new = [draw.choice(edits)(record) if draw.random() < 0.05 else record for record in old]
    before = {"a": " ".join(old[:80]), "b": " ".join(old[80:120])}
    read = {
        "a": " ".join(new[draw.choice([0, 40]) : draw.choice([80, 100, 160])]),
        "c": " ".join(new[draw.choice([100, 130]) :]),
    }
    options = {"gone": draw.choice([[], ["b"], ["b"]]), "prune": draw.random() < 0.5, "erased": [old[60]]}
    if len(set(map(ids, range(160)))) == 160:
        options |= {"unique_ids": True, "had_unique_ids": True}
    results = []
    for fewest in (0, 10_000):
        monkeypatch.setattr(followers, "FEWEST_AFFECTED", fewest)
        changes, rows = night(before, read, **options)
        rows = [row for row in rows if row["input"] is not None]
        ledger = sorted(repr([row.get(name) for name in LEDGER.names]) for row in rows)
        results.append((ledger, changes.reach, changes.documents, changes.continued))
    assert results[0] == results[1]


def test_a_tombstone_removes_every_equal_document():
    assert standing({"a": "1:x 2:y 1:x"}, {}, erased=["1:x"]) == records("2:y")


@pytest.mark.parametrize(
    ("template", "edited", "expected"),
    [
        ("Order {} left the depot at noon.", lambda n: f"Order {n} left the depot at midday.", True),
        ("Order {} left the depot at noon.", lambda n: f"Order {n + 50} left the depot at noon.", False),
        ("Order {} left the depot at noon.", lambda n: f"Rain fell on field {n}.", False),
    ],
)
def test_a_logs_next_lines_are_no_versions_of_its_last(template, edited, expected):
    assert are_versions([(template.format(n), edited(n)) for n in range(5)]) == expected
