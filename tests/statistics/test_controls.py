from itertools import combinations, product

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.duration.survfunc import survdiff

from rework.scoring.sessions.clusters import counts_of
from rework.statistics import controls
from rework.statistics.clock import against_clock, clock_within
from rework.statistics.controls import (
    control_test,
    disjoint_sets,
    in_hand_overs,
    in_sets,
    risk_sets,
)
from tests.scoring.simulated import naive_p, p_values, session, simulate, table

CASE = session(50, cut=20, alert=10)


@pytest.mark.parametrize(
    "other, is_control, is_alerted",
    [
        (session(20), True, False),
        (session(19), False, None),  # It has ended.
        (session(90, edit=20), True, False),
        (session(90, edit=21), False, None),
        (session(90, edit=None), False, None),
        (session(90, by="bob"), False, None),
        (session(90, alert=20), True, True),
        (session(90, alert=21), True, False),
        (session(90, cut=60, catchable=False), True, False),  # Its rework is yet to surface.
        (session(90, cut=19, catchable=False), False, None),
    ],
)
def test_who_is_a_control(other, is_control, is_alerted):
    found = control_test(table(CASE, other), seed=1)
    assert (found["cases"], found["controls"]) == (is_control, is_control)
    assert found["left_out"] == (not is_control)
    assert found["control_share"] == is_alerted


def test_a_case_that_has_edited_nothing_is_left_out():
    found = control_test(table(session(50, cut=20, edit=30), session(90)), seed=1)
    assert (found["cases"], found["left_out"], found["p"]) == (0, 1, None)


def naive_sets(sessions):
    """Each set as (whether each member has alerted, whether each case has)."""
    rows = sessions.to_dicts()
    cases = [row for row in rows if row["cohort"] == "rework" and row["is_catchable"]]
    for person, cut in {(case["contributor"], case["cut_step"]) for case in cases}:
        members = [
            row
            for row in rows
            if row["contributor"] == person
            and row["first_edit_step"] <= cut <= (row["cut_step"] or row["steps"])
        ]
        alerted = [(row["alert_step"] or 99) <= cut for row in members]
        own = [
            a
            for a, row in zip(alerted, members, strict=True)
            if row in cases and row["cut_step"] == cut
        ]
        if 0 < len(own) < len(members):
            yield alerted, own


STEP = st.integers(1, 4)
SESSION = st.builds(
    session,
    st.just(4) | STEP,
    cut=st.none() | STEP,
    alert=st.none() | STEP,
    edit=st.just(1) | STEP,
    by=st.sampled_from(["ann", "ann", "bob"]),
    catchable=st.sampled_from([True, True, False]),
)


@given(st.lists(SESSION, min_size=6, max_size=11))
def test_the_seeded_p_is_that_of_every_permutation(sessions):
    sessions = table(*sessions)
    sets = list(naive_sets(sessions))
    observed = sum(sum(own) for _, own in sets)
    choices = [[sum(pick) for pick in combinations(members, len(own))] for members, own in sets]
    totals = np.array([sum(choice) for choice in product(*choices)])
    found = control_test(sessions, seed=1)
    assert (found["alerted"], found["cases"]) == (observed, sum(len(own) for _, own in sets))
    assert found["expected"] == pytest.approx(totals.mean(), abs=1e-6)
    assert (found["p"] or 1) == pytest.approx(np.mean(totals >= observed), abs=0.02)
    assert risk_sets(sessions).excess.sum() == pytest.approx(observed - totals.mean())


def test_with_a_fixed_exposure_it_is_the_stratified_log_rank_test():
    sessions = simulate(3, "steady", size=400, contributors=3).with_columns(
        first_edit_step=1, alert_step=pl.when(pl.int_range(pl.len()) % 3 == 0).then(1)
    )
    sets = risk_sets(sessions)
    alerted, rest = sets.alerted_members / sets.members, sets.members - sets.cases
    variance = np.sum(sets.cases * alerted * (1 - alerted) * rest / (sets.members - 1))
    expected, _ = survdiff(
        sessions["cut_step"].fill_null(sessions["steps"]).to_numpy(),
        (sessions["cohort"] == "rework").to_numpy(),
        sessions["alert_step"].fill_null(0).to_numpy(),
        strata=sessions["contributor"].to_numpy(),
    )
    assert sets.excess.sum() ** 2 / variance == pytest.approx(expected)


@pytest.mark.parametrize(
    "alerts, contributors", [("steady", 1), ("by_length", 1), ("by_person", 6), ("after_edit", 3)]
)
@pytest.mark.slow
def test_an_alert_that_only_tracks_length_passes_at_about_the_nominal_rate(alerts, contributors):
    studies = [simulate(seed, alerts, 200, contributors) for seed in range(100)]
    found = np.array([p_values(study, seed) for seed, study in enumerate(studies)])
    # 11 is the 99.5th percentile of 100 draws at 5%. The median shows that p is not merely large.
    assert (np.sum(found <= 0.05, axis=0) <= 11).all()
    assert np.median(found[:, 0]) == pytest.approx(0.55, abs=0.13)
    assert sum(naive_p(study) <= 0.05 for study in studies[:10]) >= 9


def test_a_planted_signal_is_found():
    for seed in range(10):
        sessions = simulate(seed, "planted", 300, contributors=4)
        assert max(p_values(sessions, seed)) <= 0.05
        assert against_clock(sessions)["p"] <= 0.05


def test_merging_sets_leaves_p_as_it_was(monkeypatch):
    sessions = simulate(5, "steady", 300)
    apart = control_test(sessions, seed=1)["p"]
    monkeypatch.setattr(controls, "_MOST_DRAWS", 4)
    assert 0.05 < apart < 0.95
    assert control_test(sessions, seed=1)["p"] == pytest.approx(apart, abs=0.02)


def test_names_and_row_order_change_nothing():
    sessions = simulate(2, "steady", 200, contributors=4)
    renamed = sessions.reverse().with_columns(pl.col("contributor").replace({"p0": "z", "p3": "a"}))
    assert p_values(renamed, 1) == p_values(sessions, 1)


def test_disjoint_sets_use_each_session_once_and_only_where_it_qualifies():
    sessions = simulate(1, "steady", 200, contributors=3)
    sets = disjoint_sets(sessions, seed=1)
    assert sets["session_id"].is_unique().all()
    assert sets["set"].value_counts()["count"].max() == 3
    found = control_test(in_sets(sessions, sets), seed=1, strata="set")
    assert found["controls"] == (~sets["is_case"]).sum() > 50
    people = (
        sets.join(sessions, on="session_id").group_by("set").agg(pl.col("contributor").n_unique())
    )
    assert people["contributor"].max() == 1


def test_a_rule_that_fires_at_every_hand_over_fails_the_hand_over_check():
    # Each session hands over once. Rework surfaces there, while longer sessions are mid-turn.
    steps = range(10, 70)
    sessions = table(*(session(n + 5, cut=None if n % 3 else n, alert=n) for n in steps))
    hand_overs = sessions.select("session_id", step="alert_step")
    assert control_test(sessions, seed=1)["p"] < 0.001
    check = control_test(in_hand_overs(sessions, hand_overs), seed=1)
    assert (check["cases"], check["control_share"], check["p"]) == (20, 1, 1)


@pytest.mark.parametrize(
    "allowed, step, false_alerts, caught",
    [(0, 91, 0, 0), (1, 41, 1, 1), (2, 41, 1, 1), (3, 11, 3, 2), (4, 1, 4, 2)],
)
def test_the_clock_is_the_earliest_within_the_false_alerts(allowed, step, false_alerts, caught):
    normal = [session(steps) for steps in (10, 40, 40, 90)]
    rework = [session(99, cut=41), session(99, cut=40), session(99, cut=95, catchable=False)]
    clock = clock_within(table(*normal, *rework), allowed)
    assert (clock["step"], clock["false_alerts"]["count"]) == (step, false_alerts)
    assert (clock["caught"]["count"], clock["caught"]["of"]) == (caught, 3)


def test_a_clock_does_not_beat_the_clock():
    sessions = simulate(1, "steady", 200).select("steps", "cut_step").iter_rows()
    sessions = table(*(session(n, cut=cut, alert=200 if n >= 200 else None) for n, cut in sessions))
    compared = against_clock(sessions)
    assert compared["clock"]["false_alerts"]["count"] == counts_of(sessions).false_alerts > 0
    assert (compared["only_rule"], compared["p"]) == (0, 1)
    assert control_test(sessions, seed=1)["p"] == 1
