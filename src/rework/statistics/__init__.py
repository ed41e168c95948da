"""Intervals and tests. Each takes a polars frame with one row per unit, and returns a frame.

Nothing here reads a study or a registration.
"""

from rework.statistics.differences import adjusted_difference, claim_tests, claimed_range
from rework.statistics.grouped import (
    clock_test,
    fisher_test,
    holm_corrected,
    mcnemar_test,
    medians,
    same_step_test,
    shares,
)

__all__ = [
    "adjusted_difference",
    "claim_tests",
    "claimed_range",
    "clock_test",
    "fisher_test",
    "holm_corrected",
    "mcnemar_test",
    "medians",
    "same_step_test",
    "shares",
]
