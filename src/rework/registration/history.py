"""What git remembers of a registration and of the ledger, and where that contradicts them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from posixpath import basename, dirname

from rework.errors import ReworkError
from rework.files import decode_text
from rework.registration import git
from rework.registration.ledger import LEDGER, LedgerEntry, parse_entries, seen_sessions
from rework.registration.repository import Parents, Repository, ancestors_of
from rework.registration.seal import (
    SEAL,
    Hashes,
    Record,
    differences,
    digest,
    hash_content,
    is_record,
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
    former_names: list[str] = field(default_factory=list)  # Of the folder.
    is_uncommitted: bool = False  # Said of the record in force, as are the next two.
    is_sealed_here: bool = False  # By a command in this study, on whichever machine.
    earlier_entries: list[LedgerEntry] = field(default_factory=list)  # Committed without it.
    lost_entries: list[LedgerEntry] = field(default_factory=list)
    scored_before: int | None = None  # Sessions that were committed without the freeze.


def witness(record: Record) -> str:
    """What `freeze` and `amend` say in their commits. A rebase keeps it."""
    return f"Its files hash to {digest(record.files)}."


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
            _check_ledger(history, study, folder, records, ledger)
    except git.GitError as error:
        history.unchecked.append(f"{_ORDER}, since {error}")
    return history


def _check_folder(history: History, folder: Path, records: list[Record]) -> None:
    repository = Repository.of(folder)
    if repository.is_shallow:
        history.unchecked.append(f"{_ORDER} beyond this shallow clone (`git fetch --unshallow`)")
    # A copy of a frozen folder that has lost its seal is a new draft, and has no past.
    former = [dirname(path) for path in repository.former_paths(SEAL)] if records else []
    history.former_names = [basename(place) for place in former]
    places = [repository.prefix.removesuffix("/"), *former]
    parents = repository.commits_of(places)
    versions = _versions(repository, parents, places)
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
        history.is_uncommitted = True
        history.unchecked.append(f"{_ORDER}, since {last} is not committed (run `rework freeze`)")
        return
    answered = ancestors_of(history.commits[last], parents)
    changes = set()
    for commit, count in _records_in_force(parents, versions, records, now).items():
        if count and commit not in answered:
            files, names = versions[commit], map(name_of, records[:count])
            changes.update(differences(records[count - 1].files, files))
            changes.update(f"{name} was removed" for name in names if name not in files)
    history.changes += [f"{change} in a commit" for change in sorted(changes)]


def _versions(repository: Repository, commits: Parents, places: list[str]) -> dict[str, Hashes]:
    """The folder's files at each commit, from the first of its places that the commit has."""
    trees: dict[str, str] = {}
    for place in reversed(places):
        trees |= repository.objects_at(commits, place)
    files = {tree: repository.files_in(tree) for tree in set(trees.values())}
    contents = repository.contents(blob for one in files.values() for blob in one.values())
    hashes = {blob: hash_content(content) for blob, content in contents.items()}
    return {
        commit: {name: hashes[blob] for name, blob in files.get(trees.get(commit, ""), {}).items()}
        for commit in commits
    }


def _records_in_force(
    parents: Parents, versions: dict[str, Hashes], records: list[Record], now: Hashes
) -> dict[str, int]:
    """How many of the records had been made by each commit. A branch knows of no later one."""
    counts: dict[str, int] = {}
    for commit, files in versions.items():
        names = enumerate(map(name_of, records), 1)
        held = (count for count, name in names if name in files and files[name] == now.get(name))
        counts[commit] = max((0, *held, *(counts.get(parent, 0) for parent in parents[commit])))
    return counts


def _record_names(folder: Path) -> list[str]:
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*.json"))
    return sorted(filter(is_record, names))


def _number(record_name: str) -> int:
    return 0 if record_name == SEAL else int(Path(record_name).stem)


def next_number(history: History, records: list[Record]) -> int:
    """A number that no amendment has had, not even one that was removed."""
    return max(map(_number, [*history.records, *map(name_of, records)])) + 1


def _check_ledger(
    history: History, study: Study, folder: Path, records: list[Record], ledger: list[LedgerEntry]
) -> None:
    repository = Repository.of(study.root)
    path = f"{repository.prefix}{LEDGER.as_posix()}"
    blobs = repository.objects_at(repository.commits_of([path]), path)
    contents = repository.contents(blobs.values())
    history.lost_entries = [one for one in _entries_in(contents.values()) if one not in ledger]
    if history.lost_entries:
        history.changes.append(f"{LEDGER.as_posix()} has lost entries that were committed")

    def entries_without(record_commit: str) -> list[LedgerEntry]:
        knowing = {record_commit, *repository.descendants_of(record_commit)}
        return _entries_in(contents[blob] for one, blob in blobs.items() if one not in knowing)

    freeze = history.commits.get(SEAL)
    if freeze is None or repository.is_shallow:
        return
    if not folder.is_relative_to(study.root) or Repository.of(folder).root != repository.root:
        history.unchecked.append("whether scoring followed the freeze, which is outside the study")
        return
    if freeze in blobs:
        history.unchecked.append("whether scoring followed the freeze: one commit holds both")
    else:
        history.scored_before = len(seen_sessions(entries_without(freeze)))
    last = history.commits.get(name_of(records[-1]))
    if last and witness(records[-1]) in repository.message_of(last):
        history.is_sealed_here = True
        history.earlier_entries = entries_without(last)


def _entries_in(versions: Iterable[bytes]) -> list[LedgerEntry]:
    """Each entry that any of these versions of the ledger holds, once."""
    texts = (decode_text(data, "replace") for data in versions)
    entries: list[LedgerEntry] = []
    for line in dict.fromkeys(line for text in texts for line in text.split("\n")):
        try:
            entries += [one for one in parse_entries(line, LEDGER.name) if one not in entries]
        except ReworkError:
            continue  # Such as the marks of a merge conflict, which history keeps for ever.
    return entries
