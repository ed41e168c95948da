"""Tries every candidate on contributors that it was not tuned on, and keeps every result."""

from collections.abc import Callable, Iterator
from functools import partial

import numpy as np
import polars as pl

from rework.exploration.calibration import calibrated
from rework.exploration.moments import TIMINGS, Moments
from rework.exploration.weights import equal_weights, fitted_weights, terms_of
from rework.scoring.sample import Sample
from rework.statistics.clock import clock_within
from rework.statistics.controls import control_test, in_hand_overs
from rework.statistics.estimates import Floats

CALIBRATED = "at any hand-over, against one's own past"
LIMIT = 0.2
# A threshold that just keeps to the limit where it was tuned tends to pass it on new people.
SCORE_LIMITS = (LIMIT, 0.15)
PROCEDURES: dict[str, Callable[[Moments], Floats]] = {
    "best one feature": partial(equal_weights, size=1),
    "sum of three": partial(equal_weights, size=3),
    "sum of six": partial(equal_weights, size=6),
    "ridge regression": fitted_weights,
}
_SEED, _PERMUTATIONS = 1, 999


def moments_by_timing(
    features: pl.DataFrame, sessions: pl.DataFrame, cohorts: pl.DataFrame
) -> dict[str, Moments]:
    moments: dict[str, Moments] = {when: Moments.of(features, cohorts, when) for when in TIMINGS}
    own_scale = calibrated(features.filter("is_hand_over"), sessions)
    return moments | {CALIBRATED: Moments.of(own_scale, cohorts, "at any hand-over")}


def candidates(moments: dict[str, Moments], sample: Sample) -> pl.DataFrame:
    """One row per candidate, judged only by alerts in sessions that its fold had left out."""
    rows = [
        {"candidate": name, "timing": timing, "tuned_to": limit} | judged(alert_steps, sample)
        for timing, timed in moments.items()
        for name, limit, alert_steps in _held_out(timed)
    ]
    return pl.DataFrame(rows, infer_schema_length=None)


def _held_out(moments: Moments) -> Iterator[tuple[str, float, Floats]]:
    """Each candidate with its limit, and every session's first alert as a left-out one."""
    tried = [(name, LIMIT) for name in moments.features]
    tried += [(name, limit) for name in PROCEDURES for limit in SCORE_LIMITS]
    is_alert = np.zeros((len(moments.step), len(tried)), dtype=bool)
    for contributor in np.unique(moments.contributor):
        fold = moments.without(contributor)
        if not fold.can_be_tuned:
            continue
        rows = moments.contributor[moments.session] == contributor
        values = moments.values[rows]
        alerts = [values > fold.threshold(fold.peaks(fold.values), LIMIT)]
        for procedure in PROCEDURES.values():
            weights = procedure(fold)[:, None]
            peaks = fold.peaks(scores_of(fold.values, weights))
            alerts += [scores_of(values, weights) > fold.threshold(peaks, x) for x in SCORE_LIMITS]
        is_alert[rows] = np.hstack(alerts)
    for (name, limit), alerts_of_one in zip(tried, is_alert.T, strict=True):
        yield name, limit, moments.first_alerts(alerts_of_one)


def alerts_elsewhere(tuned: Moments, others: Moments) -> int:
    """In how many other sessions the sum of six alerts, once it is tuned on everybody."""
    weights = equal_weights(tuned, 6)
    threshold = tuned.threshold(tuned.peaks(scores_of(tuned.values, weights)), LIMIT)
    return int(np.sum(others.peaks(scores_of(others.values, weights)) > threshold))


def scores_of(values: Floats, weights: Floats) -> Floats:
    return np.round(terms_of(values) @ weights, 9)  # As registered scores are rounded.


def judged(alert_steps: Floats, sample: Sample) -> dict[str, float | None]:
    """What a set of first alerts achieves, beside the clock and the controls."""
    first = pl.Series(alert_steps).replace(np.inf, None).cast(pl.Int64)
    sessions = sample.cohorts.with_columns(alert_step=first, is_catchable=True)
    alerted = sessions.drop_nulls("alert_step")
    caught = alerted.filter(cohort="rework")
    false_alerts = len(alerted) - len(caught)
    by_hand_over = in_hand_overs(sessions, sample.hand_overs)
    leads = (caught["discovery_step"] - caught["alert_step"]).to_numpy()
    return {
        "caught": len(caught),
        "false_alerts": false_alerts,
        "clock_caught": clock_within(sessions, false_alerts)["caught"]["count"],
        "same_step_p": control_test(sessions, _SEED, _PERMUTATIONS)["p"],
        "same_hand_over_p": control_test(by_hand_over, _SEED, _PERMUTATIONS)["p"],
        "median_lead": float(np.median(leads)) if len(leads) else None,
    }
