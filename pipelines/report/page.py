"""From an output folder's snapshot and tables to its page."""

from base64 import b64encode
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from tagmill.model.base.errors import TagmillError
from tagmill.model.stages.schema import STAGE_SPAN_COLUMNS
from tagmill.pipelines.annotation.summary import COPY
from tagmill.pipelines.interactive.html import templates
from tagmill.pipelines.interactive.records import Sentence
from tagmill.pipelines.migrations import open_snapshot
from tagmill.pipelines.query.state import from_one_state
from tagmill.pipelines.report import scan
from tagmill.pipelines.report.timeline import LABEL_COLOURS, draw_timeline, is_dated
from tagmill.pipelines.tables.folder import REPORT, SUCCESS, OutputFolder
from tagmill.pipelines.tables.snapshot import Snapshot, StoredShard
from tagmill.pipelines.work.counts import Counts, total, total_seconds

_NAMES, _SAMPLES, _REJECTS = 10, 8, 3
_ENTITY_COLOURS = {"PER": "#3b82f6", "ORG": "#f59e0b", "LOC": "#10b981", "MISC": "#a855f7"}
# In the order of the rows that a sample shows under its words.
_TOKEN_FIELDS = {
    "pos": "its part of speech",
    "lemma": "its lemma",
    "upos": "its universal part of speech",
    "dep": "its relation to its head, and → that head",
}

Bar = tuple[str, float, str]  # its name, its length, and the number beside it


class Panel(NamedTuple):
    title: str
    bars: list[Bar]
    note: str = ""


def write_report(name: str) -> str:
    """Return the page's full name."""
    return from_one_state(name, _write)


def _write(folder: OutputFolder, snapshot: Snapshot) -> str:
    folder.write(REPORT, _page(folder, snapshot).encode())
    # `erase` commits, and then deletes the report. A page that was written after that may quote erased text.
    if open_snapshot(folder).files.keys() != snapshot.files.keys():
        folder.delete(REPORT)
        raise TagmillError(f"{folder} changed while the report was written. Run the command again.")
    return f"{folder}/{REPORT}"


def _page(folder: OutputFolder, snapshot: Snapshot) -> str:
    shards = snapshot.shards
    stored, counts = total(shard.totals for shard in shards), _records(snapshot)
    shares = scan.label_shares(folder, shards)
    panels = [_left_out(counts), _speed(shards, stored.tokens)]
    if any(languages := scan.languages(folder, shards)):
        panels.insert(0, _languages(languages))
    samples = scan.sample_sentences(folder, shards, _SAMPLES)
    return (
        templates()
        .get_template("report.html")
        .render(
            name=folder.root.rpartition("/")[2],
            tasks=list(dict.fromkeys(task for shard in shards for task in shard.tasks)),
            is_complete=folder.exists(SUCCESS),
            totals={
                "records read": counts.read,
                "documents": stored.written,
                "skipped": sum(counts.skipped.values()),
                "rejected": sum(counts.rejected.values()),
                "sentences": stored.sentences,
                "tokens": stored.tokens,
            },
            panels=panels,
            spans=_commonest(folder, shards),
            colours=_ENTITY_COLOURS | LABEL_COLOURS,
            labels=_label_bars(shares),
            chart=b64encode(draw_timeline(shares) or b"").decode(),
            narrow_chart=b64encode(draw_timeline(shares, is_narrow=True) or b"").decode(),
            chart_note=_undated_note(shares),
            samples=samples,
            token_fields=_token_fields(samples),
            rejects=scan.sample_rejects(folder, shards, _REJECTS),
        )
    )


def _records(snapshot: Snapshot) -> Counts:
    """Count the records of the inputs that exist. Documents not stored under these inputs are copies."""
    inputs = {number: each for number, each in snapshot.inputs.items() if each.state == "present"}
    counts = total(each.counts for each in inputs.values())
    stored = sum(each.written for shard in snapshot.shards for n, each in shard.counts.items() if n in inputs)
    if counts.written > stored:
        counts.skipped[COPY] = counts.written - stored
    return counts


def _commonest(folder: OutputFolder, shards: Sequence[StoredShard]) -> dict[str, dict[str, list[Bar]]]:
    found = {
        column: scan.commonest_spans(folder, shards, column, _NAMES)
        for column in ("entities", *STAGE_SPAN_COLUMNS)
    }
    found["spans"] = scan.commonest_task_spans(folder, shards, _NAMES)
    found["cues"] = scan.commonest_cues(folder, shards, _NAMES)
    found["lemmas"] = scan.commonest_lemmas(folder, shards, _NAMES)
    return {
        layer: {label: _bars(dict(names)) for label, names in by_label.items()}
        for layer, by_label in found.items()
    }


def _undated_note(shares: scan.Shares) -> str:
    by_day = next(iter(shares.values()), {})
    undated = sum(sentences for day, (_, sentences) in by_day.items() if not is_dated(day))
    return f"{undated:,} sentence(s) have no date. --date-field names the field." if undated else ""


def _bars(counts: Mapping[str, int]) -> list[Bar]:
    return [(name, count, f"{count:,}") for name, count in Counter(counts).most_common()]


def _left_out(counts: Counts) -> Panel:
    kinds = {"rejected": counts.rejected, "skipped": counts.skipped, "file skipped": counts.skipped_files}
    bars = _bars({f"{kind}: {reason}": n for kind, tally in kinds.items() for reason, n in tally.items()})
    return Panel("Left out, by reason", bars, "" if bars else "Nothing was rejected or skipped.")


def _languages(tally: Counter[str | None]) -> Panel:
    commonest = {code or "too short to tell": count for code, count in tally.most_common(_NAMES)}
    others = tally.total() - sum(commonest.values())
    return Panel(
        "Documents by language", _bars(commonest), f"{others:,} in other languages" if others else ""
    )


def _speed(shards: Sequence[StoredShard], tokens: int) -> Panel:
    seconds = total_seconds(shard.seconds for shard in shards)
    devices = "; ".join(sorted({shard.device for shard in shards}))
    rate = tokens / (sum(seconds.values()) or 1)
    bars = [
        (step, spent, f"{spent:,.1f} s") for step, spent in sorted(seconds.items(), key=lambda item: -item[1])
    ]
    return Panel("Time by step", bars, f"{rate:,.0f} tokens a second for each worker ({devices})")


def _label_bars(shares: scan.Shares) -> list[Bar]:
    sums = {label: np.sum(list(by_day.values()), 0) for label, by_day in shares.items()}
    return [(label, having / every, f"{having / every:.1%}") for label, (having, every) in sums.items()]


def _token_fields(samples: Sequence[Sentence]) -> list[str]:
    return [told for name, told in _TOKEN_FIELDS.items() if any(getattr(s.tokens[0], name) for s in samples)]
