"""Joins sessions with their labels, and says which cohort each is in, or why it is in none."""

from dataclasses import replace

import polars as pl
from duckdb import DuckDBPyConnection

from rework.registration.rules import Cohorts
from rework.scoring import frame
from rework.store.eligibility import Thresholds, drop_out_reason


def labelled_sessions(store: DuckDBPyConnection, cohorts: Cohorts) -> pl.DataFrame:
    """The store's `sessions`, with all of SESSIONS that no seal has a say in."""
    thresholds = Thresholds(cohorts.min_lines, cohorts.min_prompts, cohorts.min_edits)
    ineligible = drop_out_reason(thresholds)
    label = pl.col("label")
    unusable = (
        pl.when(label.is_null()).then(pl.lit("unlabelled"))
        .when(label == "unsure").then(pl.lit("unsure"))
        .when(label == "exclude").then(pl.lit("excluded"))
        .when(label == "rework", pl.col("discovery_line").is_null())
        .then(pl.lit("no discovery point"))
    )  # fmt: skip
    too_small = drop_out_reason(replace(thresholds, min_prompts=0, needs_person=False))
    return frame(store, "sessions").with_columns(
        is_eligible=ineligible.is_null(),
        drop_reason=pl.coalesce(ineligible, unusable),
        cohort=pl.when(ineligible.is_null(), unusable.is_null()).then(label),
        sensitivity_cohort=pl.when(too_small.is_null(), unusable.is_null()).then(label),
    )


def normalizers_of(sessions: pl.DataFrame) -> dict[str, int]:
    """The version that read each cohort session."""
    return dict(sessions.drop_nulls("cohort").select("session_id", "normalizer_version").rows())
