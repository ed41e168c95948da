from itertools import product

import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from rework.scoring.sessions.power import labels_needed
from rework.scoring.verdict import (
    Counts,
    apart,
    fragility,
    grade_intervals,
    grade_shares,
    judge,
    judge_study,
)
from rework.statistics.estimates import share
from tests.scoring.simulated import registration

FIRST = registration()


@pytest.mark.parametrize(
    "caught, rework, false_alerts, normal, decision, verdict",
    [
        (3, 5, 3, 8, "too few", "inconclusive"),
        (4, 4, 0, 50, "too few", "inconclusive"),
        (0, 0, 0, 0, "too few", "inconclusive"),
        (3, 5, 2, 10, "accepted", "inconclusive"),
        (3, 6, 0, 10, "not accepted", "inconclusive"),  # Half is not more than half.
        (5, 5, 3, 10, "not accepted", "inconclusive"),
        (6, 6, 0, 17, "accepted", "met"),
        (6, 6, 0, 16, "accepted", "inconclusive"),
        (20, 100, 0, 205, "not accepted", "not met"),
        (100, 100, 60, 205, "not accepted", "not met"),
    ],
)
def test_the_criterion(caught, rework, false_alerts, normal, decision, verdict):
    assert judge(Counts(caught, rework, false_alerts, normal), FIRST) == (decision, verdict)


def test_the_permutation_test_decides_only_where_the_criterion_names_it():
    good, second = Counts(80, 100, 5, 200), registration(needs_permutation_test=True)
    assert judge(good, FIRST, passed_test=False) == ("accepted", "met")
    assert judge(good, second, passed_test=True) == ("accepted", "met")
    assert judge(good, second, passed_test=False) == ("not accepted", "inconclusive")


def test_a_study_answers_with_its_best_rule():
    failed, open_ = ("not accepted", "not met"), ("accepted", "inconclusive")
    assert judge_study([failed, open_]) == open_
    assert judge_study([failed, failed]) == failed


def every_relabelling(caught, late, quiet, false_alerts, clean):
    """(sessions moved, counts) for every way to move sessions between the cohorts."""
    sizes = (caught, late, quiet, false_alerts, false_alerts, clean)
    for a, b, c, to_caught, to_late, d in product(*(range(size + 1) for size in sizes)):
        out, back = a + b + c, to_caught + to_late + d
        rework, normal = caught + late + quiet - out + back, false_alerts + clean + out - back
        if to_caught + to_late <= false_alerts and rework and normal:
            alerts = false_alerts + a + b - to_caught - to_late
            yield out + back, (caught - a + to_caught, rework, alerts, normal)


@given(
    st.integers(0, 7), st.integers(0, 3), st.integers(0, 6), st.integers(0, 4), st.integers(1, 9)
)
def test_fragility_is_the_minimum_over_every_relabelling(caught, late, quiet, false_alerts, clean):
    quiet += not caught + late
    plan = registration(min_rework=1, min_normal=1, false_alerts_at_most=0.4)
    counts = Counts(caught, caught + late + quiet, false_alerts, false_alerts + clean)
    moved, tables = zip(*every_relabelling(caught, late, quiet, false_alerts, clean), strict=True)

    def fewest(grade):
        flips = grade(tables) != grade(counts)
        return min((n for n, flip in zip(moved, flips, strict=True) if flip), default=None)

    found = fragility(counts, late, plan)
    assert found["decision"] == fewest(lambda table: grade_shares(table, plan.acceptance))
    assert found["verdict"] == fewest(lambda table: grade_intervals(table, plan.acceptance, 0.95))


def test_fragility_gives_up_past_its_limit():
    assert fragility(Counts(0, 3000, 0, 7000), 0, FIRST)["decision"] is None
    assert fragility(Counts(3, 5, 2, 10), 0, FIRST)["decision"] == 1


def labelled(rework, normal, unlabelled=0):
    labels = ["rework"] * rework + ["normal"] * normal + [None] * unlabelled
    frame = pl.DataFrame({"label": labels}, {"label": pl.String})
    return frame.with_columns(cohort="label", is_eligible=pl.col("label").is_null() | True)


def outcomes(caught, rework, false_alerts, normal):
    return labelled(rework, normal).with_columns(
        rule=pl.lit("rule"),
        is_caught=pl.int_range(pl.len()) < caught,
        is_false_alert=pl.int_range(pl.len()).is_between(rework, rework + false_alerts - 1),
    )


def test_with_no_label_the_plan_is_for_a_good_rule():
    needed = labels_needed(FIRST, labelled(0, 0, unlabelled=40))
    assert needed.rework + needed.normal == pytest.approx(needed.labels, abs=1)
    # At 70% and 10%, these cohorts just bring both intervals within the limits.
    assert share(round(0.7 * needed.rework), needed.rework)["low"] >= 0.499
    assert share(round(0.1 * needed.normal), needed.normal)["high"] == pytest.approx(0.2, abs=0.01)
    assert 80 < needed.labels < 100
    assert "catches 70% with 10% false alerts; unlabelled eligible sessions: 40" in str(needed)


@pytest.mark.parametrize(
    "counts, fewest, most",
    [((20, 100, 60, 205), 0, 0), ((90, 100, 4, 205), 0, 0), ((6, 10, 2, 20), 250, 320)],
)
def test_after_scoring_the_observed_shares_are_projected(counts, fewest, most):
    needed = labels_needed(FIRST, labelled(counts[1], counts[3]), outcomes(*counts))
    assert fewest <= needed.labels <= most
    assert ("suffice" in str(needed)) == (most == 0)


def test_no_number_of_labels_settles_a_rule_on_the_limit():
    needed = labels_needed(FIRST, labelled(10, 20), outcomes(5, 10, 4, 20))
    assert needed.labels is None
    assert "over 5,000" in str(needed)


@pytest.mark.parametrize(
    ("value", "limits", "shown"),
    [
        (20.4, [20], "20.4"),
        (19.96, [20], "19.96"),
        (100 * 0.2, [20], "20"),
        (100 * 0.07, [7], "7"),
        (34.4, [20], "34"),
        (20.4, [20.2], "20.4"),
        (-0.004, [-10, 0], "-0.004"),
    ],
)
def test_a_figure_is_never_rounded_onto_or_across_its_limit(value, limits, shown):
    assert apart(value, *limits) == shown
