import json

import pytest

from rework.logs.claude.entries import METADATA_TYPES
from rework.logs.events import Event
from rework.logs.invented import InventedLog


@pytest.mark.parametrize(
    ("result", "type", "outcome"),
    [
        ("Exit code 1", "error", "failed"),
        ("Exit code 126\nPermission to run it was denied", "error", "failed"),
        ("<tool_use_error>String to replace not found", "error", "failed"),
        ("<tool_use_error>Sibling tool call errored", "tool_result", "cancelled"),
        ("Hook PreToolUse:Edit denied this tool", "tool_result", "denied"),
        ("The user doesn't want to take this action", "tool_result", "rejected"),
    ],
)
def test_an_edit_that_did_not_succeed_touches_nothing(log, read, result, type, outcome):
    found = read(log.edit("a.py", result=result, is_error=True))
    assert [(e.type, e.outcome) for e in found.events] == [("tool_use", outcome), (type, outcome)]
    assert found.touches == []


def test_api_errors_are_events_but_no_steps(log, read):
    log.add("system", subtype="api_error")
    log.say("Overloaded").entries[-1]["isApiErrorMessage"] = True
    log.say("No response requested.").entries[-1]["message"]["model"] = "<synthetic>"
    log.say("Hi").entries[-1]["isApiErrorMessage"] = False
    found = read(log)
    assert [(e.kind, e.step) for e in found.events] == [
        ("api_retry", 0),
        ("api_failure", 0),
        ("text", 1),
    ]


def test_calls_and_results_without_their_other_half(log, read):
    log.edit("a.py").edit("b.py")
    found = read([log.entries[0], log.entries[3]])
    assert [(e.type, e.outcome) for e in found.events] == [
        ("tool_use", None),
        ("tool_result", "ok"),
    ]
    assert found.touches == []


def test_masked_ids_merge_nothing(log, read):
    for file in ("a.py", "b.py"):
        call = {"type": "tool_use", "id": "REDACTED", "name": "Read", "input": {"file_path": file}}
        log.respond(call, id="REDACTED")
    log.prompt([{"type": "tool_result", "tool_use_id": "REDACTED"}] * 2)
    assert [(touch.file, touch.step) for touch in read(log).touches] == [("a.py", 1), ("b.py", 2)]


@pytest.mark.parametrize(
    ("name", "fields", "agent_id"),
    [
        ("agent-a1.jsonl", {"agentId": "a1"}, "a1"),
        ("agent-a2.jsonl.gz", {}, "a2"),
        ("full.jsonl", {"agentId": "a3"}, "a3"),
    ],
)
def test_a_subagents_log_belongs_to_its_parent(log, read, name, fields, agent_id):
    records = [record | fields | {"isSidechain": True} for record in log.edit("a.py").entries]
    found = read(records, name)
    assert (found.session_id, found.agent_id) == ("invented-1", agent_id)
    assert {row.agent_id for row in found.events + found.touches} == {agent_id}


def test_inline_subagents_are_no_steps(log, read):
    log.say("Delegating")
    for _ in range(2):
        log.prompt("Search", parentUuid=None).say("Found")
        for record in log.entries[-2:]:
            record["isSidechain"] = True
    found = read(log.say("Done"))
    assert [(r.agent_id, r.step) for r in found.responses] == [
        (None, 1),
        ("inline-2", 1),
        ("inline-4", 1),
        (None, 2),
    ]


def test_nested_copies_count_only_when_asked_for(log, read):
    for record in InventedLog("child").edit("a.py").entries:
        log.add("progress", data={"agentId": "a1", "message": record | {"sessionId": None}})
    log.say("Done")
    assert (len(read(log).responses), read(log).touches) == (1, [])
    assert [(t.agent_id, t.file) for t in read(log, nested=True).touches] == [("a1", "a.py")]


def test_metadata_and_unknown_types_are_counted(log, read):
    for type in [*METADATA_TYPES, "brand-new", "brand-new"]:
        log.add(type, message={"content": "A copy of a prompt"})
    found = read(log)
    assert (found.events, found.tally.metadata) == ([], len(METADATA_TYPES))
    assert found.tally.unknown == {"brand-new": 2}


def test_a_field_of_the_wrong_type_costs_only_itself(log, read):
    log.prompt("Hi", cwd=7, timestamp="soon").respond(tokens=5, input_tokens=10**30)
    found = read(log.call("Read", {"file_path": ["a.py"], "offset": "x"}))
    assert (found.events[0].text, found.events[0].timestamp) == ("Hi", None)
    assert (found.responses[0].output_tokens, found.responses[0].input_tokens) == (5, 0)
    assert (found.touches[0].place, found.tally.damaged) == ("unknown", 0)


@pytest.mark.parametrize(
    ("first", "second", "is_same"),
    [
        ({}, {"offset": 1}, True),
        ({"offset": 5, "limit": 9}, {"offset": "5", "limit": 9}, True),
        ({"offset": 5}, {"limit": 5}, False),
        ({}, {"limit": 50}, False),
    ],
)
def test_read_ranges(log, read, first, second, is_same):
    one, other = read(log.read("a.py", **first).read("a.py", **second)).touches
    assert (one.read_range == other.read_range) is is_same


def test_edits_know_their_lines(log, read):
    patch = [{"newStart": 10, "lines": [" total = 0", "-price = net + tax", "+price = gross"]}]
    log.write("a.py", "total = 0\nprice = net + tax\n", details={"type": "create"})
    log.edit("a.py", details={"structuredPatch": patch})
    assert [
        (t.is_new, t.start_line, t.lines_added, t.lines_removed, t.lines_undone)
        for t in read(log).touches
    ] == [(True, None, 2, 0, 0), (False, 11, 1, 1, 1)]


def test_equal_calls_share_a_repeat_key(log, read):
    log.call("Bash", {"command": "make", "description": "Build"}).shell("make").shell("ls")
    first, second, third = (e.repeat_key for e in read(log).events if e.type == "tool_use")
    assert first == second != third


def test_the_events_command_prints_fixed_keys(log, rework, tmp_path):
    result = rework("events", log.prompt("\x1b[2Jhi").shell("cat a.py").save(tmp_path))
    events = [json.loads(line) for line in result.stdout.splitlines()]
    assert {tuple(event) for event in events} == {Event.__struct_fields__}
    assert [event["path"] for event in events] == [None, "a.py", "a.py"]
    assert "\x1b" not in result.stdout
    assert "0 damaged" in result.stderr


@pytest.mark.parametrize(
    ("command", "output", "words", "cues"),
    [
        ("pytest | tail", "2 failed, 5 passed", "It should now work.", ["failing", "try_it"]),
        ("pytest | tail", "0 failed, 7 passed", "**Shall I commit?**", ["question"]),
        ("cat test.log", "2 failed", "Done.", []),
    ],
)
def test_cues(log, read, command, output, words, cues):
    found = read(log.shell(command, output).say(words))
    assert [event.cue for event in found.events if event.cue] == cues
