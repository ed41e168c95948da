"""Ways to choose the weights of an additive score, each from the moments of one fold only.

A score is the sum of weight × ln(1 + feature). Weights are rounded, so that what a fold is judged
by could be printed in a registration as it is.
"""

import numpy as np
from scipy.special import expit

from rework.exploration.moments import Moments
from rework.statistics.estimates import Floats

_RIDGE = 30.0
_NEWTON_STEPS = 8


def terms_of(values: Floats) -> Floats:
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
    terms = terms_of(moments.values)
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
