"""The result of a registration on deliveries, as `rework score --json` prints it."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import polars as pl

from rework import statistics
from rework.registration.rules import Hypothesis, Registration, Rule
from rework.scoring.deliveries.values import DeliveryScoring
from rework.scoring.header import header_of
from rework.scoring.verdict import Counts, apart, judge

Row = dict[str, Any]
_INTERVAL = ("estimate", "low", "high")


def delivery_result(scoring: DeliveryScoring) -> Row:
    registration, values = scoring.registration, scoring.values
    rules = [_rule(registration, rule, values) for rule in registration.rules]
    cohort = pl.when("redone").then(pl.lit("rework")).otherwise(pl.lit("normal"))
    units = values.select(cohort, "labelled_by").rows()
    return {
        **header_of(scoring.study, registration, scoring.standing, units, rules),
        "unit": "delivery",
        "hypotheses": _hypotheses(registration, values),
        "metrics": rules,
        "sessions": values["session_id"].n_unique(),
        "contributors": values["contributor"].n_unique(),
        "left_out": left_out(scoring.deliveries),
    }


def left_out(deliveries: pl.DataFrame) -> dict[str, int]:
    return dict(sorted(Counter(deliveries["drop_reason"].drop_nulls()).items()))


def left_out_in_words(counts: Mapping[str, int]) -> list[str]:
    reasons = ", ".join(f"{count} ({why})" for why, count in counts.items())
    return [f"Left out: {reasons}."] if counts else []


def _cohorts(values: pl.DataFrame) -> dict[str, int]:
    """Redone deliveries are the rework cohort, and those that were fine the normal one."""
    redone = len(values.filter("redone"))
    return {"rework": redone, "normal": len(values) - redone}


def _hypotheses(registration: Registration, values: pl.DataFrame) -> list[Row]:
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


def _checks(registration: Registration, one: Hypothesis, values: pl.DataFrame) -> Row:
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
    registration: Registration,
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


def _rule(registration: Registration, rule: Rule, values: pl.DataFrame) -> Row:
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
    bounds = (caught["low"], caught["high"]), (false_alerts["low"], false_alerts["high"])
    decision, verdict = judge(counts, registration, bounds=bounds)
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


def _clock_caught(values: pl.DataFrame, false_alerts: int) -> int:
    """By "alert from a session's nth delivery on", with the least n that is no more often false."""
    fine = values.filter(~pl.col("redone"))["position"].sort(descending=True)
    last_silent = fine[false_alerts] if false_alerts < len(fine) else 0
    return len(values.filter("redone", pl.col("position") > last_silent))


def prediction_of(hypothesis: Mapping[str, Any]) -> str:
    size = f"{100 * (hypothesis['smallest_effect'] or 0):g} points"
    return {
        "more": "redone more often",
        "less": "redone less often",
        "no more": f"no rise of {size}",
        "no less": f"no fall of {size}",
        "no effect": f"no change of {size}",
    }[hypothesis["claim"]]


def points(difference: Mapping[str, Any]) -> str:
    """An estimate with its interval, in percentage points. None rounds onto a predicted limit."""
    if difference["estimate"] is None:
        return "-"
    size = 100 * (difference.get("smallest_effect") or 0)
    figures = (apart(100 * difference[key], -size, 0, size, decimals=1) for key in _INTERVAL)
    return "{} [{} to {}]".format(*(one if one[0] == "-" else f"+{one}" for one in figures))
