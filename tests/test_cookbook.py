"""The cookbook's queries, as printed, on a few stories whose answers are known."""

import json
import subprocess
import sys

import duckdb
import pytest

import tagmill
from tests.corpora import rows, write
from tests.manual import blocks
from tests.spark import needs_java

PAGE = "docs/cookbook.md"
STORIES = [
    (
        "31-MAR-1987 23:30:00",
        "acq",
        "First deal",
        "Acme Corp said it acquired Widget Inc for cash.\n  Acme Corp is a wonderful company.",
    ),
    (
        "1-APR-1987 00:30:00",
        "acq",
        "Second deal",
        "Gadget Corp was bought by Acme Corp on Monday.\n  Widget Inc may have bought Gadget Corp.",
    ),
    ("2-APR-1987 10:00:00", "earn", "Results", "Widget Inc may report a loss, and perhaps two."),
]


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("cookbook")
    stories = (
        f'<REUTERS NEWID="{n}"><DATE>{time}</DATE><TOPICS><D>{topic}</D></TOPICS>'
        f"<TEXT><TITLE>{title}</TITLE><BODY>{body}\n Reuter</BODY></TEXT></REUTERS>\n"
        for n, (time, topic, title, body) in enumerate(STORIES)
    )
    tagmill.annotate(write(folder / "a.sgm", "".join(stories)), folder / "reuters", tasks="all")
    return folder


@pytest.fixture
def answers(folder, monkeypatch):
    monkeypatch.chdir(folder)
    with duckdb.connect() as connection:
        views, *queries = blocks(PAGE, "sql")
        connection.sql(views)
        return [connection.sql(query).fetchall() for query in queries]


def test_organisations_by_month(folder, answers):
    assert [row[:3] for row in answers[0]] == [
        ("1987-03", "ACME CORP", 2),
        ("1987-03", "WIDGET INC", 1),
        ("1987-04", "GADGET CORP", 2),
        ("1987-04", "ACME CORP", 1),
        ("1987-04", "WIDGET INC", 1),
    ]
    labels = [
        dict(row["labels"]) for row in rows(folder / "reuters", "sentences") if row["text"].startswith("Acme")
    ]
    assert answers[0][0][3] == round(sum(own["positive"] - own["negative"] for own in labels) / 2, 2) > 0.3


def test_pandas_agrees(answers):
    exec(*blocks(PAGE, "python"), names := {})
    assert list(names["answer"].itertuples(index=False, name=None)) == answers[0]


@needs_java
@pytest.mark.slow
def test_spark_agrees(answers):
    code = """import json, sys
from pyspark.sql import SparkSession
settings = {"spark.ui.enabled": "false", "spark.sql.session.timeZone": "UTC", "spark.sql.shuffle.partitions": "1"}
print(json.dumps(SparkSession.builder.master("local[1]").config(map=settings).getOrCreate().sql(sys.argv[1]).collect()))"""
    shown = subprocess.check_output([sys.executable, "-c", code, *blocks(PAGE, "sparksql")])
    assert list(map(tuple, json.loads(shown))) == answers[0]


@pytest.fixture(scope="module")
def company_answers(tmp_path_factory):
    stories = [
        (
            "1987-03-11",
            "Reed Inc said it acquired Widget Corp for 4.5 mln dlrs last December. Reed Inc said its profit rose sharply.",
        ),
        (
            "1987-04-02",
            "REED INC said its sales fell sharply. Reed said in a statement that it makes paper. Gadget Corp was bought by Acme Corp for cash.",
        ),
        ("1987-04-03", "Acme Corp said it will not buy Reed Inc now. Acme Corp may have bought Widget Corp."),
    ]
    folder = tmp_path_factory.mktemp("companies")
    lines = "".join(json.dumps({"date": day, "text": text}) + "\n" for day, text in stories)
    tagmill.annotate(write(folder / "a.jsonl", lines), folder / "reuters", tasks="all", date_field="date")
    with duckdb.connect() as connection:
        views, *queries = blocks(PAGE, "sql")
        connection.sql(views.replace("'reuters/", f"'{folder}/reuters/"))
        return [connection.sql(query).fetchall() for query in queries]


def test_acquisitions_have_a_day_and_a_price_and_are_neither_hedged_nor_denied(company_answers):
    assert [row[:5] for row in company_answers[1]] == [
        ("1986-12", "Reed Inc", "Widget Corp", 4_500_000, "USD"),
        ("1987-04-02", "Acme Corp", "Gadget Corp", None, None),
    ]
    assert len(blocks(PAGE, "sql")[2].splitlines()) <= 20


def test_good_and_bad_news_by_month(company_answers):
    of_reed = {
        month: (good > 0, bad > 0)
        for company, month, good, bad in company_answers[4]
        if "REED" in company.upper()
    }
    assert of_reed == {"1987-03": (True, False), "1987-04": (False, True)}


def test_a_company_under_all_its_names(company_answers):
    assert company_answers[5][0][1:] == (5, ["REED INC", "Reed", "Reed Inc"])


def test_hedge_cues(answers):
    assert answers[2] == [("may", 2), ("perhaps", 1)]


def test_confident_entities(answers):
    assert answers[3][0] == ("First deal", "ORG", "Acme Corp", 2)
    assert answers[3][-1] == ("Results", "ORG", "Widget Inc", 1)
