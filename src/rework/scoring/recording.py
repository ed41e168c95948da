"""Makes the record of a result, and computes a recorded result again."""

import os
from collections.abc import Iterator
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from rework.errors import ReworkError
from rework.files import read_text, sql_of, write_atomically
from rework.registration.records import (
    RECORD_FORMAT,
    Result,
    ResultRecord,
    SealedRules,
    figures_of,
    records_of,
    start_records,
    write_result_record,
)
from rework.registration.repository import repository_of
from rework.registration.rules import Registration, registration_folders
from rework.registration.seal import SEAL, Sealing, fingerprint, hash_content, name_of, read_seals
from rework.registration.trail import read_trail
from rework.scoring.metrics.sandbox import RELATIONS, words_of
from rework.scoring.scorers import result_of
from rework.store.bundles.export import label_texts
from rework.store.bundles.tables import keep_tables, refresh_tables
from rework.store.database import DELIVERY_SQL, connect
from rework.store.labels.answers import read_answers
from rework.store.labels.files import read_labels
from rework.study import Study, published_files

_LIBRARIES = ("duckdb", "polars", "numpy", "scipy")


def normalizers_in(study: Study, registration: Registration) -> tuple[int, ...]:
    """The versions that read the sessions whose labels, or answers, count."""
    judged = {*read_labels(study), *(id for id, _ in _answers(study, registration))}
    with connect(study, shareable=True) as store:
        rows = store.execute("select session_id, normalizer_version from sessions").fetchall()
    return tuple(sorted({version for id, version in rows if id in judged}))


def _answers(study: Study, registration: Registration) -> dict[tuple[str, int], object]:
    """Who said what of each delivery, if the registration counts answers."""
    answers = read_answers(study) if registration.unit == "delivery" else {}
    return {
        key: (one.redone, one.answered_by) for key, one in answers.items() if one.redone is not None
    }


def records_like(study: Study, registration: Registration) -> list[ResultRecord]:
    """The records of the seal in force and of the present labels, and answers if they count."""

    def outcomes(source: Study) -> object:
        return read_labels(source), _answers(source, registration)

    seal, present = read_trail(study, registration.folder).fingerprint, outcomes(study)
    return [
        record
        for record in records_of(study, registration.folder)
        if record.rules.seal == seal and record.rows and outcomes(record.opened(study)) == present
    ]


def keep_result(study: Study, registration: Registration, result: Result) -> None:
    """Record a result of sealed rules on this study's rows and labels, unless that is done."""
    recorded = (figures_of(record.result) for record in records_like(study, registration))
    if not any(result["cohorts"].values()) or figures_of(result) in recorded:
        return
    if not os.access(study.corpus_folder, os.W_OK):
        return  # A read-only copy can still be scored again.
    if not study.kept:
        refresh_tables(study)
    make_record(study, registration, read_trail(study, registration.folder).seals, result)


def make_record(
    study: Study,
    registration: Registration,
    seals: list[Sealing],
    result: Result,
    *,
    has_inputs: bool = True,
) -> None:
    """`seals` are the seal and the amendments that were in force."""
    start_records(study)
    labels = label_texts(study) if has_inputs else {}
    record = ResultRecord(
        format=RECORD_FORMAT,
        registration=registration.name,
        number=max((one.number for one in records_of(study, registration.folder)), default=0) + 1,
        recorded_on=datetime.now(UTC).date().isoformat(),
        rules=SealedRules(fingerprint(seals), len(seals) - 1, seals[-1].files),
        relations={name: hash_content(sql.encode()) for name, sql in _relations(registration)},
        rows=keep_tables(study) if has_inputs else None,
        labels={name: hash_content(text.encode()) for name, text in labels.items()},
        normalizers=normalizers_in(study, registration) if has_inputs else (seals[-1].normalizer,),
        versions={"rework": version("rework-study")} | {name: version(name) for name in _LIBRARIES},
        result=_without_sessions(result),
    )
    write_result_record(study, record, labels)


def _relations(registration: Registration) -> Iterator[tuple[str, str]]:
    """The SQL of those that its queries name, and of the deliveries that it counts."""
    words = words_of(" ".join(registration.sql.values()))
    yield from ((name, read_text(path)) for name, path in RELATIONS.items() if name in words)
    if registration.unit == "delivery":
        parts = [sql_of("store", part) for part in DELIVERY_SQL]
        yield "deliveries", "".join([*parts, sql_of("scoring", "deliveries")])


def _without_sessions(result: Result) -> dict[str, Any]:
    """A record never changes, so it may name no session that could be forgotten."""
    changes = result["labels"].get("changed_after_scoring", [])
    unnamed = [{"before": change["before"], "after": change["after"]} for change in changes]
    return {**result, "labels": {**result["labels"], "changed_after_scoring": unnamed}}


def known_folders(study: Study) -> list[Path]:
    """A study's registrations, and the published ones, under whose seals anyone may score."""
    return [*registration_folders(study), *registration_folders(Study(published_files()))]


def computed_again(study: Study, record: ResultRecord, folders: list[Path]) -> Result:
    """From the record's rows and labels, and the rules of its day: one of `folders` has them."""
    for folder in folders:
        seals = read_seals(folder)[: record.rules.amendments + 1]
        if not seals or fingerprint(seals) != record.rules.seal:
            continue
        trail = read_trail(study, folder)
        if trail.fingerprint == record.rules.seal and not trail.changes:
            return result_of(record.opened(study), Registration.load(folder))
        if commit := trail.history.commits.get(name_of(seals[-1])):
            with TemporaryDirectory(prefix="rework-") as scratch:
                copy = Path(scratch, record.registration)
                _check_out(folder, commit, copy)
                return result_of(record.opened(study), Registration.load(copy))
    raise ReworkError(
        f"The rules of the record {record.name} are not in this study or its history; name their "
        "folder with `rework verify --recompute DIR`."
    )


def _check_out(folder: Path, commit: str, copy: Path) -> None:
    with repository_of(folder) as repository:
        former = (path.removesuffix(SEAL) for path in repository.former_paths(SEAL))
        for place in (repository.prefix, *former):
            if tree := repository.objects_at([commit], place).get(commit):
                for name, blob in repository.files_in(tree).items():
                    write_atomically(copy / name, repository.objects.content(blob))
                return
