"""Help that groups the options, lists the tasks and formats from their declarations, and gives examples."""

from collections import defaultdict
from typing import Any

from typer.core import TyperCommand, TyperGroup

_FIRST_STEPS = [
    'tag "Acme Corp may buy Widget Inc."',
    "annotate news.jsonl --output tables --limit 100",
    "report tables",
]
_EXAMPLES = {
    "annotate": [
        "news.csv --output trial --text-field body --limit 100",
        "corpus/ --output tables --tasks ner,link,tone --prune",
    ],
    "tokenize": ["corpus/ --output tokens"],
    "tag": ['"Acme Corp may buy Widget Inc."', '--tasks date,amount "It paid $3 million in May 2021."'],
    "query": [
        'tables "SELECT label, count(*) FROM entities GROUP BY ALL"',
        "tables -f deals.sql --format csv",
    ],
    "report": ["tables"],
    "erase": ["tables --doc-id 4711"],
    "build-kb": ["enwiki-pages-articles.xml.bz2 --output base"],
    "pretrain-lm": ["corpus/ --output vectors --minutes 30"],
    "neighbors": ["vectors france xbox"],
    "distil": ["corpus/ --teacher dslim/bert-base-NER --output labelled"],
    "train": ["tickets.csv --task complaint --output complaint", "recipe.toml --output mine"],
    "evaluate": ["test.conllu --task dep"],
}


class Group(TyperGroup):
    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        _write_examples(formatter, _FIRST_STEPS)


class Command(TyperCommand):
    def format_options(self, ctx: Any, formatter: Any) -> None:
        """Typer's plain help ignores `rich_help_panel`."""
        sections: dict[str, list[tuple[str, str]]] = defaultdict(list, Arguments=[], Options=[])
        for parameter in self.get_params(ctx):
            if "{" in (text := getattr(parameter, "help", None) or ""):
                parameter.help = text.format(**_lists())  # type: ignore[attr-defined]
            if not (record := parameter.get_help_record(ctx)):
                continue
            if parameter.param_type_name == "argument":  # Typer would add its Python type.
                sections["Arguments"].append((parameter.metavar or str(parameter.name).upper(), record[1]))
            else:
                sections[getattr(parameter, "rich_help_panel", None) or "Options"].append(record)
        for heading, records in sections.items():
            with formatter.section(heading):
                formatter.write_dl(records)

    def format_epilog(self, ctx: Any, formatter: Any) -> None:
        _write_examples(formatter, [f"{self.name} {arguments}" for arguments in _EXAMPLES[str(self.name)]])


def _write_examples(formatter: Any, commands: list[str]) -> None:
    with formatter.section("Examples" if len(commands) > 1 else "Example"):
        for command in commands:
            formatter.write(f"  tagmill {command}\n")  # Never wrapped, so that it can be pasted.


def _lists() -> dict[str, str]:
    """Only `--help` needs these imports."""
    from tagmill.model.runtime.selection import DEFAULT_TASKS, SHOWN_TASKS
    from tagmill.model.stages import STAGES
    from tagmill.model.stored.selection import offered_tasks
    from tagmill.pipelines.sources.formats import FORMAT_CHOICES

    learned = offered_tasks([])
    return {
        "tasks": ", ".join([*learned, *(stage.name for stage in STAGES)]),
        "learned_tasks": ", ".join(learned),
        "default_tasks": ",".join(DEFAULT_TASKS),
        "shown_tasks": ",".join(SHOWN_TASKS),
        "formats": ", ".join(FORMAT_CHOICES),
    }
