import pytest

from tests.logs.rollouts import header, item, message, record, say, shell, tokens, turn

PATCH = "*** Begin Patch\n*** Update File: a.py\n@@\n-x\n+y\n*** Add File: b.py\n+z\n*** End Patch"


def touches(log):
    return [(touch.action, touch.via, touch.file) for touch in log.touches]


@pytest.mark.parametrize("success", [True, False])
def test_a_patch_is_an_edit_once_it_has_applied(read, success):
    found = read(
        [
            header(),
            item("custom_tool_call", name="apply_patch", input=PATCH, call_id="c"),
            message("patch_apply_end", call_id="c", success=success),
            item("custom_tool_call_output", call_id="c", output="…"),
        ]
    )
    assert touches(found) == [("edit", "tool", "a.py"), ("edit", "tool", "b.py")] * success


def test_calls_from_a_script(read):
    script = 'await tools.exec_command({"cmd":"cat \\"a b.py\\""})'
    found = read(
        [
            header(),
            item("custom_tool_call", name="exec", input=script, call_id="c"),
            message("patch_apply_end", call_id="p", success=True, changes={"b.py": {}}),
            item("custom_tool_call_output", call_id="c", output=[{"text": "…"}]),
        ]
    )
    assert touches(found) == [("edit", "tool", "b.py"), ("read", "shell", "a b.py")]


@pytest.mark.parametrize(
    ("records", "outcome", "expected"),
    [
        (shell("sed -n 1,9p a.py"), "ok", [("read", "shell", "a.py")]),
        (shell("cat a.py", workdir="/invented/shop/src"), "ok", [("read", "shell", "src/a.py")]),
        (shell("cat a.py", code=1), "failed", []),
        (shell("rg cart", code=1), "ok", []),
    ],
)
def test_shell_calls(read, records, outcome, expected):
    found = read([header(), *records])
    assert (found.events[-1].outcome, touches(found)) == (outcome, expected)


def test_what_is_stored_twice_counts_once(read):
    found = read(
        [
            header(),
            item("message", role="user", content=[{"text": "Go on"}]),
            *turn("t1", 110),
            message("agent_message", message="Done"),
            record("compacted", {}),
            message("context_compacted"),
        ]
    )
    assert [event.kind for event in found.events] == ["typed", "text", "compaction"]


def test_a_token_count_ends_a_step(read):
    found = read([header(), say("a"), *shell("ls"), tokens(1), say("b"), tokens(2)])
    assert [event.step for event in found.events] == [1, 1, 1, 2]


def test_a_spawned_thread_belongs_to_its_parent(read):
    source = {"subagent": {"thread_spawn": {"parent_thread_id": "parent"}}}
    found = read([header("child", source=source), *turn("t1", 110)])
    assert (found.session_id, found.agent_id, found.events[0].origin) == (
        "parent",
        "child",
        "agent",
    )
