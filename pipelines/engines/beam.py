"""One Beam element a shard, on any runner."""

import logging
from collections.abc import Sequence
from itertools import pairwise

import apache_beam as beam
from apache_beam.options.pipeline_options import PipelineOptions

from tagmill.model.errors import InputError, cause_of
from tagmill.pipelines.engines.engine import Unit, Work
from tagmill.pipelines.engines.local import LocalEngine, usable_cores
from tagmill.pipelines.shards import Report

_PLANNED_WORKERS = 32


class BeamEngine:
    name = "beam"

    def __init__(self, workers: int | None, arguments: Sequence[str]) -> None:
        self._arguments, self._asked_for = list(arguments), workers
        given = _checked_options(arguments)
        self._is_local = given.get("runner") is None
        self.workers = workers or (usable_cores() if self._is_local else _PLANNED_WORKERS)

    def run(self, work: Work[Unit], units: Sequence[Unit], report: Report) -> dict[str, str]:
        arguments = self._arguments
        if self._is_local:
            # Beam's own default downloads a runner. Kernels release the GIL, so threads do well.
            workers = min(self.workers, len(units))
            defaults = ["--runner=FnApiRunner", "--direct_running_mode=multi_threading"]
            arguments = [*defaults, f"--direct_num_workers={workers}", *arguments]
        try:
            with beam.Pipeline(options=PipelineOptions(arguments)) as pipeline:
                _ = (
                    pipeline
                    | "Shards" >> beam.Create(units, reshuffle=False)
                    | "Spread" >> beam.Reshuffle()  # Or one worker would take them all.
                    | "Process" >> beam.Map(work)
                )
        except Exception as error:  # Each runner fails with exceptions of its own.
            cause = str(error).strip().rpartition("\n")[2] or cause_of(error)
            return dict.fromkeys((unit.name for unit in units), f"Beam failed ({cause})")
        return {}

    def trainer(self) -> LocalEngine:
        """Beam cannot keep workers in step, so training runs on the launching machine."""
        return LocalEngine(self._asked_for)

    def close(self) -> None:
        pass


def _checked_options(arguments: Sequence[str]) -> dict[str, object]:
    """Beam only warns of an option that it does not know, such as a misspelling of one of ours."""
    logging.getLogger("apache_beam.options.pipeline_options").setLevel(logging.ERROR)
    known = PipelineOptions([]).get_all_options()
    given: dict[str, object] = PipelineOptions(list(arguments)).get_all_options(
        drop_default=True, retain_unknown_options=True
    )
    if unknown := [name for name in given if name not in known]:
        raise InputError(f"No such option in tagmill or Beam: --{unknown[0]}. See --help.")
    for flag, value in pairwise(arguments):
        if not value.startswith("-") and isinstance(known.get(flag.removeprefix("--")), bool):
            raise InputError(f"{flag} takes no value. If {value} is an input, put it first.")
    return given
