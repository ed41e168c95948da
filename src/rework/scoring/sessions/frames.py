"""What scoring a study gives: the frames that statistics and reports are computed from."""

from dataclasses import dataclass

import polars as pl

from rework.registration.rules import Registration, Rule
from rework.registration.standing import Standing, withheld
from rework.study import Study

# One row per session of the study, ordered by id.
SESSIONS = pl.Schema(
    {
        "session_id": pl.String,
        "contributor": pl.String,  # Hashed, as is the project.
        "project": pl.String,
        "client": pl.String,
        "client_version": pl.String,
        "model": pl.String,
        "started_on": pl.Date,
        "lines": pl.Int64,
        "steps": pl.Int64,
        "prompts": pl.Int64,
        "edits": pl.Int64,
        "ends_mid_turn": pl.Boolean,  # The log may end early.
        "is_undercounted": pl.Boolean,  # Some step's output tokens are implausibly few.
        "scope": pl.String,  # declared, inferred or none.
        "first_edit_step": pl.Int64,  # By a file tool of the main thread.
        "first_edit_line": pl.Int64,
        "label": pl.String,  # rework, normal, unsure or exclude; null if unlabelled.
        "kind": pl.String,
        "size": pl.String,
        "labelled_by": pl.String,
        "cause_is_earlier": pl.Boolean,  # Never null.
        "cause_line": pl.Int64,
        "discovery_line": pl.Int64,
        "cause_step": pl.Int64,  # The steps begun before that line, as is the next.
        "discovery_step": pl.Int64,  # Never null in a rework cohort.
        "is_eligible": pl.Boolean,
        # Null in a cohort. Else why it is ineligible, or unlabelled, unsure, excluded, or
        # "no discovery point".
        "drop_reason": pl.String,
        "cohort": pl.String,  # rework, normal or null.
        "sensitivity_cohort": pl.String,  # The same, however few its prompts: a superset.
        "is_seen": pl.Boolean,  # Its values had been seen when the rules last changed.
        "began_after_freeze": pl.Boolean,  # On a later day (UTC).
    }
)

# One row per score of a session in the sensitivity cohort, ordered by session, line and step
# within each rule. A step may have several. Of a comparator, only each session's first score
# and its new highs are kept: they decide the first alert at any threshold.
SCORES = pl.Schema(
    {
        "rule": pl.String,
        "session_id": pl.String,
        "step": pl.Int64,
        "line": pl.Int64,  # The last log line that the score used.
        "score": pl.Float64,
    }
)

# One row per rule or comparator and session of the sensitivity cohort. Booleans are never null.
OUTCOMES = pl.Schema(
    {
        "rule": pl.String,
        "session_id": pl.String,
        "cohort": pl.String,  # Null where the session is in the sensitivity cohort only.
        "sensitivity_cohort": pl.String,
        # early or late (rework), false_alert (normal), silent or not_computable (both).
        "outcome": pl.String,
        "reason": pl.String,  # Why it is not computable.
        "alert_step": pl.Int64,  # Of the first alert.
        "alert_line": pl.Int64,
        "lead_steps": pl.Int64,  # Where early: discovery_step - alert_step.
        "peak_score": pl.Float64,
        "is_computable": pl.Boolean,
        "is_caught": pl.Boolean,  # Early, unless the criterion calls an earlier cause a miss.
        "is_before_cause": pl.Boolean,  # The stricter reading.
        "is_false_alert": pl.Boolean,
        "has_score_before_discovery": pl.Boolean,  # For the ceiling, as is the next.
        "has_score_before_cause": pl.Boolean,
    }
)


@dataclass(frozen=True)
class Scoring:
    study: Study
    registration: Registration
    standing: Standing
    comparators: tuple[Rule, ...]  # Beside `registration.rules`; no name is in both.
    sessions: pl.DataFrame
    scores: pl.DataFrame
    outcomes: pl.DataFrame
    # By registered rule, the eligible sessions that have a score, labelled or not. It tells no
    # value, so it is given before a freeze too.
    computable: dict[str, int]
    # A draft without the exploratory flag: `scores` and `outcomes` are empty.
    is_withheld: bool = False

    def require_values(self) -> None:
        if self.is_withheld:
            raise withheld(self.study, self.registration)
