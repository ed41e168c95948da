"""The copies of tables and labels that a recorded result was computed from.

A record's labels lie in its own folder. Records of the same rows share `records/tables/DIGEST/`.
"""

import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from rework.files import write_atomically
from rework.store import manifest as manifests
from rework.store.bundles.contents import CONTENTS, Contents, is_whole, read_contents
from rework.store.bundles.export import copy_labels_without, copy_without
from rework.store.database import empty_database
from rework.store.schema import scan
from rework.study import Study

FORGOTTEN = "FORGOTTEN.txt"
_WHY = "`rework forget` removed sessions from these files after the result was recorded.\n"


def kept_tables(study: Study, digest: str) -> Path:
    return study.records / "tables" / digest


def keep_tables(study: Study) -> Contents:
    """Copy the study's tables. Git stores equal files once, so this adds nothing to a clone."""
    contents = read_contents(study.tables)
    folder = kept_tables(study, contents.digest)
    if not is_whole(folder) or read_contents(folder) != contents:
        for name in (*contents.files, CONTENTS):
            write_atomically(folder / name, (study.tables / name).read_bytes())
        (folder / FORGOTTEN).unlink(missing_ok=True)
    return contents


def forget_in_kept(study: Study, session_ids: Collection[str]) -> None:
    """Take sessions out of every copy, and say so there. The records themselves stay."""
    for folder in study.records.glob("tables/*/"):
        if any(id in session_ids for id in sessions_in(study, folder)):
            draft = manifests.scratch_folder(study)
            copy_without(study, folder, session_ids, draft)
            _replace_files(folder, draft)
    for folder in study.records.glob("*/"):
        draft = manifests.scratch_folder(study)
        if copy_labels_without(folder, session_ids, draft):
            _replace_files(folder, draft)


def sessions_in(study: Study, tables: Path) -> Iterator[str]:
    with empty_database(study) as connection:
        held = connection.execute(f"select session_id from {scan([tables / 'logs.parquet'])}")
        rows = held.fetchall()
    yield from (id for (id,) in rows)


def _replace_files(folder: Path, draft: Path) -> None:
    write_atomically(folder / FORGOTTEN, _WHY)
    # The list of logs goes last, so that a run that is cut short finds the sessions again.
    for file in sorted(draft.iterdir(), key=lambda file: file.name == "logs.parquet"):
        shutil.move(file, folder / file.name)
