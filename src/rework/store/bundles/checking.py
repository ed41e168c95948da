"""Takes in nothing of a bundle that someone else made until all of it is checked."""

import lzma
import shutil
import zipfile
import zlib
from collections.abc import Collection, Iterator
from dataclasses import dataclass
from pathlib import Path, PurePosixPath, PureWindowsPath

import duckdb
from duckdb import DuckDBPyConnection

from rework.errors import ReworkError
from rework.files import read_text
from rework.store.allowlist import ALLOWED, REQUIRED, Column, columns_of, tables_of
from rework.store.bundles.contents import CONTENTS, file_digest, read_contents
from rework.store.database import empty_database, first_line
from rework.store.labels.answers import ANSWERS, ANSWERS_FILE, Answer, Delivery
from rework.store.labels.label import LABEL_FILES, Label, parse_labels
from rework.store.schema import file_list, literal, scan
from rework.study import Study
from rework.text import shorten

MAX_BYTES = 1 << 30  # Unpacked: some 300,000 sessions.
MAX_TEXT_BYTES = 64 << 20  # Of a label file.
_MAX_CONTENTS_BYTES = 1 << 20
_MAX_RATIO = 200  # Parquet is compressed already, so only filler shrinks this much in a zip.

TEXT_FILES = (*LABEL_FILES.values(), ANSWERS_FILE)
_FILES = (CONTENTS, *(f"{table}.parquet" for table in ALLOWED), *TEXT_FILES)
MAX_ROWS = 200_000_000  # Of one table.
MAX_TABLE_BYTES = 16 << 30  # Of one table, decompressed.
_RANGES = {
    "BOOLEAN": ">= false",
    "INTEGER": ">= 0",
    "BIGINT": ">= 0",
    "DATE": "between '0001-01-01' and '9999-12-31'",
}


def refusal(bundle: Path, cause: str) -> ReworkError:
    return ReworkError(
        f"The bundle {bundle} was refused: {cause}. Nothing was changed; ask for a new "
        "`rework export`."
    )


def unpack(bundle: Path, draft: Path) -> None:
    """Only files of a bundle's own names are written, whatever names the source has."""
    if bundle.is_dir():
        files = [bundle / name for name in _FILES if (bundle / name).is_file()]
        _check_sizes(bundle, [(file.name, file.stat().st_size) for file in files])
        for file in files:
            shutil.copyfile(file, draft / file.name)
        return
    with bundle.open("rb") as stream:
        try:
            with zipfile.ZipFile(stream) as archive:
                _unzip(bundle, archive, draft)
        except (
            zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, RuntimeError, ValueError
        ) as error:  # fmt: skip
            raise refusal(bundle, f"it is damaged or no zip ({shorten(str(error), 100)})") from None


def _unzip(bundle: Path, archive: zipfile.ZipFile, draft: Path) -> None:
    members = []
    for member in archive.infolist():
        path = PureWindowsPath(member.filename)  # Takes either slash, and knows drives.
        if path.anchor or ".." in path.parts or member.external_attr >> 28 == 0o12:
            raise refusal(bundle, f"the path {shorten(member.filename, 80)!r} leads outside it")
        # Zipping it again by hand adds a folder, and on macOS some files.
        if not member.is_dir() and "__MACOSX" not in path.parts and path.name != ".DS_Store":
            members.append((PurePosixPath(*path.parts).name, member))
    names = [name for name, _ in members]
    _check_sizes(bundle, [(name, member.file_size) for name, member in members])
    if CONTENTS not in names:
        raise refusal(bundle, f"it has no {CONTENTS} (if it holds logs, unzip it first)")
    # The list comes first: a newer format may well have files that this release does not know.
    for name, member in sorted(members, key=lambda pair: pair[0] != CONTENTS):
        if name not in _FILES or names.count(name) > 1:
            raise refusal(bundle, f"it holds the unexpected file {shorten(name, 80)!r}")
        if member.file_size > max(member.compress_size * _MAX_RATIO, _MAX_CONTENTS_BYTES):
            raise refusal(bundle, f"{name} is too large for its packed size")
        # A member yields no more than its stated size.
        with archive.open(member) as source, (draft / name).open("wb") as copy:
            shutil.copyfileobj(source, copy)
        if name == CONTENTS:
            read_contents(draft, bundle)


def _check_sizes(bundle: Path, sizes: Collection[tuple[str, int]]) -> None:
    if sum(size for _, size in sizes) > MAX_BYTES:
        raise refusal(bundle, f"it is too large (the limit is {MAX_BYTES >> 20:,} MiB unpacked)")
    limits = {CONTENTS: _MAX_CONTENTS_BYTES} | dict.fromkeys(TEXT_FILES, MAX_TEXT_BYTES)
    for name, size in sizes:
        if size > limits.get(name, MAX_BYTES):
            raise refusal(bundle, f"{name} is too large (the limit is {limits[name] >> 20} MiB)")


@dataclass(frozen=True)
class Checked:
    """An unpacked bundle that is whole and holds only what the allow-list lets through."""

    folder: Path
    lines: dict[str, int]  # Of each session.
    projects: dict[str, str | None]
    labels: dict[bool, dict[str, Label]]  # The first pass and the second.
    answers: dict[Delivery, Answer]


def check(study: Study, folder: Path, name: Path) -> Checked:
    """Refuse an unpacked bundle that is damaged or holds text. Messages call it `name`."""
    contents = read_contents(folder, name)
    if contents.is_example != study.is_example:
        kinds = ("real", "invented") if study.is_example else ("invented", "real")
        raise ReworkError(
            f"The bundle {name} holds {kinds[0]} sessions, and this study {kinds[1]} ones; "
            "the two must not mix, so ingest it in another study."
        )
    tables = tables_of(contents.format)
    table_files = [f"{table}.parquet" for table in tables]
    for file in (f"{table}.parquet" for table in ALLOWED if table not in tables):
        if (folder / file).exists():
            raise refusal(name, f"it holds the unexpected file {file!r}")
    for file in (*table_files, *TEXT_FILES):
        if not (folder / file).exists():
            if file in table_files or file in contents.files:
                raise refusal(name, f"it is damaged ({file} is missing)")
        elif file_digest(folder / file) != contents.files.get(file):
            raise refusal(name, f"it is damaged ({file} does not match its checksum)")
    try:
        with empty_database(study) as connection:
            for table in ("logs", *(table for table in tables if table != "logs")):
                columns = columns_of(table, contents.format)
                if fault := _fault(connection, table, columns, folder / f"{table}.parquet"):
                    raise refusal(name, f"{table}.parquet {fault}")
            rows = connection.execute("select session_id, lines, project from sessions").fetchall()
    except duckdb.Error as error:
        raise refusal(name, f"it is damaged ({first_line(error)})") from None
    lines = {id: count for id, count, _ in rows}
    if len(lines) < len(rows):
        raise refusal(name, "it holds a session twice")
    labels = {
        second_pass: parse_labels(read_text(folder / file), f"{file} in the bundle {name}", lines)
        if (folder / file).exists()
        else {}
        for second_pass, file in LABEL_FILES.items()
    }
    answers = ANSWERS.read_file(folder / ANSWERS_FILE, f"{ANSWERS_FILE} in the bundle {name}")
    if any(line > lines.get(id, 0) for id, line in answers):
        raise refusal(name, f"{ANSWERS_FILE} has an answer outside its logs")
    return Checked(folder, lines, {id: project for id, _, project in rows}, labels, answers)


def _fault(
    connection: DuckDBPyConnection, table: str, columns: dict[str, Column], file: Path
) -> str | None:
    """What is wrong with one table. It leaves a view of the table's name."""

    def finds(query: str, *parameters: object) -> bool:
        return bool(connection.execute(f"{query} limit 1", parameters).fetchall())

    rows = connection.sql(f"from {scan([file])}")
    types = {name: column.type for name, column in columns.items()}
    if dict(zip(rows.columns, map(str, rows.types), strict=True)) != types:
        return "does not have the columns of the allow-list"
    rows.create_view(table)
    sizes = (
        f"select sum(total_uncompressed_size) as size from parquet_metadata({file_list([file])})"
    )
    if finds(f"from ({sizes}) where size > ?", MAX_TABLE_BYTES) or finds(
        f"select count(*) as size from {table} having size > ?", MAX_ROWS
    ):
        return f"is too large (the limits are {MAX_ROWS:,} rows and {MAX_TABLE_BYTES >> 30} GiB)"
    # Every value is read, so a table that cannot be decoded is found here and not later.
    tests = dict(_tests(columns))
    [passed] = connection.execute(f"select {', '.join(tests.values())} from {table}").fetchall()
    if fault := next((fault for fault, ok in zip(tests, passed, strict=True) if ok is False), None):
        return fault
    if finds(f"from (select distinct session_id from {table}) anti join logs using (session_id)"):
        return "has rows of a session that the bundle does not list"
    return None


def _tests(columns: dict[str, Column]) -> Iterator[tuple[str, str]]:
    """Each fault that a table can have, with the aggregate that is false if it does."""
    for name, column in columns.items():
        if column.shape:
            values = f'list(distinct "{name}")'
            words = f"flatten({values})" if column.type.endswith("[]") else values
            fits = f"lambda word: regexp_full_match(word, {literal(column.shape)})"
            test = f"list_bool_and(list_transform({words}, {fits}))"
        else:
            limits = "between -9999 and 9999" if column.is_signed else _RANGES[column.type]
            test = f'bool_and("{name}" {limits})'
        yield f"has a value in {name} that no export writes", test
        if name in REQUIRED:
            yield f"lacks a value in {name}", f'count("{name}") = count(*)'
