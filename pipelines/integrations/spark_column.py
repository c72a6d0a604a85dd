"""A text column of a user's own DataFrame, annotated in Arrow batches."""

import shutil
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache, partial
from pathlib import Path

import pyarrow as pa
from pyspark import TaskContext
from pyspark.sql import DataFrame
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import (
    DataType,
    DateType,
    StringType,
    StructField,
    StructType,
    TimestampNTZType,
    TimestampType,
)

from tagmill.model.annotations.schema import TIMESTAMP
from tagmill.model.annotator import ArrowAnnotator
from tagmill.model.base.arguments import Device, Folders, Name, Names, Tasks, check_choice
from tagmill.model.base.errors import InputError
from tagmill.model.runtime.backend import Backend
from tagmill.model.runtime.devices import choose_backend
from tagmill.model.runtime.selection import ChosenStage, Selection, select
from tagmill.model.stages.schema import SENTENCE
from tagmill.model.stored.selection import ChosenModel
from tagmill.pipelines.engines.spark_executors import (
    assigned_gpu,
    is_local,
    received_file,
    send_code,
    send_file,
    sent_files,
)
from tagmill.pipelines.interactive.annotator import batches_of, sentence_lists
from tagmill.pipelines.work.local_copies import local_base
from tagmill.pipelines.work.shipping import pack, unpacked


def annotate(
    frame: DataFrame,
    column: str = "text",
    *,
    output_column: str = "sentences",
    date_column: str | None = None,
    model: Folders = None,
    tasks: Tasks = None,
    terms: Names | None = None,
    kb: Name | None = None,
    device: Device = "auto",
) -> DataFrame:
    """Add a column that lists each text's sentences, like rows of the `sentences` table. Null stays null.

    `date_column` says when each text was published.
    """
    check_choice("device", device, Device)
    names = [name.lower() for name in frame.columns]  # Spark ignores their case.
    place = _place(frame, column, "column", StringType)
    date_types = DateType, TimestampType, TimestampNTZType
    date_place = None if date_column is None else _place(frame, date_column, "date_column", *date_types)
    if output_column.lower() in names:
        raise InputError(f'There is a column "{output_column}" already. Name another with output_column=.')
    selection = select(model, tasks, terms=terms, kb=local_base(kb))
    context = getattr(frame.sparkSession, "_sc", None)  # Spark Connect has none.
    is_sent = context is None or not is_local(str(context.master))
    if is_sent:
        cluster = context or frame.sparkSession
        send_code(cluster)
        for chosen in selection.models:
            send_file(cluster, _packed(chosen))
        for stage in selection.stages:
            if stage.file:
                send_file(cluster, _copied(stage.file, _mapped_name(stage)))
    added = StructField(output_column, from_arrow_type(pa.list_(pa.struct(SENTENCE))))
    # The stages' resources travel with the function, which Spark broadcasts if it is large.
    work = partial(_annotate_batches, selection, device, is_sent, place, date_place)
    # Spark looks columns up by name here, which fails on names that have dots or repeat.
    plain = frame.toDF(*(f"c{number}" for number in range(len(names))))
    return plain.mapInArrow(work, StructType([*plain.schema, added])).toDF(*frame.columns, output_column)


def _place(frame: DataFrame, column: str, parameter: str, *types: type[DataType]) -> int:
    names = [name.lower() for name in frame.columns]
    if column.lower() not in names:
        raise InputError(
            f'No column "{column}" (found: {", ".join(frame.columns)}). Name yours with {parameter}=.'
        )
    place = frame.columns.index(column) if column in frame.columns else names.index(column.lower())
    if not isinstance(kind := frame.schema[place].dataType, types):
        wanted = " or ".join(each.typeName() for each in types)
        raise InputError(f'The column "{column}" is {kind.simpleString()}, not {wanted}. Cast it first.')
    return place


def _packed(model: ChosenModel) -> Path:
    if not (path := sent_files() / _archive(model)).exists():
        pack(model, path)
    return path


def _archive(model: ChosenModel) -> str:
    return f"tagmill-{model.hash}.zip"


def _copied(file: Path, name: str) -> Path:
    """Spark tells files apart by their names alone."""
    if not (path := sent_files() / name).exists():
        shutil.copyfile(file, path)
    return path


def _mapped_name(stage: ChosenStage) -> str:
    return f"tagmill-{stage.identity}.bin"


@lru_cache(maxsize=2)
def _annotator(selection: Selection, backend: Backend, is_sent: bool) -> ArrowAnnotator:
    if not is_sent:
        return ArrowAnnotator(selection, backend)
    stages = tuple(replace(s, file=s.file and received_file(_mapped_name(s))) for s in selection.stages)
    with unpacked(selection.models, lambda model: received_file(_archive(model)).read_bytes()) as local:
        return ArrowAnnotator(replace(selection, models=local, stages=stages), backend)


def _annotate_batches(
    selection: Selection,
    device: Device,
    is_sent: bool,
    place: int,
    date_place: int | None,
    batches: Iterator[pa.RecordBatch],
) -> Iterator[pa.RecordBatch]:
    task = TaskContext.get()
    annotator = _annotator(selection, choose_backend(device, assigned_gpu(task) if task else None), is_sent)
    for batch in batches:
        done = 0
        # Spark lets a string hold bytes that are not UTF-8.
        encoded = batch[place].cast(pa.large_binary()).to_pylist()
        for texts in batches_of((text or b"").decode(errors="replace") for text in encoded):
            rows = batch.slice(done, len(texts))
            done += len(texts)
            published = [] if date_place is None else rows[date_place].cast(TIMESTAMP).to_pylist()
            parts = annotator.annotate(texts, published=published)
            yield rows.append_column("added", sentence_lists(parts, len(texts), rows[place].is_null()))
