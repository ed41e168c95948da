"""The search, by the cells of its own notebook."""

from datetime import date

import numpy as np
import polars as pl
import pytest
import trial_rules

from rework.errors import NothingToShow
from rework.reporting.kernel import read_notebook
from rework.study import published_files

SESSIONS = 240
IS_HAND_OVER = pl.col("is_hand_over")


def invented(signal):
    """Sessions of four contributors, with a hand-over at step 5 and one at step 9."""
    number = np.arange(SESSIONS)
    is_rework, contributor = number % 3 == 0, number // 60
    cohorts = pl.DataFrame(
        {"session_id": number.astype(str), "contributor": contributor, "is_rework": is_rework}
    ).with_columns(
        cohort=pl.when("is_rework").then(pl.lit("rework")).otherwise(pl.lit("normal")),
        steps=9, first_edit_step=1, cut_step=5, discovery_step=5, discovery_line=60,
    )  # fmt: skip
    noise = np.random.default_rng(1).uniform(size=(12, SESSIONS))
    early = cohorts.select("session_id", step=5, line=50, is_hand_over=True).with_columns(
        *(pl.Series(f"noise_{index}", values) for index, values in enumerate(noise[1:])),
        sign=noise[0] + signal(is_rework, contributor),
    )
    # After discovery the sign gives the answer away, and must count for nothing.
    late = early.with_columns(step=9, line=90, sign=is_rework * 100.0)
    hand_overs = early.select("session_id", "step")
    return trial_rules.Searched(cohorts, cohorts, cohorts[:0], hand_overs, pl.concat([early, late]))


def moments_of(searched):
    return trial_rules.Moments.of(searched.features, searched.cohorts, IS_HAND_OVER)


@pytest.fixture
def search(monkeypatch):
    """The notebook's frame of trial rules, for one timing."""
    content = read_notebook(published_files() / "notebooks" / "08-exploration.ipynb")
    cells = {cell.id: cell.source for cell in content.cells}
    monkeypatch.setattr("rework.notebook.setup", lambda: None)

    def run(searched):
        monkeypatch.setattr(trial_rules, "load", lambda **_: searched)
        names = {"moments": {"at any hand-over": moments_of(searched)}}
        for cell in ("setup", "load", "procedures", "fold", "held-out", "judged", "search"):
            exec(cells[cell], names)
        return names["trials"]

    return run


def test_a_planted_sign_is_found(search):
    trials = search(invented(lambda is_rework, _: is_rework * 1.0))
    [chosen] = trials.filter(trial="best one feature", tuned_to=0.15).to_dicts()
    assert (chosen["caught"], chosen["same_step_p"], chosen["median_lead"]) == (80, 0.001, 0)


@pytest.mark.parametrize("owners", [[], [0]], ids=["noise", "one contributor's habit"])
def test_what_does_not_carry_over_is_not_credited(search, owners):
    trials = search(invented(lambda is_rework, who: is_rework * np.isin(who, owners) * 1.0))
    assert trials.filter(pl.col("false_alerts") <= 0.2 * 160)["caught"].max() <= 40
    assert len(trials) == 12 + 8


def test_a_fold_knows_nothing_of_the_contributor_left_out():
    one, other = (
        moments_of(invented(lambda _, who, shift=shift: (who == 0) * shift)).without(1)
        for shift in (0.0, 9.0)
    )
    assert np.array_equal(one.values, other.values)
    assert len(one.is_rework) == SESSIONS - 60


def test_calibration_uses_earlier_days_only():
    days = [1, 2, 3, 4, 5, 5, 6]
    sessions = pl.DataFrame(
        {"session_id": list("abcdefg"), "started_on": [date(2026, 1, day) for day in days]}
    ).with_columns(contributor=pl.lit("one"))
    features = sessions.select("session_id", step=1, line=1, is_hand_over=True).with_columns(
        size=pl.Series([1.0, 2, 3, 4, 2.5, 9, 5])
    )
    ranks = (
        trial_rules.calibrated(features, sessions).sort("session_id").select("session_id", "size")
    )
    assert ranks.rows() == [("e", 0.5), ("f", 1), ("g", pytest.approx(5 / 6))]


def test_a_users_sessions_are_searched_only_on_request(rework, tmp_path, monkeypatch):
    rework("init", "study")
    monkeypatch.chdir(tmp_path / "study")
    with pytest.raises(NothingToShow, match="exploratory=True"):
        trial_rules.load()
    with pytest.raises(NothingToShow, match="Too few"):
        trial_rules.load(exploratory=True)
