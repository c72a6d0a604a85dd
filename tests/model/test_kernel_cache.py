"""Kernels imported from a zip, as on Spark's executors, by a user whose home cannot be written."""

import os
import subprocess
import sys
import zipfile

import pytest

from tagmill.model.base import compiled, kernel_cache, processors
from tagmill.model.base.kernel_cache import KernelCache

KERNEL = """
from tagmill.model.base.compiled import kernel
from tagmill.model.constants import STEP

@kernel
def advance(x):
    return x + STEP
"""
CALL = """
from tagmill.model.example import advance
print(advance(1), "loaded" if advance.stats.cache_hits else "compiled")
"""
ANNOTATE = """
import tagmill
for tasks in ("all", "hedge", "tone", "ner"):
    annotator = tagmill.load(tasks=tasks)
    annotator("Go")
    annotator("Acme Corp may lose $4 million on Friday. It fell.")
"""


def application(path, step=1, precompiled=()):
    """Write a zip that holds one kernel, and the real code that compiles it."""
    with zipfile.ZipFile(path, "w") as archive:
        for package in ("tagmill", "tagmill/model", "tagmill/model/base"):
            archive.writestr(f"{package}/__init__.py", "")
        for module in (compiled, kernel_cache, processors):
            archive.write(module.__file__, f"{module.__name__.replace('.', '/')}.py")
        archive.writestr("tagmill/model/example.py", KERNEL)
        archive.writestr("tagmill/model/constants.py", f"STEP = {step}")
        for entry in precompiled:
            archive.write(entry, f"tagmill/model/precompiled/{entry.name}")
    return path


def call(code, temporary, **settings):
    environment = {"HOME": "/dev/null", "TMPDIR": str(temporary), "PYTHONPATH": str(code), **settings}
    return subprocess.check_output([sys.executable, "-c", CALL], env=environment, text=True).strip()


def test_applications_share_machine_code_until_an_imported_module_changes(tmp_path):
    assert call(application(tmp_path / "first.zip"), tmp_path) == "2 compiled"
    assert call(application(tmp_path / "second.zip"), tmp_path) == "2 loaded"
    assert call(application(tmp_path / "upgraded.zip", step=5), tmp_path) == "6 compiled"


def test_a_fresh_machine_loads_what_was_compiled_for_a_plainer_processor(tmp_path):
    _, processor, features = processors.RUNNABLE[-1]
    call(application(tmp_path / "built.zip"), tmp_path, NUMBA_CPU_NAME=processor, NUMBA_CPU_FEATURES=features)
    entries = list(tmp_path.glob("tagmill-kernels-*/*"))
    (fresh := tmp_path / "fresh").mkdir()
    assert call(application(tmp_path / "shipped.zip", precompiled=entries), fresh) == "2 loaded"
    assert call(application(tmp_path / "edited.zip", step=5, precompiled=entries), fresh) == "6 compiled"


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """Where kernels are kept, on a machine with no other place for them."""
    monkeypatch.setattr(kernel_cache, "_parents", lambda: [tmp_path])
    kernel_cache.private_folder.cache_clear()
    yield tmp_path / f"tagmill-kernels-{os.geteuid()}"
    kernel_cache.private_folder.cache_clear()


def double(x):
    return 2 * x


def is_loaded(value=21):
    """Call a kernel as a new process would, and tell whether it came from the cache."""
    dispatcher = compiled.numba.njit(double)
    dispatcher._cache = KernelCache(double)
    assert dispatcher(value) == value + value
    return bool(dispatcher.stats.cache_hits)


@pytest.mark.usefixtures("folder")
def test_each_signature_has_its_own_entry():
    assert [is_loaded(value) for value in (21, 0.25, 21, 0.25)] == [False, False, True, True]


@pytest.mark.parametrize("harm", [lambda path: path.write_bytes(b"\x80"), lambda path: path.chmod(0o666)])
def test_an_entry_that_is_damaged_or_open_to_others_is_replaced(folder, harm):
    is_loaded()
    (entry,) = folder.iterdir()
    harm(entry)
    assert [is_loaded(), is_loaded()] == [False, True]


def test_a_folder_that_others_can_write_is_not_used(folder):
    folder.mkdir()
    folder.chmod(0o777)
    is_loaded()
    assert not list(folder.iterdir())


def test_a_folder_of_another_user_is_not_used(folder, monkeypatch):
    other = os.geteuid() + 1
    monkeypatch.setattr(os, "geteuid", lambda: other)  # The folder that is made will not belong to this one.
    is_loaded()
    assert not list(folder.parent.glob("*/*"))


def test_a_link_in_the_folders_place_is_not_followed(folder, tmp_path):
    (tmp_path / "elsewhere").mkdir(mode=0o700)
    folder.symlink_to(tmp_path / "elsewhere")
    is_loaded()
    assert not list(folder.iterdir())


def test_a_kernel_runs_though_its_folder_has_been_cleaned_away(folder):
    is_loaded()
    folder.rename(folder.with_name("gone"))
    assert not is_loaded()


@pytest.mark.slow
def test_the_bundled_tasks_compile_nothing_after_make_kernels(tmp_path):
    subprocess.run(
        [sys.executable, "-c", ANNOTATE], env=os.environ | {"NUMBA_CACHE_DIR": str(tmp_path)}, check=True
    )
    assert [entry.name for entry in tmp_path.glob("*/*")] == []
