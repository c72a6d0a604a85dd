"""A new stage is a class and its place in `STAGES`: all else follows from what it declares."""

import json
import pickle
import shutil
import subprocess
import sys
from datetime import UTC, datetime

import pytest

from tagmill.model.runtime.selection import select
from tests.corpora import jsonl, rows, run_job, write
from tests.manual import ROOT

SCRIPT = """
import json, sys
import numpy as np, pyarrow as pa, pyarrow.compute as pc
import tagmill.model.stages as stages
from tagmill.model.annotations.columns import span_lists
from tagmill.model.annotations.schema import Output, spans_with

class Sizes(stages.Stage):
    name, version, needs = "sizes", 1, ("ner",)
    outputs = (
        Output("document", pa.field("characters", pa.int64())),
        Output("sentence", pa.field("openers", spans_with(("rank", pa.int64())))),
        Output("token", pa.field("size", pa.int32())),
        Output("entity", pa.field("shouted", pa.string())),
    )

    def __call__(self, batch):
        firsts = batch.tokens.bounds[:-1]
        fields = {"label": pa.array(["FIRST"] * len(firsts), pa.string()), "rank": pa.array(np.arange(len(firsts)))}
        return {
            "characters": pa.array(map(len, batch.texts), pa.int64()),
            "openers": span_lists(batch.tokens, firsts, firsts, **fields),
            "size": pa.array(batch.tokens.stops - batch.tokens.starts),
            "shouted": pc.utf8_upper(batch.sentences["entities"].values.field("text")),
        }

stages.STAGES += (Sizes,)

import tagmill
from tagmill.jobs.help import _lists
from tagmill.pipelines.interactive.printing import conll_block

model, corpus, output = sys.argv[1:]
annotator = tagmill.load(tasks="sizes")
document, empty = annotator(["Ada Byrne left Lima.", ""])
tagmill.annotate(corpus, output, tasks="sizes", workers=1)
print(json.dumps({
    "tasks": [annotator.tasks, tagmill.load(model, tasks="sizes").tasks, tagmill.load(tasks="all").tasks[-1]],
    "values": [document.characters, empty.characters, document.openers[0].rank, document.tokens[1].size, document.entities[1].shouted],
    "conll": conll_block(document.sentences[0]).splitlines()[0],
    "help": _lists()["tasks"],
    "report": "Commonest openers" in open(tagmill.report(output)).read(),
}))
"""


def test_a_new_stage_reaches_the_schema_the_records_the_help_and_the_views(tmp_path, small_model):
    run_job(write(tmp_path / "old", jsonl({"id": 1, "text": "Tea."})), tmp_path / "out")
    corpus = write(tmp_path / "new", jsonl({"id": 2, "text": "Rye."}))
    shown = json.loads(
        subprocess.check_output([sys.executable, "-c", SCRIPT, small_model, corpus, tmp_path / "out"])
    )
    assert shown["tasks"] == [["ner", "sizes"], ["ner", "sizes"], "sizes"]
    assert shown["values"] == [20, 0, 0, 5, "LIMA"]
    assert shown["conll"] == "Ada\tB-PER\tB-FIRST"
    assert shown["help"].endswith("terms, sizes")
    assert shown["report"]
    assert {row["doc_id"]: row["characters"] for row in rows(tmp_path / "out", "documents")} == {
        "1": 4,
        "2": 4,
    }


@pytest.mark.parametrize(
    ("tasks", "expected"),
    [(None, ["pos", "chunk", "ner", "terms"]), ("ner", ["ner", "terms"]), ("terms", ["terms"])],
)
def test_a_stages_option_adds_it_to_the_tasks(tmp_path, tasks, expected):
    assert select(None, tasks, terms=write(tmp_path / "a", "rye")).tasks == expected


@pytest.fixture(scope="module")
def after(tmp_path_factory):
    """What each step of `headlines.py` has left. The stage's second release gives its table a column."""
    folder = tmp_path_factory.mktemp("headlines")
    shutil.copytree(ROOT / "tests/formats/1/output", folder / "released")
    states = {}
    for release in ("1", "2"):
        command = [sys.executable, "-m", "tests.model.stages.headlines", folder, release]
        states |= pickle.loads(subprocess.check_output(command, cwd=ROOT))
    return states


def names(state):
    """List the table's rows, once every way of reading it has been found to give them."""
    assert state["read"] == state["stored"]
    assert state["queried"] == state["stored"]
    assert {(row["doc_key"], row["doc_id"]) for row in state["stored"]} <= state["documents"]
    return [(row["doc_id"], row["place"], row["name"]) for row in state["stored"]]


FIRST = [("1", "end", "Lima"), ("1", "title", "Angela Merkel"), ("2", "end", "Oslo"), ("4", "end", "Paris")]
LATER = [(str(number), "end", "Rome") for number in range(10, 19)]


def test_a_stages_table_has_what_the_network_found_in_titles_and_chosen_sentences(after):
    assert names(after["first run"]) == FIRST


def test_its_rows_have_their_documents_dates(after):
    dates = {row["doc_id"]: row["document_published"] for row in after["first run"]["stored"]}
    assert dates == {"1": datetime(2020, 5, 4, tzinfo=UTC), "2": None, "4": None}


def test_a_task_that_a_stage_calls_is_not_run_on_every_sentence(after):
    assert after["first run"]["entities"] == [None] * 6


def test_a_stages_table_reaches_a_released_folders_documents_without_their_inputs(after):
    expected = [("1", "end", "Lima"), ("1", "end", "Siemens AG"), ("1", "title", "Rice")]
    assert names(after["released folder"]) == expected


def test_a_stages_table_follows_a_replacement(after):
    assert names(after["edit"]) == [*FIRST[:2], ("2", "end", "Berlin"), FIRST[3]]


def test_a_stages_table_follows_a_prune(after):
    assert names(after["shortened"]) == names(after["edit"])
    assert names(after["prune"]) == [*FIRST[:2], ("2", "end", "Berlin")]


def test_a_stages_table_follows_a_compaction(after):
    assert names(after["nine nights"]) == sorted([*names(after["prune"]), *LATER])
    assert after["nine nights"]["files"] < 8


def test_a_stages_table_follows_an_erase(after):
    assert names(after["erase"]) == [*LATER, ("2", "end", "Berlin")]


def test_a_folder_with_a_stages_table_is_an_input(after):
    assert after["derived"]["stored"] == after["erase"]["stored"]
    assert after["derived"]["summary"]["warnings"] == []


def test_a_table_that_gains_a_column_is_read_before_it_is_migrated(after):
    assert after["new column"]["read"] == [row | {"label": None} for row in after["erase"]["stored"]]
    assert after["new column"]["queried"] == after["new column"]["read"]


def test_a_table_that_gains_a_column_is_migrated_without_annotating(after):
    assert after["migration"]["stored"] == after["new column"]["read"]
    assert names(after["migration"]) == names(after["erase"])
    assert after["migration"]["summary"]["tokens_written"] == 0


def test_a_stages_new_version_fills_the_new_column(after):
    assert after["new version"]["stored"] == [row | {"label": "LOC"} for row in after["erase"]["stored"]]


def test_a_stages_table_goes_only_with_overwrite(after):
    assert "holds headlines, which this run would drop" in after["left out"]["error"]
    assert after["left out"]["stored"] == after["new version"]["stored"]
    assert after["overwrite"]["files"] == 0
    assert after["overwrite"]["documents"] == after["erase"]["documents"]


@pytest.mark.parametrize("reader", ["read", "queried"])
def test_a_table_that_no_run_has_filled_is_an_error_and_not_empty(after, reader):
    assert "headlines" in after["overwrite"][reader]
