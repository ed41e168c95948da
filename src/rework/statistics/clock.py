"""The clock, "alert at step k": what length alone achieves, and so what a rule must beat.

These functions take a plain frame with one row per session of either cohort:

    cohort          rework or normal
    steps           its length
    cut_step        in rework, the last step wholly before the discovery line
    is_catchable    in rework, whether the criterion can count it as caught
    is_caught       by the rule, as is the next
    is_false_alert
"""

import polars as pl

from rework.statistics.estimates import Clock, ClockComparison, mcnemar_p, share, spread


def clock_within(sessions: pl.DataFrame, false_alerts: int, confidence: float = 0.95) -> Clock:
    """The earliest clock that gives no more than so many false alerts."""
    lengths = sessions.filter(cohort="normal")["steps"].sort(descending=True)
    step = lengths[false_alerts] + 1 if false_alerts < len(lengths) else 1
    rework = sessions.filter(cohort="rework")
    leads = rework.filter(_caught_at(step))["cut_step"] - step
    return Clock(
        step=step,
        caught=share(len(leads), len(rework), confidence),
        false_alerts=share((lengths >= step).sum(), len(lengths), confidence),
        lead=spread(leads, confidence),
    )


def against_clock(sessions: pl.DataFrame, confidence: float = 0.95) -> ClockComparison | None:
    """A rule beside the clock of its own false-alert rate. None with an empty cohort."""
    if sessions["cohort"].n_unique() < 2:
        return None
    clock = clock_within(sessions, int(sessions["is_false_alert"].sum()), confidence)
    by_rule, by_clock = pl.col("is_caught"), _caught_at(clock["step"])
    only_rule, only_clock = (
        sessions.filter(cohort="rework")
        .select(rule=(by_rule & ~by_clock).sum(), clock=(by_clock & ~by_rule).sum())
        .row(0)
    )
    p = mcnemar_p(only_rule, only_clock)
    return ClockComparison(clock=clock, only_rule=only_rule, only_clock=only_clock, p=p)


def _caught_at(step: int) -> pl.Expr:
    return pl.col("is_catchable") & (pl.col("cut_step") >= step)
