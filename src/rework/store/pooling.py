"""Checks other people's bundles, and pools them with the store."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import duckdb
from duckdb import DuckDBPyConnection

from rework.errors import ReworkError
from rework.files import read_text, write_atomically
from rework.store import manifest as manifests
from rework.store.allowlist import ALLOWED, REQUIRED, types_of
from rework.store.bundle import copy_without
from rework.store.contents import LABEL_FILES, file_digest, read_contents
from rework.store.database import bundle_folders, connect_to, empty_database, first_line
from rework.store.labels import Label, format_labels, parse_labels, read_labels, save_labels
from rework.store.manifest import Manifest
from rework.store.schema import file_list, scan
from rework.store.unpacking import TABLE_FILES, refusal, unpack
from rework.study import SETTINGS, Study

MAX_ROWS = 200_000_000  # Of one table.
MAX_TABLE_BYTES = 16 << 30  # Of one table, decompressed.


@dataclass(frozen=True)
class Checked:
    """An unpacked bundle that is whole and holds only what the allow-list lets through."""

    folder: Path
    lines: dict[str, int]  # Of each session.
    projects: dict[str, str | None]
    labels: dict[bool, dict[str, Label]]  # The first pass and the second.


def pool(
    study: Study,
    manifest: Manifest,
    bundles: Sequence[Path],
    contributor: str | None,
    scratch: Path,
    *,
    include_forgotten: bool,
    dry_run: bool,
) -> dict[Path, int]:
    """Pool all of these bundles or none. Gives the number of new sessions in each."""
    checked = {}
    for number, bundle in enumerate(bundles):
        (draft := scratch / str(number)).mkdir(mode=0o700)
        unpack(bundle, draft)
        checked[bundle] = check(study, draft, bundle)
        _add_study_labels(bundle, checked[bundle])
    own_labels = {second_pass: read_labels(study, second_pass) for second_pass in LABEL_FILES}
    known = set(_session_lines(study, manifest))
    pooled_before = bundle_folders(study, manifest)
    counts = {}
    for bundle, offer in checked.items():
        if include_forgotten:
            names = (*offer.lines, *offer.projects.values())
            manifest.forgotten -= set(map(manifest.mark, names))
        new = offer.lines.keys() - known - _forgotten(manifest, offer)
        counts[bundle] = len(new)
        known |= new
        if not dry_run:
            keep(study, manifest, offer, contributor)
    if not dry_run:
        # Labels follow the tables. If a kill parts them, the same command completes them.
        manifests.save_manifest(study, manifest)
        lines = _session_lines(study, manifest)
        for second_pass, own in own_labels.items():
            _pool_labels(study, second_pass, own, list(checked.values()), pooled_before, lines)
    return counts


def keep(study: Study, manifest: Manifest, offer: Checked, contributor: str | None) -> None:
    """Move a checked bundle into the store, less what the study has forgotten."""
    folder = offer.folder
    if forgotten := _forgotten(manifest, offer):
        folder = manifests.scratch_folder(study)
        copy_without(study, offer.folder, forgotten, folder)
    for file in folder.iterdir():
        manifests.settle(file)
    digest = read_contents(folder).digest
    manifests.move_in(study, manifest, folder, f"bundles/{digest}")
    manifest.bundles[digest] = contributor or manifest.bundles.get(digest)


def _forgotten(manifest: Manifest, offer: Checked) -> set[str]:
    if not manifest.forgotten:
        return set()
    return {
        id
        for id, project in offer.projects.items()
        if {manifest.mark(id), manifest.mark(project)} & manifest.forgotten
    }


def _session_lines(study: Study, manifest: Manifest) -> dict[str, int]:
    with connect_to(study, manifest, shareable=False) as connection:
        return dict(connection.execute("select session_id, lines from sessions").fetchall())


def _add_study_labels(bundle: Path, offer: Checked) -> None:
    """A study keeps its labels beside its tables, not in them."""
    if not (bundle.is_dir() and (bundle.parent / SETTINGS.name).is_file()):
        return
    for second_pass, name in LABEL_FILES.items():
        if (path := bundle.parent / name).is_file():
            labels = parse_labels(read_text(path), str(path))
            offer.labels[second_pass] = {id: labels[id] for id in labels if id in offer.lines}
            write_atomically(offer.folder / name, format_labels(offer.labels[second_pass].values()))


def _pool_labels(
    study: Study,
    second_pass: bool,
    own: dict[str, Label],
    offers: Sequence[Checked],
    pooled_before: Sequence[Path],
    lines: dict[str, int],
) -> None:
    """Take the bundles' labels, except where this study has given an answer of its own."""
    inherited = set()
    for folder in pooled_before:
        if (path := folder / LABEL_FILES[second_pass]).exists():
            inherited |= set(parse_labels(read_text(path), str(path)).values())
    taken = [
        label
        for offer in offers
        for id, label in offer.labels[second_pass].items()
        if (id not in own or own[id] in inherited)
        and max((label.discovery_line or 0, *label.rework_lines)) <= lines.get(id, -1)
    ]
    if taken:
        save_labels(study, taken, second_pass)


def check(study: Study, folder: Path, name: Path) -> Checked:
    """Refuse an unpacked bundle that is damaged or holds text. Messages call it `name`."""
    contents = read_contents(folder, name)
    if contents.is_example != study.is_example:
        kinds = ("real", "invented") if study.is_example else ("invented", "real")
        raise ReworkError(
            f"The bundle {name} holds {kinds[0]} sessions, and this study {kinds[1]} ones; "
            "the two must not mix, so ingest it in another study."
        )
    for file in (*TABLE_FILES, *LABEL_FILES.values()):
        if not (folder / file).exists():
            if file in TABLE_FILES or file in contents.files:
                raise refusal(name, f"it is damaged ({file} is missing)")
        elif file_digest(folder / file) != contents.files.get(file):
            raise refusal(name, f"it is damaged ({file} does not match its checksum)")
    try:
        with empty_database(study) as connection:
            for table in ("logs", *(table for table in ALLOWED if table != "logs")):
                if fault := _fault(connection, table, folder / f"{table}.parquet"):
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
    return Checked(folder, lines, {id: project for id, _, project in rows}, labels)


def _fault(connection: DuckDBPyConnection, table: str, file: Path) -> str | None:
    """What is wrong with one table. It leaves a view of the table's name."""

    def finds(query: str, *parameters: object) -> bool:
        return bool(connection.execute(f"{query} limit 1", parameters).fetchall())

    rows = connection.sql(f"from {scan([file])}")
    if dict(zip(rows.columns, map(str, rows.types), strict=True)) != types_of(table):
        return "does not have the columns of the allow-list"
    rows.create_view(table)
    sizes = (
        f"select sum(total_uncompressed_size) as size from parquet_metadata({file_list([file])})"
    )
    if finds(f"from ({sizes}) where size > ?", MAX_TABLE_BYTES) or finds(
        f"select count(*) as size from {table} having size > ?", MAX_ROWS
    ):
        return f"is too large (the limits are {MAX_ROWS:,} rows and {MAX_TABLE_BYTES >> 30} GiB)"
    for name, column in ALLOWED[table].items():
        value = f'unnest("{name}")' if column.type.endswith("[]") else f'"{name}"'
        # Every value is read, so a table that cannot be decoded is found here and not later.
        values = f"from (select distinct {value} as value from {table}) where"
        if column.shape and finds(f"{values} not regexp_full_match(value, ?)", column.shape):
            return f"has a value in {name} that no export writes"
        if not column.shape and finds(f"{values} not {_SOUND[column.type]}"):
            return f"has a value in {name} that is out of range"
        if name in REQUIRED and finds(f'from {table} where "{name}" is null'):
            return f"lacks a value in {name}"
    if finds(f"from (select distinct session_id from {table}) anti join logs using (session_id)"):
        return "has rows of a session that the bundle does not list"
    return None


_SOUND = {
    "BOOLEAN": "value in (true, false)",
    "INTEGER": "value >= 0",
    "BIGINT": "value >= 0",
    "DATE": "value between '0001-01-01' and '9999-12-31'",
}
