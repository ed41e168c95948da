"""What git remembers of a registration and of the ledger, and where that contradicts them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path
from posixpath import basename, dirname

from rework import git
from rework.errors import ReworkError
from rework.files import decode_text
from rework.registration.ledger import LEDGER, LedgerEntry, parse_entries, seen_sessions
from rework.registration.repository import Parents, Repository, ancestors_of, repository_of
from rework.registration.seal import (
    SEAL,
    Hashes,
    Sealing,
    differences,
    digest,
    hash_content,
    is_seal,
    name_of,
)
from rework.study import Study

_ORDER = "the order of commits"


@dataclass
class History:
    changes: list[str] = field(default_factory=list)  # They name no commit: reports show them.
    unchecked: list[str] = field(default_factory=list)
    commits: dict[str, str] = field(default_factory=dict)  # That made each seal and amendment.
    seals: set[str] = field(default_factory=set)  # The names of all that were ever committed.
    former_names: list[str] = field(default_factory=list)  # Of the folder.
    is_uncommitted: bool = False  # Said of the seal in force, as are the next two.
    is_sealed_here: bool = False  # By a command in this study, on whichever machine.
    earlier_entries: list[LedgerEntry] = field(default_factory=list)  # Committed without it.
    lost_entries: list[LedgerEntry] = field(default_factory=list)
    scored_before: int | None = None  # Sessions that were committed without the freeze.


def witness(seal: Sealing) -> str:
    """What `freeze` and `amend` say in their commits. A rebase keeps it."""
    return f"Its files hash to {digest(seal.files)}."


def read_history(
    study: Study, folder: Path, seals: list[Sealing], ledger: list[LedgerEntry]
) -> History:
    history = History()
    is_study_checked = False
    try:
        with repository_of(folder) as repository:
            _check_folder(history, repository, folder, seals)
            if folder.is_relative_to(study.root) and study.root.is_relative_to(repository.root):
                is_study_checked = True
                _check_ledger(history, repository, study, ledger, seals)
    except git.GitError as error:
        history.unchecked.append(f"{_ORDER}, since {error.reason}")
    if not is_study_checked and not git.why_no_repository(study.root):
        _check_apart(history, study, ledger)
    return history


def _check_apart(history: History, study: Study, ledger: list[LedgerEntry]) -> None:
    """For a registration that lies outside the study, or in a repository of its own."""
    try:
        with repository_of(study.root) as repository:
            _check_ledger(history, repository, study, ledger, [])
    except git.GitError as error:
        history.unchecked.append(f"{_ORDER}, since {error.reason}")
    if SEAL in history.commits:
        history.unchecked.append("whether scoring followed the freeze, which is outside the study")


def _check_folder(
    history: History, repository: Repository, folder: Path, seals: list[Sealing]
) -> None:
    if repository.is_shallow:
        history.unchecked.append(f"{_ORDER} beyond this shallow clone (`git fetch --unshallow`)")
    # A copy of a frozen folder that has lost its seal is a new draft, and has no past.
    former = [dirname(path) for path in repository.former_paths(SEAL)] if seals else []
    history.former_names = [basename(place) for place in former]
    places = [repository.prefix.removesuffix("/"), *former]
    parents = repository.commits_of(places)
    versions = _versions(repository, parents, places)
    history.seals = {name for files in versions.values() for name in filter(is_seal, files)}
    if not seals:
        if SEAL in history.seals:
            history.changes.append(f"{SEAL} was removed")
        return
    now = {name: hash_content((folder / name).read_bytes()) for name in _seal_names(folder)}
    for name, content in now.items():
        if commits := [commit for commit, files in versions.items() if files.get(name) == content]:
            history.commits[name] = commits[0]

    # The seal in force answers for all that was committed before it, but not for itself.
    last = name_of(seals[-1])
    if any(files.get(last) not in (None, now.get(last)) for files in versions.values()):
        history.changes.append(f"{last} was rewritten")
    later = [name for name in sorted(history.seals) if _number(name) > _number(last)]
    history.changes += [f"{name} was removed" for name in later]
    if last not in history.commits:
        history.is_uncommitted = True
        history.unchecked.append(f"{_ORDER}, since {last} is not committed (run `rework freeze`)")
        return
    answered = ancestors_of(history.commits[last], parents)
    changes = set()
    for commit, count in _seals_in_force(parents, versions, seals, now).items():
        if count and commit not in answered:
            files, names = versions[commit], map(name_of, seals[:count])
            changes.update(differences(seals[count - 1].files, files))
            changes.update(f"{name} was removed" for name in names if name not in files)
    history.changes += [f"{change} in a commit" for change in sorted(changes)]


def _versions(repository: Repository, commits: Parents, places: list[str]) -> dict[str, Hashes]:
    """The folder's files at each commit, from the first of its places that the commit has."""
    trees: dict[str, str] = {}
    for place in reversed(places):
        trees |= repository.objects_at(commits, place)
    files = {tree: repository.files_in(tree) for tree in set(trees.values())}
    blobs = {blob for one in files.values() for blob in one.values()}
    hashes = {blob: hash_content(repository.objects.content(blob)) for blob in blobs}
    return {
        commit: {name: hashes[blob] for name, blob in files.get(trees.get(commit, ""), {}).items()}
        for commit in commits
    }


def _seals_in_force(
    parents: Parents, versions: dict[str, Hashes], seals: list[Sealing], now: Hashes
) -> dict[str, int]:
    """How many of the seals had been made by each commit. A branch knows of no later one."""
    counts: dict[str, int] = {}
    for commit, files in versions.items():
        names = enumerate(map(name_of, seals), 1)
        held = (count for count, name in names if name in files and files[name] == now.get(name))
        counts[commit] = max((0, *held, *(counts.get(parent, 0) for parent in parents[commit])))
    return counts


def _seal_names(folder: Path) -> list[str]:
    names = (path.relative_to(folder).as_posix() for path in folder.rglob("*.json"))
    return sorted(filter(is_seal, names))


def _number(seal_name: str) -> int:
    return 0 if seal_name == SEAL else int(Path(seal_name).stem)


def next_number(history: History, seals: list[Sealing]) -> int:
    """A number that no amendment has had, not even one that was removed."""
    return max(map(_number, [*history.seals, *map(name_of, seals)])) + 1


def _check_ledger(
    history: History,
    repository: Repository,
    study: Study,
    ledger: list[LedgerEntry],
    seals: list[Sealing],
) -> None:
    """That it has lost no entry, and which ones came before the seals of the same repository."""
    path = (study.root / LEDGER).relative_to(repository.root).as_posix()
    blobs = repository.objects_at(repository.commits_of([path]), path)
    contents = {blob: repository.objects.content(blob) for blob in dict.fromkeys(blobs.values())}
    history.lost_entries = [one for one in _entries_in(contents.values()) if one not in ledger]
    if history.lost_entries:
        history.changes.append(f"{LEDGER.as_posix()} has lost entries that were committed")

    def entries_without(seal_commit: str) -> list[LedgerEntry]:
        knowing = {seal_commit, *repository.descendants_of(seal_commit)}
        return _entries_in(contents[blob] for one, blob in blobs.items() if one not in knowing)

    freeze = history.commits.get(SEAL)
    if not seals or freeze is None or repository.is_shallow:
        return
    if freeze in blobs:
        history.unchecked.append("whether scoring followed the freeze: one commit holds both")
    else:
        history.scored_before = len(seen_sessions(entries_without(freeze)))
    last = history.commits.get(name_of(seals[-1]))
    if last and witness(seals[-1]) in repository.message_of(last):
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
