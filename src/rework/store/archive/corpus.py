"""Finds in clones exactly the logs that a corpus's `sources.csv` lists."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from rework.errors import ReworkError
from rework.store.archive.checkpoints import Transcript, transcripts
from rework.store.archive.clones import Clone
from rework.store.archive.sources import File, Found, is_repository
from rework.store.archive.workers import chunks_of
from rework.store.labels.sheet import Row, read_sheet, rows_of

_COLUMNS = ("repository", "session_id", "commit", "sha256")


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
