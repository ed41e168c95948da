"""Which of a contributor's folders are one project: a repository's worktrees and clones.

Only the logs decide, since worktrees are soon deleted and the logs may be another machine's.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

from msgspec import Struct

from rework.logs.events import Log
from rework.logs.paths import HOME
from rework.store.folders import (
    APART,
    BESIDE,
    BY_TASK,
    INSIDE,
    is_worktree,
    name_in,
    names_repository,
)
from rework.store.manifest import Version

_JOINED_FROM_NORMALIZER = 3


class ProjectOfLog(Struct):
    log_id: int
    project: str  # The main folder.
    project_name: str


@dataclass(eq=False)
class _Checkouts:
    """Folders that are known to be of one repository."""

    folders: set[str]
    remotes: set[str] = field(default_factory=set)


def projects_of(versions: Sequence[Version], *, as_read: bool = False) -> list[ProjectOfLog]:
    """The project of each session that has a folder.

    `as_read` leaves each folder a project of its own where an early normalizer read the log. Its
    lineage, and so every result on it, then stays as it was until the log is read again.
    """
    by_contributor: dict[str, list[Version]] = defaultdict(list)
    for version in versions:
        if version.log.agent_id is None and version.log.project:
            by_contributor[version.contributor].append(version)
    rows: list[ProjectOfLog] = []
    for own in by_contributor.values():
        main_folder = _Folders([version.log for version in own]).main_folders()
        projects = {}
        for version in own:
            folder = version.log.project or ""
            is_apart = as_read and version.normalizer_version < _JOINED_FROM_NORMALIZER
            projects[version.log_id] = folder if is_apart else main_folder[folder]
        names = _names(set(projects.values()))
        rows += (ProjectOfLog(id, project, names[project]) for id, project in projects.items())
    return rows


class _Folders:
    """The folders in which one contributor's sessions began."""

    def __init__(self, logs: Sequence[Log]) -> None:
        self.sessions = Counter(log.project or "" for log in logs)
        self.remotes: dict[str, Counter[str]] = defaultdict(Counter)
        self.listed: set[tuple[str, str]] = set()  # Worktrees, with their main folder by a log.
        for log in logs:
            folder = log.project or ""
            self.remotes[folder].update([log.remote] if log.remote else [])
            if log.worktrees:
                main, *others = log.worktrees
                self.listed.update((other, main) for other in others if other in self.sessions)
        self.worktrees = {worktree for worktree, _ in self.listed}
        self.groups: dict[str, _Checkouts] = {}

    def main_folders(self) -> dict[str, str]:
        for pairs in (self._by_remote(), sorted(self.listed), self._by_layout(), self._by_name()):
            for folder, other in pairs:
                self._join(folder, other)
        groups = {self._group(folder) for folder in self.sessions}
        mains = {group: self._main_folder(group) for group in groups}
        return {folder: mains[self._group(folder)] for folder in self.sessions}

    def _group(self, folder: str) -> _Checkouts:
        return self.groups.setdefault(folder, _Checkouts({folder}, set(self.remotes[folder])))

    def _join(self, folder: str, other: str) -> None:
        """Folders with different remotes stay apart, whatever else speaks for joining them."""
        small, large = sorted(map(self._group, (folder, other)), key=lambda g: len(g.folders))
        if small.remotes and large.remotes and small.remotes.isdisjoint(large.remotes):
            return
        large.folders |= small.folders
        large.remotes |= small.remotes
        self.groups |= dict.fromkeys(small.folders, large)

    def _by_remote(self) -> Iterator[tuple[str, str]]:
        """A subfolder is left out: the names of its files start from another root."""
        usual = {
            folder: max(sorted(seen), key=seen.__getitem__)
            for folder, seen in sorted(self.remotes.items())
            if seen
        }
        first: dict[str, str] = {}
        for folder, remote in usual.items():
            if all(usual.get(parent) != remote for parent in _parents(folder)):
                yield folder, first.setdefault(remote, folder)

    def _by_layout(self) -> Iterator[tuple[str, str]]:
        for folder in sorted(self.sessions):
            inside = INSIDE.fullmatch(folder)
            if inside and inside[1] in self.sessions and not re.fullmatch(HOME, inside[1]):
                yield folder, inside[1]
            elif BY_TASK.fullmatch(folder):
                continue
            elif found := APART.fullmatch(folder) or BESIDE.fullmatch(folder):
                yield folder, found[1]

    def _by_name(self) -> Iterator[tuple[str, str]]:
        """Worktrees that name their repository join it, unless several have that name."""
        ordinary: dict[str, list[str]] = defaultdict(list)
        worktrees: dict[str, list[str]] = defaultdict(list)
        for folder in sorted(self.sessions):
            (worktrees if is_worktree(folder) else ordinary)[name_in(folder)].append(folder)
        for name, folders in worktrees.items():
            if len({self._group(folder) for folder in ordinary[name]}) <= 1:
                first = [*ordinary[name], *folders][0]
                yield from ((folder, first) for folder in folders if names_repository(folder))

    def _main_folder(self, group: _Checkouts) -> str:
        """The folder that the person would name the repository by."""
        remote_names = {name_in(remote) for remote in group.remotes}
        uses: Counter[str] = Counter()
        for folder in group.folders:
            uses[name_in(folder)] += self.sessions[folder]
        return min(
            group.folders,
            key=lambda folder: (
                name_in(folder).lower() not in remote_names,
                is_worktree(folder) or folder in self.worktrees,
                # As shop-fix-cart does beside shop.
                any(name_in(folder).startswith(name) for name in uses if name != name_in(folder)),
                -uses[name_in(folder)],
                -self.sessions[folder],
                len(folder),
                folder,
            ),
        )


def _parents(folder: str) -> Iterator[str]:
    while folder := folder.rpartition("/")[0]:
        yield folder


def _names(projects: set[str]) -> dict[str, str]:
    """The last part of each project's folder, or as many parts as tell it from the others."""
    tails = {project: _tails(project) for project in projects}
    uses = Counter(tail for own in tails.values() for tail in own)
    return {
        project: next((tail for tail in own if uses[tail] == 1), project)
        for project, own in tails.items()
    }


def _tails(project: str) -> list[str]:
    parts = project.strip("/").split("/")
    if name_in(project) in parts:  # What follows it is a branch.
        parts = parts[: len(parts) - parts[::-1].index(name_in(project))]
    return ["/".join(parts[-count:]) or project for count in range(1, len(parts) + 1)]
