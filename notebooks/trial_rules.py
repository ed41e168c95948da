"""The parts of 08-exploration.ipynb: the sessions that it searches, their moments, and weights.

A score is the sum of weight × ln(1 + feature). Weights are rounded, so that what a fold is judged
by could be printed in a registration as it is.
"""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
import polars as pl
from numpy.typing import NDArray
from scipy.special import expit

from rework.errors import NothingToShow
from rework.files import read_text
from rework.registration.ledger import enter_look
from rework.registration.records import as_recorded
from rework.registration.rules import Rule, find_registration
from rework.scoring.metrics.sandbox import Metric, sandbox
from rework.scoring.sessions.cuts import cut_sessions
from rework.scoring.sessions.values import score_study
from rework.store.database import connect
from rework.study import Study

Floats, Integers, Flags = NDArray[np.float64], NDArray[np.int64], NDArray[np.bool_]

FEATURES = read_text(Path(__file__).with_name("trial_features.sql"))
MIN_CONTRIBUTORS = 3
MIN_COHORT = 20
MIN_EARLIER_SESSIONS = 4  # With fewer, no session could stand above the top fifth of them.
_KEYS = ("session_id", "step", "line", "is_hand_over")
_RIDGE = 30.0
_NEWTON_STEPS = 8


@dataclass(frozen=True)
class Searched:
    sessions: pl.DataFrame  # All of them.
    cohorts: pl.DataFrame
    short: pl.DataFrame  # Those with an edit, but too few prompts to be eligible.
    hand_overs: pl.DataFrame
    features: pl.DataFrame  # One row per step of any session.


def load(*, exploratory: bool = False) -> Searched:
    """From the study that holds the current folder, once the ledger has the sessions as seen."""
    study = Study.find()
    if not (exploratory or study.is_published):
        raise NothingToShow(
            "The search that gave the second registration ran on the published study. To repeat "
            "it on your sessions, set exploratory=True in this notebook."
        )
    if study.corpora:  # The published search ran on the first corpus, as the first result found it.
        study = as_recorded(study.corpora[0])
    scoring = score_study(study, find_registration(study), withhold=True)
    sample = cut_sessions(scoring)
    smaller = min(len(sample.cohorts.filter(cohort=name)) for name in ("rework", "normal"))
    if sample.cohorts["contributor"].n_unique() < MIN_CONTRIBUTORS or smaller < MIN_COHORT:
        raise NothingToShow(
            f"Too few to search. Leaving whole contributors out takes {MIN_CONTRIBUTORS} of them, "
            f"and {MIN_COHORT} sessions in each cohort; pool other people's bundles first."
        )
    features = _features(study)
    short = scoring.sessions.filter(pl.col("edits") > 0, drop_reason="too few prompts")
    enter_look(study, "search", FEATURES, [*sample.cohorts["session_id"], *short["session_id"]])
    return Searched(scoring.sessions, sample.cohorts, short, sample.hand_overs, features)


def _features(study: Study) -> pl.DataFrame:
    """Computed where a metric would be."""
    metric = Metric.parse(Rule("features", 0), FEATURES)
    with connect(study, shareable=True) as store, sandbox(store, [metric]) as connection:
        features = pl.DataFrame(connection.sql(metric.query))
    features = features.with_columns(pl.exclude(_KEYS).cast(pl.Float64).fill_null(0))
    return features.sort("session_id", "step")


def feature_names(features: pl.DataFrame) -> list[str]:
    return [name for name in features.columns if name not in _KEYS]


@dataclass(frozen=True)
class Moments:
    """Rows in order of session and step: all of a normal session's, the others' until discovery."""

    features: tuple[str, ...]
    values: Floats  # One column per feature.
    session: Integers  # Each row's session, as a row of the cohorts.
    step: Integers
    is_rework: Flags  # By session, as is the next.
    contributor: Integers

    @classmethod
    def of(cls, features: pl.DataFrame, cohorts: pl.DataFrame, timing: pl.Expr) -> "Moments":
        names = tuple(feature_names(features))
        numbered = cohorts.select("session_id", "cohort", "discovery_line").with_row_index()
        rows = (
            features.sort("session_id", "step")
            .filter(timing)
            .join(numbered, on="session_id")
            .filter((pl.col("cohort") == "normal") | (pl.col("line") < pl.col("discovery_line")))
            .sort("index", "step")
        )
        return cls(
            names,
            rows.select(names).to_numpy(),
            rows["index"].cast(pl.Int64).to_numpy(),
            rows["step"].cast(pl.Int64).to_numpy(),
            (cohorts["cohort"] == "rework").to_numpy(),
            cohorts["contributor"].rank("dense").cast(pl.Int64).to_numpy(),
        )

    @property
    def can_be_tuned(self) -> bool:
        return len(set(self.is_rework[self.session])) == 2

    def without(self, contributor: int) -> "Moments":
        """What a fold may learn from: the left-out contributor's sessions and labels are gone."""
        kept = self.contributor != contributor
        rows = kept[self.session]
        return replace(
            self,
            values=self.values[rows],
            session=(kept.cumsum() - 1)[self.session[rows]],
            step=self.step[rows],
            is_rework=self.is_rework[kept],
            contributor=self.contributor[kept],
        )

    def peaks(self, scores: Floats) -> Floats:
        """Each session's highest score, for each column; minus infinity where it has none."""
        peaks = np.full((len(self.is_rework), *scores.shape[1:]), -np.inf)
        starts = np.flatnonzero(np.diff(self.session, prepend=-1))
        if len(starts):
            peaks[self.session[starts]] = np.maximum.reduceat(scores, starts)
        return peaks

    def threshold(self, peaks: Floats, limit: float) -> Floats:
        """The lowest threshold, for each column, that keeps false alerts within the limit."""
        normal = np.sort(peaks[~self.is_rework], axis=0)
        return np.asarray(normal[len(normal) - 1 - int(limit * len(normal) + 1e-9)])

    def first_alerts(self, is_alert: Flags) -> Floats:
        """Each session's step of first alert; infinity where it has none."""
        return -self.peaks(np.where(is_alert, -self.step, -np.inf))


def calibrated(features: pl.DataFrame, sessions: pl.DataFrame) -> pl.DataFrame:
    """Each value as the share of the contributor's earlier days' sessions that peaked below it.

    Labelled or not, they all count. A session with too few before it is left out.
    """
    names = feature_names(features)
    dated = sessions.select("session_id", "contributor", "started_on").drop_nulls()
    rows = features.join(dated, on="session_id")
    peaks = rows.group_by("session_id", "contributor", "started_on").agg(pl.col(names).max())
    days = [features.clear()]
    for (contributor, day), today in rows.group_by("contributor", "started_on"):
        earlier = peaks.filter(pl.col("started_on") < day, contributor=contributor)
        if len(earlier) >= MIN_EARLIER_SESSIONS:
            values, past = today.select(names).to_numpy(), earlier.select(names).to_numpy()
            shares = np.mean(values[:, None, :] > past[None, :, :], axis=1)
            ranked = today.with_columns(pl.DataFrame(shares, schema=names, orient="row"))
            days.append(ranked.select(features.columns))
    return pl.concat(days)


def scores_of(values: Floats, weights: Floats) -> Floats:
    return np.round(_terms(values) @ weights, 9)  # As registered scores are rounded.


def _terms(values: Floats) -> Floats:
    return np.log1p(np.maximum(values, 0))


def equal_weights(moments: Moments, size: int) -> Floats:
    """Up to `size` features, each worth one standard deviation, added while they help."""
    terms, scale = _standardised(moments)
    signed = np.hstack([terms, -terms])
    chosen: list[int] = []
    scores, best = np.zeros((len(terms), 1)), 0.0
    for _ in range(size):
        gains = _concordance(moments, moments.peaks(scores + signed))
        gains[[index % len(scale) + half for index in chosen for half in (0, len(scale))]] = 0
        if gains.max() <= best:
            break
        chosen.append(int(gains.argmax()))
        scores, best = scores + signed[:, chosen[-1:]], gains.max()
    signs = np.bincount(chosen, minlength=signed.shape[1]).reshape(2, -1)
    return _printable((signs[0] - signs[1]) / scale)


def fitted_weights(moments: Moments) -> Floats:
    """A ridge logistic regression on every feature, in which each session counts once."""
    terms, scale = _standardised(moments)
    design = np.c_[terms, np.ones(len(terms))]
    outcome = moments.is_rework[moments.session]
    share = 1 / np.bincount(moments.session)[moments.session]
    penalty = np.diag([*[_RIDGE] * len(scale), 1e-6])
    weights = np.zeros(design.shape[1])
    for _ in range(_NEWTON_STEPS):
        chance = expit(design @ weights)
        slope = design.T @ (share * (outcome - chance)) - penalty @ weights
        curvature = (design.T * (share * chance * (1 - chance))) @ design + penalty
        weights += np.linalg.solve(curvature, slope)
    return _printable(weights[:-1] / scale)


def _standardised(moments: Moments) -> tuple[Floats, Floats]:
    terms = _terms(moments.values)
    spread = terms.std(axis=0)
    scale = np.where(spread > 1e-9, spread, np.inf)  # A constant feature gets no weight.
    return (terms - terms.mean(axis=0)) / scale, scale


def _concordance(moments: Moments, peaks: Floats) -> Floats:
    """For each column, the chance that a rework session peaks above a normal one."""
    peaks = peaks.round(9)
    normal, rework = np.sort(peaks[~moments.is_rework], axis=0), peaks[moments.is_rework]
    below = [
        np.searchsorted(lows, highs).sum() + np.searchsorted(lows, highs, side="right").sum()
        for lows, highs in zip(normal.T, rework.T, strict=True)
    ]
    chances: Floats = np.array(below, dtype=float) / (2 * len(normal) * len(rework))
    return chances


def _printable(weights: Floats) -> Floats:
    return np.array([float(f"{weight:.2g}") for weight in weights])
