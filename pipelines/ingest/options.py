"""A run must not take data away by leaving out an option (rule 6)."""

from collections.abc import Iterable

from tagmill.model.base.errors import InputError
from tagmill.pipelines.sources.layout import ReadOptions
from tagmill.pipelines.tables.snapshot import Input, StoredShard
from tagmill.pipelines.work.shards import Job

UNKNOWN = "unknown"  # In an input's options: they are known only by this hash.
_DEFAULTS = {"id_field": "id", "title_field": "title", "text_field": "text"}


def check_no_option_is_dropped(stored: Iterable[Input], reading: ReadOptions) -> None:
    given = reading.given
    for each in stored:
        for name, value in each.options.items():
            if name == UNKNOWN:
                raise InputError(
                    f"{each.name} was read with an option that this run changes or leaves out, such as "
                    "--date-field, --id-field or --html. Give the same options, or --overwrite."
                )
            if name not in given and value != _DEFAULTS.get(name):
                option = f"--{name.replace('_', '-')}{'' if value is True else f' {value}'}"
                raise InputError(
                    f"{each.name} was read with {option}, which this run leaves out. "
                    "Give it again, or --overwrite."
                )


def check_no_layer_is_dropped(shards: Iterable[StoredShard], job: Job) -> None:
    tasks, language = job.selection.tasks, job.selection.language
    for shard in shards:
        if dropped := [task for task in shard.tasks if task not in tasks]:
            raise InputError(
                f"{job.output} holds {', '.join(dropped)}, which this run would drop. "
                "Use another --output, or --overwrite."
            )
        if language not in (None, shard.stamp["language"]):
            raise InputError(
                f"{job.output} holds sentences in other languages, which --language {language} "
                "would drop. Use another --output, or --overwrite."
            )
