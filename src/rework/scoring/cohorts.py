"""Joins sessions with their labels, and says which cohort each is in, or why it is in none."""

import json
from collections.abc import Mapping
from dataclasses import replace

import polars as pl
from duckdb import DuckDBPyConnection

from rework.registration.rules import Cohorts
from rework.scoring.frames import SESSIONS
from rework.scoring.queries import frame
from rework.store.eligibility import Thresholds, drop_out_reason
from rework.store.labels.files import Label

_LABEL_FIELDS = (
    "session_id", "label", "kind", "size", "labelled_by",
    "cause_is_earlier", "cause_line", "discovery_line",
)  # fmt: skip


def labelled_sessions(
    store: DuckDBPyConnection, cohorts: Cohorts, labels: Mapping[str, Label]
) -> pl.DataFrame:
    """The store's `sessions`, with all of SESSIONS that no seal has a say in."""
    points = [
        {"id": id, "cause": label.cause_line, "discovery": label.discovery_line}
        for id, label in labels.items()
        if label.label == "rework"
    ]
    sessions = frame(store, "sessions", points=json.dumps(points))
    answers = pl.DataFrame(
        {name: [getattr(label, name) for label in labels.values()] for name in _LABEL_FIELDS},
        schema={name: SESSIONS[name] for name in _LABEL_FIELDS},
    )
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

    def step_at(point: str) -> pl.Expr:
        return pl.when(pl.col(f"{point}_line") > 0).then(pl.col(f"{point}_step").fill_null(0))

    return sessions.join(answers, on="session_id", how="left", maintain_order="left").with_columns(
        cause_is_earlier=pl.col("cause_is_earlier").fill_null(False),
        cause_step=step_at("cause"),
        discovery_step=step_at("discovery"),
        is_eligible=ineligible.is_null(),
        drop_reason=pl.coalesce(ineligible, unusable),
        cohort=pl.when(ineligible.is_null(), unusable.is_null()).then(label),
        sensitivity_cohort=pl.when(too_small.is_null(), unusable.is_null()).then(label),
    )


def normalizers_of(sessions: pl.DataFrame) -> dict[str, int]:
    """The version that read each cohort session."""
    return dict(sessions.drop_nulls("cohort").select("session_id", "normalizer_version").rows())


def in_words(labels: Mapping[str, Label]) -> dict[str, str]:
    """Each answer as the ledger keeps it, such as "rework, defect, cause 3, discovery 88"."""

    def words(label: Label) -> str:
        cause = "earlier" if label.cause_is_earlier else label.cause_line
        parts = (
            label.label,
            label.kind,
            label.size,
            cause and f"cause {cause}",
            label.discovery_line and f"discovery {label.discovery_line}",
        )
        return ", ".join(str(part) for part in parts if part)

    return {id: words(label) for id, label in labels.items()}
