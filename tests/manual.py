"""The examples in the manual."""

import re
import shutil
from pathlib import Path

ROOT = Path(__file__).parents[1]


def copy_examples(root):
    """Copy docs/examples/ under another root, without the folders that following the guides has left in it."""
    examples = ROOT / "docs/examples"
    outputs = [path.name for path in examples.iterdir() if path.is_dir() and path.name != "pages"]
    return shutil.copytree(examples, root / "docs/examples", ignore=shutil.ignore_patterns(*outputs))


def blocks(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```$", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE)
