"""Hive partitions: folders such as `day=2020-05-04/`, which give a field to every row below them."""

import re
from urllib.parse import unquote

_PARTITION = re.compile(r"([^=]+)=([^=]*)")  # Writers escape any other equals sign.
_NULL = "__HIVE_DEFAULT_PARTITION__"


def partition_fields(name: str) -> dict[str, str | None]:
    """Return the fields that a file's folders give it. Of two with one name, the inner wins."""
    matches = filter(None, map(_PARTITION.fullmatch, name.split("/")[:-1]))
    return {unquote(match[1]): None if match[2] in ("", _NULL) else unquote(match[2]) for match in matches}
