"""The order in which sessions come up, the way through them, and how far the cohorts have got."""

import hashlib
import re
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from rework.asking.sessions import Sessions
from rework.errors import ReworkError
from rework.store.labels.files import read_labels, read_notes
from rework.store.labels.label import KINDS, LABELS, SIZES, Label
from rework.study import Study
from rework.text import shorten

_LABEL_TERM = re.compile(rf"(?<!\S)label: ?({'|'.join((*LABELS, *KINDS, *SIZES))})(?!\S)")
_Z = 1.96


def seeded_order(session_ids: Iterable[str], seed: int, second_pass: bool = False) -> list[str]:
    """A shuffle that knows nothing but the ids, so any stretch of it is a random sample.

    Sessions keep their order when others are ingested. The second pass has its own, so that one
    answer does not bring the next back to mind.
    """
    salt = f"{seed}:{int(second_pass)}:"
    return sorted(session_ids, key=lambda id: hashlib.sha256((salt + id).encode()).digest())


class Queue:
    """A place in an order. Past its end, `current` is None."""

    def __init__(self, order: list[str]) -> None:
        self.order = order
        self.position = -1

    @property
    def current(self) -> str | None:
        return self.order[self.position] if 0 <= self.position < len(self.order) else None

    def advance(self, done: Collection[str] = ()) -> None:
        """Go to the next session that is not done; from the end, round to those skipped."""
        start = 0 if self.current is None else self.position + 1
        waiting = (at for at in range(start, len(self.order)) if self.order[at] not in done)
        self.position = next(waiting, len(self.order))


@dataclass(frozen=True)
class QueueProgress:
    labelled: int
    total: int
    cohorts: dict[str, tuple[int, int]]  # Sessions so far and needed. Empty in a blind pass.

    @classmethod
    def of(
        cls, order: Collection[str], labels: Mapping[str, Label], needed: Mapping[str, int]
    ) -> "QueueProgress":
        counts = Counter(labels[id].label for id in order if id in labels)
        cohorts = {label: (counts[label], least) for label, least in needed.items()}
        return cls(counts.total(), len(order), cohorts)

    @property
    def outlook(self) -> str:
        """What more labels would buy."""
        if not self.cohorts:
            return "Second pass: your first answers are hidden."
        missing = {label: least - n for label, (n, least) in self.cohorts.items()}
        if short := [f"{n} more {label}" for label, n in missing.items() if n > 0]:
            is_in_reach = sum(max(n, 0) for n in missing.values()) <= self.total - self.labelled
            advice = "" if is_in_reach else ": too few are left, so ingest more logs"
            return f"A verdict needs {' and '.join(short)}{advice}."
        # Half the width of Wilson's 95% interval at a share of one half, where it is widest.
        margin = _Z / (2 * (self.cohorts["rework"][0] + _Z**2) ** 0.5)
        return f"Enough for a verdict; the share caught will be good to ±{margin * 100:.0f} points."

    def __str__(self) -> str:
        cohorts = [f"{label} {n}/{least}" for label, (n, least) in self.cohorts.items()]
        return " · ".join([f"{self.labelled} of {self.total} labelled", *cohorts])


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
