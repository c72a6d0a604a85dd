"""Each guide, followed from top to bottom in a copy of its examples."""

import re
import subprocess

import pytest
import torch

from tests.manual import ROOT, copy_examples
from tests.spark import needs_java

FENCES = re.compile(r"^```(sh|sql)\n(.*?)^```\n(?:\n```text\n(.*?)^```$)?", re.DOTALL | re.MULTILINE)
GUIDES = [
    pytest.param(page, id=page.stem, marks=[pytest.mark.slow] * (page.stem != "first-corpus"))
    for page in sorted(ROOT.glob("docs/guides/*.md"))
    if page.stem not in ("cluster", "own-labels")  # test_probes.py follows that one, whose scores vary.
]
CLUSTER = pytest.param(ROOT / "docs/guides/cluster.md", id="cluster", marks=[pytest.mark.slow, needs_java])


@pytest.fixture
def examples(tmp_path):
    (tmp_path / "jobs").symlink_to(ROOT / "jobs")
    return copy_examples(tmp_path)


def printed(language, code, folder):
    if not torch.cuda.is_available():
        code = code.replace("--device cuda", "--device cpu")
    command = ["bash", "-ec", code] if language == "sh" else ["duckdb", "-c", code]
    shown = subprocess.check_output(command, cwd=folder, text=True)
    return shown.replace(f"{folder}/", "")


def untimed(text):
    return re.sub(r"[\d.]+ s\b", "some seconds", text).strip()


@pytest.mark.parametrize("page", [*GUIDES, CLUSTER])
def test_a_guide_prints_what_it_shows(page, examples):
    steps = [step.groups() for step in FENCES.finditer(page.read_text())]
    assert steps
    for language, code, shown in steps:
        found = printed(language, code, examples)
        if shown is not None:
            assert untimed(found) == untimed(shown)


def test_the_readme_prints_what_it_shows(examples):
    language, code, shown = FENCES.search((ROOT / "README.md").read_text()).groups()
    assert printed(language, code, examples).strip().endswith(shown.strip())
