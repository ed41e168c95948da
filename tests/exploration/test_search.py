from datetime import date

import numpy as np
import polars as pl
import pytest

from rework.exploration import Exploration, sections
from rework.exploration.calibration import calibrated
from rework.exploration.moments import Moments
from rework.exploration.search import candidates
from rework.scoring.sample import Sample
from rework.study import Study

SESSIONS = 240
TIMING = "at any hand-over"


def searched(signal):
    """Invented sessions of four contributors, with a hand-over at step 5 and one at step 9."""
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
    moments = {TIMING: Moments.of(pl.concat([early, late]), cohorts, TIMING)}
    sample = Sample(cohorts, early.select("session_id", "step"), pl.DataFrame())
    return sections.Search(cohorts, moments, candidates(moments, sample), {}, early)


def test_a_planted_sign_is_found():
    search = searched(lambda is_rework, _: is_rework * 1.0)
    chosen = search.candidates.filter(candidate="best one feature", tuned_to=0.15).to_dicts()[0]
    assert (chosen["caught"], chosen["same_step_p"], chosen["median_lead"]) == (80, 0.001, 0)
    assert "at any hand-over) caught 80 of 80" in sections.answer(search).html
    assert "sign" in sections.scores(search).html


@pytest.mark.parametrize("owners", [[], [0]], ids=["noise", "one contributor's habit"])
def test_what_does_not_carry_over_is_not_credited(owners):
    search = searched(lambda is_rework, who: is_rework * np.isin(who, owners) * 1.0)
    assert "None of them caught over 50%" in sections.answer(search).html
    assert len(search.candidates) == 12 + 8


def test_a_fold_knows_nothing_of_the_contributor_left_out():
    one, other = (
        searched(lambda _, who, shift=shift: (who == 0) * shift).moments[TIMING].without(1)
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
    ranks = calibrated(features, sessions).sort("session_id").select("session_id", "size")
    assert ranks.rows() == [("e", 0.5), ("f", 1), ("g", pytest.approx(5 / 6))]


def test_a_users_sessions_are_searched_only_on_request(rework, tmp_path, monkeypatch):
    rework("init", "study")
    monkeypatch.chdir(Study.find(tmp_path / "study").root)
    assert "Not run here" in Exploration().answer().html
    assert "Too few to search" in Exploration(exploratory=True).answer().html
    assert Exploration().candidates.is_empty()
    assert "has not run" in Exploration().scores().html
