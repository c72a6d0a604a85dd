import shutil
import subprocess
from collections import Counter
from datetime import date

import duckdb
import matplotlib.image
import pytest
from lxml import html

import tagmill
from tagmill.pipelines.report import page as report_page
from tagmill.pipelines.report import scan
from tagmill.pipelines.report.timeline import draw_timeline
from tagmill.pipelines.tables import reading
from tagmill.pipelines.tables.folder import OutputFolder
from tests.corpora import jsonl, news, rows, write
from tests.manual import ROOT

MARKUP = "<img src=x onerror=\"document.title='run'\"><script>document.title='run'</script>"
TEXTS = [
    "Angela Merkel may visit Lima. It is a wonderful city.",
    "",
    "Siemens AG opened an office in Lima.",
    f"Ada Lovelace wrote {MARKUP}",
]


@pytest.fixture(scope="module")
def output(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    records = [{"text": TEXTS[n % 4], "day": f"2020-0{1 + n % 3}-01" if n % 5 else None} for n in range(60)]
    write(folder / "corpus", jsonl(*records) + f"{MARKUP}\n")
    tagmill.annotate(
        folder / "corpus", folder / "<b>out", tasks="all", date_field="day", shard_bytes=3000, workers=1
    )
    return folder / "<b>out"


def shards_of(output):
    folder = OutputFolder(str(output))
    return folder, folder.snapshot().shards


def page_of(output):
    with open(tagmill.report(output), "rb") as file:  # noqa: PTH123
        return html.parse(file).getroot()


def figures_of(page):
    return {box[0].tail: box[0].text for box in page.find_class("totals")[0]}


def test_the_page_has_the_folders_figures_and_keeps_text_as_text(output):
    page = page_of(output)
    figures = figures_of(page)
    assert (figures["records read"], figures["rejected"]) == ("61", "1")
    assert figures["sentences"] == str(len(rows(output, "sentences")))
    names = Counter((e["label"], e["text"]) for row in rows(output, "sentences") for e in row["entities"])
    assert counts_in(page, "entities") == names
    assert names["PER", "Angela Merkel"] == 15
    assert {"network", "write", "hedge"} <= set(page.xpath("//bdi/text()"))
    assert (page.findtext(".//h1"), page.findtext(".//code").strip()) == ("<b>out", MARKUP)
    assert page.find_class("tm-entity")
    assert not page.xpath("//script | //link | //@href | //@onerror")
    assert [source[:19] for source in page.xpath("//@src")] == ["data:image/svg+xml;"]


def counts_in(page, layer):
    lists = page.get_element_by_id(layer)
    return {(each[0].text, r.findtext(".//bdi")): int(r[2].text) for each in lists for r in each.iter("tr")}


def test_cues_are_counted_in_the_sentences_that_have_their_label(output):
    cues = counts_in(page_of(output), "cues")
    assert cues == Counter(
        (cue["label"], cue["text"].lower())
        for row in rows(output, "sentences")
        for cue in row["cues"]
        if dict(row["labels"])[cue["label"]] >= 0.5
    )
    assert cues["hedge", "may"] == 15


def test_the_spans_of_ones_own_task_are_counted(tmp_path, small_model):
    corpus = write(tmp_path / "a", jsonl("Mia ate plums.", "Mia ate plums."))
    tagmill.annotate(corpus, tmp_path / "out", model=small_model, workers=1)
    ((title, text), count), *others = counts_in(page_of(tmp_path / "out"), "spans").items()
    assert (title.partition(":")[0], text, count, others) == ("food", "plums", 2, [])


@pytest.mark.parametrize("batch_rows", [1, 7, 1000])
def test_shares_by_day_are_those_of_a_join(output, monkeypatch, batch_rows):
    monkeypatch.setattr(reading, "_BATCH_ROWS", batch_rows)
    expected = duckdb.sql(f"""
        SELECT make_timestamp(epoch_us(published))::DATE, count_if(labels['hedge'] >= 0.5), count(*)
        FROM '{output}/sentences/*.parquet' JOIN '{output}/documents/*.parquet' USING (doc_key) GROUP BY ALL""")
    found = scan.label_shares(*shards_of(output))["hedge"]
    assert {(day, *counts) for day, counts in found.items()} == set(expected.fetchall())
    assert len(found) == 4


def test_the_commonest_names_are_exact_when_rare_ones_are_forgotten(tmp_path, monkeypatch):
    texts = [
        f"Mr. Peter Q{chr(97 + n % 26)}{chr(97 + n // 26)}son met {'Angela Merkel' if n % 3 else 'Bill Clinton'}."
        for n in range(300)
    ]
    tagmill.annotate(write(tmp_path / "a", jsonl(*texts)), tmp_path / "out", tasks="ner")
    names = Counter(e["text"] for row in rows(tmp_path / "out", "sentences") for e in row["entities"])
    assert len(names) > 200
    monkeypatch.setattr(scan, "MAX_NAMES", 20)
    monkeypatch.setattr(reading, "_BATCH_ROWS", 16)
    assert scan.commonest_spans(*shards_of(tmp_path / "out"), "entities", 2)["PER"] == names.most_common(2)


@pytest.mark.parametrize(
    ("last", "period"),
    [
        (date(2020, 1, 1), "day"),
        (date(2020, 9, 1), "week"),
        (date(2029, 1, 1), "month"),
        (date(2999, 1, 1), "year"),
    ],
)
def test_the_chart_suits_any_span_of_dates(last, period):
    days = {date(2020, 1, 1): (1, 2), last: (0, 2), date.min: (1, 1), date.max: (1, 1), None: (1, 1)}
    assert f"of a {period}'s sentences" in draw_timeline({r"_$\bad$": days}).decode()


def test_tokens_alone_and_an_unfinished_folder(tmp_path):
    tagmill.tokenize(write(tmp_path / "a", news(2)), tmp_path / "out")
    assert not page_of(tmp_path / "out").find_class("warning")
    assert (
        tagmill.annotate(tmp_path / "out", tmp_path / "again")["counts"]["read"] == 2
    )  # The page is no input.
    (tmp_path / "out/_SUCCESS").unlink()
    assert "incomplete" in page_of(tmp_path / "out").find_class("warning")[0].text
    write(next((tmp_path / "out/sentences").iterdir()), "cut short")
    with pytest.raises(tagmill.TagmillError, match="parquet: the data is damaged"):
        tagmill.report(tmp_path / "out")
    with pytest.raises(tagmill.InputError, match="no tagmill output there"):
        tagmill.report(tmp_path)


def test_copies_count_as_skipped_and_orphans_as_documents(tmp_path):
    write(tmp_path / "in/a", news(4))
    write(tmp_path / "in/b", news(4, first=3))
    tagmill.tokenize(tmp_path / "in", tmp_path / "out", workers=1)
    figures = figures_of(page_of(tmp_path / "out"))
    assert (figures["records read"], figures["documents"], figures["skipped"]) == ("8", "7", "1")
    write(tmp_path / "in/a", news(2, first=2))
    tagmill.tokenize(tmp_path / "in", tmp_path / "out", workers=1)
    figures = figures_of(page_of(tmp_path / "out"))
    assert (figures["records read"], figures["documents"], figures["skipped"]) == ("6", "7", "1")
    (tmp_path / "in/a").unlink()
    tagmill.tokenize(tmp_path / "in", tmp_path / "out", workers=1)
    figures = figures_of(page_of(tmp_path / "out"))
    assert (figures["records read"], figures["documents"], figures["skipped"]) == ("4", "7", "0")


@pytest.mark.parametrize(
    "folder", sorted(ROOT.glob("tests/formats/*/output")), ids=lambda path: path.parent.name
)
def test_a_folder_of_an_earlier_format(folder, tmp_path):
    page = page_of(shutil.copytree(folder, tmp_path / "out"))
    assert figures_of(page)["documents"] == str(len(rows(folder, "documents")))
    assert figures_of(page)["sentences"] == str(len(rows(folder, "sentences")))
    assert counts_in(page, "entities")
    assert page.find_class("tm-entity")


def test_a_report_that_an_erase_overtakes_keeps_no_erased_text(tmp_path, monkeypatch):
    corpus = write(tmp_path / "a", jsonl({"id": 1, "text": "Quinoa."}, {"id": 2, "text": "Rye."}))
    tagmill.tokenize(corpus, tmp_path / "out", workers=1)
    draw = report_page._page

    def with_an_erase(*arguments):
        drawn = draw(*arguments)
        monkeypatch.undo()
        tagmill.erase(tmp_path / "out", doc_id="1")
        return drawn

    monkeypatch.setattr(report_page, "_page", with_an_erase)
    text = page_of(tmp_path / "out").text_content()
    assert "Rye" in text
    assert "Quinoa" not in text


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("chromium"), reason="needs chromium on the PATH")
def test_a_browser_draws_the_chart_and_runs_nothing(output, tmp_path):
    offline = "no-first-run disable-background-networking disable-component-update disable-sync disable-quic"
    flags = [
        f"--{flag}" for flag in f"headless no-sandbox disable-gpu window-size=1100,1400 {offline}".split()
    ]
    flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path}/profile"]
    page = shutil.copy(tagmill.report(output), tmp_path / "page.html")
    shown = subprocess.check_output(
        ["chromium", *flags, f"--screenshot={tmp_path}/a.png", "--dump-dom", page.as_uri()], timeout=120
    )
    assert html.fromstring(shown).findtext(".//title") == "tagmill report: <b>out"
    pixels = (255 * matplotlib.image.imread(tmp_path / "a.png")[..., :3]).round()
    for colour in ("f59e0b", "dc2626"):  # a bar of organisations; the chart's line for `negative`
        assert (pixels == list(bytes.fromhex(colour))).all(2).sum() > 10
