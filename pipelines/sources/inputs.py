"""From what the user typed to a list of files."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from fnmatch import fnmatchcase
from itertools import combinations

from tagmill.model.base.errors import InputError, cause_of
from tagmill.model.stages import STAGES
from tagmill.pipelines.storage import store_for
from tagmill.pipelines.storage.names import full_name
from tagmill.pipelines.storage.store import StoredFile, Walk

HIDDEN = "hidden file"
_OUTPUT_PARTS = (
    *(f"{table}/" for table in ("documents", "sentences", "rejects")),
    *(f"{table.name}/" for stage in STAGES for table in stage.tables),
    "_",
)
_TABLE_FILE = re.compile(r"(.*)/documents/[0-9a-f]{16}-[0-9a-f]{16}\.parquet")
_WILDCARD = re.compile(r"[*?\[]")
# What editors, browsers and copying tools call a backup, or a file that they are still writing.
_TEMPORARY = re.compile(
    r"(?:~|/#[^/]*#|\.(?:bak|orig|sw[op]|te?mp|part|partial|filepart|crdownload|download|inprogress|_COPYING_))\Z",
    re.IGNORECASE,
)


@dataclass
class Inputs:
    files: dict[str, StoredFile] = field(default_factory=dict)
    named: set[str] = field(default_factory=set)  # given by name, not found in a folder or by a glob
    folders: set[str] = field(default_factory=set)  # those that hold the files
    roots: set[str] = field(default_factory=set)  # the starts of names that were listed
    skipped: Counter[str] = field(default_factory=Counter)
    empty: list[str] = field(default_factory=list)  # a line for each argument that names no file
    failures: list[str] = field(default_factory=list)  # a line for each folder that cannot be listed

    @property
    def identity(self) -> list[dict[str, object]]:
        """Describe the files as stored settings do."""
        return [
            {"name": file.name, "size": file.size, "version": file.version} for file in self.files.values()
        ]


def list_inputs(
    typed: Sequence[str], output: str, skip: Sequence[str] = (), may_be_empty: bool = False
) -> Inputs:
    """Expand folders and globs. A file that is reached twice counts once."""
    inputs = Inputs()
    for argument in typed:
        name = full_name(argument)
        if name == output or f"{name}/".startswith(f"{output}/documents/"):
            raise InputError(f"{argument} is this run's own output. Give --output another folder.")
        try:
            found = list(_expand(name, inputs, output, skip))
        except OSError as error:
            raise InputError(f"{error.filename or argument}: {cause_of(error)}.") from None
        if not found:
            problem = "nothing matches" if _WILDCARD.search(argument) else "no such file, or an empty folder"
            inputs.empty.append(f"{argument}: {problem}.")
            if not may_be_empty:
                raise InputError(inputs.empty[0])
        for file in found:
            if file is not None:
                real = full_name(file.name)
                inputs.files[real] = replace(file, name=real)
    inputs.files = dict(sorted(inputs.files.items()))
    inputs.folders = {name.rpartition("/")[0] for name in inputs.files}
    return inputs


def is_hidden(path: str) -> bool:
    """Tell whether a relative path has a part like `.git` or `_SUCCESS`, which Spark ignores too."""
    return any(part.startswith((".", "_")) and part not in (".", "..") for part in path.split("/"))


def _is_skipped(root: str, name: str, patterns: Sequence[str]) -> bool:
    """A pattern may match the full name, or any run of the parts below the root."""
    parts = name.removeprefix(root[: root.rfind("/") + 1]).split("/") if patterns else []
    runs = [name, *("/".join(parts[a:b]) for a, b in combinations(range(len(parts) + 1), 2))]
    return any(
        fnmatchcase(run, pattern.removeprefix("./").rstrip("/")) for pattern in patterns for run in runs
    )


def _expand(name: str, inputs: Inputs, output: str, skip: Sequence[str]) -> Iterator[StoredFile | None]:
    """Yield the files under a name, and None for each that is passed over."""
    store = store_for(name)
    if file := store.stat(name):
        if _is_skipped(name, name, skip):
            inputs.skipped["--skip"] += 1
            yield None
        else:
            inputs.named.add(name)
            yield file
        return
    root, errors = f"{name}/", list[OSError]()

    def enters(folder: str) -> bool:
        base = folder.rpartition("/")[2]
        return not (is_hidden(base) or _is_skipped(root, folder, skip))

    how = Walk(enters=enters, on_error=errors.append)
    files = list(store.walk(name, how))
    if not files and (wildcard := _WILDCARD.search(name)):
        root = name[: wildcard.start()]  # What the user typed is never hidden.
        files = list(dict.fromkeys(store.glob(name, how)))
    if errors and not files:
        raise errors[0]
    inputs.failures += [f"{error.filename}: {cause_of(error)}. --skip leaves it out." for error in errors]
    inputs.roots.add(root)
    for file in _without_tables(files, output):
        if file and (reason := _reason_to_skip(root, file.name, skip)):
            inputs.skipped[reason] += 1
            file = None
        yield file


def _without_tables(files: list[StoredFile], output: str) -> Iterator[StoredFile | None]:
    """Of an earlier run's output, only the documents are a corpus. Of this run's, nothing is."""
    files = [file for file in files if not _is_output_of(output, file.name)]
    earlier = {match[1] for file in files if (match := _TABLE_FILE.fullmatch(file.name))}
    for root in earlier:
        store = store_for(root)
        if not store.stat(f"{root}/_SUCCESS") and any(store.walk(f"{root}/sentences")):
            raise InputError(
                f"{root} is unfinished tagmill output. Run the command that made it again, with no --limit."
            )
    for file in files:
        is_corpus = _TABLE_FILE.fullmatch(file.name) or not any(_is_output_of(r, file.name) for r in earlier)
        yield file if is_corpus else None


def _is_output_of(root: str, name: str) -> bool:
    return name.startswith(f"{root}/") and name[len(root) + 1 :].startswith(_OUTPUT_PARTS)


def _reason_to_skip(root: str, name: str, skip: Sequence[str]) -> str | None:
    below = name.removeprefix(root)
    if is_hidden(below if root.endswith("/") else below.partition("/")[2]):
        return HIDDEN
    if _is_skipped(root, name, skip):
        return "--skip"
    return "temporary file" if _TEMPORARY.search(name) else None
