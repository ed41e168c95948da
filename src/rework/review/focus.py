"""What a review is of: whose sessions, which days, which project."""

from dataclasses import dataclass
from datetime import date


@dataclass(frozen=True)
class Focus:
    since: date | None = None
    until: date | None = None  # The last day that is in.
    project: str | None = None
    compare_at: date | None = None
    contributor: str | None = None
    is_team: bool = False
