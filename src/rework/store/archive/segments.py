"""Segments: folders of Parquet files, one per table, that hold the rows of many logs."""

import os
import shutil
from collections import defaultdict
from collections.abc import Callable, Sequence

from rework.store.archive.workers import Batch
from rework.store.database import empty_database, writing_tables
from rework.store.manifest import Manifest, Version, move_in, scratch_folder, settle
from rework.store.schema import TABLES, file_list, literal, scan
from rework.study import Study

_SMALL_BYTES = 16 << 20
_MAX_SMALL_SEGMENTS = 16
# Small dictionaries and no Bloom filters: most of the bytes are text that never repeats.
_PARQUET = (
    "format parquet, compression zstd, compression_level 1, row_group_size 30720, "
    "dictionary_size_limit 1024, write_bloom_filter false"
)


def add_segment(
    study: Study, manifest: Manifest, batches: Sequence[Batch], versions: Sequence[Version]
) -> None:
    """Turn the spooled rows of these versions into a segment."""
    longest = max(batch.line_limit for batch in batches)

    def spooled(table: str) -> str:
        whole, *parts = (batch.spool(table) for batch in batches)
        with whole.open("ab") as file:  # DuckDB pays more for each file than this copy costs.
            for part in parts:
                with part.open("rb") as rows:
                    shutil.copyfileobj(rows, file)
        types = {name: f"{kind}[]" for name, kind in TABLES[table].items()} | {"log_id": "INTEGER"}
        columns = ", ".join(f'"{name}": {literal(kind)}' for name, kind in types.items())
        # With `ignore_errors`, a number or a date past its type's range becomes null.
        return (
            "(select log_id, unnest(columns(* exclude log_id)) "
            f"from read_json({file_list([whole])}, format = 'newline_delimited', "
            f"columns = {{{columns}}}, maximum_object_size = {longest}, ignore_errors = true, "
            "hive_partitioning = false))"
        )

    _write(study, manifest, versions, spooled)


def compact(study: Study, manifest: Manifest, *, purge: bool = False) -> None:
    """Rewrite segments that are mostly superseded, and merge small ones once there are many.

    A purge rewrites each that has any superseded row, and spares nothing for open notebooks.
    """
    held: dict[str, list[Version]] = defaultdict(list)
    for version in manifest.versions.values():
        held[version.segment].append(version)
    live = {name: sum(version.size for version in held[name]) for name in manifest.segments}
    share = 1 if purge else 0.5
    groups = [[name] for name, size in manifest.segments.items() if live[name] < size * share]
    small = [name for name in live if live[name] < _SMALL_BYTES and [name] not in groups]
    if len(small) > _MAX_SMALL_SEGMENTS:
        groups.append(small)
    for names in groups:
        _merge(study, manifest, names, [version for name in names for version in held[name]])
    for folder in study.private.glob("segments/*"):  # With those that a killed run left.
        name = f"segments/{folder.name}"
        if folder.name not in manifest.segments and (purge or name not in manifest.trash):
            manifest.discard(name, after_grace=not purge)


def _merge(study: Study, manifest: Manifest, names: list[str], versions: list[Version]) -> None:
    folders = [study.private / "segments" / name for name in names]
    if versions:
        _write(study, manifest, versions, lambda t: scan(f / f"{t}.parquet" for f in folders))
    for name in names:
        del manifest.segments[name]


def _write(
    study: Study, manifest: Manifest, versions: Sequence[Version], rows_of: Callable[[str], str]
) -> None:
    draft = scratch_folder(study)
    log_ids = ", ".join(str(version.log_id) for version in versions)
    with writing_tables(study), empty_database(study) as connection:
        connection.execute("set threads = 1")  # The workers have the other cores.
        for table in TABLES:
            file = draft / f"{table}.parquet"
            rows = f"from {rows_of(table)} where log_id in ({log_ids})"
            connection.execute(f"copy ({rows}) to {literal(file)} ({_PARQUET})")
            settle(file)
    name = f"{min(version.log_id for version in versions):08}-{os.urandom(4).hex()}"
    move_in(study, manifest, draft, f"segments/{name}")
    manifest.segments[name] = sum(version.size for version in versions)
    for version in versions:
        version.segment = name
