"""Writes bundles: the shareable relations as Parquet, with a list of their digests."""

import shutil
import tempfile
import zipfile
from collections.abc import Callable, Collection
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

from duckdb import DuckDBPyConnection

from rework.errors import ReworkError
from rework.files import replace_file, write_atomically
from rework.store.allowlist import BUNDLE_FORMAT, tables_of
from rework.store.archive.screening import UUID
from rework.store.bundles.contents import (
    CONTENTS,
    Contents,
    file_digest,
    read_contents,
)
from rework.store.database import (
    connect,
    empty_database,
    list_gone,
    without_gone,
    writing_tables,
)
from rework.store.labels.answers import ANSWERS, ANSWERS_FILE, format_answers, read_answers
from rework.store.labels.files import read_labels
from rework.store.labels.label import LABEL_FILES, format_labels, parse_labels
from rework.store.manifest import read_manifest
from rework.store.schema import literal, scan
from rework.study import Study

_LARGE_SESSIONS = 5000  # Past this many, tight compression would take minutes.
_TELLS_NAMED_FROM = 4  # The first normalizer to say which logs are named after their files.
SORTED_SESSIONS = 25_000  # The events of so many are sorted at once.


@dataclass(frozen=True)
class Export:
    rows: dict[str, int]  # By file.
    contributors: int
    size: int
    named_ids: list[str]  # Ids that an earlier release took from the names of files.


def export(study: Study, target: Path) -> Export:
    """Write the store and its labels as a zip. The same store gives the same bytes."""
    if target.exists() and not _may_replace(target):
        raise ReworkError(f"{target} exists and is not a bundle; name a new file, such as my.zip.")
    target = target.resolve()  # A symlinked file stays a link.
    target.parent.mkdir(parents=True, exist_ok=True)
    with (
        connect(study, shareable=True, traces=True) as connection,
        tempfile.TemporaryDirectory(prefix=".rework-", dir=target.parent) as scratch,
    ):
        sessions = connection.sql("select session_id, lines, contributor from sessions").fetchall()
        lines = {id: count for id, count, _ in sessions}
        if not lines:
            raise ReworkError("The study has no session to export; run `rework ingest` first.")
        folder = Path(scratch)
        rows = write_tables(study, connection, folder)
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
        contents = write_contents(folder, study.is_example)
        _zip(folder, [CONTENTS, *contents.files], folder / "bundle.zip")
        replace_file(folder / "bundle.zip", target)
    contributors = {contributor for *_, contributor in sessions}
    named_ids = sorted(
        id
        for id, one in read_manifest(study).sessions().items()
        if not UUID.fullmatch(id)
        and (one.log.is_named_after_file or one.normalizer_version < _TELLS_NAMED_FROM)
    )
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


def copy_without(study: Study, bundle: Path, session_ids: Collection[str], draft: Path) -> None:
    """Copy an unpacked bundle, less these sessions and every mention of them."""
    contents = read_contents(bundle)

    def kept(table: str) -> str:
        return f"({without_gone(table, scan([bundle / f'{table}.parquet']))})"

    with empty_database(study) as connection:
        list_gone(connection, session_ids)
        write_tables(study, connection, draft, kept, contents.format)
    copy_labels_without(bundle, session_ids, draft)
    write_contents(draft, contents.is_example, contents.format)


def copy_labels_without(folder: Path, session_ids: Collection[str], draft: Path) -> bool:
    """Copy a folder's label files, less these sessions. True if any of them was there."""
    held: set[str] = set()
    for name in LABEL_FILES.values():
        if (folder / name).exists():
            labels = parse_labels((folder / name).read_text(encoding="utf-8"), name)
            left = (label for id, label in labels.items() if id not in session_ids)
            write_atomically(draft / name, format_labels(left))
            held.update(labels)
    if answers := ANSWERS.read_file(folder / ANSWERS_FILE).values():
        others = (answer for answer in answers if answer.session_id not in session_ids)
        write_atomically(draft / ANSWERS_FILE, format_answers(others))
        held.update(answer.session_id for answer in answers)
    return not held.isdisjoint(session_ids)


def label_texts(study: Study) -> dict[str, str]:
    """The text of each file of labels or answers that has a row, with no note or name in it."""
    files = {name: read_labels(study, second_pass) for second_pass, name in LABEL_FILES.items()}
    texts = {name: format_labels(labels.values()) for name, labels in files.items() if labels}
    answers = read_answers(study)
    return texts | ({ANSWERS_FILE: format_answers(answers.values())} if answers else {})


def _relation(table: str) -> str:
    return "stored.all_responses" if table == "responses" else table


def write_tables(
    study: Study,
    connection: DuckDBPyConnection,
    folder: Path,
    rows_of: Callable[[str], str] = _relation,
    bundle_format: int = BUNDLE_FORMAT,
) -> dict[str, int]:
    rows = {}
    with writing_tables(study):
        [(sessions,)] = connection.execute(f"select count(*) from {rows_of('sessions')}").fetchall()
        level = 3 if sessions > _LARGE_SESSIONS else 15
        connection.execute("set threads = 1")  # More would cut the row groups by chance.
        for table in tables_of(bundle_format):
            name = f"{table}.parquet"
            parts = _slices(connection, rows_of("sessions")) if table == "events" else ["true"]
            in_order = " union all ".join(
                f"(from {rows_of(table)} where {part} order by all)" for part in parts
            )
            [(rows[name],)] = connection.execute(
                f"copy ({in_order}) to {literal(folder / name)} "
                f"(format parquet, parquet_version v2, compression zstd, compression_level {level},"
                " write_bloom_filter false)"
            ).fetchall()
    return rows


def _slices(connection: DuckDBPyConnection, sessions: str) -> list[str]:
    """Conditions that cut the session ids into ranges, in order. A sort holds all its rows."""
    cuts = connection.execute(
        f"select session_id from {sessions} "
        f"qualify row_number() over (order by session_id) % {SORTED_SESSIONS} = 0 order by all"
    ).fetchall()
    is_past = ["true", *(f"session_id > {literal(id)}" for (id,) in cuts), "false"]
    return [f"{first} and not ({last})" for first, last in pairwise(is_past)]


def write_contents(folder: Path, is_example: bool, bundle_format: int = BUNDLE_FORMAT) -> Contents:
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
