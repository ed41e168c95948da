"""Records that lack the ids, times and flags that a client usually writes, or hold odd ones."""

import json
import sys

import pytest

from rework.logs.shell import parse_command
from tests.logs.rollouts import header, item, message, say, shell, tokens, turn

CALL = {"type": "tool_use", "id": "c", "name": "Edit", "input": {"file_path": "a.py"}}
RESULT = {"type": "tool_result", "tool_use_id": "c", "content": "ok"}


def user(content, **fields):
    return {"type": "user", "message": {"content": content}} | fields


def assistant(*blocks, **fields):
    return {"type": "assistant", "message": {"content": list(blocks)}} | fields


def said(log):
    return [(event.kind, event.text) for event in log.events if event.type == "user"]


@pytest.mark.parametrize(
    "record",
    [
        {"type": "assistant", "message": {"id": "m", "usage": {"output_tokens": 9}}},
        {"type": "attachment", "attachment": {"type": "queued_command", "prompt": "hi"}},
        {"type": "queue-operation", "operation": "enqueue", "content": "hi"},
        {"type": "system", "subtype": "api_error"},
    ],
)
def test_one_bare_record_is_a_log(read, record):
    found = read([record])
    assert len(found.events) + len(found.responses) == 1


@pytest.mark.parametrize(
    "half",
    [
        '{"type": "user", "message": {"content": "cut he',
        '{"type": "user", "message": {"content": [{"type": "text", "text": "a"},',
        '{"type": "user", "lines": [' + '"if (a) {",' * 300,
    ],
    ids=["in-a-string", "after-a-block", "many-braces"],
)
def test_a_bare_record_after_half_a_one(read, half):
    found = read((half + json.dumps(user("hi"))).encode())
    assert (said(found), found.tally.damaged) == ([("typed", "hi")], 1)


def test_inline_subagents_without_a_chain(read):
    records = [user("Task"), assistant(CALL), user([RESULT]), user("Another task")]
    found = read([user("Go"), *(record | {"isSidechain": True} for record in records)])
    assert [event.agent_id for event in found.events] == [None, *["inline-2"] * 3, "inline-5"]
    assert len(found.touches) == 1


def test_a_subagents_file_without_flags(read):
    records = [user("Task", agentId="a", sessionId="s"), {"type": "system", "subtype": "api_error"}]
    found = read(records, "agent-a.jsonl")
    assert (found.session_id, found.agent_id) == ("s", "a")


@pytest.mark.parametrize(
    ("record", "expected"),
    [
        (
            user(["[Request interrupted by user]", "Use tabs"]),
            [("interruption", "[Request interrupted by user]"), ("typed", "Use tabs")],
        ),
        (user(["a", "<system-reminder>x</system-reminder>", "b"]), [("typed", "a\nb")]),
        (user("<system-reminder> is what?"), [("typed", "<system-reminder> is what?")]),
        (user("Go", origin={"kind": "unclassified"}, promptSource="system"), [("injected", "Go")]),
    ],
)
def test_typed_text_beside_a_marker(read, record, expected):
    assert said(read([record])) == expected


def test_feedback_loses_its_wrapper(log, read):
    log.rejected_edit("a.py", "Use tabs\n<system-reminder>x</system-reminder>")
    assert said(read(log)) == [("feedback", "Use tabs")]


@pytest.mark.parametrize(
    ("logged", "expected"),
    [
        ("2026-W02-1T09:00:00.000Z", "2026-01-05T09:00:00.000Z"),
        ("2026-01-05T18:00:00+09:00", "2026-01-05T09:00:00.000Z"),
        ("0001-01-01T00:00:00+09:00", None),
        ("yesterday", None),
    ],
)
def test_timestamps_take_one_form(read, logged, expected):
    assert read([user("hi", timestamp=logged)]).events[0].timestamp == expected


def test_no_depth_of_tool_input_crashes_the_reader(read):
    line = json.dumps(assistant(CALL | {"name": "Read", "input": {"offset": "X"}})) + "\n"
    depths = range(sys.getrecursionlimit() - 200, sys.getrecursionlimit())
    lines = [line.replace('"X"', "[" * depth + "]" * depth) for depth in depths]
    found = read("".join([line, *lines]).encode())
    assert len(found.events) + found.tally.oversized == 201


def test_a_heredoc_that_would_take_minutes_is_left_unparsed():
    body = "$a " * 50_000
    assert parse_command(f"cat > a.js <<END\n{body}\nEND").targets == []
    assert parse_command(f"cat > a.js <<'END'\n{body}\nEND").targets[0].path == "a.js"


@pytest.mark.parametrize("prefix", ["", "cd . && "])
def test_a_patch_in_a_heredoc(prefix):
    patch = "*** Begin Patch\n*** Add File: a.py\n+x\n*** End Patch"
    (target,) = parse_command(f"{prefix}apply_patch <<'END'\n{patch}\nEND").targets
    assert target.path.endswith("a.py")


def spent(*logs):
    """Output tokens, with each message id counted once."""
    return sum({r.message_id: r.output_tokens for log in logs for r in log.responses}.values())


@pytest.mark.parametrize("ids", [(None, None), ("1", "2"), ("a" * 36, "b" * 36)])
@pytest.mark.parametrize("reply", [[], [say("Done")]])
def test_a_codex_fork_counts_its_copies_once(read, ids, reply):
    def exchange(id, total, output):
        return [*turn(id, 0)[:2], *reply, tokens(total, output=output)]

    shared = [header("parent"), *exchange(ids[0], 1, 1)]
    parent = read([*shared, *exchange(ids[1], 2, 20)])
    fork = read([header("fork"), *shared, *exchange(ids[1] and ids[1].upper(), 3, 300)])
    assert spent(parent, fork) == 321


def test_codex_threads_that_number_their_turns_alike(read):
    assert spent(*(read([header(id), *turn("1", 110)]) for id in "ab")) == 20


def test_codex_counts_with_only_a_running_total(read):
    counts = [{"total_token_usage": {"output_tokens": total}} for total in (10, 25)]
    first, second = (message("token_count", info=count) for count in counts)
    found = read([header(), say("a"), first, say("b"), second, second])
    assert [response.output_tokens for response in found.responses] == [10, 15]


def test_codex_arguments_with_a_lone_surrogate(read):
    assert read([header(), *shell("echo \ud83d > a.py")]).events[0].text == "echo \ufffd > a.py"


def test_codex_on_windows(read):
    found = read([header(cwd="C:\\Shop"), *shell("Get-Content src\\a.py -TotalCount 50")])
    assert [touch.file for touch in found.touches] == ["src/a.py"]


def test_codex_patch_through_the_shell_tool(read):
    arguments = json.dumps({"command": ["apply_patch", "*** Add File: a.py\n+x"]})
    call = item("function_call", name="shell", arguments=arguments, call_id="c")
    (touch,) = read([header(), call, shell("")[1]]).touches
    assert (touch.action, touch.via, touch.file) == ("edit", "tool", "a.py")
