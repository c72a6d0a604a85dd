"""One run at a time in a folder on disk."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from tagmill.model.errors import InputError, TagmillError, cause_of


@contextmanager
def exclusive(root: str) -> Iterator[None]:
    """Hold the folder's lock, which the system frees if the process dies. A bucket has none."""
    if "://" in root:
        yield
        return
    try:
        Path(root).mkdir(parents=True, exist_ok=True)
        file = Path(root, "_lock").open("a")  # noqa: SIM115
    except OSError as error:
        raise InputError(f"{root}: cannot write there ({cause_of(error)}). Give --output a folder.") from None
    with file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise TagmillError(f"{root}: another run is writing there. Wait for it to end.") from None
        except OSError:
            pass  # Some network file systems have no locks.
        yield
