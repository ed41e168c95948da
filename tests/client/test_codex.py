"""The real Codex client writes rollouts, and the study must count what it did once."""

import json
import re

import pytest

from rework.store.ingest import ingest
from tests.client.codex import USAGE, Codex, ScriptedResponses, call, script
from tests.store.studies import new_study, rows

pytestmark = pytest.mark.client
PROMPTS = "select kind, text from events where is_prompt order by timestamp, line"
EDITS = "select via, file from touches where action = 'edit' order by timestamp, line"


@pytest.fixture
def model():
    with ScriptedResponses() as server:
        yield server
        server.shutdown()


@pytest.fixture
def codex(model, home, tmp_path):
    project = tmp_path / "project"
    project.mkdir()
    (project / "kiln.py").write_text("HEAT = 1\n", encoding="utf-8")
    client = Codex(model, home, project)
    yield client
    client.close()


@pytest.fixture
def ingested(codex, model, tmp_path):
    """Ends the client and reads its rollouts. Gives a function from a query to its rows."""

    def read(side_requests=0):
        codex.close()
        study = new_study(tmp_path / "study")
        summary = ingest(study, [codex.home / "sessions"])
        assert (summary.warnings, summary.duplicates, summary.orphans) == ([], 0, 0)
        tallies = [version.log.tally for version in summary.added]
        assert not any(tally.unknown or tally.unread for tally in tallies)
        # Whatever else happened, each request that the server answered counts exactly once.
        tokens = "select count(*), sum(input_tokens + cache_read_tokens) from responses"
        steps = model.answered - side_requests
        assert rows(study, tokens) == [(steps, model.answered * USAGE["input_tokens"])]
        return lambda query: rows(study, query)

    return read


def patch(old, new):
    change = f"@@\n-HEAT = {old}\n+HEAT = {new}"
    return f"*** Begin Patch\n*** Update File: kiln.py\n{change}\n*** End Patch"


def patching(old, new):
    return script(f"text(await tools.apply_patch({json.dumps(patch(old, new))}))")


def running(command, **options):
    return script(f"text(await tools.exec_command({json.dumps({'cmd': command} | options)}))")


def last_named(pattern, request):
    return re.findall(pattern, json.dumps(request["input"]))[-1]


@pytest.mark.parametrize("mode", ["paginated", "legacy"])
def test_edits_and_failures_inside_scripts(codex, model, ingested, mode):
    model.script(
        "Heat it",
        patching(1, 2),
        patching(8, 9),
        running(f"apply_patch <<'END'\n{patch(2, 3)}\nEND"),
        running("sed -i s/a/b/ missing.py"),
        running("echo glaze > notes.txt"),
        None,
    )
    codex.turn(codex.start(historyMode=mode), "Heat it")
    query = ingested()
    assert (codex.project / "kiln.py").read_text(encoding="utf-8") == "HEAT = 3\n"
    assert query(EDITS) == [("tool", "kiln.py"), ("tool", "kiln.py"), ("shell", "notes.txt")]
    assert query("select step, kind from events where type = 'error' order by line") == [
        (2, "tool_failure"),
        (4, "tool_failure"),
        (5, "api_failure"),
    ]


@pytest.mark.parametrize("mode", ["paginated", "legacy"])
def test_a_slow_commands_failure_belongs_to_its_own_call(codex, model, ingested, mode):
    slow = "until [ -e go ]; do sleep 0.1; done; unlink go; exit 3"

    def poll(request):
        (codex.project / "go").touch()
        session = last_named(r"session_id\W+(\d+)", request)
        return script(f"text(await tools.write_stdin({{session_id: {session}, chars: ''}}))")

    def wait(request):
        (codex.project / "go").touch()
        return call("wait", cell_id=last_named(r"cell ID ([\w:]+)", request))

    yielding = script('// @exec: {"yield_time_ms": 100}\n' + running(slow)["input"])
    model.script("Fire it", running(slow, yield_time_ms=250), poll, yielding, wait)
    codex.turn(codex.start(historyMode=mode), "Fire it")
    query = ingested()
    calls = query("select outcome from events where type = 'tool_use' order by line")
    assert calls == [("failed",), ("ok",), ("failed",), ("ok",)]
    assert query("select count(*) from events where type = 'error'") == [(2,)]


def test_steering_is_told_from_a_reply(codex, model, ingested):
    model.script("Fire it", running("until [ -e go ]; do sleep 0.1; done"))
    thread = codex.start()
    turn = codex.begin_turn(thread, "Fire it")
    codex.take(lambda message: '"commandExecution"' in json.dumps(message))
    words = [{"type": "text", "text": "Slowly"}]
    codex.request("turn/steer", threadId=thread, expectedTurnId=turn, input=words)
    (codex.project / "go").touch()
    codex.await_turn(thread)
    codex.turn(thread, "Now glaze it")
    expected = [("typed", "Fire it"), ("queued", "Slowly"), ("typed", "Now glaze it")]
    assert ingested()(PROMPTS) == expected


@pytest.mark.parametrize("mode", ["paginated", "legacy"])
def test_a_fork_adds_only_its_own_work(codex, model, ingested, mode):
    model.script("Heat it", patching(1, 2))
    model.script("Hotter", patching(2, 3))
    thread = codex.start(historyMode=mode)
    codex.turn(thread, "Heat it")
    codex.turn(codex.request("thread/fork", threadId=thread)["thread"]["id"], "Hotter")
    assert ingested()("select prompts, steps, edits from sessions") == [(1, 2, 1), (1, 2, 1)]


@pytest.mark.parametrize("mode", ["paginated", "legacy"])
def test_a_fork_made_mid_turn_was_not_interrupted(codex, model, ingested, mode):
    model.script("Fire it", running("until [ -e go ]; do sleep 0.1; done"))
    model.script("Hotter", patching(1, 2))
    thread = codex.start(historyMode=mode)
    codex.begin_turn(thread, "Fire it")
    codex.take(lambda message: '"commandExecution"' in json.dumps(message))
    fork = codex.request("thread/fork", threadId=thread)["thread"]["id"]
    (codex.project / "go").touch()
    codex.await_turn(thread)
    codex.turn(fork, "Hotter")
    query = ingested()
    assert query("select kind from events where type = 'user'") == [("typed",), ("typed",)]
    assert query("select session_id from deliveries") == [(fork,)]


@pytest.mark.parametrize("undone", ["Heat it", "Hotter"])
def test_a_revert_keeps_the_session_and_names_what_it_undid(codex, model, ingested, undone):
    model.script("Hotter", patching(1, 2))
    thread = codex.start()
    turns = {text: codex.turn(thread, text) for text in ("Heat it", "Hotter")}
    codex.request("thread/revert", threadId=thread, beforeTurnId=turns[undone])
    codex.turn(thread, "Cooler")
    query = ingested()
    assert query("select session_id, prompts, edits from sessions") == [(thread, 3, 1)]
    first_undone = "select text from events where line in (select undoes_from_line from events)"
    assert query(first_undone) == [(undone,)]


@pytest.mark.parametrize(
    ("mode", "is_migrated"), [("paginated", False), ("legacy", False), ("legacy", True)]
)
def test_nested_subagents_work_for_the_root_session(codex, model, ingested, mode, is_migrated):
    def delegating(task):
        spawn = call("spawn_agent", "collaboration", task_name="helper", message=task)
        return spawn, call("wait_agent", "collaboration", timeout_ms=120_000)

    model.script("Heat it", patching(1, 2), *delegating("Pass it on"))
    model.script("Pass it on", *delegating("Hotter"))
    model.script("Hotter", patching(2, 3))
    thread = codex.start(historyMode=mode)
    codex.turn(thread, "Heat it")
    if is_migrated:
        codex.migrate()
    query = ingested()
    assert query("select session_id, count(*) from logs group by all") == [(thread, 3)]
    assert query(PROMPTS) == [("typed", "Heat it")]
    assert query("select agent_id is null from touches order by all") == [(False,), (True,)]
    assert query("select steps from deliveries") == [(model.answered,)]


@pytest.mark.parametrize("mode", ["paginated", "legacy"])
def test_a_review_costs_its_tokens_and_is_no_reply(codex, ingested, mode):
    thread = codex.start(historyMode=mode)
    codex.turn(thread, "Fire it")
    codex.request("review/start", threadId=thread, target={"type": "uncommittedChanges"})
    codex.await_turn(thread)
    codex.turn(codex.request("thread/fork", threadId=thread)["thread"]["id"], "Hotter")
    query = ingested()
    assert query(PROMPTS) == [("typed", "Fire it"), ("typed", "Hotter")]
    assert query("from events where kind = 'interruption'") == []


def test_a_compaction_and_the_persons_own_command_are_no_prompts(codex, ingested):
    thread = codex.start()
    codex.turn(thread, "Fire it")
    for method, params in (("shellCommand", {"command": "ls"}), ("compact/start", {})):
        codex.request(f"thread/{method}", threadId=thread, **params)
        codex.await_turn(thread)
    kinds = ingested(side_requests=1)("select kind from events where type = 'user' order by line")
    assert kinds == [("typed",), ("shell",), ("summary",), ("compaction",)]
