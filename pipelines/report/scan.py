"""What the report needs of the tables, read a batch at a time."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from datetime import date
from functools import partial
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from tagmill.model.annotations.arrays import columns_of, padded_rows
from tagmill.model.annotations.layers import THRESHOLD
from tagmill.model.base.errors import TagmillError
from tagmill.pipelines.interactive.records import Sentence, sentence_of, stage_spans, supported_cues
from tagmill.pipelines.sources.layout import DamagedFileError
from tagmill.pipelines.sources.streams.compression import reporting_damage
from tagmill.pipelines.tables.folder import OutputFolder
from tagmill.pipelines.tables.reading import table_batches
from tagmill.pipelines.tables.schema import TABLES
from tagmill.pipelines.tables.snapshot import StoredShard
from tagmill.pipelines.tables.views import VIEWS

MAX_NAMES = 200_000  # Beyond so many distinct names, the rarest are forgotten.
_LONGEST_NAME = 200
_MOST_LABELS = 12  # A word list may have thousands. Those of the commonest names are shown.
_ROLES = {
    "nsubj": "subjects",
    "root": "main verbs and other roots",
    "ccomp": "reported verbs",
    "obj": "objects",
}
_SAMPLE_TOKENS = range(8, 25)
# A span counts under the first of these that is filled. Other spans count under their text.
_COUNTED_FIELDS = {"dates": ("value",), "amounts": ("unit",), "entities": ("link", "name", "text")}

Shards = Sequence[StoredShard]
Shares = dict[str, dict[date | None, np.ndarray]]  # by label and day: sentences that have it, and all


def _batches(
    folder: OutputFolder, shards: Shards, table: str, columns: Sequence[str]
) -> Iterator[pa.RecordBatch]:
    """`columns` may name fields within a list. What is not named, or not stored, is null."""
    schema = pa.schema(map(TABLES[table].field, dict.fromkeys(name.partition(".")[0] for name in columns)))
    for shard in shards:
        for batch in table_batches(folder, shard, table, list(columns)):
            yield padded_rows(columns_of(batch), schema, len(batch))


def _prose(folder: OutputFolder, shards: Shards, columns: Sequence[str]) -> Iterator[pa.RecordBatch]:
    """A sentence with no kind counts as prose."""
    for batch in _batches(folder, shards, "sentences", list(dict.fromkeys([*columns, "kind"]))):
        yield batch.filter(pc.equal(batch["kind"], "prose").fill_null(True))


def commonest_spans(
    folder: OutputFolder, shards: Shards, column: str, count: int
) -> dict[str, list[tuple[str, int]]]:
    """Return each label's commonest names."""
    return _commonest(partial(_span_counts, folder, shards, column), count)


def commonest_task_spans(
    folder: OutputFolder, shards: Shards, count: int
) -> dict[str, list[tuple[str, int]]]:
    """Return the commonest spans of users' own tasks, by task and label."""

    def counts() -> Iterator[dict[tuple[str, str], int]]:
        for spans in _prose_rows(folder, shards, "spans"):
            yield _pair_counts(
                pc.binary_join_element_wise(spans["task"], spans["label"], ": "), spans["text"]
            )

    return _commonest(counts, count)


def commonest_cues(folder: OutputFolder, shards: Shards, count: int) -> dict[str, list[tuple[str, int]]]:
    """Return each label's commonest cues, in the sentences that have the label."""

    def counts() -> Iterator[dict[tuple[str, str], int]]:
        for cues in _prose_rows(folder, shards, "cues"):
            supported = cues.filter(pc.greater_equal(cues["sentence_score"], THRESHOLD))
            yield _pair_counts(supported["label"], pc.utf8_lower(supported["text"]))

    return _commonest(counts, count)


def _prose_rows(folder: OutputFolder, shards: Shards, view_name: str) -> Iterator[pa.RecordBatch]:
    view = VIEWS[view_name]
    return map(view.rows, _prose(folder, shards, view.source.names))


def commonest_lemmas(folder: OutputFolder, shards: Shards, count: int) -> dict[str, list[tuple[str, int]]]:
    """Return the commonest lemmas of each main role in a tree or, without trees, of all words."""
    return _commonest(partial(_lemma_counts, folder, shards), count)


def _commonest(
    counts: Callable[[], Iterator[dict[tuple[str, str], int]]], count: int
) -> dict[str, list[tuple[str, int]]]:
    """A Misra-Gries summary finds them; a second pass counts them."""
    tally, is_exact = Counter[tuple[str, str]](), True
    for found in counts():
        tally.update(found)
        if len(tally) > MAX_NAMES:
            least, is_exact = sorted(tally.values())[len(tally) // 2], False
            tally = Counter({name: seen - least for name, seen in tally.items() if seen > least})
    if not is_exact:
        tally = Counter(dict.fromkeys(tally, 0))
        for found in counts():
            tally.update({name: seen for name, seen in found.items() if name in tally})
    by_label: dict[str, list[tuple[str, int]]] = defaultdict(list)
    for (label, text), seen in sorted(tally.items(), key=lambda item: (-item[1], item[0])):
        if len(by_label[label]) < count:
            by_label[label].append((text, seen))
    return dict(sorted(islice(by_label.items(), _MOST_LABELS)))


def _span_counts(folder: OutputFolder, shards: Shards, column: str) -> Iterator[dict[tuple[str, str], int]]:
    fields = _COUNTED_FIELDS.get(column, ("text",))
    for batch in _prose(folder, shards, [f"{column}.list.element.{field}" for field in ("label", *fields)]):
        spans = batch[column].flatten()
        yield _pair_counts(spans.field("label"), pc.coalesce(*map(spans.field, fields)))


def _lemma_counts(folder: OutputFolder, shards: Shards) -> Iterator[dict[tuple[str, str], int]]:
    for batch in _prose(folder, shards, ["tokens.list.element.lemma", "tokens.list.element.dep"]):
        lemmas, relations = map(batch["tokens"].flatten().field, ("lemma", "dep"))
        places = pc.index_in(relations, pa.array([*_ROLES, None], pa.string()), skip_nulls=False)
        is_kept = pc.and_(places.is_valid(), pc.utf8_is_alpha(lemmas))
        yield _pair_counts(
            pa.array([*_ROLES.values(), "words"]).take(places.filter(is_kept)), lemmas.filter(is_kept)
        )


def _pair_counts(labels: pa.Array, texts: pa.Array) -> dict[tuple[str, str], int]:
    texts = pc.utf8_slice_codeunits(pc.replace_substring_regex(texts, r"\s+", " "), 0, _LONGEST_NAME)
    counts = (
        pa.table({"label": labels, "text": texts})
        .drop_null()
        .group_by(["label", "text"])
        .aggregate([([], "count_all")])
    )
    return {(row["label"], row["text"]): row["count_all"] for row in counts.to_pylist()}


def languages(folder: OutputFolder, shards: Shards) -> Counter[str | None]:
    tally = Counter[str | None]()
    for batch in _batches(folder, shards, "documents", ["language"]):
        tally.update(batch["language"].to_pylist())
    return tally


def label_shares(folder: OutputFolder, shards: Shards) -> Shares:
    shares: Shares = defaultdict(lambda: defaultdict(lambda: np.zeros(2, np.int64)))
    for labels in _dated_labels(folder, shards):
        for row in (
            labels.group_by(["label", "day"]).aggregate([("has", "sum"), ([], "count_all")]).to_pylist()
        ):
            shares[row["label"]][row["day"]] += row["has_sum"], row["count_all"]
    return shares


def _dated_labels(folder: OutputFolder, shards: Shards) -> Iterator[pa.Table]:
    """The dates are the documents' own, as not every stored sentence repeats its document's."""
    for shard in shards:
        documents = None
        for sentences in _prose(folder, [shard], ["doc_key", "labels"]):
            if not len(labels := VIEWS["labels"].rows(sentences)):
                continue
            if documents is None:
                documents = pa.Table.from_batches(
                    _batches(folder, [shard], "documents", ["doc_key", "published"])
                )
            published = documents["published"].take(pc.index_in(labels["doc_key"], documents["doc_key"]))
            has = pc.greater_equal(labels["score"], THRESHOLD)
            yield pa.table({"label": labels["label"], "day": published.cast(pa.date32()), "has": has})


def sample_sentences(folder: OutputFolder, shards: Shards, count: int) -> list[Sentence]:
    """From evenly spread row groups, take prose of readable length with the most kinds of label."""
    groups = []
    for shard in _spread([shard for shard in shards if "sentences" in shard.files], count):
        with _sentence_file(folder, shard) as file:
            groups += [(shard, group) for group in range(file.num_row_groups)]
    samples, groups = list[Sentence](), _spread(groups, count)
    for shard, group in groups:
        with _sentence_file(folder, shard) as file:
            for batch in islice(file.iter_batches(256, [group]), 1):
                found = sorted(map(sentence_of, batch.to_pylist()), key=_interest, reverse=True)
                samples += found[: count // len(groups)]
    return samples


@contextmanager
def _sentence_file(folder: OutputFolder, shard: StoredShard) -> Iterator[pq.ParquetFile]:
    try:
        with folder.open_table(shard, "sentences") as file, reporting_damage(pa.ArrowException):
            yield pq.ParquetFile(file)
    except DamagedFileError as error:
        name = folder.place_of(shard, "sentences")
        raise TagmillError(f"{folder}/{name}: {error}. Run the job again to redo it.") from None


def _interest(sentence: Sentence) -> tuple[bool, bool, int]:
    spans = chain(sentence.entities or [], supported_cues(sentence), *stage_spans(sentence).values())
    kinds = {span.label for span in spans}
    return sentence.kind in ("prose", None), len(sentence.tokens) in _SAMPLE_TOKENS, len(kinds)


def sample_rejects(folder: OutputFolder, shards: Shards, count: int) -> list[dict[str, Any]]:
    """Return the first few of each reason."""
    by_reason: dict[str, list[dict[str, Any]]] = defaultdict(list)
    for batch in _batches(folder, shards, "rejects", TABLES["rejects"].names):
        for reason in batch["reason"].unique().to_pylist():
            rows = batch.filter(pc.equal(batch["reason"], reason))
            by_reason[reason] += rows[: count - len(by_reason[reason])].to_pylist()
    return [row for rows in by_reason.values() for row in rows]


def _spread(items: Sequence[Any], count: int) -> list[Any]:
    return list(items[:: -(-len(items) // count) or 1])
