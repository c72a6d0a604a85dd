"""Map the top-level folders into the one import namespace `tagmill`."""

import subprocess
import sys
from pathlib import Path
from runpy import run_path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py

FOLDERS = {
    "tagmill": "api",
    "tagmill.model": "model",
    "tagmill.pretrain": "pretrain",
    "tagmill.pipelines": "pipelines",
    "tagmill.jobs": "jobs",
}


class BuildWithKernels(build_py):
    """Compile now what a machine's first run, and each fresh executor, would otherwise wait for."""

    def run(self) -> None:
        subprocess.run([sys.executable, "-B", "scripts/precompile.py"], check=True)
        super().run()


setup(
    name="tagmill",
    version=run_path("api/_version.py")["__version__"],
    description="Annotate whole corpora into Parquet, on a laptop, Spark or Beam.",
    long_description=Path("README.md").read_text(encoding="utf-8"),
    long_description_content_type="text/markdown",
    license="Apache-2.0",
    python_requires=">=3.11",
    package_dir=FOLDERS,
    packages=[
        package
        for name, folder in FOLDERS.items()
        for package in [name, *(f"{name}.{inner}" for inner in find_packages(folder))]
    ],
    package_data={
        "tagmill": ["py.typed"],
        "tagmill.model": ["bundled/*/*", "precompiled/*"],
        "tagmill.model.stages.values": ["data/*"],
        "tagmill.pipelines.interactive": ["templates/*"],
    },
    cmdclass={"build_py": BuildWithKernels},
    entry_points={"console_scripts": ["tagmill = tagmill._cli:main"]},
    # deploy/requirements-light.txt repeats these, but for gensim, matplotlib, scipy and torch.
    install_requires=[
        "backports.zstd>=1.0; python_version < '3.14'",
        "duckdb>=2.0",
        "fastwarc>=2.1",
        "fsspec>=2024.6",
        "gensim>=4.4",
        "jinja2>=3.1",
        "matplotlib>=3.8",
        "msgspec>=0.19",
        "numba>=0.61",
        "numpy>=2.0",
        "pyarrow>=18",
        "pycld2>=0.42",
        "python-dateutil>=2.9",
        "resiliparse>=2.1",
        "rich>=13",
        "safetensors>=0.4",
        "scipy>=1.13",
        "torch>=2.11",
        "typer>=0.19",
        "zlib-ng>=1.0",
    ],
    extras_require={
        "spark": ["pandas>=2.2", "pyspark>=3.5"],
        "beam": ["apache-beam>=2.70"],
        "distil": ["transformers>=5.0"],
        "s3": ["boto3>=1.35.69"],  # The first whose put_object takes IfMatch, which the lock needs.
        # Earlier Beams lack Dataflow's present client, and most cap google-cloud-storage below 3.
        "gcp": ["apache-beam[gcp]>=2.75", "google-cloud-storage>=3.0"],
    },
)
