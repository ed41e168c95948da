import numpy as np
import polars as pl
import pytest
from scipy import stats
from statsmodels.regression.linear_model import OLS

from rework.statistics import adjusted_difference, claim_tests
from tests.deliveries.simulated import deliveries, rates


def fitted(frame, **options):
    return adjusted_difference(frame, "redone", "by_delivery", **options).row(0, named=True)


def test_it_is_the_coefficient_of_a_linear_model_with_bell_and_mccaffreys_interval():
    frame = deliveries(np.random.default_rng(1), contributors=5, sessions=60)
    design = frame.select("by_delivery", "position", "contributor").to_dummies("contributor")
    x, y = design.cast(pl.Float64).to_numpy(), frame["redone"].cast(pl.Float64).to_numpy()
    # The textbook's formulas, with every matrix written out.
    weights, maker = np.linalg.pinv(x)[0], np.eye(len(x)) - x @ np.linalg.pinv(x)
    parts = []
    for id in frame["session_id"].unique():
        rows = (frame["session_id"] == id).to_numpy()
        values, axes = np.linalg.eigh(maker[np.ix_(rows, rows)])
        roots = np.where(values > 1e-9, np.abs(values), np.inf) ** -0.5
        parts.append(maker[:, rows] @ (axes * roots) @ axes.T @ weights[rows])
    parts = np.array(parts)
    error, values = np.linalg.norm(parts @ y), np.linalg.eigvalsh(parts @ parts.T)
    margin = error * stats.t.ppf(0.975, values.sum() ** 2 / (values**2).sum())
    estimate, row = OLS(y, x).fit().params[0], fitted(frame, adjusted_for="position")
    expected = estimate, estimate - margin, estimate + margin
    assert (row["estimate"], row["low"], row["high"]) == pytest.approx(expected, abs=1e-6)


def test_there_is_no_estimate_without_enough_to_compare():
    frame = deliveries(np.random.default_rng(1), sessions=100)
    by_person = frame.with_columns(by_delivery=pl.col("contributor") % 2 == 0)
    for hopeless in (frame.clear(), frame.head(9), by_person, frame.with_columns(redone=False)):
        assert fitted(hopeless)["estimate"] is None
    word = pl.col("by_delivery").cast(pl.String)
    assert fitted(frame.with_columns(twin=word), adjusted_for="twin")["estimate"] is None


@pytest.mark.parametrize(
    ("claim", "estimate", "error", "verdict"),
    [
        ("more", 0.1, 0.02, "supported"),
        ("more", 0.036, 0.02, "inconclusive"),  # p is 0.04, but the interval holds zero.
        ("more", -0.1, 0.02, "contradicted"),
        ("less", -0.1, 0.02, "supported"),
        ("no effect", 0, 0.02, "supported"),
        ("no effect", 0, 0.2, "inconclusive"),  # Finding nothing is not enough.
        ("no effect", 0.2, 0.02, "contradicted"),
        ("no less", 0.2, 0.02, "supported"),
        ("no less", -0.08, 0.02, "inconclusive"),
        ("no more", -0.2, 0.02, "supported"),
    ],
)
def test_a_claim_needs_its_whole_interval(claim, estimate, error, verdict):
    row = {"claim": claim, "smallest_effect": 0.1, "degrees_of_freedom": 1000, "estimate": estimate}
    row |= {
        "standard_error": error,
        "low": estimate - 1.96 * error,
        "high": estimate + 1.96 * error,
    }
    assert claim_tests(pl.DataFrame([row]))["verdict"].item() == verdict
    if verdict == "supported":
        crowd = pl.DataFrame([row] + [row | {"low": None}] * 3)
        assert claim_tests(crowd)["p_holm"][0] == pytest.approx(
            4 * claim_tests(crowd)["p"][0], 1e-3
        )


@pytest.mark.slow
@pytest.mark.parametrize(
    "case", ["no effect; four claims of a rise", "a fall of 10 points; two claims of no such fall"]
)
def test_false_claims_are_rarely_supported_though_rework_clusters(case):
    found = rates(case, runs := 100)
    assert found["any"] <= stats.binom.ppf(0.99, runs, 0.05) / runs and found["holds"] > 0.91


def test_a_pooled_test_is_fooled_by_the_same_clusters():
    assert rates("no effect; four claims of a rise", 5)["pooled"] > 0.5


def test_a_planted_effect_is_found():
    assert rates("a rise of 15 points; two claims of a rise", 10)["all"] >= 0.8
