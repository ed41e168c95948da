"""What one log repeats of another counts once, for the log that did the work."""

from copy import deepcopy

import pytest

from rework.logs.invented import InventedLog
from rework.store.ingest import ingest
from tests.logs import rollouts
from tests.logs.rollouts import header, item, message, say, started, tokens, typed
from tests.store.studies import new_study, rows


@pytest.fixture
def query(tmp_path):
    def read(sql):
        study = new_study(tmp_path / "study")
        ingest(study, [tmp_path / "logs"])
        return rows(study, sql)

    return read


@pytest.mark.parametrize("sign", ["an earlier line of its own", "the prompt's id"])
def test_an_original_that_outlasts_its_fork_keeps_its_cost(tmp_path, query, sign):
    original = InventedLog("b-original").prompt("Add a cart", promptId="p1").write("a.py")
    fork = InventedLog("a-fork", start="2026-01-05T10:00:00Z")
    if sign == "an earlier line of its own":
        fork.add("queue-operation", operation="dequeue", uuid=None)
    for copy in deepcopy(original.entries):
        fork.entries.append(copy | {"sessionId": "a-fork", "promptId": "p2"})
    fork.prompt("Try blue", promptId="p2" if sign == "the prompt's id" else None).say("Tried.")
    original.clock = fork.clock
    original.prompt("Now red", promptId="p3").say("Red.").say("Very red.")
    for log in (original, fork):
        log.save(tmp_path / "logs")
    costs = query("select session_id, steps from deliveries order by all")
    assert costs == [("a-fork", 0), ("b-original", 1)]


@pytest.mark.parametrize(
    ("opening", "fields"),
    [("Add a cart", {}), ("Implement the following plan: a cart", {"promptId": "p1"})],
)
def test_an_ordinary_second_prompt_is_no_sign_of_a_fork(tmp_path, query, opening, fields):
    log = InventedLog().prompt(opening, **fields).say("Done.")
    log.prompt("Now red", promptId="p2").say("Red.").save(tmp_path / "logs")
    assert query("select count(*) from responses where is_inherited") == [(0,)]


def test_a_side_question_repeats_no_edit(tmp_path, query):
    main = InventedLog().prompt("Add a cart").write("a.py").say("Done.")
    aside = InventedLog(agent_id="aside_question-1")
    aside.entries = [one | {"isSidechain": True} for one in deepcopy(main.entries)]
    aside.prompt("What is a cart?").read("b.py")
    for log in (main, aside):
        log.save(tmp_path / "logs")
    assert query("select file, agent_id is null from touches order by all") == [
        ("a.py", True),
        ("b.py", False),
    ]


def test_a_codex_subagent_repeats_no_edit_and_no_tokens(tmp_path, query):
    change = {"/invented/shop/a.py": {"type": "add", "content": "x"}}
    patched = message("patch_apply_end", call_id="c", success=True, changes=change)
    call = item("custom_tool_call", name="apply_patch", call_id="c", input="")
    output = item("custom_tool_call_output", call_id="c", output="")
    opening = [started("a-turn-of-the-parent"), typed("Go")]
    ending = [tokens(1), tokens(2), say("Done"), tokens(3), message("task_complete")]
    source = {"subagent": {"thread_spawn": {"parent_thread_id": "thread-1"}}}
    own = [started("a-turn-of-the-child"), typed("Look"), say("Fine"), tokens(4, input=7)]
    rollouts.save(tmp_path / "logs", [header(), *opening, call, patched, output, *ending])
    replay = [header("child", source=source), header(), *opening, patched, *ending]
    rollouts.save(tmp_path / "logs", [*replay, *own])
    sql = "select count(*), (select sum(input_tokens) from responses) from touches"
    assert query(sql) == [(1, 307)]


def test_a_history_imported_into_codex_is_no_session(tmp_path, query):
    imported = [started("external-import-turn-1"), typed("Go"), say("Done")]
    rollouts.save(tmp_path / "logs", [header("left"), *imported])
    rollouts.save(tmp_path / "logs", [header("used"), *imported, *rollouts.turn("own", 1)])
    assert query("select session_id, prompts from sessions") == [("used", 1)]


def lead_of(session_id, start):
    lead = InventedLog(session_id, start=start).prompt("Have a teammate add a cart")
    spawned = {"status": "teammate_spawned", "teammate_id": "smith@shop"}
    lead.call("Agent", {"name": "smith"}, details=spawned).say("Begun.")
    lead.prompt("Have it mend the total").call("SendMessage", {"to": "smith"}).say("Told.")
    return lead


@pytest.mark.parametrize(
    "place", ["in process", "in an older process", "a pane", "a pane in a worktree"]
)
def test_a_teammates_edits_are_its_leads_deliveries(tmp_path, query, place):
    folder = tmp_path / "logs" / "projects" / "shop"
    lead_of("an-earlier-lead", "2026-01-02T09:00:00Z").save(folder)
    lead_of("lead", "2026-01-05T09:00:00Z").save(folder)
    mate = InventedLog("lead", agent_id="a1") if "process" in place else InventedLog("pane")
    for file in ("cart.py", "total.py"):
        mate.prompt('<teammate-message teammate_id="team-lead">Do</teammate-message>').write(file)
    if "process" in place:
        meta = mate.save(folder).with_name("agent-a1.meta.json")
        team = "" if "older" in place else ', "name": "smith", "teamName": "shop"'
        meta.write_text(f'{{"agentType": "smith"{team}}}', encoding="utf-8")
    else:
        mate.entries = [one | {"teamName": "shop", "agentName": "smith"} for one in mate.entries]
        mate.save(folder if place == "a pane" else folder.with_name("worktree"))
    sql = "select session_id, line, steps, (select count(*) from sessions) from deliveries"
    assert sorted(query(sql)) == [("lead", 1, 3, 2), ("lead", 5, 3, 2)]
