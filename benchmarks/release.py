"""An earlier release, built from git, as a peer."""

import subprocess
import tarfile
from io import BytesIO
from pathlib import Path

FORMAT_1, FORMAT_2 = "d08ae05", "0373e15"
SIX_TASKS = "pos,chunk,ner,srl,hedge,sentiment"


def build_release(folder: Path, commit: str = FORMAT_1) -> dict[str, str]:
    """Return the environment in which `tagmill` is the release."""
    archive = subprocess.check_output(["git", "archive", commit], cwd=Path(__file__).parents[1])
    with tarfile.open(fileobj=BytesIO(archive)) as files:
        files.extractall(folder / "source", filter="data")
    (folder / "source/api").rename(folder / "tagmill")
    for package in ("model", "pretrain", "pipelines", "jobs"):
        (folder / "source" / package).rename(folder / "tagmill" / package)
    return {"PYTHONPATH": str(folder)}
