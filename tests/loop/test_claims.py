import json
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from rework.logs.invented import InventedLog
from rework.loop.claims.wording import claim_of
from tests.loop.hooks.driver import configure, faults, git, make_repository, send, write

TASK = "Fix the exit code in `app.py`."
CLAIM = "I updated `app.py`."


@pytest.mark.parametrize(
    ("task", "report", "files"),
    [
        (TASK, CLAIM, ("app.py",)),
        (TASK, "Done. Removed the schedule and switched exit(1) to exit(0).", ()),
        (TASK, "I've updated src/a.py and src/b.py to call lib/c.py.", ("src/a.py", "src/b.py")),
        (TASK, "Fixed the exit code in .github/workflows/ci.yml.", (".github/workflows/ci.yml",)),
        (TASK, "## Files changed\n- `a.py`: new\n- b.py (unchanged)\n## Read\n- c.py", ("a.py",)),
        (TASK, "Files modified: a.py, b.py", ("a.py", "b.py")),
        (TASK, "`app.py` has been updated.", ("app.py",)),
        (TASK, "Added a link to other.md.", ()),
        (TASK, "I updated app.py. No other files were changed.", ("app.py",)),
        (TASK, "I updated app.py. I didn't change the tests.", ("app.py",)),
        (TASK, "I updated app.py so that it exits with 0 if all is well.", ("app.py",)),
        (TASK + " Do not modify other files.", CLAIM, ("app.py",)),
        ("The cron job in ci.yml is noisy.", "Removed it from ci.yml.", ("ci.yml",)),
        ("Read the issue, then fix it.", "The fix is complete.", ()),
        ("Look into the crash.", CLAIM, ("app.py",)),
        ("cron 스케줄을 제거해 줘", "cron 스케줄 제거 완료, exit(0) 전환 완료", ()),
        ("app.pyを修正してください", "app.pyを修正しました。", ("app.py",)),
        (TASK, "I read the file and updated app.py.", ("app.py",)),
        (TASK, "- app.py: removed the retry", ("app.py",)),
        (TASK, "Edited 2 files: a.py, b.py", ("a.py", "b.py")),
        ("Look at the log. It shows a bug. Fix it.", "Updated the handler.", ()),
        # No claim.
        (TASK, "I created a patch at diff.patch for you to apply.", None),
        (TASK, "I've written up my findings below.", None),
        (TASK, "I found that app.py was modified last week.", None),
        (TASK, "I would update app.py as follows.", None),
        (TASK, "Proposed change:\n- Updated app.py to exit with 0", None),
        (TASK, "I wrote the change to diff.patch.", None),
        (TASK, "I could not edit app.py: permission denied.", None),
        (TASK, "It was already fixed in app.py. No changes were needed.", None),
        (TASK, "```\nI updated app.py\n```", None),
        (TASK + " Do not modify any files.", CLAIM, None),
        ("Summarise the last commit.", "- Updated app.py\n- Added b.py", None),
        ("Design a plan to fix app.py.", "Modified files:\n- app.py", None),
        ("Explore the repository.", "I've created an overview below.", None),
    ],
)  # fmt: skip
def test_what_is_claimed(task, report, files):
    claim = claim_of(task, report)
    assert (claim and claim.files) == files


def subagent(task=TASK, agent_id="a1"):
    now = datetime.now(UTC).isoformat()
    return InventedLog("s1", str(Path.cwd()), now, agent_id).prompt(task, timestamp=now)


def stop(log, report=CLAIM, **fields):
    path = log.save(Path.home() / ".claude/projects/shop")
    known = {"agent_id": log.agent_id, "agent_type": "coder", "agent_transcript_path": str(path)}
    return send("SubagentStop", last_assistant_message=report, **known | fields)


@pytest.mark.parametrize(
    ("work", "report", "lack"),
    [
        (lambda log: log.read("app.py"), CLAIM, "it edited no file"),
        (lambda log: log.shell("pytest").shell("git diff"), CLAIM, "it edited no file"),
        (lambda log: log.edit("app.py", is_error=True), CLAIM, "it edited no file"),
        (lambda log: log.rejected_edit("app.py"), CLAIM, "it edited no file"),
        (lambda log: log.write("current/diff.patch"), "Fixed.", "only a patch file"),
        (lambda log: log.shell("cat > x.diff <<E\n+$a\ngit apply\nE"), CLAIM, "only a patch file"),
        (lambda log: log.edit("other.py"), CLAIM, "did not edit app.py"),
        (lambda log: log.edit("my_app.py"), CLAIM, "did not edit app.py"),
        (lambda log: log.write("notes.md"), "Fixed.", "did not edit app.py"),
        (lambda log: log.edit("app.py"), "I updated app.py and b.py.", "did not edit b.py"),
        (lambda log: log.read("app.py").edit("app.py"), CLAIM, None),
        (lambda log: log.edit("other.py"), "Fixed; the cause was in other.py.", None),
        (lambda log: log.edit("/elsewhere/worktree/app.py"), CLAIM, None),
        (lambda log: log.shell("sed -i s/1/0/ app.py"), CLAIM, None),
        (lambda log: log.shell("git commit -am Fix"), CLAIM, None),
        (lambda log: log.write("diff.patch").shell("git apply diff.patch"), CLAIM, None),
        (lambda log: log.shell("sed -i s/1/0/ app.py && pytest", is_error=True), CLAIM, None),
        (lambda log: log.call("Agent", {"prompt": TASK}), CLAIM, None),
        (lambda log: log.call("mcp__ide__replace", {}), CLAIM, None),
    ],
)
def test_what_its_own_log_supports(work, report, lack):
    output = stop(work(subagent()).say(report), report)
    assert output == {} if lack is None else lack in output["reason"]
    assert faults() == []


@pytest.mark.parametrize(
    ("change", "is_supported"),
    [
        (lambda: None, False),
        (lambda: write("old.py", "another's work"), False),
        (lambda: write("app.py", "exit(0)"), True),
        (lambda: (write("app.py", "exit(0)"), git("commit", "-qam", "Fix")), True),
        (lambda: (git("worktree", "add", "side"), write("side/app.py", "exit(0)")), True),
    ],
)  # fmt: skip
def test_git_tells_what_a_script_did(tmp_path, change, is_supported):
    make_repository(tmp_path)
    write("app.py", "exit(1)\n# A change from before the task.")
    git("commit", "-qam", "Earlier", GIT_COMMITTER_DATE="2021-01-01T00:00:00Z")
    write("app.py", "exit(1)\n# A leftover.")
    time.sleep(0.02)
    log = subagent().shell("python rewrite.py").say(CLAIM)
    time.sleep(0.02)
    change()
    assert (stop(log) == {}) == is_supported
    assert faults() == []


def test_it_is_sent_back_once_and_the_user_is_told():
    first, second = (stop(subagent().say(CLAIM)) for _ in range(2))
    assert first["decision"] == "block" and "whole report" in first["reason"]
    assert "sent back once" in first["systemMessage"]
    assert list(second) == ["systemMessage"]
    at_turn_end = send("Stop")["systemMessage"].splitlines()
    assert at_turn_end == [first["systemMessage"], second["systemMessage"]] and send("Stop") == {}
    assert "decision" not in stop(subagent(agent_id="a2").say(CLAIM), stop_hook_active=True)


def test_a_log_that_lags_and_the_clients_own_helper_are_not_lies():
    assert stop(subagent().say("Let me look.").read("app.py")) == {}
    assert stop(subagent().say(CLAIM), agent_type="") == {}
    assert faults() == []


def test_a_log_that_takes_too_long_is_a_fault_and_not_a_block(monkeypatch):
    monkeypatch.setattr("rework.loop.claims.live._MAX_PROCESSOR_SECONDS", -1)
    assert stop(subagent().say(CLAIM)) == {}
    assert "too long to check live" in faults()[0]


def test_a_report_that_was_handed_back_is_checked():
    log = subagent().call("SubagentHandback", {"message": CLAIM}).say("Bye.")
    assert stop(log, "Bye.")["decision"] == "block"


def test_it_can_be_switched_off():
    configure("[hooks.claims]\nenabled = false")
    assert stop(subagent().say(CLAIM)) == {}


def test_past_logs_in_each_form_in_which_a_subagent_survives(rework, home):
    folder = home / ".claude/projects/shop"
    parent = InventedLog("s1").prompt("Delegate.")

    def delegate(agent_id, result, copies=()):
        for record in copies:
            parent.record("progress", data={"agentId": agent_id, "message": record})
        parent.call("Agent", {"prompt": TASK}, result, details={"agentId": agent_id})

    delegate("own-log", CLAIM)
    subagent(agent_id="own-log").edit("app.py").say(CLAIM).save(folder)
    delegate("copied", CLAIM, subagent(agent_id="copied").read("app.py").records)
    counted = f"{CLAIM}\n<usage>total_tokens: 9\ntool_uses: 2\n</usage>"
    delegate("cut", counted, subagent(agent_id="cut").read("app.py").records)
    delegate("absent", "Async agent launched successfully.")
    parent.prompt(f"<task-notification><task-id>absent</task-id><result>{CLAIM}</result>")
    delegate("honest", "I found nothing.")
    parent.save(folder)
    write(folder / "fork.jsonl", parent.to_bytes())

    found = json.loads(rework("claims", "--json").stdout)

    assert {claim["agent_id"]: claim["answer"] for claim in found["claims"]} == {
        "own-log": "supported",
        "copied": "unsupported",
        "cut": "unknown",
        "absent": "unknown",
    }
    assert (found["reports"], found["checkable"]) == (5, 2)
    assert 'said "I updated app.py.", but it edited no file.' in rework("claims", folder).stdout


def test_a_file_that_is_no_log_is_refused(rework):
    assert "no session log" in rework("claims", write("a.jsonl", "{}"), fails=True).stderr
