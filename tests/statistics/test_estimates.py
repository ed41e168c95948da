"""Every figure against an independent library, or a published one."""

import numpy as np
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import mcnemar
from statsmodels.stats.multitest import multipletests
from statsmodels.stats.proportion import proportion_confint

from rework.scoring.sessions.result import FINDINGS
from rework.statistics.estimates import (
    Draws,
    fisher_p,
    holm,
    hypergeometric,
    mcnemar_p,
    rounded,
    rounded_p,
    share,
    spread,
)


@pytest.mark.parametrize("confidence", [0.9, 0.95])
@pytest.mark.parametrize("count, of", [(0, 1), (0, 8), (3, 5), (5, 5), (20, 100), (9000, 70000)])
def test_exact_intervals_agree_with_statsmodels(count, of, confidence):
    expected = proportion_confint(count, of, 1 - confidence, method="beta")
    found = share(count, of, confidence)
    assert (found["low"], found["high"]) == pytest.approx(expected, abs=1e-6)


def test_a_share_of_nothing_is_null():
    assert share(0, 0) == {"count": 0, "of": 0, "share": None, "low": None, "high": None}


@pytest.mark.parametrize("alerts, fewest_sessions", [(0, 14), (1, 22), (2, 30), (3, 37)])
def test_the_sessions_that_bound_false_alerts_at_a_fifth(alerts, fewest_sessions):
    def one_sided_bound(sessions):
        return share(alerts, sessions, confidence=0.9)["high"]

    assert one_sided_bound(fewest_sessions) <= 0.2 < one_sided_bound(fewest_sessions - 1)


def test_the_earlier_study_established_no_signal():
    scope = FINDINGS[0]
    assert round(scope["fisher_p"], 2) == 0.41
    assert [round(scope["caught"][end], 2) for end in ("low", "high")] == [0.15, 0.95]
    assert [round(scope["false_alerts"][end], 2) for end in ("low", "high")] == [0.09, 0.76]


@pytest.mark.parametrize("table", [(3, 5, 1, 8), (0, 5, 0, 8), (5, 5, 8, 8), (54, 100, 82, 205)])
def test_fisher_agrees_with_scipy(table):
    caught, rework, false, normal = table
    cells = [[caught, rework - caught], [false, normal - false]]
    expected = stats.fisher_exact(cells, alternative="greater").pvalue
    assert fisher_p(share(caught, rework), share(false, normal)) == pytest.approx(expected, 1e-3)


@pytest.mark.parametrize("members, marked, drawn", [(9, 4, 1), (9, 8, 5), (9, 0, 3), (900, 70, 40)])
def test_hypergeometric_agrees_with_scipy(members, marked, drawn):
    chances = hypergeometric(members, marked, drawn)
    assert chances == pytest.approx(
        stats.hypergeom.pmf(range(len(chances)), members, marked, drawn)
    )
    assert chances.sum() == pytest.approx(1)


@pytest.mark.parametrize("wins, losses", [(6, 0), (12, 5), (30, 21)])
def test_mcnemar_is_half_the_two_sided_one(wins, losses):
    two_sided = mcnemar([[0, wins], [losses, 0]], exact=True).pvalue
    assert mcnemar_p(wins, losses) == pytest.approx(two_sided / 2, 1e-3)


@pytest.mark.parametrize("p_values", [[0.01, 0.04, 0.03], [0.5, 0.5, 0.9], [0.02], [0.03, 0.001]])
def test_holm_agrees_with_statsmodels(p_values):
    assert holm(p_values) == pytest.approx(list(multipletests(p_values, method="holm")[1]))


def test_a_test_that_could_not_run_does_not_ease_the_correction():
    assert holm([None, 0.02, None]) == [None, 0.06, None]


# The ranks of the sign test's 95% interval, as in any table of it.
@pytest.mark.parametrize(
    "size, ranks",
    [
        (0, (None, None)),
        (5, (None, None)),
        (6, (1, 6)),
        (10, (2, 9)),
        (20, (6, 15)),
        (100, (40, 61)),
    ],
)
def test_the_interval_of_a_median(size, ranks):
    found = spread(range(size, 0, -1))
    assert (found["low"], found["high"]) == ranks
    assert found["median"] == ((size + 1) / 2 if size else None)


def test_the_last_bit_of_a_float_never_shows():
    for tie in (0.015625, 0.0000005, 0.0):
        nearby = [np.nextafter(tie, -1), tie, np.nextafter(tie, 1)]
        assert len({str(rounded(value)) for value in nearby}) == 1
    assert rounded_p(np.nextafter(0.015625, 0)) == rounded_p(np.nextafter(0.015625, 1))


def test_draws_are_those_of_every_numpy():
    assert Draws(42).uniform(2).tolist() == [0.7739560485559633, 0.4388784397520523]
