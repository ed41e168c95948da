"""Adds a git repository's sessions to an ingest, unless nothing has changed since its last."""

from dataclasses import replace
from pathlib import Path

from rework.git import GitError
from rework.store.archive.checkpoints import read_checkpoints
from rework.store.archive.clones import Clone
from rework.store.archive.sources import File, storable
from rework.store.archive.update import ArchiveUpdate
from rework.store.manifest import Visit

NO_AUTHOR = "unknown"


class RepositoryUpdate:
    """One repository's part in an ingest: `files` before the logs are read, `finish` after."""

    def __init__(self, update: ArchiveUpdate, root: Path) -> None:
        self._update = update
        self._clone = Clone(root)
        self._mark = update.manifest.mark(("repository", self._clone.real_root))
        self._files: list[File] = []
        self._fingerprint: str | None = None  # Set once all its checkpoints are listed.

    def files(self, rebuild: bool) -> list[File]:
        manifest, report = self._update.manifest, self._update.report
        if self._update.contributor:  # Later runs remember it.
            manifest.contributors[self._mark] = self._update.contributor
        named = manifest.contributors.get(self._mark)
        try:
            commits = self._clone.checkpoint_commits()
            fingerprint = manifest.mark((commits, named, self._update.fingerprint))
            last = manifest.repositories.get(self._mark)
            if last and last.fingerprint == fingerprint and last.taken and not rebuild:
                report.unchanged += last.taken
                report.left_out += last.left_out
            elif commits:
                self._list(commits, named, fingerprint)
        except GitError as error:
            report.unreadable[self._clone.root] = str(error)
        return self._files

    def _list(self, commits: list[str], named: str | None, fingerprint: str) -> None:
        report, root = self._update.report, self._clone.root
        found = read_checkpoints(self._clone, commits)
        self._files = [
            replace(file, author=named or storable(file.author or NO_AUTHOR))
            for file in found.files
        ]
        report.other_agents += found.other_agents
        if found.lacking:
            report.warnings.append(
                f"{root} is a partial copy, which lacks {found.lacking:,} of its checkpoints' "
                "logs; clone it without --filter to have every session in full."
            )
        else:
            self._fingerprint = fingerprint
        if not named and self._clone.is_shallow():
            report.warnings.append(
                f"{root} is a shallow clone, so its older sessions count as the work of the first "
                "commit's author; clone it without --depth to tell contributors apart."
            )

    def finish(self) -> None:
        """Spare the next run the listing, if this one left nothing undone."""
        manifest, unreadable = self._update.manifest, self._update.report.unreadable
        if self._fingerprint and not any(file.path in unreadable for file in self._files):
            sources = [manifest.sources.get(manifest.mark(file.real_path)) for file in self._files]
            taken = sum(bool(source and source.digest in manifest.versions) for source in sources)
            left_out = sum(not source or source.was_deselected for source in sources)
            manifest.repositories[self._mark] = Visit(self._fingerprint, taken, left_out)
            self._update.is_dirty = True
