"""Codex's scripts, patches and slow commands."""

import pytest

from tests.logs.rollouts import called, completed, executed, header, scripted, shell, tokens

PATCH = "*** Begin Patch\n*** Update File: kiln.py\n@@\n-a\n+b\n*** End Patch"
CHANGES = {"/invented/shop/kiln.py": {"type": "update", "unified_diff": "@@\n-a\n+b\n"}}
EDIT = "sed -i s/a/b/ kiln.py"


def run(*commands):
    return ";".join(f"text(await tools.exec_command({{cmd: {one!r}}}))" for one in commands)


def ended(code, output=""):
    return {"chunk_id": "1", "exit_code": code, "output": output}


def outcomes(log):
    return [event.outcome for event in log.events if event.type == "tool_use"]


def edits(log):
    return [(touch.via, touch.file) for touch in log.touches if touch.action == "edit"]


@pytest.mark.parametrize(
    ("status", "outcome"), [("completed", "ok"), ("failed", "failed"), ("declined", "rejected")]
)
def test_a_patch_in_a_script_is_a_call_of_its_own(read, status, outcome):
    change = completed("FileChange", id="p", changes=CHANGES, status=status)
    found = read([header(), *scripted("tools.apply_patch(p)", meanwhile=[change])])
    assert outcomes(found) == ["ok", outcome]
    assert edits(found) == [("tool", "kiln.py")] * (outcome == "ok")


def test_a_patch_that_adds_deletes_and_moves(read):
    changes = {
        "a.py": {"type": "add", "content": "x\ny\n"},
        "b.py": {"type": "delete", "content": "x\n"},
        "c.py": {"type": "update", "unified_diff": "+x", "move_path": "d.py"},
    }
    found = read([header(), completed("FileChange", changes=changes, status="completed")])
    assert [(t.file, t.is_new, t.lines_added, t.lines_removed) for t in found.touches] == [
        ("a.py", True, 2, 0),
        ("b.py", False, 0, 1),
        ("d.py", False, 1, 0),
    ]


@pytest.mark.parametrize("program", ["apply_patch", "applypatch"])
@pytest.mark.parametrize("route", ["shell", "shell and item", "script and item"])
def test_a_patch_through_the_shell_is_one_edit_by_a_tool(read, program, route):
    command = f"{program} <<'END'\n{PATCH}\nEND"
    change = completed("FileChange", id="c", changes=CHANGES, status="completed")
    call, output = shell(command)
    records = {
        "shell": [call, output],
        "shell and item": [call, change, output],
        "script and item": scripted(run(command), meanwhile=[change]),
    }
    assert edits(read([header(), *records[route]])) == [("tool", "kiln.py")]


@pytest.mark.parametrize(
    ("records", "outcome", "files"),
    [
        (scripted(run(EDIT), ended(0)), "ok", ["kiln.py"]),
        (scripted(run(EDIT), ended(1)), "failed", []),
        (scripted(run(EDIT), "no such file", "Exit code: 2"), "failed", []),
        (scripted(run(EDIT), meanwhile=[executed(EDIT, 1)]), "failed", []),
        (scripted(run(EDIT), status="failed"), "failed", []),
        (scripted(run(EDIT, "pytest"), ended(0), ended(1)), "failed", ["kiln.py"]),
        (scripted(run("rg glaze", EDIT), [ended(1), ended(0)]), "ok", ["kiln.py"]),
        (scripted(run("cat a.log"), ended(0, '{"exit_code": 1}\nExit code: 1')), "ok", []),
        (scripted("each(commands)", meanwhile=[executed(EDIT)]), "ok", ["kiln.py"]),
        (
            scripted(run(EDIT), meanwhile=[executed(EDIT, cwd="file:///invented/shop/a%20b")]),
            "ok",
            ["a b/kiln.py"],
        ),
        (scripted(f"tools.exec_command({{workdir: 'a', cmd: `{EDIT}`}})"), "ok", ["a/kiln.py"]),
    ],
)
def test_commands_in_a_script(read, records, outcome, files):
    found = read([header(), *records])
    assert (outcomes(found), edits(found)) == ([outcome], [("shell", file) for file in files])


CHECK = f"{EDIT} && pytest"
SUMMARY = "\n2 failed"
STILL_RUNNING = {"chunk_id": "1", "session_id": 7, "output": ""}


def slow_calls(code):
    """Each way in which a command outlasts its call: the call, and then the waiting."""
    script_end = scripted("", ended(code, SUMMARY))[1]["payload"]["output"]
    item = executed(CHECK, code, process_id="7", aggregated_output=SUMMARY)
    poll = "tools.write_stdin({session_id: 7})"
    session = scripted(run(CHECK), STILL_RUNNING)
    return {
        "wait": (
            scripted(run(CHECK), status="running with cell ID g1:4"),
            called("wait", script_end, cell_id="g1:4"),
        ),
        "write_stdin": (
            called("exec_command", "Process running with session ID 7\nOutput:", cmd=CHECK),
            called(
                "write_stdin", f"Process exited with code {code}\nOutput:{SUMMARY}", session_id=7
            ),
        ),
        "scripted poll": (session, scripted(poll, ended(code, SUMMARY), id="t")),
        "poll and item": (session, scripted(poll, ended(code), meanwhile=[item], id="t")),
        "unprinted session": (scripted(run(CHECK)), scripted(run("ls"), meanwhile=[item], id="t")),
        "item alone": (session, [*shell("ls"), item]),
    }


@pytest.mark.parametrize("route", slow_calls(0))
@pytest.mark.parametrize(("code", "outcome"), [(0, "ok"), (1, "failed")])
def test_a_slow_commands_end_is_its_own_calls_one_result(read, route, code, outcome):
    call, waiting = slow_calls(code)[route]
    found = read([header(), *call, tokens(1), *waiting, tokens(2)])
    results = [event for event in found.events if event.origin == "tool"]
    (result,) = (event for event in results if event.cue == "failing")
    assert (outcomes(found), len(results)) == ([outcome, "ok"], 2)
    assert (result.outcome, result.line, result.step) == (outcome, found.events[0].result_line, 2)
    assert edits(found) == [("shell", "kiln.py")] * (outcome == "ok")


def test_a_server_that_the_client_ends_has_not_failed(read):
    call = scripted(run("npm start"), STILL_RUNNING)
    found = read([header(), *call, executed("npm start", -1, process_id="7")])
    assert (outcomes(found), found.events[0].result_line) == (["ok"], 3)


def test_a_spawning_call_names_its_subagent(read):
    call, output = called("spawn_agent", "{}")
    activity = completed("SubAgentActivity", id="c", agent_thread_id="new")
    found = read([header(), call, activity, output, *called("spawn_agent", '{"agent_id": "old"}')])
    assert [event.child_id for event in found.events if event.child_id] == ["new", "old"]
