"""What `tagmill query` prints."""

import csv
import io
import json
import os
import signal
import subprocess
import sys
import time
from decimal import Decimal

import pytest

import tagmill
from tagmill.jobs.query import query
from tagmill.pipelines.query import printing
from tests import corpora
from tests.corpora import news, write


@pytest.fixture
def printed(every_layer, capsysbinary):
    def run(sql, style="table", file=None):
        query(str(every_layer), sql, file, style)
        return capsysbinary.readouterr().out.decode()

    return run


def test_a_table_aligns_its_columns(printed):
    shown = printed("FROM (VALUES ('東京', 5, NULL), ('Lima, Peru', -120, 'x')) t(city, n, note)")
    assert shown.splitlines() == [
        "city           n  note",
        "──────────  ────  ────",
        "東京           5  NULL",
        "Lima, Peru  -120  x",
    ]


def test_a_table_hides_no_row_and_cuts_no_value(printed):
    lines = printed("SELECT repeat('x', range) AS long FROM range(1, 2501) ORDER BY range DESC").splitlines()
    assert list(map(len, lines[2:])) == list(range(2500, 0, -1))


def test_a_table_escapes_what_a_terminal_would_act_on(printed):
    header, _, row = printed("SELECT 'a\x1b[2J\r\n\t\x9b\u202e' AS \"b\x07\"").splitlines()
    assert header == r"b\x07"
    assert row == r"a\x1b[2J\r\n\t\x9b\u202e"


@pytest.mark.parametrize("text", ["=1+1", "+1", "-5", "@SUM(A1)", "\t=1", "\r=1", "\n=1"])
def test_text_in_csv_stays_text_in_a_spreadsheet(printed, text):
    shown = printed(f"SELECT '{text}' AS \"{text}\", '{text}'::ENUM('{text}') AS e", "csv")
    assert list(csv.reader(io.StringIO(shown, newline=""))) == [[f"'{text}", "e"], [f"'{text}"] * 2]


def test_numbers_in_csv_stay_numbers(printed):
    shown = printed("SELECT -5 a, -0.25 b, -0.5::FLOAT c, sum(-7) d, NULL e, '' g, 'a-\"b\",c' f", "csv")
    assert shown == 'a,b,c,d,e,g,f\n-5,-0.25,-0.5,-7,,"","a-""b"",c"\n'


def test_json_is_valid_for_every_kind_of_value(printed):
    sql = r"""SELECT [{'x': 'nan'::DOUBLE}, {'x': '-inf'::DOUBLE}] AS nested, MAP {'a': [1]} AS "m""ap",
        12345678901234567890.12 AS exact, TIMESTAMPTZ '2021-06-04 11:30:00+02' AS moment,
        '\" NaN' || chr(155) AS text, NULL AS text, 1 AS text_1"""
    shown = printed(sql, "json")
    assert "\x9b" not in shown
    assert json.loads(shown, parse_float=Decimal, parse_constant=pytest.fail) == [
        {
            "nested": [{"x": None}, {"x": None}],
            'm"ap': {"a": [1]},
            "exact": Decimal("12345678901234567890.12"),
            "moment": "2021-06-04 09:30:00+00",
            "text": '\\" NaN\x9b',
            "text_2": None,
            "text_1": 1,
        }
    ]


@pytest.mark.parametrize("rows", [0, 5000])
def test_json_is_one_array(printed, rows):
    assert json.loads(printed(f"FROM range({rows}) t(n)", "json")) == [{"n": n} for n in range(rows)]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_query_file_may_have_a_byte_order_mark_and_crlf(printed, tmp_path, encoding):
    file = write(tmp_path / "a.sql", "-- a note\r\nSELECT 'é\r\nb' AS a;\r\n".encode(encoding))
    assert json.loads(printed(None, "json", file)) == [{"a": "é\nb"}]


@pytest.mark.parametrize(
    ("sql", "file", "message"),
    [(None, None, "either"), ("SELECT 1", "a.sql", "either"), (None, "a.sql", "a.sql: No such file")],
)
def test_there_must_be_one_query(printed, tmp_path, sql, file, message):
    with pytest.raises(tagmill.InputError, match=message):
        printed(sql, file=file and tmp_path / file)


@pytest.fixture
def overtaken(tmp_path, monkeypatch):
    """A folder whose first query is overtaken by a commit, after it has spelled some rows."""
    tagmill.tokenize(write(tmp_path / "a", news(3)), tmp_path / "out", workers=1)
    spell = printing._FORMATS["csv"]

    def with_a_commit(rows):
        yield from spell(rows)
        monkeypatch.setitem(printing._FORMATS, "csv", spell)
        tagmill.erase(tmp_path / "out", doc_id="1")
        yield from list(spell(rows))

    monkeypatch.setitem(printing._FORMATS, "csv", with_a_commit)
    return str(tmp_path / "out")


def test_a_query_that_starts_again_prints_no_row_twice(overtaken, capsys):
    query(overtaken, "SELECT doc_id FROM documents", format="csv")
    assert capsys.readouterr().out == "doc_id\n0\n2\n"


def test_a_query_that_has_printed_rows_fails_instead(overtaken, capsys, monkeypatch):
    monkeypatch.setattr(printing, "_HELD_BYTES", 1)
    with pytest.raises(tagmill.TagmillError, match="changed while the rows were printed"):
        query(overtaken, "SELECT doc_id FROM documents", format="csv")
    assert capsys.readouterr().out.split() == ["doc_id", "0", "1", "2"]


def test_times_are_in_utc_and_need_neither_pytz_nor_pandas(every_layer):
    code = "import sys; sys.modules.update(pytz=None, pandas=None); from tagmill._cli import main; main()"
    sql = "SELECT published, published::DATE AS day FROM documents WHERE doc_id = '0'"
    command = [sys.executable, "-c", code, "query", every_layer, sql, "--format", "csv"]
    shown = subprocess.check_output(command, env=os.environ | {"TZ": "America/Lima"})
    assert shown == b"published,day\n2021-06-04 00:00:00+00,2021-06-04\n"


def test_a_wrong_query_exits_2_with_duckdbs_message(every_layer):
    done = corpora.tagmill("query", every_layer, "SELECT word FROM tokens")
    assert (done.returncode, done.stdout) == (2, "")
    assert done.stderr.startswith('Binder Error: Referenced column "word" not found')


def test_ctrl_c_stops_a_long_query(every_layer, tmp_path):
    sql = "COPY (SELECT 1) TO 'begun.csv'; SELECT max(hash(range)) FROM range(1e14::BIGINT)"
    with subprocess.Popen(["tagmill", "query", every_layer, sql], cwd=tmp_path) as process:
        try:
            while process.poll() is None and not (tmp_path / "begun.csv").exists():
                time.sleep(0.05)
            process.send_signal(signal.SIGINT)
            assert process.wait(30) == 130
        finally:
            process.kill()


def test_a_reader_that_stops_early_ends_an_endless_query_quietly(every_layer):
    command = [
        "tagmill",
        "query",
        every_layer,
        "SELECT repeat('x', 500) AS x FROM tokens, range(1e11::BIGINT)",
    ]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.PIPE) as process:
        assert process.stdout.readline() == b"x\n"
        process.stdout.close()
        assert process.stderr.read() == b""
