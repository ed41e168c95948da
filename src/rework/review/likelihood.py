"""How likely a delivery is to have been redone. It orders the questions, and is no answer."""

import polars as pl

from rework.traces.candidates import EVEN_ODDS, POINTS_PER_LOG_ODDS

# Well short of belief in the model: were its picks to take every question, nothing would be known
# of the rest, and the interval would widen. benchmarks/review.py measures these.
_IF_SUGGESTED_REDONE = 0.4
_MOST_IF_SUGGESTED_FINE = 0.2


def likelihood(points: pl.Expr) -> pl.Expr:
    """From 0 to 1. For a delivery, give the most points that any prompt of its reply has."""
    log_odds = (points.fill_null(0) - EVEN_ODDS) / POINTS_PER_LOG_ODDS
    return 1 / (1 + (-log_odds).exp())


def with_suggestion(by_traces: pl.Expr, suggested: pl.Expr) -> pl.Expr:
    """The likelihood once a model has suggested an answer. `suggested` is null where it has not."""
    return (
        pl.when(suggested.is_null())
        .then(by_traces)
        .when(suggested)
        .then(_IF_SUGGESTED_REDONE)
        .otherwise(by_traces.clip(upper_bound=_MOST_IF_SUGGESTED_FINE))
    )
