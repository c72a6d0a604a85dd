"""What a run reads, decided from a survey that no file stands behind."""

from dataclasses import replace

import pytest

from tagmill.model.base.errors import InputError
from tagmill.pipelines.ingest.absences import Absence
from tagmill.pipelines.ingest.plan import RunOptions, plan_reads
from tagmill.pipelines.ingest.survey import Prefix, Survey, reader_versions
from tagmill.pipelines.sources.inputs import Inputs
from tagmill.pipelines.sources.layout import Layout, ReadOptions
from tagmill.pipelines.storage.store import StoredFile
from tagmill.pipelines.tables.snapshot import Extent, Input, Snapshot
from tagmill.pipelines.work.counts import Counts
from tagmill.pipelines.work.planning import Inspection

LOG = Input(
    file=StoredFile("/in/log", 100, "monday"),
    extents=[Extent(start=0, stop=99, at_line_end=True, content="hash", counts=Counts(read=3, written=3))],
    format="jsonl",
    readers=reader_versions(["jsonl"]),
)
SAME_START = {"/in/log": Prefix(lines=2, ends_with_a_row=True)}


def plan(name="/in/log", size=150, stored=LOG, options=None, **found):
    inputs = Inputs(files={name: StoredFile(name, size, "tuesday")}, roots={"/in/"})
    findings = {name: Inspection(Layout(format="jsonl"), "head", size - 1)}
    survey = Survey(inputs=inputs, findings=findings, **found)
    return plan_reads(Snapshot(inputs={7: stored}), survey, ReadOptions(), options or RunOptions())


def test_a_touched_file_is_not_read():
    planned = plan(size=100, prefixes=SAME_START)
    assert planned.reads == {}
    assert planned.inputs[7].file.version == "tuesday"


def test_a_grown_file_is_read_from_its_last_line_end():
    (read,) = plan(prefixes=SAME_START).reads.values()
    assert (read.start, read.first_line) == (99, 3)


def test_a_rewritten_file_is_read_whole():
    (read,) = plan().reads.values()
    assert (read.start, read.previous, read.has_previous_bytes) == (0, 7, False)


@pytest.mark.parametrize(("absences", "previous"), [({"/in/log": Absence()}, 7), ({}, None)])
def test_a_namesake_elsewhere_may_be_a_move_only_if_the_file_is_gone(absences, previous):
    assert plan("/in/2024/log", absences=absences).reads["/in/2024/log"].previous == previous


@pytest.mark.parametrize(
    ("absence", "is_prunable"), [(Absence(), True), (Absence(doubt="Unmounted."), False)]
)
def test_only_a_sure_absence_prunes(absence, is_prunable):
    planned = plan("/in/other", options=RunOptions(prune=True), absences={"/in/log": absence})
    assert ("/in/log" in planned.prunable) == is_prunable


def test_leaving_out_an_option_is_refused():
    with pytest.raises(InputError, match="was read with --date-field day, which this run leaves out"):
        plan(stored=replace(LOG, options={"date_field": "day"}))
