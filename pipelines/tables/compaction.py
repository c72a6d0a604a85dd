"""Which small shards to merge, so that years of nights leave few files."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from tagmill.pipelines.tables.snapshot import StoredShard

_RUNS_BEFORE_COMPACTION = 8  # One run's small shards are what its user asked for; many runs' have piled up.
_MERGED_BYTES = 64 << 20


def compaction_groups(shards: Iterable[StoredShard]) -> Iterator[list[StoredShard]]:
    """A shard that is half full is left alone, so no row is copied without end."""
    alike: dict[tuple[str, str], list[StoredShard]] = defaultdict(list)
    for shard in shards:
        if 2 * shard.size < _MERGED_BYTES:
            alike[shard.settings, shard.device].append(shard)
    for small in alike.values():
        if len({shard.run for shard in small}) >= _RUNS_BEFORE_COMPACTION:
            yield from (group for group in _packed(small) if len(group) > 1)


def _packed(shards: Iterable[StoredShard]) -> Iterator[list[StoredShard]]:
    group, size = list[StoredShard](), 0
    for shard in shards:
        if size + shard.size > _MERGED_BYTES:
            yield group
            group, size = [], 0
        group.append(shard)
        size += shard.size
    yield group
