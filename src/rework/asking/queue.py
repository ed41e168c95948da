"""The order in which sessions come up, and how far the cohorts have got."""

import hashlib
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass

from rework.store.labels.label import Label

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
