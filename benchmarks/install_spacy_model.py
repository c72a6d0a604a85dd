"""Install spaCy's `en_core_web_sm`: from conda-forge if micromamba is at hand, or as spaCy does."""

import shutil
import subprocess
import sys
import sysconfig
from importlib.util import find_spec
from pathlib import Path

MODEL = "en_core_web_sm"


def main() -> None:
    if find_spec(MODEL):
        return
    if not shutil.which("micromamba"):
        subprocess.run([sys.executable, "-m", "spacy", "download", MODEL], check=True)
        return
    prefix = Path(sys.prefix, "spacy-model")
    create = ["micromamba", "create", "--quiet", "-y", "-p", prefix, "-c", "conda-forge", "--no-deps"]
    subprocess.run([*create, f"spacy-model-{MODEL}"], check=True)
    package = next(prefix.rglob(f"{MODEL}/__init__.py")).parent
    Path(sysconfig.get_path("purelib"), f"{MODEL}.pth").write_text(f"{package.parent}\n")


if __name__ == "__main__":
    main()
