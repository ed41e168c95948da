"""From scores to each session's first alert, and whether it came in time."""

import polars as pl

from rework.registration.rules import Acceptance, Rule
from rework.scoring.sessions.frames import OUTCOMES

NO_SCORE = "no score"


def outcomes_of(
    rule: Rule, acceptance: Acceptance, sessions: pl.DataFrame, rows: pl.DataFrame
) -> pl.DataFrame:
    """One rule's outcomes, from its metric's rows in any order."""
    scores = rows.lazy().drop_nulls("score")
    extremes = scores.group_by("session_id").agg(
        score_line=pl.col("line").min(), peak_score=pl.col("score").max()
    )
    alerts = (
        scores.filter(pl.col("score") > rule.threshold)
        .filter(pl.col("line") == pl.col("line").min().over("session_id"))
        .group_by("session_id")
        .agg(alert_step=pl.col("step").min(), alert_line=pl.col("line").min())
    )
    unscored = rows.lazy().filter(pl.col("score").is_null())
    reasons = unscored.group_by("session_id").agg(pl.col("reason").min())
    is_rework = pl.col("sensitivity_cohort") == "rework"
    is_computable = pl.col("score_line").is_not_null()
    has_alert = pl.col("alert_line").is_not_null()

    def before(line: str, point: str) -> pl.Expr:
        return is_rework & (pl.col(line) < pl.col(point)).fill_null(False)

    is_early = before("alert_line", "discovery_line")
    outcome = (
        pl.when(~is_computable).then(pl.lit("not_computable"))
        .when(~has_alert).then(pl.lit("silent"))
        .when(~is_rework).then(pl.lit("false_alert"))
        .when(is_early).then(pl.lit("early"))
        .otherwise(pl.lit("late"))
    )  # fmt: skip
    return (
        sessions.lazy()
        .filter(pl.col("sensitivity_cohort").is_not_null())
        .join(extremes, on="session_id", how="left")
        .join(alerts, on="session_id", how="left")
        .join(reasons, on="session_id", how="left")
        .with_columns(
            rule=pl.lit(rule.name),
            outcome=outcome,
            reason=pl.when(~is_computable).then(pl.col("reason").fill_null(NO_SCORE)),
            lead_steps=pl.when(is_early).then(pl.col("discovery_step") - pl.col("alert_step")),
            is_computable=is_computable,
            is_caught=is_early & (~pl.col("cause_is_earlier") | acceptance.earlier_causes_count),
            is_before_cause=before("alert_line", "cause_line"),
            is_false_alert=~is_rework & has_alert,
            has_score_before_discovery=before("score_line", "discovery_line"),
            has_score_before_cause=before("score_line", "cause_line"),
        )
        .select(pl.col(name).cast(dtype) for name, dtype in OUTCOMES.items())
        .sort("session_id")
        .collect()
    )
