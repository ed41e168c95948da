"""How likely a prompt is to raise rework, by its traces. It orders questions, and is no answer."""

import polars as pl

from rework.traces.candidates import EVEN_ODDS, POINTS_PER_LOG_ODDS


def likelihood(points: pl.Expr) -> pl.Expr:
    """From 0 to 1. For a delivery, give the most points that any prompt of its reply has."""
    log_odds = (points.fill_null(0) - EVEN_ODDS) / POINTS_PER_LOG_ODDS
    return 1 / (1 + (-log_odds).exp())
