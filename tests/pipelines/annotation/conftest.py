import os

import pytest

from tagmill.pipelines.sinks import parquet


@pytest.fixture
def corpus(tmp_path):
    return tmp_path / "in"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture(autouse=True)
def no_waiting(monkeypatch):
    """There are no power cuts here, and no other readers."""
    monkeypatch.setattr(parquet, "GRACE_SECONDS", 0)
    monkeypatch.setattr(os, "fsync", lambda _: None)
