"""The public functions, on units that are not sessions."""

import polars as pl
import pytest

from rework import statistics
from tests.scoring.simulated import p_values, session, simulate, table

DELIVERIES = pl.DataFrame(
    {
        "author": ["zed"] * 5 + ["amy"] * 9,
        "redone": [True] * 3 + [False] * 2 + [True] * 3 + [False] * 5 + [None],
        "minutes": range(14),
    }
)


def test_shares_by_group_leave_out_the_unknown():
    found = statistics.shares(DELIVERIES, "redone", by="author")
    assert found.with_columns(pl.col(pl.Float64).round(2)).rows() == [
        ("zed", 3, 5, 0.6, 0.15, 0.95),
        ("amy", 3, 8, 0.38, 0.09, 0.76),
    ]


def test_clusters_that_differ_widen_an_interval():
    units = pl.DataFrame({"author": [n // 20 for n in range(200)]})
    flag = pl.col("author") < 5
    exact, wide = (statistics.shares(units, flag, cluster=one) for one in (None, "author"))
    assert (exact["low"].item(), wide["low"].item()) == pytest.approx((0.43, 0.2), abs=0.01)


def test_medians_and_exact_tests():
    assert statistics.medians(DELIVERIES, "minutes").select("count", "median").row(0) == (14, 6.5)
    fisher = statistics.fisher_test(DELIVERIES, "redone", pl.col("author") == "zed")
    assert fisher.row(0) == (0.6, 0.375, 0.4126)
    mcnemar = statistics.mcnemar_test(DELIVERIES, "redone", pl.col("minutes") < 2)
    assert mcnemar.row(0) == (4, 0, 0.0625)
    family = statistics.holm_corrected(pl.concat([fisher["p"], mcnemar["p"]]).to_frame())
    assert family["p_holm"].to_list() == [0.4126, 0.125]


@pytest.mark.parametrize("strata, controls", [("team", 1), (["team", "steps"], 0), ((), 2)])
def test_the_strata_decide_who_is_a_control(strata, controls):
    units = table(session(50, cut=20, alert=10), session(60), session(70, by="bob"))
    units = units.rename({"session_id": "task", "contributor": "team"})
    for disjoint in (False, True):
        found = statistics.same_step_test(units, unit="task", strata=strata, disjoint=disjoint)
        assert found["controls"].item() == controls


def test_the_same_step_test_is_the_one_that_was_calibrated():
    units = simulate(3, "planted", 60, 2)
    tests = (
        statistics.same_step_test(units, disjoint=disjoint, seed=3, permutations=399)
        for disjoint in (False, True)
    )
    assert [test["p"].item() for test in tests] == p_values(units, 3)


@pytest.mark.parametrize("by, rows", [((), 1), ("contributor", 0)])
def test_an_empty_frame_gives_the_same_columns(by, rows):
    for function in (
        lambda units: statistics.shares(units, "is_caught", by=by, cluster="contributor"),
        lambda units: statistics.medians(units, "steps", by=by),
        lambda units: statistics.same_step_test(units, by=by, disjoint=True),
        lambda units: statistics.clock_test(units, by=by),
    ):
        empty, full = function(table()), function(simulate(1, "steady"))
        assert (len(empty), empty.columns) == (rows, full.columns)
