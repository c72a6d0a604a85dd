"""Format 1 is format 2 with fewer fields. Its tokenizer was another, so a run backfills its documents."""

from typing import Any

from tagmill.model.base.digests import digest


def as_format_2(commit: dict[str, Any]) -> dict[str, Any] | None:
    """Return None for a record of a trim that was cut short: it does not list all of its shard's rows."""
    if commit.get("trimming"):
        return None
    # It knew an input by its name, and recorded neither hashes nor readers, so each is read once more.
    return commit | {"pieces": [{"key_prefix": digest(each["input"])} | each for each in commit["pieces"]]}
