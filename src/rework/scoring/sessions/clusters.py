"""Whether a result holds across contributors or, for one person, across projects or weeks."""

import numpy as np
import polars as pl

from rework.registration.rules import Registration
from rework.scoring.result_format import Cluster, Clustered, Rates
from rework.scoring.verdict import Counts, rates
from rework.statistics.controls import risk_sets
from rework.statistics.estimates import Estimate, Share, ratio_estimate, resampled_sums, share

ROUGH_BELOW = 10
CLUSTERS: tuple[Cluster, ...] = ("contributor", "project", "week")
COUNTS = {
    "caught": pl.col("is_caught").sum(),
    "rework": (pl.col("cohort") == "rework").sum(),
    "false_alerts": pl.col("is_false_alert").sum(),
    "normal": (pl.col("cohort") == "normal").sum(),
}


def numbered(column: str) -> pl.Expr:
    """A column of hashes as "project 1", "project 2"…, in an order that no salt affects."""
    number = pl.col("session_id").min().over(column).rank("dense")
    return pl.format(f"{column} {{}}", number).alias(column)


def counts_of(sessions: pl.DataFrame) -> Counts:
    return Counts(*sessions.select(**COUNTS).row(0))


def _totals(sessions: pl.DataFrame, unit: Cluster, **more: pl.Expr) -> pl.DataFrame:
    """One row per cluster. Shorter names come first, so that 2 is before 10."""
    totals = sessions.group_by(unit).agg(**COUNTS, **more)
    return totals.sort(pl.col(unit).str.len_chars(), unit)


def by_contributor(sessions: pl.DataFrame, registration: Registration) -> list[Rates]:
    rows = _totals(sessions, "contributor").iter_rows()
    return [rates(name, Counts(*counts), registration) for name, *counts in rows]


def clustered(sessions: pl.DataFrame, registration: Registration) -> Clustered | None:
    unit = next((unit for unit in CLUSTERS if sessions[unit].n_unique() > 1), None)
    if unit is None:
        return None
    sets = risk_sets(sessions)
    totals = _totals(
        # Whole billionths add up the same in any order.
        sessions.with_columns(excess=np.rint(sets.excess * 1e9), compared=sets.is_compared),
        unit,
        excess=pl.col("excess").sum() / 1e9,
        compared=pl.col("compared").sum(),
    )
    analysis, whole = registration.analysis, counts_of(sessions)
    table = totals.drop(unit).cast(pl.Float64).to_numpy()
    resampled = resampled_sums(table, analysis.seed, analysis.resamples)

    def estimate(part: int, exact: Share | None = None) -> Estimate:
        pair = slice(part, part + 2)
        return ratio_estimate(table[:, pair], resampled[:, pair], analysis.confidence, exact)

    return Clustered(
        unit=unit,
        clusters=len(totals),
        is_rough=len(totals) < ROUGH_BELOW,
        caught=estimate(0, share(whole.caught, whole.rework, analysis.confidence)),
        false_alerts=estimate(2, share(whole.false_alerts, whole.normal, analysis.confidence)),
        excess=estimate(4),
        left_out=[
            rates(name, Counts(*np.subtract(whole, own).tolist()), registration)
            for name, *own in totals.select(unit, *COUNTS).iter_rows()
        ],
    )
