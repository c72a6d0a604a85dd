"""The manual's examples, run as they are printed."""

import re
import shlex
import subprocess
import sys

import pytest

from tests.corpora import news, tagmill, write
from tests.manual import ROOT, blocks
from tests.spark import needs_java

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md"), *ROOT.glob("model/bundled/*/README.md")]


@pytest.mark.parametrize("count", [6, pytest.param(None, marks=[needs_java, pytest.mark.slow], id="all")])
def test_the_api_prints_what_its_page_says(tmp_path, count):
    write(tmp_path / "news.jsonl", news(3))
    script = write(tmp_path / "examples.py", "".join(blocks("docs/api.md", "python")[:count]))
    shown = subprocess.check_output([sys.executable, script], cwd=tmp_path, text=True)
    assert shown == "".join(blocks("docs/api.md", "text")[:count])


def test_tag_prints_what_its_page_says():
    shown = tagmill(*shlex.split(blocks("docs/commands.md", "sh")[0])[1:]).stdout
    assert shown == blocks("docs/commands.md", "text")[1] + "\n"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in headings]
