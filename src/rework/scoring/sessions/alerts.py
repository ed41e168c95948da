"""A labelled session for its owner: what happened, where each rule alerted, and on which files."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import groupby

import polars as pl
from duckdb import DuckDBPyConnection

from rework.errors import ReworkError
from rework.masking import fit_to_show, masked_line
from rework.registration.ledger import labels_in_words
from rework.registration.rules import Registration, Rule
from rework.registration.standing import enter_showing, standing_of, withheld
from rework.registration.trail import read_trail
from rework.scoring import frame
from rework.scoring.metrics.sandbox import registered_metrics, sandbox
from rework.scoring.sessions.cohorts import labelled_sessions
from rework.scoring.sessions.outcomes import outcomes_of
from rework.store.database import connect
from rework.store.labels.files import read_labels
from rework.study import Study
from rework.text import session_id_from, shorten

_TEXT_LIMIT = 100


@dataclass(frozen=True)
class Moment:
    line: int
    step: int
    what: str  # prompt, edit, compaction, cause, discovery or alert.
    text: str = ""
    files: dict[str, int] = field(default_factory=dict)  # Behind an alert, and how often each.


@dataclass(frozen=True)
class SessionAlerts:
    session_id: str
    label: str  # In words.
    has_text: bool
    status: str
    reasons: tuple[str, ...]
    outcomes: dict[str, str]  # By rule, in words.
    timeline: list[Moment]


def alerts_in(
    study: Study, registration: Registration, prefix: str, *, exploratory: bool = False
) -> SessionAlerts:
    trail, labels = read_trail(study, registration.folder), read_labels(study)
    metrics = registered_metrics(registration)
    with connect(study) as store:
        sessions = labelled_sessions(store, registration.cohorts)
        id = _find(sessions["session_id"], prefix)
        if id not in labels:
            raise ReworkError(
                f"Session {id} has no label, and a metric's values could sway it; "
                "run `rework label` first."
            )
        if not trail.seals and not exploratory:
            raise withheld(study, registration)
        session = sessions.filter(session_id=id)
        timeline, outcomes = _points(session) + _happenings(store, id), {}
        with sandbox(store, metrics) as connection:
            for metric in metrics:
                rows = metric.run(connection, "files", _session=id)
                timeline += _alerts(metric.rule, rows)
                outcomes[metric.rule.name] = _outcome(registration, metric.rule, session, rows)

    words = labels_in_words(labels)
    trail = enter_showing(study, trail, [id], words)
    standing = standing_of(study, trail, {id: session["normalizer_version"].item()}, words)
    return SessionAlerts(
        id, words[id], session["has_text"].item(), standing.status, standing.reasons, outcomes,
        sorted(timeline, key=lambda moment: moment.line),
    )  # fmt: skip


def _find(ids: pl.Series, prefix: str) -> str:
    if found := session_id_from(prefix, ids):
        return found
    given = shorten(prefix, 60)
    raise ReworkError(f"No session is '{given}'; data/labels.csv lists the labelled ones.")


def _points(session: pl.DataFrame) -> list[Moment]:
    row = session.row(0, named=True)
    points = [point for point in ("cause", "discovery") if row[f"{point}_line"]]
    return [Moment(row[f"{point}_line"], row[f"{point}_step"], point) for point in points]


def _happenings(store: DuckDBPyConnection, id: str) -> list[Moment]:
    """Edits with nothing else between them are told as one."""
    rows = frame(store, "happenings", session=id).rows()
    moments = []
    for is_edit, group in groupby(rows, key=lambda row: row[2] == "edit"):
        run = list(group)
        if is_edit:
            files = ", ".join(dict.fromkeys(text for *_, text in run if text))
            line, step, *_ = run[0]
            run = [(line, step, "edit", f"until step {run[-1][1]}: {files}")]
        for line, step, what, text in run:
            moments.append(Moment(line, step, what, masked_line(text or "", _TEXT_LIMIT)))
    return moments


def _alerts(rule: Rule, rows: pl.DataFrame) -> list[Moment]:
    """One for each stretch of scores above the threshold, at its start."""
    scores = rows.drop_nulls("score").sort("line", "step", "score").iter_rows(named=True)
    moments = []
    for is_alert, group in groupby(scores, key=lambda row: row["score"] > rule.threshold):
        if is_alert:
            first, *rest = group
            until = f", until step {rest[-1]['step']}" if rest else ""
            text = f"{rule.name} {first['score']:.3g} above {rule.threshold:g}{until}"
            files = Counter(map(fit_to_show, sorted(filter(None, first["files"] or []))))
            moments.append(
                Moment(first["line"], first["step"], "alert", text, dict(files.most_common()))
            )
    return moments


def _outcome(
    registration: Registration, rule: Rule, session: pl.DataFrame, rows: pl.DataFrame
) -> str:
    # An ineligible session is judged as it would be in a cohort.
    judged = session.with_columns(sensitivity_cohort="label")
    row = outcomes_of(rule, registration.acceptance, judged, rows).row(0, named=True)
    match row["outcome"]:
        case "not_computable":
            return f"not computable: {row['reason']}"
        case "silent":
            return f"silent: its highest score is {row['peak_score']:.3g}"
        case "early":
            miss = "" if row["is_caught"] else " (a miss: the cause is in an earlier session)"
            return f"early: alerts at step {row['alert_step']}, a lead of {row['lead_steps']}{miss}"
    verdict = {"rework": "late: ", "normal": "false alert: "}.get(row["sensitivity_cohort"], "")
    return f"{verdict}alerts at step {row['alert_step']}"
