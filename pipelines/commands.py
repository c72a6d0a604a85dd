"""The commands over corpora as functions, for the command line and for programs alike.

Importing this loads no heavy library.
"""

import math
import os
from collections.abc import Iterable, Sequence
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

from tagmill.model.base.arguments import (
    Device,
    Folders,
    Name,
    Names,
    Tasks,
    check_choice,
    check_count,
    check_share,
    listed,
)
from tagmill.model.base.errors import InputError, printable
from tagmill.pipelines.sources.layout import DateOrder, ReadOptions

if TYPE_CHECKING:
    from tagmill.model.runtime.selection import Selection
    from tagmill.pipelines.engines.engine import Engine
    from tagmill.pipelines.work.shards import Job

EngineName = Literal["local", "spark", "beam"]
Ids = str | int | Iterable[str | int] | None
DEFAULT_EPOCHS, DEFAULT_WORDS, MAX_REJECT_RATE = 10, 1_000_000, 0.05


def annotate(
    inputs: Names,
    output: Name,
    *,
    model: Folders = None,
    tasks: Tasks = None,
    terms: Names | None = None,
    kb: Name | None = None,
    language: str | None = None,
    engine: EngineName | None = None,
    workers: int | None = None,
    device: Device = "auto",
    pipeline_options: Sequence[str] = (),
    skip: Names | None = None,
    format: str | None = None,
    encoding: str | None = None,
    html: bool = False,
    id_field: str | None = None,
    title_field: str | None = None,
    date_field: str | None = None,
    text_field: str | None = None,
    date_order: DateOrder | None = None,
    shard_bytes: int | None = None,
    max_reject_rate: float = MAX_REJECT_RATE,
    limit: int | None = None,
    prune: bool = False,
    unique_ids: bool = False,
    overwrite: bool = False,
    dry_run: bool = False,
) -> dict[str, Any]:
    """Annotate corpora into Parquet tables. Return the run's summary or, for a dry run, the work to do."""
    from tagmill.model.runtime.selection import select
    from tagmill.pipelines.annotation.run import run
    from tagmill.pipelines.ingest.plan import RunOptions
    from tagmill.pipelines.work.local_copies import local_base

    reading = ReadOptions(
        format=format,
        id_field=id_field,
        title_field=title_field,
        date_field=date_field,
        text_field=text_field,
        date_order=date_order,
        encoding=encoding,
        html=html or None,
    )
    options = RunOptions(
        shard_bytes=shard_bytes,
        max_reject_rate=max_reject_rate,
        overwrite=overwrite,
        prune=prune,
        unique_ids=unique_ids,
        dry_run=dry_run,
        limit=limit,
    )
    job = _job(output, skip, reading, select(model, tasks, terms=terms, kb=local_base(kb)), device, language)
    names = _inputs(inputs)
    with closing(_engine(engine, workers, pipeline_options, job, names)) as chosen:
        return run(names, job, chosen, options)


def tokenize(
    inputs: Names,
    output: Name,
    *,
    language: str | None = None,
    engine: EngineName | None = None,
    workers: int | None = None,
    pipeline_options: Sequence[str] = (),
    skip: Names | None = None,
    format: str | None = None,
    encoding: str | None = None,
    html: bool = False,
    id_field: str | None = None,
    title_field: str | None = None,
    date_field: str | None = None,
    text_field: str | None = None,
    date_order: DateOrder | None = None,
    shard_bytes: int | None = None,
    max_reject_rate: float = MAX_REJECT_RATE,
    limit: int | None = None,
    prune: bool = False,
    unique_ids: bool = False,
    overwrite: bool = False,
    dry_run: bool = False,
) -> dict[str, Any]:
    """Write the same tables as `annotate`, with tokens only."""
    from tagmill.pipelines.annotation.run import run
    from tagmill.pipelines.ingest.plan import RunOptions

    reading = ReadOptions(
        format=format,
        id_field=id_field,
        title_field=title_field,
        date_field=date_field,
        text_field=text_field,
        date_order=date_order,
        encoding=encoding,
        html=html or None,
    )
    options = RunOptions(
        shard_bytes=shard_bytes,
        max_reject_rate=max_reject_rate,
        overwrite=overwrite,
        prune=prune,
        unique_ids=unique_ids,
        dry_run=dry_run,
        limit=limit,
    )
    job, names = _job(output, skip, reading, language=language), _inputs(inputs)
    with closing(_engine(engine, workers, pipeline_options, job, names)) as chosen:
        return run(names, job, chosen, options)


def erase(folder: Name, *, doc_id: Ids = None, doc_key: Ids = None) -> dict[str, Any]:
    """Remove documents from an output folder, and have later runs skip them. Return a run's summary."""
    from tagmill.pipelines.annotation.erase import erase as erase_documents
    from tagmill.pipelines.engines.local import LocalEngine

    ids, keys = (
        [str(each) for each in ([given] if isinstance(given, str | int) else () if given is None else given)]
        for given in (doc_id, doc_key)
    )
    if not (ids or keys):
        raise InputError("Name the documents to erase with --doc-id or --doc-key.")
    return erase_documents(_job(folder, None, ReadOptions()), ids, keys, LocalEngine(None))


def pretrain_lm(
    inputs: Names,
    output: Name,
    *,
    epochs: float | None = None,
    minutes: float | None = None,
    init: Name | None = None,
    recipe: Name | None = None,
    engine: EngineName | None = None,
    workers: int | None = None,
    device: Device = "auto",
    pipeline_options: Sequence[str] = (),
    skip: Names | None = None,
    format: str | None = None,
    encoding: str | None = None,
    html: bool = False,
    text_field: str | None = None,
    max_reject_rate: float = MAX_REJECT_RATE,
) -> dict[str, Any]:
    """Train word vectors. Return their file's name as `vectors`, with `words`, `windows` and `loss`."""
    from tagmill.pipelines.pretraining.run import PretrainOptions, pretrain
    from tagmill.pretrain.settings import Budget

    check_choice("device", device, Device)
    check_share("max_reject_rate", max_reject_rate)
    amounts = [amount for amount in (epochs, minutes) if amount is not None]
    if len(amounts) > 1 or not all(0 < amount < math.inf for amount in amounts):
        raise InputError("Give a positive number to --epochs or to --minutes, not to both.")
    options = PretrainOptions(
        budget=Budget(epochs=epochs if amounts else DEFAULT_EPOCHS, minutes=minutes),
        recipe=None if recipe is None else Path(recipe),
        init=None if init is None else os.fspath(init),
        device=device,
        max_reject_rate=max_reject_rate,
    )
    job, names = (
        _job(
            output,
            skip,
            ReadOptions(format=format, text_field=text_field, encoding=encoding, html=html or None),
        ),
        _inputs(inputs),
    )
    with closing(_engine(engine, workers, pipeline_options, job, names)) as chosen:
        return pretrain(names, job, chosen, options)


def distil(
    inputs: Names,
    output: Name,
    *,
    teacher: Name,
    words: int = DEFAULT_WORDS,
    exclude: Names | None = None,
    workers: int | None = None,
    device: Device = "auto",
    skip: Names | None = None,
    format: str | None = None,
    encoding: str | None = None,
    html: bool = False,
    text_field: str | None = None,
    max_reject_rate: float = MAX_REJECT_RATE,
) -> dict[str, Any]:
    """Have a teacher label a sample of a corpus. Return the sample's `sentences` and `words`."""
    check_choice("device", device, Device)
    check_share("max_reject_rate", max_reject_rate)
    check_count("words", words)
    job, names = (
        _job(
            output,
            skip,
            ReadOptions(format=format, text_field=text_field, encoding=encoding, html=html or None),
        ),
        _inputs(inputs),
    )
    engine = _engine("local", workers, (), job, names)
    from tagmill.pipelines.distillation.run import DistilOptions, label_sample

    options = DistilOptions(
        teacher=os.fspath(teacher),
        words=words,
        exclude=[Path(name) for name in listed(exclude)],
        device=device,
        workers=engine.workers,
        max_reject_rate=max_reject_rate,
    )
    return label_sample(names, job, options)


def build_kb(
    inputs: Names,
    output: Name,
    *,
    link_counts: bool = False,
    engine: EngineName | None = None,
    workers: int | None = None,
    pipeline_options: Sequence[str] = (),
    skip: Names | None = None,
    encoding: str | None = None,
    shard_bytes: int | None = None,
    max_reject_rate: float = MAX_REJECT_RATE,
) -> dict[str, Any]:
    """Build a knowledge base from Wikipedia dumps or tables of names. Return its `names` and `titles`."""
    from tagmill.pipelines.knowledge.run import BuildOptions, build

    check_share("max_reject_rate", max_reject_rate)
    check_count("shard_bytes", shard_bytes)
    options = BuildOptions(link_counts=link_counts, shard_bytes=shard_bytes, max_reject_rate=max_reject_rate)
    job, names = _job(output, skip, ReadOptions(encoding=encoding, wikitext=True)), _inputs(inputs)
    with closing(_engine(engine, workers, pipeline_options, job, names)) as chosen:
        return build(names, job, chosen, options)


def _inputs(inputs: Names) -> list[str]:
    names = listed(inputs)
    if not names:
        raise InputError("Name at least one input.")
    if "" in names:
        raise InputError("An input is the empty string. Is a variable not set?")
    return names


def _job(
    output: Name,
    skip: Names | None,
    reading: ReadOptions,
    selection: "Selection | None" = None,
    device: Device = "cpu",
    language: str | None = None,
) -> "Job":
    from tagmill.model.runtime.selection import Selection
    from tagmill.model.stages.language import language_code
    from tagmill.pipelines.sources.formats import FORMAT_CHOICES
    from tagmill.pipelines.sources.streams.encodings import named_encoding
    from tagmill.pipelines.storage.names import full_name
    from tagmill.pipelines.work.shards import Job

    check_choice("device", device, Device)
    if reading.format is not None:
        check_choice("format", reading.format, FORMAT_CHOICES)
    if reading.date_order is not None:
        check_choice("date_order", reading.date_order, DateOrder)
    if reading.encoding is not None:
        named_encoding(reading.encoding)
    if not os.fspath(output):
        raise InputError("--output is the empty string. Is a variable not set?")
    folder = full_name(os.fspath(output))
    if folder.encode(errors="replace").decode() != folder:
        raise InputError(f"--output {printable(folder)}: the name is not UTF-8. Choose another.")
    selection = replace(
        selection or Selection(), language=None if language is None else language_code(language)
    )
    return Job(
        folder,
        reading,
        selection,
        device if selection.models else "cpu",
        tuple(listed(skip)),
    )


def _engine(
    name: EngineName | None,
    workers: int | None,
    pipeline_options: Sequence[str],
    job: "Job",
    inputs: list[str],
) -> "Engine":
    from tagmill.pipelines.engines import make_engine

    if name is not None:
        check_choice("engine", name, EngineName)
    check_count("workers", workers)
    return make_engine(name, workers, pipeline_options, job.device, [*inputs, job.output])
