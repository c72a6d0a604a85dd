"""Small corpora, and ways to run tagmill on them and read the result."""

import json
import signal
import subprocess
import time
from itertools import pairwise
from pathlib import Path
from types import SimpleNamespace
from xml.sax.saxutils import escape

import pyarrow.parquet as pq

from tagmill.model.runtime.selection import Selection, select
from tagmill.pipelines.annotation.run import run
from tagmill.pipelines.engines.local import LocalEngine
from tagmill.pipelines.ingest.plan import RunOptions
from tagmill.pipelines.sources.detect import detect
from tagmill.pipelines.sources.layout import ReadOptions
from tagmill.pipelines.sources.read import read
from tagmill.pipelines.sources.records import SourceDocument
from tagmill.pipelines.sources.streams.segments import Source
from tagmill.pipelines.work.counts import Counts
from tagmill.pipelines.work.shards import Job

WIKI_HEADER = """<mediawiki xmlns="http://www.mediawiki.org/xml/export-0.10/" version="0.10">
<siteinfo><namespaces>
<namespace key="0" case="first-letter" />
<namespace key="4" case="first-letter">Wikipedia</namespace>
</namespaces></siteinfo>
"""


def revision(text, time="2020-01-02T03:04:05Z"):
    return (
        f"<revision><id>900</id><timestamp>{time}</timestamp><contributor><id>77</id></contributor>\n"
        f'<text xml:space="preserve">{escape(text)}</text></revision>\n'
    )


def page(number, title, text=None, inside="<ns>0</ns>"):
    body = "" if text is None else revision(text)
    return f"<page>\n<title>{title}</title><id>{number}</id>{inside}\n{body}</page>\n"


def dump(*pages):
    return WIKI_HEADER + "".join(pages) + "</mediawiki>\n"


def jsonl(*rows):
    rows = [{"text": row} if isinstance(row, str) else row for row in rows]
    return "".join(json.dumps(row, ensure_ascii=False) + "\n" for row in rows)


def news(count, first=0):
    return jsonl(
        *({"id": n, "text": f"Ada sold rice in Lima. It cost {n}."} for n in range(first, first + count))
    )


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def items(path, cuts=(), **options):
    """Read a file as the workers would that were given the ranges between `cuts`."""
    size, options = path.stat().st_size, ReadOptions(**options)
    with path.open("rb") as file:
        layout = detect(str(path), file, size, options, named=True)
        edges = [0, *([] if layout.indivisible else sorted({c for c in cuts if 0 < c < size})), size]
        sources = (Source(str(path), file, size, layout, options, *ends) for ends in pairwise(edges))
        return [item for source in sources for item in read(source)]


def documents(path, **options):
    return [item for item in items(path, **options) if isinstance(item, SourceDocument)]


def run_job(inputs, output, tasks=None, models=(), workers=1, reading=None, terms=None, **options):
    """Annotate or, with no tasks and no models, tokenize."""
    chosen = select(models, tasks, terms=terms) if tasks or models else Selection()
    inputs = inputs if isinstance(inputs, list) else [inputs]
    job = Job(str(output), ReadOptions(**reading or {}), chosen)
    summary = run([str(name) for name in inputs], job, LocalEngine(workers), RunOptions(**options))
    return SimpleNamespace(**summary | {"counts": Counts(**summary["counts"])})


def summaries(output):
    return [json.loads(file.read_text()) for file in sorted(Path(output, "_runs").iterdir())]


def rows(output, table):
    """Read a table as users do, by its glob, in a fixed order and without the time of annotating."""
    found = [row for file in Path(output, table).glob("*.parquet") for row in pq.read_table(file).to_pylist()]
    found = [{name: value for name, value in row.items() if name != "annotated_at"} for row in found]
    return sorted(found, key=lambda row: (row.get("doc_key") or row["excerpt"], row.get("sentence")))


def ids(output):
    return sorted(int(row["doc_id"]) for row in rows(output, "documents"))


def kill_after(command, is_time):
    with subprocess.Popen(list(map(str, command)), stderr=subprocess.PIPE) as process:
        while process.poll() is None and not is_time():
            time.sleep(0.01)
        process.kill()
        process.communicate()  # The pipe closes once the workers have gone too.
    assert process.returncode == -signal.SIGKILL


def tagmill(*arguments, **options):
    return subprocess.run(
        ["tagmill", *map(str, arguments)], capture_output=True, text=True, check=False, **options
    )


def assert_kept(today, released):
    """Check that nested rows hold all that earlier ones held. They may have more fields."""
    if isinstance(released, dict):
        for name, value in released.items():
            assert_kept(today[name], value)
    elif isinstance(released, list | tuple):
        for pair in zip(today, released, strict=True):
            assert_kept(*pair)
    else:
        assert today == released
