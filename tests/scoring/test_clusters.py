import numpy as np
import polars as pl
import pytest
from scipy import stats

from rework.scoring.sessions.clusters import by_contributor, clustered, numbered
from rework.scoring.sessions.sweep import sweep
from rework.statistics.estimates import share
from tests.scoring.simulated import registration, session, table

PLAN = registration()


def person(name, caught, rework=10):
    cases = (session(50, cut=20, alert=5 if n < caught else None, by=name) for n in range(rework))
    return [*cases, *[session(50, by=name)] * 10]


def test_the_interval_agrees_with_scipys_bootstrap_and_is_wider_than_the_exact():
    caught = np.array([0, 0, 1, 1, 2, 5, 8, 9, 9, 10, 10, 10])
    sessions = table(*(row for n, hits in enumerate(caught) for row in person(f"p{n}", hits)))
    found = clustered(sessions, PLAN)
    expected = stats.bootstrap((caught / 10,), np.mean, method="percentile", random_state=1)
    bounds = found["caught"]["low"], found["caught"]["high"]
    assert bounds == pytest.approx(tuple(expected.confidence_interval), abs=0.02)
    assert bounds[0] < share(caught.sum(), 120)["low"] - 0.1
    assert (found["unit"], found["clusters"], found["is_rough"]) == ("contributor", 12, False)
    # No false alert anywhere: resampling alone would claim certainty.
    assert found["false_alerts"]["high"] == share(0, 120)["high"] > 0
    assert found["excess"]["value"] == pytest.approx(caught.sum() / 240, abs=1e-6)


def test_leaving_out_the_one_contributor_who_carries_a_result():
    sessions = table(*person("ann", 30, 30), *person("bob", 1), *person("cyd", 2))
    without = {row["name"]: row["decision"] for row in clustered(sessions, PLAN)["left_out"]}
    assert without == {"ann": "not accepted", "bob": "accepted", "cyd": "accepted"}
    assert [row["caught"]["count"] for row in by_contributor(sessions, PLAN)] == [30, 1, 2]


@pytest.mark.parametrize("projects, weeks, unit", [(2, 2, "project"), (1, 2, "week"), (1, 1, None)])
def test_one_persons_clusters(projects, weeks, unit):
    row = pl.int_range(pl.len())
    sessions = table(*person("ann", 5)).with_columns(
        project=(row % projects).cast(pl.String), week=(row % weeks).cast(pl.String)
    )
    assert (clustered(sessions, PLAN) or {}).get("unit") == unit


def test_contributors_are_numbered_by_their_first_session():
    sessions = table(session(9, by="zed"), session(9, by="amy"), session(9, by="zed"))
    names = sessions.select(numbered("contributor")).to_series().to_list()
    assert names == ["contributor 1", "contributor 2", "contributor 1"]


def test_a_sweep_counts_only_scores_before_discovery():
    sessions = table(session(9, cut=5), session(9, cut=5, catchable=False), *[session(9)] * 5)
    rows = [(0, 10, 0.4), (0, 50, 9.0), (1, 10, 9.0), (2, 10, 0.1), (3, 10, 0.3), (4, 90, 0.8)]
    scores = pl.DataFrame(
        [("rule", f"s{n:05}", line, score) for n, line, score in rows],
        ["rule", "session_id", "line", "score"],
        orient="row",
    )
    found = sweep(PLAN.rules[0], sessions.with_columns(discovery_line=50), scores, PLAN)
    points = [
        (p["threshold"], p["caught"]["count"], p["false_alerts"]["count"]) for p in found["points"]
    ]
    assert points == [(0.1, 1, 2), (0.3, 1, 1), (0.4, 0, 1), (0.5, 0, 1), (0.8, 0, 0)]
    assert (found["status"], found["within_limit"]["threshold"]) == ("exploratory", 0.3)
