"""The unpacked bundles that git keeps: the study's own, and those that gave recorded results.

A record's labels lie in its own folder. Records of the same rows share `records/tables/DIGEST/`.
"""

import shutil
from collections.abc import Collection, Iterator
from pathlib import Path

from rework.files import write_atomically
from rework.store import manifest as manifests
from rework.store.allowlist import BUNDLE_FORMAT
from rework.store.bundles.contents import CONTENTS, Contents, is_whole, read_contents, tables_digest
from rework.store.bundles.export import (
    copy_labels_without,
    copy_without,
    write_contents,
    write_tables,
)
from rework.store.bundles.pooling import adopt_tables
from rework.store.database import connect_to, empty_database
from rework.store.manifest import Manifest
from rework.store.schema import scan
from rework.store.traces import traces_fingerprint
from rework.study import Study

FORGOTTEN = "FORGOTTEN.txt"
_WHY = "`rework forget` removed sessions from these files after the result was recorded.\n"


def refresh_tables(study: Study) -> bool:
    """Bring data/tables/ up to date with the store. True if that changed it."""
    if _is_fresh(study, manifests.read_manifest(study)):
        return False
    with manifests.writing(study) as manifest:
        before = tables_digest(study)
        adopt_tables(study, manifest)
        write_tables_folder(study, manifest)
    return tables_digest(study) != before


def _state(study: Study, manifest: Manifest) -> str:
    """Changes with anything that the tables are made from."""
    logs = sorted((v.digest, v.contributor, v.log_id) for v in manifest.served())
    bundles = sorted(manifest.bundles.items())
    return manifest.mark((BUNDLE_FORMAT, logs, bundles, traces_fingerprint(study)))


def _is_fresh(study: Study, manifest: Manifest) -> bool:
    if not manifest.versions and not manifest.bundles:
        return True  # An empty study, or a clone, whose tables are all that it has.
    return (
        manifest.tables_made_from == _state(study, manifest)
        and manifest.tables == tables_digest(study)
        and is_whole(study.tables)
    )


def write_tables_folder(study: Study, manifest: Manifest) -> None:
    """Replace data/tables/, all of which the private store must hold, with the store's state."""
    draft, folder = manifests.scratch_folder(study) / "tables", study.tables
    draft.mkdir()
    with connect_to(study, manifest, shareable=True, traces=True) as connection:
        write_tables(study, connection, draft)
    digest = write_contents(draft, study.is_example).digest
    if digest != tables_digest(study) or not is_whole(folder):
        # Without its list a folder is no bundle, so no reader takes a mix of old and new for one.
        (folder / CONTENTS).unlink(missing_ok=True)
        folder.mkdir(exist_ok=True)
        for file in sorted(draft.iterdir(), key=lambda file: file.name == CONTENTS):
            shutil.move(file, folder / file.name)
    manifest.tables, manifest.tables_made_from = digest, _state(study, manifest)
    manifests.save_manifest(study, manifest)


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
