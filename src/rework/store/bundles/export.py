"""Writes bundles: the shareable relations as Parquet, with a list of their digests."""

import os
import re
import shutil
import tempfile
import zipfile
from collections.abc import Callable, Collection
from dataclasses import dataclass
from pathlib import Path

from duckdb import DuckDBPyConnection

from rework.errors import ReworkError
from rework.files import write_atomically
from rework.store import manifest as manifests
from rework.store.allowlist import BUNDLE_FORMAT, tables_of
from rework.store.bundles.contents import (
    CONTENTS,
    LABEL_FILES,
    Contents,
    file_digest,
    is_whole,
    read_contents,
    tables_digest,
    tables_folder,
)
from rework.store.database import connect, connect_to, empty_database, writing_tables
from rework.store.labels.answers import ANSWERS_FILE, format_answers, read_answer_file, read_answers
from rework.store.labels.files import format_labels, parse_labels, read_labels
from rework.store.manifest import Manifest
from rework.store.schema import literal, scan
from rework.study import Study

_LARGE_SESSIONS = 5000  # Past this many, tight compression would take minutes.
_UUID = re.compile(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)


@dataclass(frozen=True)
class Export:
    rows: dict[str, int]  # By file.
    contributors: int
    size: int
    named_ids: list[str]  # Session ids that are no UUIDs, and so may tell something.


def export(study: Study, target: Path) -> Export:
    """Write the store and its labels as a zip. The same store gives the same bytes."""
    if target.exists() and not _may_replace(target):
        raise ReworkError(f"{target} exists and is not a bundle; name a new file, such as my.zip.")
    target = target.resolve()  # A symlinked file stays a link.
    target.parent.mkdir(parents=True, exist_ok=True)
    with (
        connect(study, shareable=True) as connection,
        tempfile.TemporaryDirectory(prefix=".rework-", dir=target.parent) as scratch,
    ):
        sessions = connection.sql("select session_id, lines, contributor from sessions").fetchall()
        lines = {id: count for id, count, _ in sessions}
        if not lines:
            raise ReworkError("The study has no session to export; run `rework ingest` first.")
        folder = Path(scratch)
        rows = _write_tables(study, connection, folder, _relation)
        for second_pass, name in LABEL_FILES.items():
            labels = [label for id, label in read_labels(study, second_pass).items() if id in lines]
            if labels or not second_pass:
                text = format_labels(labels)
                rows[name] = len(parse_labels(text, f"data/{name}", lines))
                write_atomically(folder / name, text)
        answers = [a for a in read_answers(study).values() if a.line <= lines.get(a.session_id, 0)]
        if answers:
            rows[ANSWERS_FILE] = len(answers)
            write_atomically(folder / ANSWERS_FILE, format_answers(answers))
        contents = seal(folder, study.is_example)
        _zip(folder, [CONTENTS, *contents.files], folder / "bundle.zip")
        os.replace(folder / "bundle.zip", target)
    contributors = {contributor for *_, contributor in sessions}
    named_ids = sorted(id for id in lines if not _UUID.fullmatch(id))
    return Export(rows, len(contributors), target.stat().st_size, named_ids)


def _may_replace(file: Path) -> bool:
    """An earlier export, or the empty file that `mktemp` makes."""
    if not file.is_file():
        return False
    try:
        with zipfile.ZipFile(file) as archive:
            return CONTENTS in archive.namelist()
    except zipfile.BadZipFile:
        return not file.stat().st_size


def refresh_tables(study: Study) -> bool:
    """Bring data/tables/ up to date with the store. True if that changed it."""
    from rework.store.bundles.pooling import adopt_tables  # Which itself writes bundles.

    if _is_fresh(study, manifests.read_manifest(study)):
        return False
    with manifests.writing(study) as manifest:
        before = tables_digest(study)
        adopt_tables(study, manifest)
        write_tables_folder(study, manifest)
    return tables_digest(study) != before


def _state(manifest: Manifest) -> str:
    """Changes with anything that the tables are made from."""
    logs = sorted((v.digest, v.contributor, v.log_id) for v in manifest.served())
    return manifest.mark((BUNDLE_FORMAT, logs, sorted(manifest.bundles.items())))


def _is_fresh(study: Study, manifest: Manifest) -> bool:
    if not manifest.versions and not manifest.bundles:
        return True  # An empty study, or a clone, whose tables are all that it has.
    return (
        manifest.tables_made_from == _state(manifest)
        and manifest.tables == tables_digest(study)
        and is_whole(tables_folder(study))
    )


def write_tables_folder(study: Study, manifest: Manifest) -> None:
    """Replace data/tables/, all of which the private store must hold, with the store's state."""
    draft, folder = manifests.scratch_folder(study) / "tables", tables_folder(study)
    draft.mkdir()
    with connect_to(study, manifest, shareable=True) as connection:
        _write_tables(study, connection, draft, _relation)
    digest = seal(draft, study.is_example).digest
    if digest != tables_digest(study) or not is_whole(folder):
        # Without its list a folder is no bundle, so no reader takes a mix of old and new for one.
        (folder / CONTENTS).unlink(missing_ok=True)
        folder.mkdir(exist_ok=True)
        for file in sorted(draft.iterdir(), key=lambda file: file.name == CONTENTS):
            shutil.move(file, folder / file.name)
    manifest.tables, manifest.tables_made_from = digest, _state(manifest)
    manifests.save_manifest(study, manifest)


def copy_without(study: Study, bundle: Path, session_ids: Collection[str], draft: Path) -> None:
    """Copy an unpacked bundle, less these sessions and every mention of them."""
    contents = read_contents(bundle)

    def kept(table: str) -> str:
        rows = f"from {scan([bundle / f'{table}.parquet'])} where session_id not in (from gone)"
        if table == "lineage":
            return f"({rows} and earlier_session_id not in (from gone))"
        if table == "sessions":
            handoff = "if(handoff_from in (from gone), 'forgotten', handoff_from) as handoff_from"
            return f"(select * replace ({handoff}) {rows})"
        return f"({rows})"

    with empty_database(study) as connection:
        connection.execute("create table gone as from unnest(?::varchar[])", [list(session_ids)])
        _write_tables(study, connection, draft, kept, contents.format)
    for name in LABEL_FILES.values():
        if (bundle / name).exists():
            labels = parse_labels((bundle / name).read_text(encoding="utf-8"), name)
            left = (label for id, label in labels.items() if id not in session_ids)
            write_atomically(draft / name, format_labels(left))
    if answers := read_answer_file(bundle / ANSWERS_FILE):
        others = (answer for answer in answers.values() if answer.session_id not in session_ids)
        write_atomically(draft / ANSWERS_FILE, format_answers(others))
    seal(draft, contents.is_example, contents.format)


def _relation(table: str) -> str:
    return "stored.all_responses" if table == "responses" else table


def _write_tables(
    study: Study,
    connection: DuckDBPyConnection,
    folder: Path,
    rows_of: Callable[[str], str],
    bundle_format: int = BUNDLE_FORMAT,
) -> dict[str, int]:
    rows = {}
    with writing_tables(study):
        [(sessions,)] = connection.execute(f"select count(*) from {rows_of('sessions')}").fetchall()
        level = 3 if sessions > _LARGE_SESSIONS else 15
        connection.execute("set threads = 1")  # More would cut the row groups by chance.
        for table in tables_of(bundle_format):
            name = f"{table}.parquet"
            [(rows[name],)] = connection.execute(
                f"copy (from {rows_of(table)} order by all) to {literal(folder / name)} "
                f"(format parquet, parquet_version v2, compression zstd, compression_level {level},"
                " write_bloom_filter false)"
            ).fetchall()
    return rows


def seal(folder: Path, is_example: bool, bundle_format: int = BUNDLE_FORMAT) -> Contents:
    """List a folder's files with their digests, which makes it a bundle."""
    files = {file.name: file_digest(file) for file in sorted(folder.iterdir())}
    contents = Contents(bundle_format, is_example, files)
    write_atomically(folder / CONTENTS, contents.to_bytes())
    return contents


def _zip(folder: Path, names: list[str], target: Path) -> None:
    with zipfile.ZipFile(target, "w") as archive:
        for name in names:
            member = zipfile.ZipInfo(name)  # Dated 1980: the time of the export stays private.
            member.create_system, member.external_attr = 3, 0o644 << 16
            with (folder / name).open("rb") as source, archive.open(member, "w") as copy:
                shutil.copyfileobj(source, copy)
