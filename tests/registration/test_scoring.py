import re
from dataclasses import replace

import pytest
from msgspec import structs

from rework.errors import ReworkError
from rework.registration.ledger import LEDGER
from rework.registration.rules import find_registration
from rework.scoring.sessions.frames import OUTCOMES, SCORES, SESSIONS
from rework.scoring.sessions.outcomes import outcomes_of
from rework.scoring.sessions.values import score_study
from rework.store.labels.label import labels_path
from rework.study import published_files
from tests.registration.acts import first, freeze


def table(frame, *columns):
    return {id: tuple(rest) for id, *rest in frame.select("session_id", *columns).iter_rows()}


def test_a_draft_gives_no_value_and_records_nothing(labelled):
    scoring = score_study(labelled, find_registration(labelled))
    assert (scoring.scores.height, scoring.outcomes.height) == (0, 0)
    assert scoring.computable["contact_scope"] == 8
    assert not (labelled.root / LEDGER).exists()
    with pytest.raises(ReworkError, match="--exploratory"):
        scoring.require_values()


def test_cohorts_and_outcomes(labelled):
    freeze(labelled)
    registration = find_registration(labelled)
    scoring = score_study(labelled, registration)

    assert scoring.standing.status == "confirmatory"
    frames = (scoring.sessions, scoring.scores, scoring.outcomes)
    assert [frame.schema for frame in frames] == [SESSIONS, SCORES, OUTCOMES]
    assert table(scoring.sessions, "cohort", "sensitivity_cohort", "drop_reason") == {
        **dict.fromkeys(["early", "late", "inherited", "foreseen"], ("rework", "rework", None)),
        **dict.fromkeys(["noisy", "quiet"], ("normal", "normal", None)),
        "terse": (None, "normal", "too few prompts"),
        "short": (None, None, "too few lines"),
        "doubt": (None, None, "unsure"),
        "unlabelled": (None, None, "unlabelled"),
    }
    scope = scoring.outcomes.filter(rule="contact_scope")
    columns = (
        "outcome",
        "lead_steps",
        "is_caught",
        "is_before_cause",
        "has_score_before_discovery",
    )
    assert table(scope, *columns) == {
        "early": ("early", 4, True, False, True),
        "late": ("late", None, False, False, False),
        "inherited": ("early", 4, False, False, True),
        "foreseen": ("early", 35, True, True, True),
        "noisy": ("false_alert", None, False, False, False),
        "quiet": ("silent", None, False, False, False),
        "terse": ("silent", None, False, False, False),
    }
    reload = table(scoring.outcomes.filter(rule="reload_rate"), "outcome", "reason")
    assert reload["quiet"] == ("not_computable", "too few reads")
    churn = table(scoring.outcomes.filter(rule="agentsview_churn"), "alert_step")
    assert churn["quiet"] == (3,)
    assert "unlabelled" not in scoring.scores["session_id"]

    rule, lenient = (
        registration.rules[0],
        structs.replace(registration.acceptance, earlier_causes_count=True),
    )
    rows = scoring.scores.filter(rule=rule.name).reverse().with_columns(reason=None)
    assert outcomes_of(rule, lenient, scoring.sessions, rows)["is_caught"].sum() == 3
    at_peak = structs.replace(rule, threshold=1.0)
    assert outcomes_of(at_peak, lenient, scoring.sessions, rows)["is_caught"].sum() == 0


def test_a_discovery_point_past_the_log_is_refused(labelled):
    path = labels_path(labelled)
    path.write_bytes(path.read_bytes().replace(b",91,", b",9100,"))
    with pytest.raises(ReworkError, match="9100"):
        score_study(labelled, find_registration(labelled), exploratory=True)


def test_the_manuals_own_metric_can_be_frozen_and_scored(labelled, rework):
    manual = (published_files() / "docs" / "ideas.md").read_text(encoding="utf-8")
    sql, rule = (re.findall(f"```{kind}\n(.*?)```", manual, re.S)[0] for kind in ("sql", "toml"))
    folder = labelled.registrations / "04-mine"
    (folder / "metrics").mkdir(parents=True)
    head = (first(labelled) / "rules.toml").read_text(encoding="utf-8").partition("[[rules]]")[0]
    files = {"plan.md": "# Mine", "rules.toml": head + rule, "metrics/files_edited.sql": sql}
    for name, text in files.items():
        (folder / name).write_text(text, encoding="utf-8")

    rework("freeze", "04")
    scoring = score_study(replace(labelled, is_example=True), find_registration(labelled, "04"))

    peaks = table(scoring.outcomes.filter(rule="files_edited"), "peak_score")
    assert (peaks["early"], peaks["quiet"]) == ((2,), (1,))
    assert scoring.standing.reasons == ("The sessions are invented, and are no evidence.",)
