"""What git remembers of a registration and of the ledger, and where that contradicts them."""

from dataclasses import dataclass, field
from pathlib import Path

from rework.errors import ReworkError
from rework.files import encoding_of
from rework.registration import git
from rework.registration.ledger import LEDGER, LedgerEntry, parse_entries, seen_sessions
from rework.registration.seal import (
    SEAL,
    Hashes,
    Record,
    differences,
    hash_content,
    is_record,
    is_sealed_file,
    name_of,
)
from rework.study import Study

_ORDER = "the order of commits"


@dataclass
class History:
    changes: list[str] = field(default_factory=list)  # They name no commit: reports show them.
    unchecked: list[str] = field(default_factory=list)
    commits: dict[str, str] = field(default_factory=dict)  # That made each seal and amendment.
    records: set[str] = field(default_factory=set)  # The names of all that were ever committed.
    lost_entries: list[LedgerEntry] = field(default_factory=list)
    scored_before: int | None = None  # Sessions in the ledger before the freeze commit.


def read_history(
    study: Study, folder: Path, records: list[Record], ledger: list[LedgerEntry]
) -> History:
    history = History()
    try:
        if reason := git.why_no_repository(folder):
            history.unchecked.append(f"{_ORDER}, since {reason}")
        else:
            _check_folder(history, folder, records)
        if not git.why_no_repository(study.root):
            _check_ledger(history, study, folder, ledger)
    except git.GitError as error:
        history.unchecked.append(f"{_ORDER}, since {error}")
    return history


def _check_folder(history: History, folder: Path, records: list[Record]) -> None:
    if git.is_shallow(folder):
        history.unchecked.append(f"{_ORDER} beyond this shallow clone (`git fetch --unshallow`)")
    versions = {
        commit: {name: hash_content(data) for name, data in git.files_at(folder, commit).items()}
        for commit in git.commits_of(folder, ".")
    }
    history.records = {name for files in versions.values() for name in filter(is_record, files)}
    if not records:
        if SEAL in history.records:
            history.changes.append(f"{SEAL} was removed")
        return
    now = {name: hash_content((folder / name).read_bytes()) for name in _record_names(folder)}
    for name, content in now.items():
        if commits := [commit for commit, files in versions.items() if files.get(name) == content]:
            history.commits[name] = commits[0]

    # The record in force answers for all that was committed before it, but not for itself.
    last = name_of(records[-1])
    if any(files.get(last) not in (None, now.get(last)) for files in versions.values()):
        history.changes.append(f"{last} was rewritten")
    later = [name for name in sorted(history.records) if _number(name) > _number(last)]
    history.changes += [f"{name} was removed" for name in later]
    if last not in history.commits:
        history.unchecked.append(f"{_ORDER}, since {last} is not committed")
        return
    since = list(versions.values())[list(versions).index(history.commits[last]) :]
    history.changes += _committed_changes(since, records[-1].files, now)


def _record_names(folder: Path) -> list[str]:
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*.json"))
    return sorted(filter(is_record, names))


def _number(record_name: str) -> int:
    return 0 if record_name == SEAL else int(Path(record_name).stem)


def next_number(history: History, records: list[Record]) -> int:
    """A number that no amendment has had, not even one that was removed."""
    return max(map(_number, [*history.records, *map(name_of, records)])) + 1


def _committed_changes(versions: list[Hashes], sealed: Hashes, records: Hashes) -> list[str]:
    changes: set[str] = set()
    for files in versions:
        kept = {name: hash for name, hash in files.items() if is_sealed_file(name)}
        changes.update(differences(sealed, kept))
        changes.update(f"{name} was removed" for name in records.keys() - files.keys())
    return [f"{change} in a commit" for change in sorted(changes)]


def _check_ledger(history: History, study: Study, folder: Path, ledger: list[LedgerEntry]) -> None:
    path = LEDGER.as_posix()
    versions = {commit: _ledger_at(study, commit) for commit in git.commits_of(study.root, path)}
    for entries in versions.values():
        history.lost_entries += [one for one in entries if one not in ledger + history.lost_entries]
    if history.lost_entries:
        history.changes.append(f"{path} has lost entries that were committed")

    freeze = history.commits.get(SEAL)
    if freeze is None or git.is_shallow(study.root):
        return
    if not folder.is_relative_to(study.root):
        history.unchecked.append("whether scoring followed the freeze, which is outside the study")
        return
    earlier = git.commits_of(study.root, path, until=freeze)
    if freeze in earlier:
        history.unchecked.append("whether scoring followed the freeze: one commit holds both")
    else:
        entries = [entry for commit in earlier for entry in versions.get(commit, [])]
        history.scored_before = len(seen_sessions(entries))


def _ledger_at(study: Study, commit: str) -> list[LedgerEntry]:
    data = b"".join(git.files_at(study.root, commit, LEDGER.as_posix()).values())
    entries = []
    for line in data.decode(encoding_of(data), "replace").split("\n"):
        try:
            entries += parse_entries(line, commit)
        except ReworkError:
            continue  # Such as the marks of a merge conflict, which history keeps for ever.
    return entries
