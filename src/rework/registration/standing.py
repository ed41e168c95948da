"""Whether a result has earned `confirmatory`, and all that a report must disclose beside it."""

from dataclasses import dataclass
from typing import Literal

from rework.registration.ledger import LabelChange
from rework.registration.seal import Amendment


@dataclass(frozen=True)
class Standing:
    """Holds no clock, commit or local path, so that every clone gives the same one."""

    reasons: tuple[str, ...] = ()  # Why the result is exploratory: one sentence each.
    frozen_at: str | None = None  # UTC, as 2026-01-31T09:30:00Z. None for a draft.
    seal_digest: str | None = None  # SHA-256 over the files as they were frozen.
    rules_digest: str = ""  # The same over the files as they are now.
    prior_knowledge: str = ""  # What the person had seen at the freeze, in their words.
    changes: tuple[str, ...] = ()  # What differs from the seal without an amendment.
    amendments: tuple[Amendment, ...] = ()
    explored_sessions: int = 0  # Shown before the freeze, or under rules that no seal covers.
    label_changes: tuple[LabelChange, ...] = ()  # Since each session was first scored.

    @property
    def status(self) -> Literal["confirmatory", "exploratory"]:
        return "exploratory" if self.reasons else "confirmatory"

    @property
    def is_frozen(self) -> bool:
        return self.frozen_at is not None
