"""Repairs by a stand-in client. tests/client/test_repair.py has the real one."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path
from types import SimpleNamespace

import pytest

from rework.loop.audit.measure import read_history
from rework.model.client import scratch
from tests.loop.audit.setups import (
    FAILED,
    GREEN,
    RED,
    SECRET,
    agent,
    audit,
    blocked,
    log,
    open_findings,
    program,
    report,
)

CLIENT = """
import json, os, sys, time
def put(name, text):
    os.makedirs(os.path.dirname(name) or ".", exist_ok=True)
    with open(name, "w", encoding="utf-8", newline="") as file:
        file.write(text)
result = dict(subtype="success", is_error=False, result={answer!r})
{actions}
print(json.dumps(result))
"""
CLIENT_FILE = "client.cmd" if sys.platform == "win32" else "client"
NAG, FORMAT = ({"type": "command", "command": name} for name in ("nag.sh", "format.sh"))
TRIM = "put('CLAUDE.md', 'Be brief.')"


def hooks(*handlers, event="Stop"):
    return {"hooks": {event: [{"hooks": list(handlers)}]}}


def put(name, content):
    return f"put({name!r}, {json.dumps(content) if isinstance(content, dict) else content!r})"


@pytest.fixture
def client(setup, tmp_path, monkeypatch):
    setup.add(
        {
            "CLAUDE.md": "Be brief.\n" * 20,
            "agents/a.md": agent("a", "tools: Read\n"),
            "agents/.old/b.md": agent("b"),
            "rules/key.md": f"---\npaths: a\n---\n{SECRET}",
            "hooks/nag.sh": "exit 2",
            "agent-memory/a/MEMORY.md": "words from a log",
            "settings.json": {"env": {"KEY": SECRET}} | hooks(NAG, FORMAT),
        }
    )
    setup.configure("[audit]\ninject_bytes = 100\nstopspam = 1")
    monkeypatch.setenv("REWORK_REPAIR_CLIENT", str(tmp_path / CLIENT_FILE))

    def script(*actions, answer="Fixed: removed repeats."):
        program(tmp_path / "client", CLIENT.format(answer=answer, actions="\n".join(actions)))

    return script


def nagged(name, days, blocks, other_steps=0):
    session = log(name, days).prompt("Go.")
    for _ in range(blocks):
        blocked(session, "[nag.sh]: words from a log")
    for _ in range(other_steps):
        session.read("a.py")
    return session


def test_nothing_runs_without_the_flag_or_on_green(setup, client, tmp_path):
    client(put(str(tmp_path / "ran"), ""))
    audit(code=RED)
    setup.add({"CLAUDE.md": "Short."})
    audit("--repair", code=GREEN)
    assert not (tmp_path / "ran").exists()


def test_a_repair_is_applied_measured_logged_and_undone(setup, client):
    before = setup.contents()
    client(TRIM, put("notes/style.md", "More."), put("REMOVE.txt", "agents/.old/\n"))
    assert "inject_bytes is fixed, as measured again: 200 before, 9 after" in (
        audit("--repair", code=GREEN).output
    )
    assert [run.metrics["inject_bytes"] for run in read_history(setup.state)] == [200, 9]
    (change,) = report("changes")
    targets = [target["path"] for target in change["targets"]]
    assert targets == ["CLAUDE.md", "agents/.old/b.md", "notes/style.md"]
    assert change["reason"] == "Repair of inject_bytes. The client said: Fixed: removed repeats."
    assert change["revert"] == "rework audit undo 1"
    assert "overwrite  CLAUDE.md" in (
        audit("restore", setup.state.folder / "changes/1/snapshot.zip").output
    )
    audit("undo")
    assert setup.contents() == before


def test_the_client_sees_no_secret_script_or_log(setup, client, tmp_path):
    setup.save(nagged("s1", 1, 2))
    paths = "[f'{d}/{n}'.replace(os.sep, '/') for d, _, names in os.walk('.') for n in names]"
    seen = f"json.dumps([sys.stdin.read(), {{p: open(p).read() for p in {paths}}}])"
    client(f"put({str(tmp_path / 'seen')!r}, {seen})")
    assert report("--repair", code=RED)["repair"]["withheld"] == ["rules/key.md"]
    prompt, files = json.loads((tmp_path / "seen").read_bytes())
    assert "200 bytes: CLAUDE.md" in prompt
    assert "The logs name this hook: nag.sh" in prompt
    assert "format.sh" not in prompt
    assert "words from a log" not in prompt
    assert files.keys() == {"./CLAUDE.md", "./agents/a.md", "./agents/.old/b.md", "./settings.json"}
    assert json.loads(files["./settings.json"]) == hooks(NAG, FORMAT)


@pytest.mark.parametrize("action", ["", put("CLAUDE.md", "Be longer.\n" * 20)])
def test_fixed_with_no_better_number_is_an_alert_until_the_breach_ends(setup, client, action):
    client(action)
    assert "ALERT: the repair reported a fix" in audit("--repair", code=RED).output
    assert "repair:alert:inject_bytes" in open_findings()
    setup.add({"CLAUDE.md": "Short."})
    assert list(open_findings()) == ["agents:dot-folders"]


def test_needs_human_excuses_no_empty_claim(client):
    client(answer="Fixed: halved CLAUDE.md.\nNeeds human: nothing.")
    assert "ALERT" in audit("--repair", code=RED).output


def test_a_later_repair_goes_by_the_present_threshold(setup, client):
    audit(code=RED)
    setup.configure("[audit]\ninject_bytes = 200")
    assert report("repair", code=GREEN)["repair"] is None


def test_needs_human_is_passed_on_and_is_no_alert(client):
    client(answer="I looked.\n**Needs human:** every rule seems to matter.")
    output = audit("--repair", code=RED).output
    assert "Needs human: every rule seems to matter." in output
    assert "ALERT" not in output


@pytest.mark.parametrize(
    ("action", "reason"),
    [
        (put("CLAUDE.md", f"Use {SECRET}"), "would hold a secret"),
        (put("notes/a.md", '{"sessionId": "s1"}'), "log entries"),
        (put("CLAUDE.md", "@.claude.json @~/code/app.py"), "import a file from outside"),
        (put("CLAUDE.md", "@hooks/nag.sh"), "import a file from outside"),
        (put("src/app.py", "print()"), "not a file that a repair may add"),
        (put("hooks/nag.sh", "exit 0"), "not a file that a repair may add"),
        (put("agents/new.md", agent("new")), "not a file that a repair may add"),
        (put("rules/key.md", "Gone."), "withheld"),
        (put("REMOVE.txt", "../elsewhere"), "not in the copy"),
        pytest.param(
            "os.symlink('../stdin', 'l.md')", "is a link", marks=pytest.mark.posix("links")
        ),
        (put("agents/a.md", agent("a")), "tools, hooks or other fields"),
        (put("agents/a.md", agent("a", "tools: Read\nhooks: {}\n")), "tools, hooks"),
        (put("agents/a.md", agent("a", "tools: Read\n") + "!`date`"), "new command"),
        (put("settings.json", hooks(FORMAT)), "stopspam is no breach"),
        (put("settings.json", hooks(NAG, FORMAT, NAG)), "new or altered hook"),
        (put("settings.json", hooks(NAG, event="PreToolUse")), "new or altered hook"),
        (put("settings.json", hooks(NAG | {"command": "other"})), "new or altered hook"),
        (put("settings.json", hooks() | {"permissions": {"allow": ["Bash"]}}), "permission"),
        (put("settings.json", {"hooks": {"Stop": 1}}), "not in the client's format"),
        ("os.remove('settings.json')", "must stay valid JSON"),
        ("sys.exit('out of memory')", "exit code 1 (out of memory)"),
        ("result = 'no object'", "no answer"),
        ("result.update(is_error=True, result='Not logged in')", "Not logged in"),
        ("result = dict(subtype='error_max_turns')", "error_max_turns"),
    ],
    ids=lambda value: value[:30],
)
def test_a_bad_change_or_a_failed_client_changes_nothing(setup, client, action, reason):
    before = setup.contents()
    client(TRIM, action)
    assert reason in report("--repair", code=FAILED)["repair"]["failure"]
    assert setup.contents() == before


def test_only_a_stop_hook_may_be_removed(setup, client):
    setup.add({"settings.json": hooks(FORMAT, event="PreToolUse")})
    client(TRIM, put("settings.json", {"hooks": {}}))
    assert "may be a guard" in audit("--repair", code=FAILED).output


def test_a_time_out_or_a_missing_client_changes_nothing(setup, client, monkeypatch):
    before = setup.contents()
    assert "was not found" in audit("--repair", code=FAILED).output
    client(TRIM, "time.sleep(600)")
    monkeypatch.setenv("REWORK_REPAIR_MAX_SECONDS", "0.2")
    assert "ran out of time" in audit("--repair", code=FAILED).output
    assert setup.contents() == before


def test_a_client_that_runs_out_of_time_is_ended_with_what_it_started(
    client, tmp_path, monkeypatch
):
    """On Windows, the program that was started is only the batch file's shell."""
    beat = tmp_path / "beat"
    client(f"for n in range(300): put({str(beat)!r}, str(n)); time.sleep(0.1)")
    clock = SimpleNamespace(monotonic=lambda: 1e6 * beat.exists())
    monkeypatch.setattr("rework.model.client.time", clock)
    assert "ran out of time" in audit("--repair", code=FAILED).output
    last = beat.read_bytes()
    time.sleep(0.5)
    assert beat.read_bytes() == last


def test_an_edit_made_meanwhile_is_not_overwritten(setup, client):
    client(TRIM, put(str(setup.folder / "CLAUDE.md"), "The user's own edit."))
    assert "CLAUDE.md changed meanwhile" in audit("--repair", code=FAILED).output
    assert setup.contents()["CLAUDE.md"] == b"The user's own edit."


@pytest.mark.posix("links")
def test_a_linked_file_is_not_repaired(setup, client, tmp_path):
    (setup.folder / "CLAUDE.md").rename(tmp_path / "dotfile.md")
    (setup.folder / "CLAUDE.md").symlink_to(tmp_path / "dotfile.md")
    client(TRIM)
    audit("--repair", code=FAILED)
    assert (tmp_path / "dotfile.md").stat().st_size == 200


@pytest.mark.parametrize(
    ("blocks", "other_steps", "outcome"),
    [(1, 9, "stopspam is better since the repair"), (1, 0, "ALERT"), (3, 0, "ALERT")],
)
def test_event_counts_stay_pending_until_a_run_with_new_logs(
    setup, client, days_ago, blocks, other_steps, outcome
):
    setup.add({"CLAUDE.md": "Short."})
    setup.save(nagged("s1", 3, 2))
    client(put("settings.json", hooks(FORMAT)))
    days_ago(2)
    audit(code=RED)
    if blocks == 1:
        audit()  # A second look does not put the breach out of a repair's reach.
    assert report("repair")["repair"]["verdicts"] == {"stopspam": "pending"}
    settings = json.loads(setup.contents()["settings.json"])
    assert settings == {"env": {"KEY": SECRET}} | hooks(FORMAT)
    assert "pending until there are new logs" in audit().output
    setup.save(nagged("s2", 1, blocks, other_steps))
    days_ago(0)
    assert outcome in audit(code=None).output
    assert "stopspam" not in audit().output.partition("\n")[2]


def test_a_repair_that_the_first_release_left_pending_is_judged(setup):
    waiting = {"change": 1, "counts": {"stopspam": 2}, "responses": 4}
    setup.state.write("pending-repair.json", waiting)
    setup.save(nagged("s1", 1, 1, 9))
    assert "50.0 per 100 responses before, 10.0 in the 10 since" in audit().output


KILLED = """
import os
from rework.cli import rework
from rework import changes
replace = changes._replace
def replace_and_die(*arguments):
    replace(*arguments)
    os._exit(9)  # As after a kill, nothing is cleaned up.
changes._replace = replace_and_die
rework({arguments})
"""


def killed_after_one_write(*arguments):
    source = KILLED.format(arguments=["audit", *arguments])
    assert subprocess.run([sys.executable, "-c", source]).returncode == 9


@pytest.mark.parametrize("cut_off", ["repair", "undo"])
def test_a_change_that_is_cut_off_loses_no_text_and_is_red_until_undone(setup, client, cut_off):
    before = setup.contents()
    client(TRIM, put("notes/style.md", "Moved here."))
    if cut_off == "repair":
        killed_after_one_write("--repair")
    else:
        audit("--repair")
        killed_after_one_write("undo")
    assert setup.contents() == before | {"notes/style.md": b"Moved here."}
    setup.configure("")
    assert "Change 1 was cut off part-way; `rework audit undo 1`" in audit(code=RED).output
    audit("undo", 1)
    assert setup.contents() == before
    assert "change:1" not in audit("findings").output
    audit(code=GREEN)


@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
@pytest.mark.posix("signals")
def test_a_signal_ends_the_client_and_leaves_no_copy(
    client, rework_process, tmp_path, request, name
):
    number = getattr(signal, name)
    inherited = signal.signal(number, signal.SIG_DFL)  # Under nohup, the command would ignore it.
    request.addfinalizer(lambda: signal.signal(number, inherited))
    seen = "json.dumps([os.getpid(), os.getcwd(), os.environ['KEY'], open('../settings').read()])"
    ending = f"os.kill(os.getppid(), {int(number)})"
    client(f"put({str(tmp_path / 'seen')!r}, {seen})", ending, "time.sleep(60)")
    assert rework_process("audit", "--repair").returncode == 128 + number
    pid, folder, key, settings = json.loads((tmp_path / "seen").read_bytes())
    with pytest.raises(ProcessLookupError):
        os.kill(pid, 0)
    assert not os.path.exists(os.path.dirname(folder))
    assert key == SECRET and SECRET not in settings


def await_that(is_so):
    deadline = time.monotonic() + 60
    while not is_so():
        assert time.monotonic() < deadline
        time.sleep(0.05)


@pytest.fixture
def working(client, tmp_path):
    """An audit whose client has started a process that beats. Gives it, the beat and the copy."""
    beat, seen = tmp_path / "beat", tmp_path / "seen"
    once = f"open({str(beat)!r}, 'a').write('.'); time.sleep(0.1)"
    beating = f"import time\nfor _ in range(900): {once}"
    client(
        "sys.stdin.read()",
        f"put({str(seen)!r}, os.getcwd())",
        f"import subprocess; subprocess.run([sys.executable, '-IS', '-c', {beating!r}])",
    )
    with subprocess.Popen([sys.executable, "-m", "rework", "audit", "--repair"]) as process:
        await_that(beat.exists)
        yield process, beat, Path(seen.read_text(encoding="utf-8"))
        process.kill()


def test_a_killed_audit_leaves_neither_its_client_nor_the_copy(working):
    process, beat, copy = working
    with scratch():  # Another run leaves this one's folder alone.
        assert (copy / "CLAUDE.md").exists()
    process.kill()
    await_that(lambda: not copy.parent.exists())
    last = beat.read_bytes()
    time.sleep(0.5)
    assert beat.read_bytes() == last


def test_what_a_power_cut_left_is_removed_by_the_next_run(tmp_path, monkeypatch):
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path))
    (tmp_path / "rework-run-0" / "work").mkdir(parents=True)
    with scratch() as place:
        assert list(tmp_path.iterdir()) == [place.root]
    assert not list(tmp_path.iterdir())
