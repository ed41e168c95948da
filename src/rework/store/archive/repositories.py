"""Logs from git: all of a repository's sessions, or exactly those that a corpus lists."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import msgspec

from rework.errors import ReworkError
from rework.files import decode_text
from rework.git import GitError
from rework.store.archive.checkpoints import Transcript, read_checkpoints, transcripts
from rework.store.archive.clones import Clone
from rework.store.archive.sources import File, Found, is_repository, storable
from rework.store.archive.update import ArchiveUpdate
from rework.store.archive.workers import chunks_of
from rework.store.labels.sheet import Row, read_sheet, rows_of
from rework.store.manifest import Visit

NO_AUTHOR = "unknown"
_SETTINGS = (".entire/settings.local.json", ".entire/settings.json")  # The first one counts.
_PLAIN_NAME = re.compile(r"\w[\w.-]*(?:/[\w.-]+)*", re.ASCII)  # Safe in a command to be copied.
_COLUMNS = ("repository", "session_id", "commit", "sha256")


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
            sources = [manifest.source_at(file.real_path) for file in self._files]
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


def find_listed(sources: Path, paths: Sequence[Path]) -> Found:
    """A log is known by its commit and checksum. Its contributor is the repository's owner."""
    clones = [Clone(path.expanduser().absolute()) for path in paths]
    if not clones or not all(is_repository(clone.root) for clone in clones):
        raise ReworkError(
            f"Give a git clone of each repository in {sources} as a PATH, and no other."
        )
    by_commit: dict[str, dict[str, Row]] = defaultdict(dict)
    for row in _rows(sources):
        by_commit[row.word("commit")][row.word("sha256")] = row
    found = Found([clone.root for clone in clones])
    lacking: dict[str, list[str]] = defaultdict(list)
    for commit, wanted in by_commit.items():
        for clone in clones:
            if wanted and clone.has_commit(commit):
                found.files += _take(clone, commit, wanted)
        for row in wanted.values():
            lacking[row.cells.get("repository", "")].append(commit)
    found.warnings += [
        f"Not in these clones: {len(commits)} of the logs of {repository}. Clone it whole, or "
        f"fetch its commit {commits[0]}."
        for repository, commits in lacking.items()
    ]
    if not found.files:
        raise ReworkError(f"These clones hold no log of {sources}; clone the repositories in it.")
    return found


def _rows(sources: Path) -> Iterator[Row]:
    for row in rows_of(read_sheet(sources), str(sources), _COLUMNS):
        if not all(re.fullmatch("[0-9a-f]{40,64}", row.word(name)) for name in _COLUMNS[2:]):
            raise ReworkError(
                f"{sources}, row {row.number}: its commit or sha256 is not whole; restore the file."
            )
        yield row


def _take(clone: Clone, commit: str, wanted: dict[str, Row]) -> Iterator[File]:
    """The wanted logs of a commit, which are struck off. The likeliest files are hashed first."""
    logs = {log.path: log for log in transcripts(clone, [commit])}
    files = {path: blob for tree in clone.files([commit]) for path, blob in tree.items()}
    plain = {path: blob for path, blob in files.items() if path.endswith(".jsonl")}
    sizes = clone.sizes(plain.values(), [commit])
    for path, blob in plain.items():
        logs.setdefault(path, Transcript(path, (blob,), None, [], sizes.get(blob)))
    ids = {row.word("session_id") for row in wanted.values()}
    for log in sorted(logs.values(), key=lambda log: (log.session_id not in ids, -(log.size or 0))):
        if not (wanted and log.size):
            continue
        if row := wanted.pop(_digest(clone, log), None):
            owner = row.cells.get("repository", "").partition("/")[0]
            yield log.as_file(clone, row.word("sha256"), owner or "unknown")


def _digest(clone: Clone, log: Transcript) -> str:
    digest = hashlib.sha256()
    for chunk in chunks_of(log.blobs, clone.root):
        digest.update(chunk)
    return digest.hexdigest()
