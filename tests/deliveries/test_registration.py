"""A registration on deliveries, from its draft to its record."""

import json
import re
from dataclasses import replace

import pytest

import rework as package
from rework.errors import ReworkError
from rework.registration.ledger import read_ledger
from rework.registration.rules import Registration
from rework.scoring.deliveries.result import left_out
from rework.scoring.deliveries.values import all_deliveries
from rework.store.labels.answers import Answer, save_answers
from rework.store.labels.files import read_labels, remove_labels, save_labels
from rework.store.labels.label import labels_path
from rework.study import published_files
from tests.registration.acts import change
from tests.reporting.notebooks import execute_here

SCORE = ("score", "--registration", "03")


@pytest.mark.slow
def test_it_is_frozen_scored_and_recorded(rework, study):
    assert "is a draft" in rework(*SCORE, fails=True).stderr
    assert "rework freeze 03-advice" in rework("status", "--registration", "03").stdout
    assert "other rules" not in rework("freeze", "03").stderr
    assert read_ledger(study) == []
    result = json.loads(rework(*SCORE, "--json").stdout)
    assert result["status"] == "confirmatory" and sum(result["cohorts"].values()) == 120
    assert len(read_ledger(study)[0].sessions) == 30
    found = {one["name"]: one for one in result["hypotheses"]}
    tested = found["tested"]
    assert tested["low"] < -0.8 < tested["high"]
    assert (tested["supported"], tested["verdict"]) == (False, "contradicted")
    assert (found["planned"]["estimate"], found["planned"]["verdict"]) == (None, "too few")
    assert [one["computable"] for one in result["metrics"]] == [120, 120]

    save_answers(study, [Answer("ana-0", 1, True), Answer("ana-1", 1, False)])
    said = rework(*SCORE).stdout
    assert "before any rework" in said and "Record 1" in said
    assert len(list(study.records.glob("03-advice-*"))) == 2
    rework("verify", "--recompute")


def test_a_look_before_the_freeze_makes_it_exploratory(rework, study):
    package.open(study.root).on_deliveries().explore(long="select count(*) > 3 from steps")
    rework("freeze", "03")
    result = json.loads(rework(*SCORE, "--json").stdout)
    assert result["status"] == "exploratory" and "30 of 30 sessions" in result["reasons"][0]


@pytest.mark.filterwarnings("ignore:There are no scores")  # These sessions are too short for them.
def test_the_manuals_python_runs_and_its_hypothesis_can_be_frozen_and_scored(rework, study):
    rework("freeze", "01")
    manual = (published_files() / "docs" / "ideas.md").read_text(encoding="utf-8")
    for example in re.findall(r"```python\n(.*?)```", manual, re.S):
        exec(example, {})
    (study.registrations / "04-used-a-subagent" / "plan.md").write_text("# Mine", encoding="utf-8")
    assert "never mentions used_a_subagent" in rework("freeze", "04").stderr
    assert "used_a_subagent  redone less often" in rework("score", "--registration", "04").stdout


def test_changed_rules_have_no_record_though_their_figures_are_the_same(rework, study):
    rework(*SCORE, "--exploratory")
    rework("freeze", "03")
    assert "The record of this result" in rework(*SCORE).stdout
    change(study, "../03-advice/rules.toml", 'title = "A plan first"', 'title = "No plan"')
    assert "The record of this result" not in rework(*SCORE).stdout


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("rules.toml", "smallest_effect = 0.1", "", "give it a smallest_effect"),
        ("rules.toml", 'claim = "more"', 'claim = "higher"', "Invalid enum value 'higher'"),
        ("rules.toml", '["earlier_deliveries"', '["tested"', "adjusts tested for itself"),
        ("rules.toml", '["earlier_deliveries"', '["mood"', "mood has no SQL"),
        ("rules.toml", '"recent_complaints"', '"tested"', "uses the name tested twice"),
        ("metrics/tested.sql", "count(*) > 0", "count(*)", "must give true or false"),
    ],
)
def test_a_faulty_draft_is_not_frozen(rework, study, file, old, new, message):
    change(study, f"../03-advice/{file}", old, new)
    [line] = rework("freeze", "03", fails=True).stderr.splitlines()
    assert message in line and not list(study.registrations.glob("*/seal.json"))


def test_answers_count_only_where_nothing_was_picked(study):
    labels_path(study).unlink()
    lines = dict(all_deliveries(study).group_by("session_id").agg("line").rows())

    def answers(id, count, round=None):
        drawn = [Answer(id, line, None, round=round, weight=round and 1.0) for line in lines[id]]
        return [replace(one, redone=True) if n < count else one for n, one in enumerate(drawn)]

    whole_session, picked = answers("ana-0", 4), answers("ana-1", 2)
    sampled = answers("ana-2", 4, "1") + answers("ana-3", 1, "1")
    save_answers(study, [*whole_session, *picked, *sampled, *answers("ana-4", 4, "2")])
    deliveries = all_deliveries(study)
    counted = {id for id, why in deliveries.select("session_id", "drop_reason").rows() if not why}
    assert counted == {"ana-0", "ana-4"}
    assert left_out(deliveries) == {"only a sample was answered": 7, "unanswered": 105}


@pytest.mark.slow
def test_the_notebook_gives_the_recorded_result_and_notices_a_change(rework, study):
    path = study.notebooks / "09-advice.ipynb"
    assert (
        "is a draft" in str(execute_here(path, left_out="published")) and read_ledger(study) == []
    )
    rework("freeze", "03")
    assert "These figures equal the record 03-advice-1" in str(
        execute_here(path, left_out="published")
    )
    assert {entry.action for entry in read_ledger(study)} == {"scored"}
    execute_here(path, skips=False)
    assert read_ledger(study)[-1].registration == "(idea)"
    path.write_bytes(path.read_bytes().replace(b"> rule.threshold", b"> rule.threshold - 9"))
    with pytest.raises(ReworkError, match="This notebook has caught"):
        execute_here(path, left_out="published")


def test_labels_of_the_first_rework_alone_lead_to_the_step_that_answers_the_rest(rework, study):
    save_labels(study, [replace(one, rework_lines=()) for one in read_labels(study).values()])
    rework("freeze", "03")
    status = json.loads(rework("status", "--registration", "03", "--json").stdout)
    assert status["next"] == "rework review --ask" and status["left_out"]["unanswered"] > 0
    said = rework(*SCORE).stdout
    assert "Too few for last_was_redone" in said and status["next"] in said
    assert status["next"] in rework("status").stdout

    waiting = all_deliveries(study).filter(drop_reason="unanswered").select("session_id", "line")
    draw = {"round": "1", "weight": 1.0, "priority": 1.0}
    save_answers(study, [Answer(*key, key[1] % 3 == 0, **draw) for key in waiting.rows()])
    said = rework(*SCORE).stdout
    assert "Too few for last_was_redone" not in said and status["next"] not in said


def test_with_few_deliveries_it_says_what_is_missing(rework, study):
    remove_labels(study, sorted(read_labels(study))[2:])
    rework("freeze", "03")
    for said in (rework(*SCORE).stdout, rework("status", "--registration", "03").stdout):
        assert "Too few for a hypothesis" in said and "in 2 sessions" in said
        assert "20 redone and 50 fine" in said


@pytest.mark.parametrize(
    ("file", "old", "new", "message"),
    [
        ("03-advice", "[analysis]", "[analysis]\npermutations = 9", "analysis.permutations"),
        ("01-replication", "[analysis]", "[analysis]\nmin_sessions = 9", "analysis.min_sessions"),
        ("01-replication", "permutations =", "# permutations =", "lacks analysis.permutations"),
    ],
)
def test_a_key_belongs_to_its_unit(study, file, old, new, message):
    change(study, f"../{file}/rules.toml", old, new)
    with pytest.raises(ReworkError, match=message):
        Registration.load(study.registrations / file)
