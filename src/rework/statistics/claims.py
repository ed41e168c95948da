"""What a hypothesis can claim of a difference, and the test of that claim."""

from typing import Any, Literal

import polars as pl
import scipy

from rework.statistics.estimates import holm, rounded_p

Claim = Literal["more", "less", "no more", "no less", "no effect"]

# That an effect is absent can be shown only of an effect of some size.
NEEDS_SMALLEST_EFFECT = ("no more", "no less", "no effect")


def claimed_range(claim: Claim, smallest_effect: float | None = None) -> tuple[float, float]:
    """The claim is that the true difference lies strictly between these two."""
    size, endless = smallest_effect or 0.0, float("inf")
    return {
        "more": (0.0, endless),
        "less": (-endless, 0.0),
        "no more": (-endless, size),
        "no less": (-size, endless),
        "no effect": (-size, size),
    }[claim]


def claim_tests(differences: pl.DataFrame, *, alpha: float = 0.05) -> pl.DataFrame:
    """Rows of `adjusted_difference`, each with a `claim` and a `smallest_effect`, as one family.

    Adds p, p_holm, supported and verdict. A claim is supported if Holm's p is at most `alpha` and
    its whole interval agrees with it, and contradicted if none of its interval does.
    """
    rows = differences.to_dicts()
    p_values = [_p(row) for row in rows]
    corrected = holm(p_values)
    verdicts = [_verdict(row, p, alpha) for row, p in zip(rows, corrected, strict=True)]
    return differences.with_columns(
        p=pl.Series(p_values, dtype=pl.Float64),
        p_holm=pl.Series(corrected, dtype=pl.Float64),
        supported=pl.Series([verdict == "supported" for verdict in verdicts], dtype=pl.Boolean),
        verdict=pl.Series(verdicts, dtype=pl.String),
    )


def _p(row: dict[str, Any]) -> float | None:
    """One-sided. A claim with two ends needs both, so it is tested at the nearer one."""
    if row["low"] is None:
        return None
    low, high = claimed_range(row["claim"], row.get("smallest_effect"))
    distance = min(row["estimate"] - low, high - row["estimate"]) / row["standard_error"]
    return rounded_p(scipy.special.stdtr(row["degrees_of_freedom"], -distance))


def _verdict(row: dict[str, Any], p_holm: float | None, alpha: float) -> str:
    if p_holm is None:
        return "too few"
    low, high = claimed_range(row["claim"], row.get("smallest_effect"))
    if p_holm <= alpha and low < row["low"] and row["high"] < high:
        return "supported"
    return "contradicted" if row["high"] <= low or high <= row["low"] else "inconclusive"
