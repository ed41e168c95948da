import pytest

from rework.logs.invented import REJECTION


def slash(name, arguments=""):
    return f"<command-name>{name}</command-name><command-args>{arguments}</command-args>"


def utterances(log):
    return [(e.origin, e.kind, e.is_prompt) for e in log.events if e.type == "user"]


@pytest.mark.parametrize(
    ("content", "fields", "origin", "kind", "is_prompt"),
    [
        ("Add a cart", {}, "human", "typed", True),
        ("Why does <task-notification> show up?", {}, "human", "typed", True),
        (slash("/clear"), {}, "human", "builtin", False),
        (slash("/compact", "keep the cart"), {}, "human", "builtin", True),
        (slash("/ship"), {}, "human", "command", True),
        ("<command-message>ship</command-message>" + slash("/ship"), {}, "human", "command", True),
        ("<bash-input>ls</bash-input>", {}, "human", "shell", False),
        ([{"type": "image"}], {}, "human", "typed", True),
        ("Implement the following plan:\n# Cart", {}, "plan", "handoff", True),
        ("<bash-stdout>a.py</bash-stdout>", {}, "client", "output", False),
        ("The body of a skill", {"isMeta": True}, "client", "injected", False),
        ("Earlier, the user…", {"isCompactSummary": True}, "client", "summary", False),
        ("This session is being continued from…", {}, "client", "summary", False),
        ("[Request interrupted by user]", {}, "client", "interruption", False),
        ('<teammate-message id="a">Hi', {}, "agent", "message", False),
        ("Hello", {"origin": {"kind": "peer"}}, "agent", "message", False),
        ("Carry on", {"promptSource": "system"}, "client", "injected", False),
        ("Stop hook feedback:\nRun tests", {"isMeta": True}, "hook", "hook_block", False),
        ("Find the cart", {"isSidechain": True}, "agent", "task", False),
    ],
)
def test_who_wrote_it(log, read, content, fields, origin, kind, is_prompt):
    assert utterances(read(log.prompt(content, **fields))) == [(origin, kind, is_prompt)]


@pytest.mark.parametrize(
    ("content", "typed"),
    [
        (slash("/ship", "the cart"), "/ship the cart"),
        ("<system_instruction>Be brief</system_instruction>\nAdd a cart", "Add a cart"),
        ("Add a cart\n<system-reminder>Be brief</system-reminder>", "Add a cart"),
        ('See <pasted_content id="1">it broke</pasted_content>', "See [pasted text]"),
    ],
)
def test_only_typed_text_is_kept(log, read, content, typed):
    assert read(log.prompt(content)).events[0].text == typed


def test_an_unfamiliar_command_that_prints_is_built_in(log, read):
    log.prompt(slash("/shiny")).prompt("<local-command-stdout>On</local-command-stdout>")
    assert utterances(read(log))[0] == ("human", "builtin", False)


@pytest.mark.parametrize(
    ("ending", "feedback"),
    [
        ("", []),
        (" the user said:\nUse a list", ["Use a list"]),
        (" following reason for the rejection: No\n\nNote: The user's next message…", ["No"]),
        (" the user said:\nThe user wants to clarify these questions.", []),
    ],
)
def test_rejection_feedback(log, read, ending, feedback):
    found = read(log.edit("a.py", result=REJECTION + ending, is_error=True).interrupt())
    assert [event.text for event in found.events if event.type == "user"] == feedback
    assert (found.events[0].outcome, found.touches) == ("rejected", [])


@pytest.mark.parametrize(
    ("later", "lines"),
    [
        ([], [1]),
        (["user"], [2]),
        (["attachment"], [2]),
        (["attachment", "user"], [2]),
        (["user", "user"], [2, 3]),
        (["popAll"], []),
    ],
)
def test_queued_text_counts_once(log, read, later, lines):
    log.add("queue-operation", operation="enqueue", content="Use blue")
    for route in later:
        if route == "user":
            log.prompt("Use blue")
        elif route == "attachment":
            log.add(route, attachment={"type": "queued_command", "prompt": "Use blue"})
        else:
            log.add("queue-operation", operation=route, content="Use blue")
    assert [event.line for event in read(log).events if event.is_prompt] == lines


def test_a_hook_block_logged_three_ways_counts_once(log, read):
    for _ in range(2):
        log.say("Done").prompt("Stop hook feedback:\nRun tests", isMeta=True)
        log.add("attachment", attachment={"type": "hook_blocking_error", "hookEvent": "Stop"})
        log.add("system", subtype="stop_hook_summary", hookErrors=["Run tests"])
    assert utterances(read(log)) == [("hook", "hook_block", False)] * 2


def test_an_answer_is_the_persons_but_no_prompt(log, read):
    found = read(log.call("AskUserQuestion", {}, details={"answers": {"Colour?": "Blue"}}))
    assert (utterances(found), found.events[-1].text) == ([("human", "answer", False)], "Blue")
