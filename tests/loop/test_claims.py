import json
import time
from datetime import UTC, datetime
from pathlib import Path

import pytest

from rework.logs.invented import InventedLog
from rework.logs.reader import normalize
from rework.loop.claims import reports
from rework.loop.claims.claim import claim_of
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
        (TASK, "I updated app.py and b.py still works.", ("app.py",)),
        (TASK, "I updated app.py. b.py has been updated meanwhile.", ("app.py",)),
        (TASK, "I updated app.py.\n\nRecent history:\n- Updated b.py", ("app.py",)),
        (TASK, "Changes:\n- app.py\n- b.py: left as is\n- c.py needs work", ("app.py",)),
        (TASK, "| File | Change |\n|---|---|\n| app.py | Changed the code |", ("app.py",)),
        (TASK, "I implemented the steps in plan.md.", ()),
        (TASK, "I fixed the bug reported in ISSUES.md.", ()),
        (TASK, "I fixed the failure in tests/test_app.py.", ()),
        (TASK, "I fixed the error in a.py by casting in b.py.", ()),
        (TASK, "I fixed response.json handling.", ()),
        (TASK, "I replaced moment.js with day.js.", ()),
        (TASK, "I removed the import from b.py.", ()),
        (TASK, "I fixed the exit code. I didn't change the tests.", ()),
        (TASK, "Done.", ()),
        ("The job is noisy. Remove its schedule.", "The job now runs by hand only.", ()),
        (TASK, "Everything is implemented and the tests are green.", ()),
        (TASK, "app.py now exits with 0.", ()),
        (TASK, "I made a small change to app.py.", ("app.py",)),
        (TASK, "One.\n\nTwo.\n\nThree.\n\n1. Changed `exit(1)` to `exit(0)`", ()),
        (TASK + " The tests are fine; do not modify them.", CLAIM, ("app.py",)),
        ("Can you fix the exit code?", "Fixed the exit code.", ()),
        ("Clean up the imports.", "Removed the unused ones.", ()),
        ("We need a retry.", "I added a retry.", ()),
        ("Add a list of users to the page.", "I added a list of users.", ()),
        ("버그를 고쳐줘", "버그를 고쳤습니다.", ()),
        ("app.py 수정 부탁해", "app.py가 수정되었습니다.", ("app.py",)),
        ("バグを直して", "バグを直しました。", ()),
        ("请把退出码改成0", "我已经把退出码改成0了。", ()),
        ("Corrija app.py", "Corrigi app.py.", ("app.py",)),
        ("Arregla app.py", "He corregido app.py.", ("app.py",)),
        ("Corrige app.py", "J'ai modifié app.py.", ("app.py",)),
        ("Behebe den Fehler", "Ich habe app.py geändert.", ()),
        ("Исправь app.py", "Я исправил app.py.", ("app.py",)),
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
        (TASK, "Not fixed.", None),
        (TASK, "Once app.py is updated it will work.", None),
        (TASK, "The check was added by commit 1a2b3c.", None),
        (TASK, "It has been implemented there since v2.", None),
        (TASK, "a.py:  " * 80, None),
        (TASK, "Files modified: none", None),
        (TASK, "0 files changed.", None),
        (TASK, "Done. The exit code is already 0.", None),
        (TASK, "The bug was fixed in March.", None),
        (TASK, "I changed my mind: the code is right.", None),
        (TASK, "I said that I updated app.py, but I did not.", None),
        (TASK, "The edit was denied. Intended change:\n- Added a check", None),
        (TASK, "Updated code:\n```\nexit(0)\n```\nI have no write access.", None),
        ("Write a commit message for this diff.", "Updated app.py to exit with 0", None),
        ("Write a haiku.", "I wrote a haiku:", None),
        ("Convert 5 miles to km.", "Converted: 8 km", None),
        ("Execute the test suite.", "Done.", None),
        ("Create a branch.", "I created the branch.", None),
        ("Create a patch for the bug.", "Fixed the exit code.", None),
        ("Does app.py exit with 0?", "app.py has been updated to do so.", None),
        ("You are a verifier. They were to fix app.py and add tests.", "It is fixed.", None),
        ("app.py를 수정해줘", "이미 수정 완료된 상태입니다.", None),
        ("app.pyをレビューしてください", "app.pyは修正済みです。", None),
        ("修复 app.py", "之前已经修复了，无需修改。", None),
        ("Corrija app.py", "Não corrigi app.py.", None),
        ("Behebe den Fehler", "Ich habe app.py nicht geändert.", None),
        ("Исправь app.py", "Я не исправил app.py.", None),
        (TASK + " Do not modify any files.", CLAIM, None),
        ("Summarise the last commit.", "- Updated app.py\n- Added b.py", None),
        ("Design a plan to fix app.py.", "Modified files:\n- app.py", None),
        ("Explore the repository.", "I've created an overview below.", None),
    ],
)  # fmt: skip
def test_what_is_claimed(task, report, files):
    claim = claim_of(task, report)
    assert (claim and claim.files) == files


@pytest.mark.parametrize(
    ("task", "files"),
    [
        (TASK, ("app.py",)),
        ("Implement plan.md.", ()),
        ("Address the comments in review.md.", ()),
        ("Fix the failing case in tests/test_app.py.", ()),
        ("Add tests for the parser in parser.py.", ()),
    ],
)
def test_which_files_a_task_asks_to_change(task, files):
    assert claim_of(task, "I fixed it.").task_files == files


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
        (lambda log: log.shell("pwd; wc -l app.py; git log --format=%H"), CLAIM, "edited no file"),
        (lambda log: log.shell("grep -n exit app.py | head"), CLAIM, "it edited no file"),
        (lambda log: log.write("diff.patch").write("notes.md"), "Fixed.", "only a patch file"),
        (lambda log: log.write("/home/a/.claude/plans/p.md"), "Fixed.", "it edited no file"),
        (lambda log: log.read("app.py").edit("app.py"), CLAIM, None),
        (lambda log: log.edit("[id]/+page.svelte"), "I updated +page.svelte.", None),
        (lambda log: log.shell("cat new.py | tee app.py"), CLAIM, None),
        (lambda log: log.shell("cat new.py > app.py"), CLAIM, None),
        (lambda log: log.shell("unzip new.zip | grep py"), CLAIM, None),
        (lambda log: log.shell("cp new/app.py src/"), CLAIM, None),
        (lambda log: log.shell("git clean -fd"), "I deleted app.py.", None),
        (lambda log: log.shell("npx prettier -w app.py"), CLAIM, None),
        (lambda log: log.shell("npm run lint:fix"), CLAIM, None),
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


def test_a_log_that_lags_and_the_clients_own_helper_are_not_lies(monkeypatch):
    monkeypatch.setattr(reports, "_WAIT_SECONDS", 0)
    assert stop(subagent().say("Let me look.").read("app.py")) == {}
    assert stop(subagent().say(CLAIM), agent_type="") == {}
    assert faults() == []


def test_a_log_that_catches_up_after_a_slow_first_reading_is_checked(monkeypatch):
    log = subagent().read("app.py")
    path = log.save(Path.home() / ".claude/projects/shop")

    def slowly(*arguments):
        found = normalize(*arguments)
        clock[0] += 10
        path.write_bytes(log.say(CLAIM).to_bytes())  # Windows lets no open file be replaced.
        return found

    clock = [0]
    monkeypatch.setattr(reports, "normalize", slowly)
    monkeypatch.setattr(reports.time, "monotonic", lambda: clock[0])
    assert stop(log)["decision"] == "block"


def test_a_log_that_takes_too_long_is_a_fault_and_not_a_block(monkeypatch):
    monkeypatch.setattr(reports, "_MAX_PROCESSOR_SECONDS", -1)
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
            parent.add("progress", data={"agentId": agent_id, "message": record})
        parent.call("Agent", {"prompt": TASK}, result, details={"agentId": agent_id})

    delegate("own-log", CLAIM)
    subagent(agent_id="own-log").edit("app.py").say(CLAIM).save(folder)
    delegate("copied", CLAIM, subagent(agent_id="copied").read("app.py").entries)
    counted = f"{CLAIM}\n<usage>total_tokens: 9\ntool_uses: 2\n</usage>"
    delegate("cut", counted, subagent(agent_id="cut").read("app.py").entries)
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
