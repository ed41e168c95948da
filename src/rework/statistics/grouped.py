"""The public functions. `by` names columns: the answer then has one row for each of their groups.

A flag is the name of a boolean column, or an expression. Rows where it is null are left out.
"""

from collections.abc import Callable, Mapping

import polars as pl

from rework.statistics.clock import against_clock
from rework.statistics.controls import Columns, control_test, disjoint_sets, in_hand_overs, in_sets
from rework.statistics.estimates import (
    Share,
    fisher_p,
    holm,
    mcnemar_p,
    ratio_estimate,
    resampled_sums,
    share,
    spread,
)

Flag = str | pl.Expr
Row = Mapping[str, object]


def shares(
    frame: pl.DataFrame,
    flag: Flag,
    *,
    by: Columns = (),
    cluster: str | None = None,
    confidence: float = 0.95,
    seed: int = 1,
    resamples: int = 2000,
) -> pl.DataFrame:
    """The share of rows with the flag, and its exact interval: count, of, share, low, high.

    With `cluster`, such as "contributor", the interval is widened by resampling whole clusters.
    """

    def row(group: pl.DataFrame) -> Row:
        exact = _share(group, flag, confidence)
        if cluster is None or not exact["of"]:
            return exact
        flags = _expression(flag)
        totals = group.group_by(cluster).agg(_count=flags.sum(), _of=flags.count()).drop(cluster)
        # Sorted by their counts, so that the draws do not depend on anybody's name.
        table = totals.sort(pl.all()).cast(pl.Float64).to_numpy()
        wide = ratio_estimate(table, resampled_sums(table, seed, resamples), confidence, exact)
        return {**exact, "low": wide["low"], "high": wide["high"]}

    return for_each(frame, by, row)


def medians(
    frame: pl.DataFrame, column: str, *, by: Columns = (), confidence: float = 0.95
) -> pl.DataFrame:
    """A column's median with its interval, which needs six values, and its quartiles and total."""
    rows = for_each(frame, by, lambda group: spread(group[column].drop_nulls(), confidence))
    return rows.rename({"sessions": "count"})


def fisher_test(frame: pl.DataFrame, flag: Flag, group: Flag, *, by: Columns = ()) -> pl.DataFrame:
    """Fisher's exact test that the flag is more common in the group than outside it."""
    is_in = _expression(group)

    def row(rows: pl.DataFrame) -> Row:
        inside, outside = _share(rows.filter(is_in), flag), _share(rows.filter(~is_in), flag)
        p = fisher_p(inside, outside)
        return {"share_inside": inside["share"], "share_outside": outside["share"], "p": p}

    return for_each(frame, by, row)


def mcnemar_test(
    frame: pl.DataFrame, first: Flag, second: Flag, *, by: Columns = ()
) -> pl.DataFrame:
    """McNemar's exact test that, of two flags on the same rows, the first is more often true."""
    one, other = _expression(first), _expression(second)

    def row(group: pl.DataFrame) -> Row:
        wins, losses = len(group.filter(one & ~other)), len(group.filter(other & ~one))
        return {"only_first": wins, "only_second": losses, "p": mcnemar_p(wins, losses)}

    return for_each(frame, by, row)


def holm_corrected(frame: pl.DataFrame, column: str = "p") -> pl.DataFrame:
    """The frame with `p_holm`: Holm's correction over its rows, which are one family of tests."""
    return frame.with_columns(p_holm=pl.Series(holm(frame[column].to_list()), dtype=pl.Float64))


def same_step_test(
    frame: pl.DataFrame,
    *,
    unit: str = "session_id",
    strata: Columns = "contributor",
    by: Columns = (),
    disjoint: bool = False,
    hand_overs: pl.DataFrame | None = None,
    seed: int = 1,
    permutations: int = 9999,
) -> pl.DataFrame:
    """Whether cases had alerted more often than controls of their stratum, cut at the same step.

    The frame has the columns cohort, steps, first_edit_step, cut_step, is_catchable and
    alert_step. `disjoint` uses no unit twice. With `hand_overs` (`unit`, step), time is counted in
    those and not in steps.
    """

    def row(units: pl.DataFrame) -> Row:
        if hand_overs is not None:
            units = in_hand_overs(units, hand_overs, unit)
        if not disjoint:
            return control_test(units, seed, permutations, strata)
        sets = disjoint_sets(units, seed, unit, strata)
        return control_test(in_sets(units, sets, unit), seed, permutations, "set")

    return for_each(frame, by, row)


def clock_test(frame: pl.DataFrame, *, by: Columns = ()) -> pl.DataFrame:
    """A rule beside the earliest "alert at step k" that raises no more false alerts.

    The frame has the columns cohort, steps, cut_step, is_catchable, is_caught and is_false_alert.
    """
    names = ("clock_step", "clock_caught", "clock_false_alerts", "only_rule", "only_clock", "p")

    def row(units: pl.DataFrame) -> Row:
        if not (test := against_clock(units)):
            return dict.fromkeys(names)
        clock = test["clock"]
        alone = clock["step"], clock["caught"]["count"], clock["false_alerts"]["count"]
        figures = *alone, test["only_rule"], test["only_clock"], test["p"]
        return dict(zip(names, figures, strict=True))

    return for_each(frame, by, row)


def for_each(frame: pl.DataFrame, by: Columns, row: Callable[[pl.DataFrame], Row]) -> pl.DataFrame:
    """One row for each group, in the order of the groups' first rows."""
    keys = [by] if isinstance(by, str) else list(by)
    groups = (frame.partition_by(keys) if keys else []) or [frame]
    rows = pl.DataFrame([dict(row(group)) for group in groups], infer_schema_length=None)
    rows = rows.with_columns(pl.col(pl.Null).cast(pl.Float64))
    if not keys:
        return rows
    names = frame.select(keys).unique(maintain_order=True)
    return names.hstack(rows.head(len(names)))


def _share(frame: pl.DataFrame, flag: Flag, confidence: float = 0.95) -> Share:
    flags = frame.select(_expression(flag)).to_series()
    return share(flags.sum(), flags.count(), confidence)


def _expression(flag: Flag) -> pl.Expr:
    return pl.col(flag) if isinstance(flag, str) else flag
