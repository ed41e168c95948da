"""The result of a registration on deliveries, as `rework score --json` prints it."""

from collections import Counter
from typing import Any

import polars as pl

from rework import statistics
from rework.registration.deliveries import DeliveryRegistration, Hypothesis
from rework.registration.rules import Rule
from rework.scoring.deliveries.scoring import DeliveryScoring
from rework.scoring.result_format import Decision, Verdict
from rework.scoring.results import amendments_of, labels_among
from rework.scoring.verdict import Counts, grade_shares, is_too_few, judge_study

Row = dict[str, Any]
_INTERVAL = ("estimate", "low", "high")


def delivery_result(scoring: DeliveryScoring) -> Row:
    registration, values, standing = scoring.registration, scoring.values, scoring.standing
    rules = [_rule(registration, rule, values) for rule in registration.rules]
    judged = [(rule["decision"], rule["verdict"]) for rule in rules]
    decision, verdict = judge_study(judged) if judged else (None, None)
    labellers, confidence = values["labelled_by"], registration.analysis.confidence
    return {
        "status": standing.status,
        "unit": "delivery",
        "cohorts": _cohorts(values),
        "hypotheses": _hypotheses(registration, values),
        "metrics": rules,
        "registration": registration.name,
        "decision": decision,
        "verdict": verdict,
        "sessions": values["session_id"].n_unique(),
        "contributors": values["contributor"].n_unique(),
        "left_out": left_out(scoring.deliveries),
        "reasons": list(standing.reasons),
        "amendments": amendments_of(standing),
        "explored_sessions": standing.explored_sessions,
        "labels": labels_among(scoring.study, labellers, standing, confidence),
        "is_example": scoring.study.is_example,
        "normalizer_notes": list(standing.normalizer_notes),
    }


def left_out(deliveries: pl.DataFrame) -> dict[str, int]:
    return dict(sorted(Counter(deliveries["drop_reason"].drop_nulls()).items()))


def _cohorts(values: pl.DataFrame) -> dict[str, int]:
    """Redone deliveries are the rework cohort, and those that were fine the normal one."""
    redone = len(values.filter("redone"))
    return {"rework": redone, "normal": len(values) - redone}


def _hypotheses(registration: DeliveryRegistration, values: pl.DataFrame) -> list[Row]:
    if not registration.hypotheses:
        return []
    family = pl.concat(
        _difference(registration, values, one.name, one.adjusted_for).with_columns(
            claim=pl.lit(one.claim), smallest_effect=pl.lit(one.smallest_effect, pl.Float64)
        )
        for one in registration.hypotheses
    )
    tested = statistics.claim_tests(family, alpha=registration.analysis.alpha).to_dicts()
    return [
        {
            "name": one.name,
            **{key: row[key] for key in (*_INTERVAL, "supported", "verdict")},
            **row,
            "adjusted_for": list(one.adjusted_for),
            "checks": _checks(registration, one, values),
        }
        for one, row in zip(registration.hypotheses, tested, strict=True)
    ]


def _checks(registration: DeliveryRegistration, one: Hypothesis, values: pl.DataFrame) -> Row:
    """Other ways to the same difference. They decide nothing."""
    early = values.filter("is_before_first_rework")
    ways = {
        "unadjusted": _difference(registration, values, one.name),
        "clustered_by_contributor": _difference(
            registration, values, one.name, one.adjusted_for, cluster="contributor"
        ),
        "before_first_rework": _difference(registration, early, one.name, one.adjusted_for),
    }
    return {name: row.select(_INTERVAL).row(0, named=True) for name, row in ways.items()}


def _difference(
    registration: DeliveryRegistration,
    values: pl.DataFrame,
    exposure: str,
    adjusted_for: tuple[str, ...] = (),
    cluster: str = "session_id",
) -> pl.DataFrame:
    analysis = registration.analysis
    return statistics.adjusted_difference(
        values, "redone", exposure, adjusted_for=adjusted_for, cluster=cluster,
        confidence=analysis.confidence, min_clusters=analysis.min_sessions,
    )  # fmt: skip


def _rule(registration: DeliveryRegistration, rule: Rule, values: pl.DataFrame) -> Row:
    alerts = values.with_columns(_alert=(pl.col(rule.name) > rule.threshold).fill_null(False))
    analysis, counts = registration.analysis, _counts(alerts)
    caught, false_alerts = (
        statistics.shares(
            alerts.filter(redone=redone), "_alert", cluster="session_id",
            confidence=analysis.confidence, seed=analysis.seed,
        ).row(0, named=True)
        for redone in (True, False)
    )  # fmt: skip
    computable = values[rule.name].count()
    decision, verdict = _judged(registration, counts, caught, false_alerts)
    if not computable:  # As in tables from before there were traces: the rule was never tried.
        decision, verdict = "too few", "inconclusive"
    within = _difference(registration, alerts, "_alert").select(_INTERVAL)
    return {
        "name": rule.name,
        "caught": counts.caught,
        "false_alerts": counts.false_alerts,
        "computable": computable,
        "accepted": decision == "accepted",
        "decision": decision,
        "verdict": verdict,
        "caught_share": caught,
        "false_alert_share": false_alerts,
        "clock_caught": _clock_caught(values, counts.false_alerts),
        "within_contributors": within.row(0, named=True),
        "before_first_rework": _counts(alerts.filter("is_before_first_rework"))._asdict(),
    }


def _counts(alerts: pl.DataFrame) -> Counts:
    cohorts, alerted = _cohorts(alerts), _cohorts(alerts.filter("_alert"))
    return Counts(alerted["rework"], cohorts["rework"], alerted["normal"], cohorts["normal"])


def _judged(
    registration: DeliveryRegistration, counts: Counts, caught: Row, false_alerts: Row
) -> tuple[Decision, Verdict]:
    """By the shares as they are, and by their intervals."""
    goal = registration.acceptance
    if is_too_few(counts, goal):
        return "too few", "inconclusive"
    decision: Decision = "accepted" if grade_shares(counts, goal) else "not accepted"
    if caught["low"] > goal.caught_above and false_alerts["high"] <= goal.false_alerts_at_most:
        return decision, "met"
    if caught["high"] <= goal.caught_above or false_alerts["low"] > goal.false_alerts_at_most:
        return decision, "not met"
    return decision, "inconclusive"


def _clock_caught(values: pl.DataFrame, false_alerts: int) -> int:
    """By "alert from a session's nth delivery on", with the least n that is no more often false."""
    fine = values.filter(~pl.col("redone"))["position"].sort(descending=True)
    last_silent = fine[false_alerts] if false_alerts < len(fine) else 0
    return len(values.filter("redone", pl.col("position") > last_silent))
