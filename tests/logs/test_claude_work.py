"""The responses and edits of Claude Code logs from gateways, clouds and newer clients."""

import pytest

from rework.logs.content import model_name
from rework.logs.invented import InventedLog

WORDS = {"type": "text", "text": "Done"}


def with_id(log, id, contexts=()):
    messages = [record["message"] for record in log.entries if record["type"] == "assistant"]
    for message in messages:
        message["id"] = id
    for message, context in zip(messages, contexts, strict=False):
        message["usage"]["input_tokens"] = context
    return log


def test_sessions_from_a_gateway_with_one_id_share_no_response(read):
    logs = [InventedLog(id).prompt("a").say("b").say("c").prompt("d").say("e") for id in "xy"]
    found = [read(with_id(log, "proxy")) for log in logs]
    assert [[event.step for event in log.events] for log in found] == [[0, 1, 1, 1, 2]] * 2
    assert len({response.message_id for log in found for response in log.responses}) == 4


def test_a_word_names_no_response_even_once(read):
    first, second = (read(with_id(InventedLog(id).say("a"), "proxy")) for id in "xy")
    assert first.responses[0].message_id != second.responses[0].message_id


@pytest.mark.parametrize(
    ("id", "contexts", "steps"),
    [
        ("proxy", (10, 20, 30), 3),
        ("proxy", (10, 10, 30), 2),  # A result can come between the calls of one response.
        ("msg_01" + "a" * 22, (10, 20, 30), 1),
    ],
)
def test_one_id_across_results(log, read, id, contexts, steps):
    log.read("a.py").read("b.py").say("Done")
    assert len(read(with_id(log, id, contexts)).responses) == steps


def test_an_advisors_tokens_count_once(log, read):
    parts = [
        {"type": "message", "input_tokens": 5, "output_tokens": 2},
        {"type": "advisor_message", "input_tokens": 400, "output_tokens": 60},
    ]
    for _ in range(2):
        log.respond(WORDS, id="m", tokens=2, input_tokens=5, iterations=parts)
    (response,) = read(log).responses
    assert (response.own[:2], response.side[:2]) == ((5, 2), (400, 60))


@pytest.mark.parametrize(
    ("logged", "name"),
    [
        ("eu.anthropic.claude-opus-4-1-20250805-v1:0", "claude-opus-4-1-20250805"),
        ("global.anthropic.claude-opus-4-6-v1[1m]", "claude-opus-4-6"),
        ("arn:aws:bedrock:r:1:inference-profile/us.anthropic.claude-fable-5", "claude-fable-5"),
        ("claude-3-5-sonnet-v2@20241022", "claude-3-5-sonnet-20241022"),
        ("projects/p/publishers/anthropic/models/claude-opus-4-6@default", "claude-opus-4-6"),
        ("claude-opus-4-6", "claude-opus-4-6"),
        ("our-team/large", "our-team/large"),
    ],
)
def test_model_names(logged, name):
    assert model_name(logged) == name


@pytest.mark.parametrize(
    ("command", "changed", "expected"),
    [
        ("python -c 'mend(\"kiln.py\")'", ["kiln.py", "notes.md"], ["kiln.py"]),
        ("./mend.sh", ["kiln.py", "a/b.py", ".watcher/log.md"], ["kiln.py", "a/b.py"]),
        ("ls | xargs sed -i s/a/b/", ["kiln.py"], ["kiln.py"]),
        ("sed -i s/a/b/ kiln.py", ["kiln.py", "notes.md"], ["kiln.py"]),
        ("sleep 9; cat kiln.py; pytest", ["kiln.py"], []),
        ("git switch main", ["kiln.py"], []),
    ],
)
def test_a_scripts_edits_are_the_changes_that_it_can_have_made(
    log, read, command, changed, expected
):
    paths = [f"{log.cwd}/{file}" for file in changed]
    first = {"filePath": paths[0], "hunks": [{"newStart": 4, "lines": [" a", "-b", "+c"]}]}
    log.shell(command, details={"bashEditDiff": {"files": [first], "changedFiles": paths}})
    edits = [touch for touch in read(log).touches if touch.action == "edit"]
    assert [(edit.via, edit.file) for edit in edits] == [("shell", file) for file in expected]
    assert all((edit.start_line, edit.lines_added) == (5, 1) for edit in edits[:1])


@pytest.mark.parametrize(
    ("has_edited", "folder", "project", "file"),
    [
        (False, "/invented/kiln", "/invented/kiln", "a.py"),
        (False, "/invented/shop/kiln", "/invented/shop/kiln", "a.py"),
        (True, "/invented/kiln", "/invented/shop", "a.py"),
        (True, "/invented/shop/kiln", "/invented/shop", "kiln/a.py"),
        (False, "/invented/shop/.claude/worktrees/b", "/invented/shop", "a.py"),
    ],
)
def test_a_session_that_moves(log, read, has_edited, folder, project, file):
    log.edit("b.py") if has_edited else log.read("b.py")
    found = read(log.add("relocated", relocatedCwd=folder).edit(f"{folder}/a.py"))
    last = found.touches[-1]
    assert (found.project, last.place, last.file) == (project, "project", file)
