"""What the analysis needs to know of each session beside its outcomes, whatever the rule."""

from dataclasses import dataclass

import polars as pl
from duckdb import DuckDBPyConnection

from rework.errors import ReworkError
from rework.registration.rules import Registration
from rework.scoring import frame
from rework.scoring.sessions.clusters import numbered
from rework.scoring.sessions.frames import Scoring
from rework.statistics.controls import disjoint_sets
from rework.store.database import connect
from rework.store.labels.sheet import read_sheet, rows_of
from rework.study import Study


@dataclass(frozen=True)
class CutSessions:
    """The sensitivity cohort, which holds both cohorts, ready to be cut and compared."""

    # As `Scoring.sessions`, with cut_step, is_catchable, week and may_end_early. Contributors and
    # projects are numbered.
    sessions: pl.DataFrame
    hand_overs: pl.DataFrame  # (session_id, step) of those that follow new edits.
    disjoint_sets: pl.DataFrame

    @property
    def cohorts(self) -> pl.DataFrame:
        return self.sessions.drop_nulls("cohort")


def cut_sessions(scoring: Scoring) -> CutSessions:
    with connect(scoring.study, shareable=True) as store:
        hand_overs = frame(store, "edit_hand_overs")
        sessions = with_cuts(scoring.study, store, scoring.registration, scoring.sessions)
    sessions = sessions.drop_nulls("sensitivity_cohort")
    sets = disjoint_sets(sessions.drop_nulls("cohort"), scoring.registration.analysis.seed)
    return CutSessions(sessions, hand_overs, sets)


def with_cuts(
    study: Study, store: DuckDBPyConnection, registration: Registration, sessions: pl.DataFrame
) -> pl.DataFrame:
    """The frame SESSIONS, with the further columns of `CutSessions.sessions`."""
    sessions = sessions.with_columns(numbered("contributor"), numbered("project"))
    unfinished = frame(store, "unfinished_steps")
    flagged = pl.Series(sorted(_flagged_as_ending_early(study)), dtype=pl.String)
    sessions = sessions.join(unfinished, on="session_id", how="left").with_columns(
        cut_step=pl.min_horizontal("discovery_step", pl.col("unfinished_step") - 1).clip(0),
        is_catchable=~pl.col("cause_is_earlier") | registration.acceptance.earlier_causes_count,
        week=pl.col("started_on").dt.strftime("week %G-W%V").fill_null("week unknown"),
        may_end_early=pl.col("ends_mid_turn") | pl.col("session_id").is_in(flagged.implode()),
    )
    return sessions.drop("unfinished_step").sort("session_id")


def _flagged_as_ending_early(study: Study) -> set[str]:
    """A log can be cut short with no sign in it, so its source may say so in data/sources.csv."""
    path = study.corpus_folder / "sources.csv"
    if not path.is_file() or not (text := read_sheet(path)).strip():
        return set()
    flagged = set()
    for row in rows_of(text, str(path), ("session_id",)):
        try:
            if row.yes_or_no("may_end_early"):
                flagged.add(row.cells.get("session_id", ""))
        except ValueError:
            mend = "set may_end_early to true or false"
            raise ReworkError(f"{path}, row {row.number}: {mend}.") from None
    return flagged
