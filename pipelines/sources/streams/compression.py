"""Compressed files, known by their first bytes."""

import bz2
import lzma
import re
import sys
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO, cast

from zlib_ng import gzip_ng, zlib_ng

from tagmill.model.base.errors import cause_of
from tagmill.pipelines.sources.layout import DamagedFileError

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd

_SIGNATURES = {
    "gzip": re.compile(rb"\x1f\x8b"),
    "bzip2": re.compile(rb"BZh[1-9](1AY&SY|\x17rE8P\x90)"),
    "xz": re.compile(rb"\xfd7zXZ\x00"),
    "zstd": re.compile(rb"\x28\xb5\x2f\xfd|[\x50-\x5f]\x2a\x4d\x18"),
}
_DAMAGE: tuple[Any, ...] = OSError, zlib.error, zlib_ng.error, lzma.LZMAError, zstd.ZstdError
_ZSTD_WINDOW_LOG = 31  # as `zstd --long=31` writes


def compression_of(head: bytes) -> str | None:
    return next((name for name, signature in _SIGNATURES.items() if signature.match(head)), None)


def decompressed(file: BinaryIO, compression: str | None) -> BinaryIO:
    """Open the content of a file that is positioned at its start."""
    match compression:
        case "gzip":
            return cast(BinaryIO, gzip_ng.GzipNGFile(fileobj=file, mode="rb"))
        case "bzip2":
            return cast(BinaryIO, bz2.BZ2File(file))
        case "xz":
            return cast(BinaryIO, lzma.LZMAFile(file))
        case "zstd":
            options: dict[int, int] = {zstd.DecompressionParameter.window_log_max: _ZSTD_WINDOW_LOG}
            return cast(BinaryIO, zstd.ZstdFile(file, options=options))
    return file


@contextmanager
def reporting_damage(*kinds: type[Exception]) -> Iterator[None]:
    """Tell damaged data, which every decompressor reports differently, from a failing disk."""
    damage: tuple[type[Exception], ...] = (*_DAMAGE, *kinds)
    try:
        yield
    except EOFError:
        raise DamagedFileError("the compressed data is cut short") from None
    except damage as error:
        if isinstance(error, OSError) and error.errno is not None:
            raise
        raise DamagedFileError(f"the data is damaged ({cause_of(error)})") from None
