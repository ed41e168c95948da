"""The commits that hold a turn's work, where the Entire tool keeps a repository's sessions.

A commit names its checkpoint in a trailer, and the checkpoint holds each session's log so far.
So a turn's work is in the checkpoints whose log ends within it, and in the next one.
"""

import io
import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from typing import NamedTuple

from rework.errors import ReworkError
from rework.logs.git_output import remote_name
from rework.logs.reader import normalize
from rework.review.history import Turn
from rework.store.archive.checkpoints import Transcript, transcripts
from rework.store.archive.clones import Clone
from rework.store.archive.sources import clones_of
from rework.store.archive.workers import chunks_of
from rework.study import Study

_HOSTED = re.compile(r"(?:github|gitlab)\.com(?:/[\w.-]+)+", re.ASCII)


class Commit(NamedTuple):
    id: str
    subject: str  # As written: `wording` makes it fit to show.
    url: str | None


class Commits:
    """Those of the clones that the study reads. Git is asked once, and only when needed."""

    def __init__(self, study: Study) -> None:
        self._study = study
        self._lines: dict[tuple[str, ...], int] = {}  # Of a log, by its blobs.

    def of(self, turns: Iterable[Turn]) -> list[Commit]:
        found: dict[str, Commit] = {}
        for turn in turns:
            for clone, logs, commits in self._clones if turn.is_delivery else ():
                with suppress(ReworkError, OSError):  # A story stands without its links.
                    for log in self._holding(turn, clone, logs.get(turn.session.session_id, [])):
                        found |= {commit.id: commit for commit in commits[log.checkpoint_id]}
        return list(found.values())

    def _holding(self, turn: Turn, clone: Clone, logs: list[Transcript]) -> list[Transcript]:
        def lines(log: Transcript) -> int:
            if log.blobs not in self._lines:
                data = io.BytesIO(b"".join(chunks_of(log.blobs, clone.root)))
                self._lines[log.blobs] = normalize(data, log.name).lines
            return self._lines[log.blobs]

        later = logs[bisect_right(logs, turn.line, key=lines) :]
        whole = bisect_left(later, turn.last_line, key=lines)
        # When a turn ends, Entire completes the log in each checkpoint that was made during it.
        return later[:whole] + [log for log in later[whole:] if log.size == later[whole].size]

    @cached_property
    def _clones(self) -> list[tuple[Clone, dict[str, list[Transcript]], dict[str, list[Commit]]]]:
        """Each with its sessions' logs, shortest first, and its commits by checkpoint."""
        found = []
        for clone in clones_of(self._study):
            with suppress(ReworkError):
                if tips := clone.checkpoint_commits():
                    found.append((clone, _logs_by_session(clone, tips), _by_checkpoint(clone)))
        return found


def _logs_by_session(clone: Clone, tips: list[str]) -> dict[str, list[Transcript]]:
    logs = defaultdict(list)
    for log in sorted(transcripts(clone, tips), key=lambda log: log.size or 0):
        if log.size and not log.subagent:
            logs[log.session_id].append(log)
    return logs


def _by_checkpoint(clone: Clone) -> dict[str, list[Commit]]:
    home = _HOSTED.fullmatch(remote_name(clone.address()) or "")
    commits = defaultdict(list)
    for id, subject, checkpoints in clone.trailers("Entire-Checkpoint"):
        for checkpoint in checkpoints:
            commits[checkpoint].append(
                Commit(id, subject, home and f"https://{home[0]}/commit/{id}")
            )
    return commits
