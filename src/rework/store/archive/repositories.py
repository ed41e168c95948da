"""Adds a git repository's sessions to an ingest, unless nothing has changed since its last."""

import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from rework.files import decode_text
from rework.git import GitError
from rework.store.archive.checkpoints import read_checkpoints
from rework.store.archive.clones import Clone
from rework.store.archive.sources import File, storable
from rework.store.archive.update import ArchiveUpdate
from rework.store.manifest import Visit

NO_AUTHOR = "unknown"
_SETTINGS = (".entire/settings.local.json", ".entire/settings.json")  # The first one counts.
_PLAIN_NAME = re.compile(r"\w[\w.-]*(?:/[\w.-]+)*", re.ASCII)  # Safe in a command to be copied.


class _Remote(msgspec.Struct):
    repo: str
    provider: str = "github"


class _Options(msgspec.Struct):
    checkpoint_remote: _Remote


class _Settings(msgspec.Struct):
    strategy_options: _Options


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


def why_no_checkpoint(root: Path) -> str:
    """Words that follow the news that a clone gave no log, with the command that may help."""
    clone = Clone(root)
    remotes = [name for name in clone.remotes() if _PLAIN_NAME.fullmatch(name)]
    source = name = "origin" if "origin" in remotes or not remotes else remotes[0]
    cause = "if its remote has some"
    if remote := _checkpoint_remote(clone):
        source, name = f"https://{remote.provider}.com/{remote.repo}.git", "checkpoints"
        cause = f"its checkpoint_remote setting keeps them in {remote.repo}; to get them"
    if any("/checkpoints/v2/" in ref for ref in clone.checkpoint_refs()):
        cause = (
            "it has refs of Entire's withdrawn v2 format, whose logs are kept apart under "
            "refs/entire/checkpoints/v2/full/ and were deleted after a time; if any are left"
        )
    refs = f'"refs/entire/*:refs/entire/*" "refs/heads/entire/*:refs/remotes/{name}/entire/*"'
    return f"{cause}, run `git fetch {source} {refs}` there"


def _checkpoint_remote(clone: Clone) -> _Remote | None:
    """The other repository, if any, to which Entire pushes this one's checkpoints."""
    for path in _SETTINGS:
        with suppress(msgspec.DecodeError):
            text = decode_text(clone.content(path), "replace")
            remote = msgspec.json.decode(text, type=_Settings).strategy_options.checkpoint_remote
            if remote.provider in ("github", "gitlab") and _PLAIN_NAME.fullmatch(remote.repo):
                return remote
    return None
