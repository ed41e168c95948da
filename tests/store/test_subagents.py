"""What a subagent's files add to its session, and what ingest says of the unknown."""

import json
import shutil

import pytest

from rework.logs.invented import InventedLog
from rework.store.database import connect
from rework.store.ingest import ingest
from tests.store.studies import rows


def delegating():
    log = InventedLog("s1").prompt("Add a kiln").edit("kiln.py").say("Done").prompt("Hm")
    return log.call("Agent", {"prompt": "See to it"}).say("Done")


def subagent():
    return InventedLog("s1", agent_id="a1", start="2026-01-05T09:00:30Z").prompt("See to it")


def test_a_meta_file_links_a_subagent_to_its_call_and_outlives_a_rebuild(study, logs):
    delegating().save(logs)
    meta = subagent().say("Seen").save(logs).with_suffix(".meta.json")
    meta.write_text(json.dumps({"toolUseId": "call-s1-6"}), encoding="utf-8")
    query = "select line, child_id from events where child_id is not null"
    ingest(study, [logs])
    assert rows(study, query) == [(7, "a1")]
    shutil.rmtree(logs)
    assert ingest(study, rebuild=True).redone == 2
    assert rows(study, query) == [(7, "a1")]


@pytest.mark.parametrize(
    ("has_edited", "command", "lines"),
    [
        (False, "git restore kiln.py", [5]),
        (True, "git restore a.py", []),
        (True, "git revert @", [5]),
    ],
)
def test_a_subagents_revert_is_a_trace_unless_it_drops_its_own_try(
    study, logs, has_edited, command, lines
):
    delegating().save(logs)
    (subagent().edit("a.py") if has_edited else subagent()).shell(command).save(logs)
    ingest(study, [logs])
    with connect(study, traces=True) as connection:
        found = connection.execute("select line from traces where revert").fetchall()
    assert [line for (line,) in found] == lines


def test_ingest_says_in_one_line_what_may_be_a_prompt_or_an_edit(study, logs, rework, monkeypatch):
    delegating().add("dictation", text="Fire it").add("weather", degrees=3).save(logs)
    monkeypatch.chdir(study.root)
    (line,) = (one for one in rework("ingest", str(logs)).stderr.splitlines() if "perhaps" in one)
    assert "dictation 1" in line and "weather" not in line
