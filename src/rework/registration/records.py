"""A result, once earned, is a record: a file that never changes, and names all that gave it."""

import hashlib
from collections.abc import Mapping
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import Any

import msgspec
from msgspec import Struct

from rework import git
from rework.files import read_versioned, readable_json, write_atomically
from rework.registration.seal import Hashes, fingerprints, read_seals
from rework.store.bundles.contents import Contents, file_digest
from rework.store.bundles.tables import FORGOTTEN, kept_tables, sessions_in
from rework.store.forgotten import forgotten_among
from rework.store.labels.files import read_labels
from rework.study import KeptInputs, Study

RECORD_FORMAT = 1
RECORD = "record.json"
_README = """\
# Records of results

Each folder is one result: `record.json`, and the labels that gave it. `tables/` holds the rows.
Commit them, and never edit them. `rework verify --recompute` computes every result again.
"""

Result = Mapping[str, Any]  # What `rework score --json` prints, for any kind of registration.


class SealedRules(Struct, frozen=True):
    seal: str  # The fingerprint of the seal and its amendments, as in the ledger.
    amendments: int
    files: Hashes


# A field that is added later needs a default, or the names of the older records would change.
class ResultRecord(Struct, frozen=True, omit_defaults=True):
    format: int
    registration: str
    number: int  # From 1, among the records of its registration.
    recorded_on: str  # A day, in UTC.
    rules: SealedRules
    relations: Hashes  # The SQL of those that its rules read.
    rows: Contents | None  # None if the first release scored it, and its inputs were not found.
    labels: Hashes  # By the name of each file beside the record.
    normalizers: tuple[int, ...]  # The versions that read the labelled sessions.
    versions: dict[str, str]  # Of this package, and of the libraries that compute.
    result: dict[str, Any]

    @property
    def name(self) -> str:
        """Its folder's. The hash in it shows an edit, even where there is no git."""
        digest = hashlib.sha256(msgspec.json.encode(self, order="sorted")).hexdigest()
        return f"{self.registration}-{self.number}-{digest[:10]}"

    def opened(self, study: Study) -> Study:
        """The study with the rows and labels that gave this result."""
        tables = kept_tables(study, self.rows.digest if self.rows else "none")
        return replace(study, kept=KeptInputs(study.records / self.name, tables))


def result_records(study: Study) -> list[ResultRecord]:
    """By registration, each one's oldest first. No edited one is among them."""
    return sorted(_all_records(study), key=lambda one: (one.registration, one.number, one.name))


def _all_records(study: Study) -> list[ResultRecord]:
    def read() -> list[ResultRecord]:
        found = {path.parent.name: read_record(path) for path in study.records.glob(f"*/{RECORD}")}
        return [record for name, record in found.items() if name == record.name]

    return study.once(study.records, read)


def records_of(study: Study, folder: Path) -> list[ResultRecord]:
    """Those of a registration, oldest first. Its seal finds them even if it was renamed since."""
    known = fingerprints(read_seals(folder))
    own = (
        record
        for record in result_records(study)
        if record.registration == folder.name or record.rules.seal in known
    )
    return sorted(own, key=lambda record: record.number)


def corpus_that_tested(study: Study, folder: Path) -> Study:
    """Unless a corpus was chosen, the first in which a registration has a confirmatory record."""
    for corpus in study.corpora if study.is_default_corpus else ():
        if any(one.result["status"] == "confirmatory" for one in records_of(corpus, folder)):
            return corpus
    return study


def as_recorded(study: Study) -> Study:
    """The study as its first result found it, or as it is if no such record is whole."""
    whole = (one for one in result_records(study) if not why_not_computable(study, one))
    return first.opened(study) if (first := next(whole, None)) else study


def read_record(path: Path) -> ResultRecord:
    return read_versioned(path, ResultRecord, RECORD_FORMAT)


def start_records(study: Study) -> None:
    if not study.records.exists():
        write_atomically(study.records / "README.md", _README)


def write_result_record(study: Study, record: ResultRecord, labels: Mapping[str, str]) -> None:
    """`labels` has each file's text. The record goes last, so that none is found half written."""
    folder = study.records / record.name
    _all_records(study).append(record)  # A loaded study does not look again.
    for name, text in labels.items():
        write_atomically(folder / name, text)
    write_atomically(folder / RECORD, readable_json(record))


def figures_of(result: Result) -> object:
    """What computing a result again must give. A later release may add to the rest."""
    keys = ("name", "caught", "false_alerts", "computable", "p_holm", "decision")
    rules = [[rule.get(key) for key in keys] for rule in result["metrics"]]
    fields = ("name", "estimate", "low", "high", "supported")
    hypotheses = [[one[key] for key in fields] for one in result.get("hypotheses", ())]
    return result["cohorts"], rules, hypotheses


def why_not_computable(study: Study, record: ResultRecord) -> str | None:
    """None where its rows and labels are at hand, as they were."""
    if record.rows is None:
        return "the rows and labels that gave it were not kept"
    forgotten = "some of its sessions were forgotten since"
    if any((folder / FORGOTTEN).exists() for folder in _inputs(study, record)):
        return forgotten
    if damage := _damage(study, record):
        return damage[0]
    # Git can bring back the files as they were before a `forget`.
    opened = record.opened(study)
    held = chain(read_labels(opened), sessions_in(study, opened.tables))
    return forgotten if forgotten_among(study, held) else None


def faults_of(study: Study) -> list[str]:
    """Each record that was edited or removed, and each of their inputs that was."""
    records = result_records(study)
    present = {path.parent.name for path in study.records.glob(f"*/{RECORD}")}
    edited = present - {record.name for record in records}
    return [
        *(f"{study.name_of(study.records / name)} was changed" for name in sorted(edited)),
        *(
            f"{study.name_of(study.records / name)} was removed"
            for name in sorted(_ever_committed(study) - present)
        ),
        *(fault for record in records for fault in _damage(study, record)),
    ]


def _inputs(study: Study, record: ResultRecord) -> dict[Path, Hashes]:
    opened = record.opened(study)
    return {opened.data: record.labels, opened.tables: record.rows.files if record.rows else {}}


def _damage(study: Study, record: ResultRecord) -> list[str]:
    return [
        f"{study.name_of(file)} was {'changed' if file.is_file() else 'removed'}"
        for folder, hashes in _inputs(study, record).items()
        if not (folder / FORGOTTEN).exists()
        for name, digest in hashes.items()
        if not (file := folder / name).is_file() or file_digest(file) != digest
    ]


def _ever_committed(study: Study) -> set[str]:
    options = ("--full-history", "--no-renames", "--name-only", "--format=", "-z")
    path = git.literal(study.name_of(study.records))
    try:
        listing = git.run(study.root, "log", *options, "--", path)
    except git.GitError:
        return set()  # The registration's own trail says that the history could not be checked.
    paths = map(Path, listing.decode("utf-8", "replace").split("\0"))
    return {path.parent.name for path in paths if path.name == RECORD}
