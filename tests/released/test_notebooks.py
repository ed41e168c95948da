"""In a study of the first release, a session is used up only to show its values."""

import json
import shutil

import pytest
import trial_rules

from rework.errors import NothingToShow
from rework.registration.ledger import LEDGER, read_ledger, seen_sessions
from rework.registration.records import result_records, why_not_computable
from rework.reporting import Report
from rework.upgrade.notebooks import renew
from tests.registration.acts import commit, git
from tests.reporting.notebooks import execute_here


@pytest.fixture
def unscored(released):
    """Frozen and labelled, as before its first scoring."""
    shutil.rmtree(released.root / ".git")
    for folder in (released.data, released.private):
        (folder / LEDGER.name).unlink()
    return released


def test_describing_the_logs_uses_up_no_session(unscored):
    renew(unscored)
    execute_here(unscored.notebooks / "01-logs.ipynb", variables={})
    report = Report()
    assert "Draft" not in report.status().html
    assert len(report.sessions) == 18
    assert read_ledger(unscored) == []
    assert report.outcomes.filter(rule="reload_rate")["is_caught"].sum() == 4
    assert len(seen_sessions(read_ledger(unscored))) == 18
    assert report.results["status"] == "confirmatory"


def test_showing_one_session_is_not_taken_for_a_result_on_them_all(unscored, rework):
    shutil.rmtree(unscored.reports)
    rework("show", "invented-03")
    rework("lesson", "list")
    assert seen_sessions(read_ledger(unscored)) == {"invented-03"}
    assert result_records(unscored) == []


def test_a_search_that_does_not_run_uses_up_no_session(unscored):
    with pytest.raises(NothingToShow, match="Too few"):
        trial_rules.load(exploratory=True)
    assert read_ledger(unscored) == []


def test_a_search_is_entered_even_where_the_sessions_were_scored_before(released, monkeypatch):
    before = read_ledger(released)
    monkeypatch.setattr(trial_rules, "MIN_CONTRIBUTORS", 2)
    monkeypatch.setattr(trial_rules, "MIN_COHORT", 2)
    trial_rules.load(exploratory=True)
    *earlier, search = read_ledger(released)
    assert earlier == before
    assert (search.action, len(search.sessions)) == ("explored", 18)


def test_a_forgotten_session_is_counted_and_never_named(released, rework):
    rework("forget", "invented-03")
    report = Report()
    assert "invented-03" not in json.dumps(report.results) + report.audit_trail().html
    assert "removed from the study after a scoring: 1." in rework("score").output


def test_a_stash_does_not_let_a_forgotten_session_be_scored_again(released, rework):
    rework("score")
    commit(released)
    rework("forget", "invented-03")
    git(released, "stash", "--include-untracked")
    assert "forgotten" in why_not_computable(released, result_records(released)[0])
    assert json.loads(rework("score", "--json").stdout)["cohorts"] == {"rework": 5, "normal": 12}
