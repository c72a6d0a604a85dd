import json
import os
import shutil

import pytest

from tests.clouds import S3, running
from tests.release.released import FORMATS


@pytest.fixture
def format_1(tmp_path):
    return shutil.copytree(FORMATS / "1", tmp_path / "1")


@pytest.fixture
def format_2(tmp_path):
    stored = shutil.copytree(FORMATS / "2", tmp_path / "2")
    for listing in stored.glob("*/_tables.json"):  # Git keeps no times.
        for name, version in json.loads(listing.read_text())["versions"].items():
            os.utime(listing.parent / name, ns=(int(version), int(version)))
    return stored


@pytest.fixture(scope="module")
def cloud():
    with running(S3) as cloud:
        yield cloud


@pytest.fixture
def bucket(cloud):
    """The inputs of the stored folders. In a bucket they have the same names and versions on every machine."""
    for root in FORMATS.glob("*/bucket"):
        for file in root.rglob("*.*"):
            cloud.put(str(file.relative_to(root)), file.read_bytes())
    yield cloud
    cloud.bucket.objects.delete()
