"""Nested fields, Hive partitions, and HTML in a field."""

import json
from datetime import UTC, datetime

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tagmill.model.base.errors import InputError
from tagmill.pipelines.sources.partitions import partition_fields
from tests.corpora import items, jsonl, write

MAY_4 = datetime(2020, 5, 4, tzinfo=UTC)
NESTING_FORMATS = ["jsonl", "json", "parquet"]


def saved(folder, kind, *rows):
    path = write(folder / f"p.{kind}", json.dumps(rows) if kind == "json" else jsonl(*rows))
    if kind == "parquet":
        pq.write_table(pa.Table.from_pylist(rows), path)
    elif kind == "csv":
        write(path, "".join(",".join(cells) + "\n" for cells in [rows[0], *map(dict.values, rows)]))
    return path


@pytest.mark.parametrize("kind", NESTING_FORMATS)
def test_dotted_names_reach_nested_fields(tmp_path, kind):
    row = {"post": {"Body": "Tea.", "likes": 3, "head": {"line": "H"}}, "meta": {"id": 7, "at": "2020-05-04"}}
    options = {"id_field": "meta.id", "title_field": "post.head.line", "date_field": "meta.at"}
    path = saved(tmp_path, kind, row, {"post": None})
    document, empty = items(path, text_field="post.body", **options)
    assert (document.text, document.doc_id, document.title, document.published) == ("Tea.", "7", "H", MAY_4)
    assert document.metadata == {"post": '{"likes": 3}'}
    assert empty.reason == "no text"


@pytest.mark.parametrize("kind", NESTING_FORMATS)
def test_a_field_whose_own_name_has_a_dot_wins(tmp_path, kind):
    path = saved(tmp_path, kind, {"post": {"body": "Inner."}, "post.body": "Outer.", "a.b": {"c": "T"}})
    (document,) = items(path, text_field="post.body", title_field="a.b.c")
    assert (document.text, document.title) == ("Outer.", "T")


@pytest.mark.parametrize("kind", NESTING_FORMATS)
def test_a_wrong_dotted_name_is_refused_with_the_right_one(tmp_path, kind):
    with pytest.raises(InputError, match=r'no field "post.bdy" \(found: post, post.body\)'):
        items(saved(tmp_path, kind, {"post": {"body": "Tea."}}), text_field="post.bdy")


@pytest.mark.parametrize("kind", [*NESTING_FORMATS, "csv"])
def test_partitions_are_fields(tmp_path, kind):
    path = saved(
        tmp_path / "day=2020-05-04/city=S%C3%A3o%20Paulo/desk=a", kind, {"text": "Tea.", "desk": "b"}
    )
    (document,) = items(path, date_field="day")
    assert (document.published, document.metadata) == (MAY_4, {"city": "São Paulo", "desk": "b"})


@pytest.mark.parametrize("kind", [*NESTING_FORMATS, "csv"])
def test_the_default_partition_is_null(tmp_path, kind):
    path = saved(tmp_path / "day=__HIVE_DEFAULT_PARTITION__", kind, {"text": "Tea."})
    (document,) = items(path, date_field="day")
    assert (document.published, document.metadata) == (None, {})


def test_only_folders_are_partitions():
    name = "s3://b/at=10%3A00/x/n=__HIVE_DEFAULT_PARTITION__/part=1.csv"
    assert partition_fields(name) == {"at": "10:00", "n": None}


PAGE = "<style>p {color: red}</style><script>var x = 1;</script><p>The ferry left <b>Oslo</b> at noon.</p>"


def test_html_in_a_field_gets_a_warning_but_prose_about_tags_does_not(tmp_path):
    notice, page, prose = items(saved(tmp_path, "jsonl", PAGE, "Use <div> or <p> if a < b."))
    assert "--html" in notice.message
    assert (page.text, prose.text) == (PAGE, "Use <div> or <p> if a < b.")


@pytest.mark.parametrize("kind", [*NESTING_FORMATS, "csv"])
def test_the_html_option_takes_the_prose(tmp_path, kind):
    (document,) = items(saved(tmp_path, kind, {"id": "a", "text": PAGE}), html=True)
    assert (document.doc_id, document.text) == ("a", "The ferry left Oslo at noon.")
