"""The published findings that advice rests on. A test holds them to the record in `data/`."""

from typing import NamedTuple

LARGE_CONTEXT = 100_000  # Tokens. A context is large if it has more.


class Association(NamedTuple):
    """How many percentage points more often a delivery was redone, with the 95% interval."""

    points: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.points} points ({self.low} to {self.high})"


ASSOCIATIONS = {
    "large_context": Association(9.2, 2.4, 15.9),
    "last_was_redone": Association(14.5, 5.5, 23.4),
}
