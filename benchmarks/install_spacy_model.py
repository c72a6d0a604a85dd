"""Install spaCy's model of a given name: from conda-forge if micromamba is at hand, or as spaCy does."""

import shutil
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path


def main(model: str) -> None:
    if find_spec(model):
        return
    if not shutil.which("micromamba"):
        subprocess.run([sys.executable, "-m", "spacy", "download", model], check=True)
        return
    prefix = Path(sys.prefix, f"spacy-model-{model}")
    create = ["micromamba", "create", "--quiet", "-y", "-p", prefix, "-c", "conda-forge", "--no-deps"]
    subprocess.run([*create, f"spacy-model-{model}"], check=True)
    package = next(prefix.rglob(f"{model}/__init__.py")).parent
    Path(sysconfig.get_path("purelib"), f"{model}.pth").write_text(f"{package.parent}\n")


if __name__ == "__main__":
    main(sys.argv[1])
