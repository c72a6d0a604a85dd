"""Which of a snapshot's files are missing, cut or changed."""

from collections.abc import Container, Mapping
from dataclasses import replace

from tagmill.pipelines.storage.store import StoredFile
from tagmill.pipelines.tables.folder import OutputFolder
from tagmill.pipelines.tables.snapshot import Snapshot, StoredShard, TableFile, published_name
from tagmill.pipelines.tables.writer import crc32_of


def damaged_tables(
    folder: OutputFolder, snapshot: Snapshot, listed: Mapping[str, StoredFile]
) -> dict[str, set[str]]:
    """Return them by shard. A file is read only if its version is new, as after a copy of the folder."""

    def is_sound(shard: StoredShard, table: str) -> bool:
        expected = shard.files[table]
        name = published_name(table, expected.stem)
        if (found := listed.get(name)) is None:
            return folder.place_of(shard, table) != name
        if found.size != expected.size or found.version == expected.version or expected.crc32 is None:
            return found.size == expected.size
        with folder.open(name) as file:
            return crc32_of(file) == expected.crc32

    damage = {s.name: {table for table in s.files if not is_sound(s, table)} for s in snapshot.shards}
    return {shard: tables for shard, tables in damage.items() if tables}


def with_versions(
    snapshot: Snapshot, listed: Mapping[str, StoredFile], damaged: Container[str] = (), only_new: bool = False
) -> Snapshot:
    """Record the versions of files that are known to be sound, so that no later run reads them to tell."""

    def versioned(table: str, file: TableFile) -> TableFile:
        found = listed.get(published_name(table, file.stem))
        return replace(file, version=found.version) if found and not (only_new and file.version) else file

    shards = [
        shard
        if shard.name in damaged
        else replace(shard, files={t: versioned(t, f) for t, f in shard.files.items()})
        for shard in snapshot.shards
    ]
    return replace(snapshot, shards=shards)
