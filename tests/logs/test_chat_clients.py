"""The readers of pi, OpenCode and Copilot CLI, on shapes that their real clients seldom show."""

import codecs
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from rework.logs.clients import client_of
from rework.logs.invented import InventedLog
from tests.logs.chats import FOLDER, CopilotSession, OpenCodeSession, PiSession

SESSIONS = {"pi": PiSession, "opencode": OpenCodeSession, "copilot": CopilotSession}
WHOLE = {"path": "kiln.py", "content": "b"}
PATCH = "*** Begin Patch\n*** Update File: kiln.py\n@@\n-a\n+b\n*** End Patch"
SAVED = {
    "as written": lambda data: data,
    "BOM and CRLF": lambda data: codecs.BOM_UTF8 + data.replace(b"\n", b"\r\n"),
    "UTF-16": lambda data: data.decode().encode("utf-16"),
    "lone surrogate": lambda data: data.replace(b"Done.", b"Done.\\ud83d"),
}


def said(log):
    return [(event.kind, event.text) for event in log.events if event.is_prompt]


def kinds(log):
    return [event.kind for event in log.events if event.kind]


def statuses(log):
    return [event.outcome for event in log.events if event.type == "tool_use"]


def edits(log):
    return [(t.file, t.lines_added, t.lines_removed) for t in log.touches if t.action == "edit"]


@pytest.mark.parametrize("form", SAVED)
@pytest.mark.parametrize("client", SESSIONS)
def test_a_log_is_told_by_its_content(read, client, form):
    session = SESSIONS[client]().delivery("Fire it")
    log = read(SAVED[form](session.to_bytes()), "full.jsonl")
    assert (log.client, log.session_id, log.project) == (client, session.session_id, FOLDER)
    assert (said(log), edits(log)) == ([("typed", "Fire it")], [("kiln.py", 1, 1)])
    assert not (log.is_named_after_file or log.ends_mid_turn or log.tally.unknown)


@pytest.mark.parametrize("client", SESSIONS)
def test_a_cut_log_gives_what_is_whole(read, client):
    data = SESSIONS[client]().delivery("Fire it").prompt("Cut here").to_bytes()
    log = read(data[: data.index(b"Cut here")])
    assert (said(log), len(log.responses), log.tally.damaged) == ([("typed", "Fire it")], 2, 1)


@pytest.mark.parametrize("client", SESSIONS)
def test_a_log_that_quotes_another_clients_is_its_own(client):
    quoting = InventedLog().prompt(SESSIONS[client]().delivery("Fire it").to_bytes().decode())
    assert client_of(quoting.to_bytes().splitlines()).key == "claude-code"


@pytest.mark.parametrize(
    ("session", "tokens"),
    [
        (PiSession(), (100, 20, 400, 3000)),
        (OpenCodeSession(version="1.3.13"), (100, 20, 400, 3000)),  # Reasoning is in the output.
        (OpenCodeSession(version="1.4.1"), (100, 25, 400, 3000)),
        (CopilotSession(), (None, 20, None, None)),
    ],
)
def test_tokens_are_those_of_the_request_or_unknown(read, session, tokens):
    assert [step.own for step in read(session.prompt("Go").say("Done.")).responses] == [tokens]


@pytest.mark.parametrize(
    ("session", "status"),
    [
        (PiSession().call("bash", {"command": "x"}, "exited with code 1", isError=True), "failed"),
        (PiSession().call("bash", {"command": "x"}, "Command aborted", isError=True), "cancelled"),
        (OpenCodeSession().call("bash", {"command": "x"}, metadata={"exit": 2}), "failed"),
        (OpenCodeSession().call("bash", {"command": "x"}, metadata={"exit": 0}), "ok"),
        (OpenCodeSession().call("invalid", {}), "failed"),
        (OpenCodeSession().call("edit", {}, status="error", error="The user rejected"), "rejected"),
        (OpenCodeSession().call("bash", {"command": "x"}, status="running"), None),
        (CopilotSession().call("bash", {"command": "x"}, "<exited with exit code 1>"), "failed"),
        (CopilotSession().call("bash", {"command": "x"}, "<exited with exit code 0>"), "ok"),
        (CopilotSession().call("view", {"path": "a.log"}, "<exited with exit code 1>"), "ok"),
        (CopilotSession().call("edit", {}, success=False, error={"code": "denied"}), "denied"),
    ],
)
def test_the_status_of_a_call(read, session, status):
    log = read(session)
    assert (statuses(log), edits(log)) == ([status], [])


@pytest.mark.parametrize(
    "session",
    [
        PiSession().call("edit", {"path": "kiln.py", "oldText": "a", "newText": "b"}),
        PiSession().call("edit", {"input": "?"}, details={"path": "kiln.py", "diff": "-1 a\n+1 b"}),
        OpenCodeSession().call("apply_patch", {"patchText": PATCH}),
        CopilotSession().call("apply_patch", PATCH),
    ],
)
def test_other_forms_of_an_edit(read, session):
    assert edits(read(session)) == [("kiln.py", 1, 1)]


@pytest.mark.parametrize(
    ("session", "removed"),
    [
        (PiSession().call("write", WHOLE), None),
        (OpenCodeSession().call("write", WHOLE, metadata={"exists": True}), None),
        (OpenCodeSession().call("write", WHOLE, metadata={"exists": False}), 0),
        (CopilotSession().call("create", {"path": "kiln.py", "file_text": "b"}), 0),
    ],
)
def test_what_a_write_removes_is_unknown_unless_the_file_is_new(read, session, removed):
    assert edits(read(session)) == [("kiln.py", 1, removed)]


@pytest.mark.parametrize(
    "session",
    [
        PiSession().add("custom_message", content="Injected"),
        PiSession().message("bashExecution", "", command="ls"),
        PiSession().prompt("Look into it", attribution="agent"),
        OpenCodeSession().prompt("Continue", synthetic=True),
        CopilotSession().prompt("Rules", source="skill-glazing"),
        CopilotSession().prompt("Go on", isAutopilotContinuation=True),
    ],
)
def test_what_nobody_typed_is_no_prompt(read, session):
    log = read(session)
    assert log.events
    assert said(log) == []


@pytest.mark.parametrize("client", SESSIONS)
def test_a_prompt_between_steps_is_mid_turn(read, client):
    session = SESSIONS[client]().prompt("One").edit().prompt("Two").say("Done.").prompt("Three")
    assert said(read(session)) == [("typed", "One"), ("queued", "Two"), ("typed", "Three")]


def test_pi_counts_no_step_for_a_request_that_gave_nothing(read):
    session = PiSession().prompt("One").respond(stopReason="error", usage={}).edit()
    log = read(session.respond(stopReason="aborted", usage={}).prompt("Two"))
    assert kinds(log) == ["typed", "api_retry", "interruption", "typed"]
    assert len(log.responses) == 1


def test_pi_tells_a_rewind_from_a_return_to_a_branch(read):
    session = PiSession().delivery("One")
    fork = session.leaf
    session.delivery("Two").delivery("Three").leaf = fork
    log = read(session.delivery("Other").delivery("More"))
    lines = {event.text: event.line for event in log.events if event.is_prompt}
    undone = [(event.text, event.undoes_from_line) for event in log.events if event.is_rewind]
    assert undone == [("Other", lines["Two"])]


def test_a_subagent_of_copilot_is_a_thread_of_its_own(read):
    session = CopilotSession().prompt("Fire it")
    task = session.request("task", {"prompt": "Mix"})
    session.agent = "mixer"
    session.add("subagent.started", toolCallId=task).delivery("Mix").agent = None
    log = read(session.complete(task).say("Done."))
    assert said(log) == [("typed", "Fire it")]
    assert [touch.agent_id for touch in log.touches] == ["mixer"]
    assert [event.child_id for event in log.events if event.child_id] == ["mixer"]
    assert [step.step for step in log.responses if not step.agent_id] == [1, 2]


def test_a_compaction_of_opencode_is_no_step_and_no_prompt(read):
    session = OpenCodeSession().delivery("One").add("user", {"type": "compaction"})
    log = read(session.say("So far", summary=True).prompt("Continue", synthetic=True).say("Done."))
    assert kinds(log) == ["typed", "text", "compaction", "summary", "injected", "text"]
    assert [step.side.context for step in log.responses] == [0, 0, 3500]


def test_every_form_of_an_export_gives_the_same_events(read):
    session = OpenCodeSession().delivery("One").delivery("Two")
    chunks = [{"info": session.info, "messages": session.entries[n : n + 3]} for n in (0, 3)]
    forms = (
        session.to_bytes(indent=None),
        b"Exporting session\n" + session.to_bytes(),
        "\n".join(json.dumps(chunk, indent=2) for chunk in chunks).encode(),
    )
    assert [read(form).events for form in forms] == [read(session).events] * 3


def places_in(value):
    keys = value if isinstance(value, dict) else range(len(value) * isinstance(value, list))
    for key in keys:
        yield value, key
        if isinstance(value[key], dict | list):
            yield from places_in(value[key])


@pytest.mark.parametrize("client", SESSIONS)
@given(st.data())
def test_a_field_of_another_type_costs_no_other_turn(read, client, data):
    session = SESSIONS[client]().delivery("One")
    whole = len(session.entries)
    session.entries = json.loads(json.dumps(session.delivery("Two").entries))
    owner, key = data.draw(st.sampled_from(list(places_in(session.entries[whole:]))))
    owner[key] = data.draw(st.sampled_from([None, -1, 1e300, "", "\0", [], [[]], {}, True]))
    assert said(read(session))[0] == ("typed", "One")
