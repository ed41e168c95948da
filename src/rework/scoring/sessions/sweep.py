"""What other thresholds would have given. Chosen after seeing the data, so always exploratory."""

import numpy as np
import polars as pl

from rework.registration.rules import Acceptance, Registration, Rule
from rework.scoring.result_format import Sweep, SweepPoint
from rework.statistics.estimates import Floats, share

_PARTS = 20


def allowed_false_alerts(normal: int, acceptance: Acceptance) -> int:
    """The most false alerts that the criterion accepts in a normal cohort of this size."""
    return int(np.sum(np.arange(1, normal + 1) / max(normal, 1) <= acceptance.false_alerts_at_most))


def sweep(
    rule: Rule, sessions: pl.DataFrame, scores: pl.DataFrame, registration: Registration
) -> Sweep:
    """A session alerts in time exactly when its peak before discovery is above the threshold."""
    is_normal = pl.col("cohort") == "normal"
    in_time = pl.col("is_catchable") & (pl.col("line") < pl.col("discovery_line"))
    peaks = (
        scores.lazy()
        .filter(pl.col("rule") == rule.name)
        .join(sessions.lazy().select("session_id", "cohort", "is_catchable", "discovery_line"),
              on="session_id")
        .filter(is_normal | in_time)
        .group_by("session_id", "cohort")
        .agg(pl.col("score").max())
        .sort("score")
        .collect()
    )  # fmt: skip
    normal = len(sessions.filter(is_normal))
    rework_peaks = peaks.filter(~is_normal)["score"].to_numpy()
    normal_peaks = peaks.filter(is_normal)["score"].to_numpy()
    confidence = registration.analysis.confidence

    def point(threshold: float) -> SweepPoint:
        return SweepPoint(
            threshold=float(f"{threshold:.9g}"),
            caught=share(_above(rework_peaks, threshold), len(sessions) - normal, confidence),
            false_alerts=share(_above(normal_peaks, threshold), normal, confidence),
        )

    finite = peaks.filter(pl.col("score").is_finite())["score"].to_numpy()
    marks = finite[np.arange(_PARTS + 1) * (len(finite) - 1) // _PARTS] if len(finite) else finite
    candidates = np.unique([*finite, rule.threshold])
    false_alerts = len(normal_peaks) - np.searchsorted(normal_peaks, candidates, side="right")
    quiet = candidates[false_alerts <= allowed_false_alerts(normal, registration.acceptance)]
    return Sweep(
        status="exploratory",
        points=[point(threshold) for threshold in np.unique([*marks, rule.threshold])],
        within_limit=point(quiet[0]) if normal and len(finite) and len(quiet) else None,
    )


def _above(peaks: Floats, threshold: float) -> int:
    return int(np.sum(peaks > threshold))
