"""The way through the sessions: along the queue, through a search's matches, and back."""

import re
from collections.abc import Collection

from rework.asking.queue import Queue, seeded_order
from rework.asking.sessions import Sessions
from rework.errors import ReworkError
from rework.store.labels.files import read_labels, read_notes
from rework.store.labels.label import KINDS, LABELS, SIZES
from rework.study import Study
from rework.text import shorten

_LABEL_TERM = re.compile(rf"(?<!\S)label: ?({'|'.join((*LABELS, *KINDS, *SIZES))})(?!\S)")


class Route:
    def __init__(self, study: Study, sessions: Sessions, second_pass: bool) -> None:
        self._study, self._sessions, self._second_pass = study, sessions, second_pass
        ids = sessions.eligible()
        if second_pass:
            ids &= read_labels(study).keys()
            if not ids:
                raise ReworkError("No eligible session has a label to repeat; run `rework label`.")
        self.main = self.queue = self._queue_of(ids)  # During a search, `queue` holds its matches.
        self.query = ""
        self._visited: list[tuple[Queue, int, str]] = []  # Each with its position and query.

    def step(self, labelled: Collection[str], *, skips_labelled: bool) -> None:
        """A search stops at each of its matches, and after the last goes back to the queue."""
        self._remember()
        self.queue.advance(labelled if skips_labelled and not self.query else ())
        if self.query and self.queue.current is None:
            self._end_search(labelled)

    def back(self) -> None:
        """Go to the session seen last or, after a restart, to the one before in the order."""
        if self._visited:
            self.queue, position, self.query = self._visited.pop()
            self.queue.position = position
        elif self.queue.position > 0:
            self.queue.position -= 1
        else:
            raise ReworkError("This is the first session.")

    def search(self, query: str, labelled: Collection[str]) -> None:
        ids = self._matches(query) if query else set()
        self._remember()
        if ids:
            self.queue, self.query = self._queue_of(ids), query
            self.queue.advance()
        else:
            self._end_search(labelled)

    def _queue_of(self, ids: Collection[str]) -> Queue:
        return Queue(seeded_order(ids, self._sessions.seed, self._second_pass))

    def _remember(self) -> None:
        if self.queue.current is not None:
            self._visited.append((self.queue, self.queue.position, self.query))

    def _matches(self, query: str) -> set[str]:
        ids = set(self.main.order if self._second_pass else self._sessions.by_id)
        labels = read_labels(self._study, self._second_pass)
        for wanted in _LABEL_TERM.findall(query.lower()):
            ids &= {id for id, one in labels.items() if wanted in (one.label, one.kind, one.size)}
        if words := _LABEL_TERM.sub("", query.lower()).split():
            ids &= self._sessions.search(words, read_notes(self._study, self._second_pass))
        if not ids:
            raise ReworkError(f"No session matches “{shorten(query, 40)}”.")
        return ids

    def _end_search(self, labelled: Collection[str]) -> None:
        self.queue, self.query = self.main, ""
        if self.queue.current in labelled:
            self.queue.advance(labelled)
