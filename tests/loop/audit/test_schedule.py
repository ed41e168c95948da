"""The schedulers here are stand-ins that keep what they are given."""

import json
import os
import plistlib
import subprocess
import sys
from contextlib import chdir
from types import SimpleNamespace

import pytest

from rework.loop.audit import faults
from rework.loop.audit.measure import read_history
from rework.study import Study
from tests.loop.audit.setups import FAILED, audit, log, program, write
from tests.store.studies import session, session_ids

STAND_IN = """
import os, sys
folder, name = os.path.split(sys.argv[0])
with open(folder + "/calls", "a") as calls:
    print(name, *sys.argv[1:], file=calls)
if os.path.exists(folder + "/broken"):
    sys.exit("not allowed")
if sys.argv[1:] == ["-"]:
    open(folder + "/table", "wb").write(sys.stdin.buffer.read())
if sys.argv[1:] == ["-l"]:
    if not os.path.exists(folder + "/table"):
        sys.exit("no crontab for you")
    sys.stdout.buffer.write(open(folder + "/table", "rb").read())
"""


@pytest.fixture(autouse=True)
def programs(setup, tmp_path, monkeypatch):
    folder = tmp_path / "programs"
    for name in ("crontab", "launchctl", "systemctl", "claude"):
        program(folder / name, STAND_IN)
    monkeypatch.setenv("PATH", f"{folder}{os.pathsep}{os.environ['PATH']}")
    return folder


def schedule(scheduler, *arguments, **options):
    return audit("schedule", "--scheduler", scheduler, *arguments, **options)


def calls(programs):
    return (programs / "calls").read_text(encoding="utf-8").splitlines()


@pytest.mark.posix("a scheduler other than Task Scheduler")
def test_printing_installs_nothing_and_shows_no_webhook(setup, programs, tmp_path, monkeypatch):
    monkeypatch.setenv("REWORK_NOTIFY_SLACK", "a-credential")
    monkeypatch.setenv("XDG_DATA_HOME", str(tmp_path))  # It moves the personal study.
    study = Study.create(tmp_path / "a & b")
    text = schedule("launchd", "--study", "a & b", "--repair").stdout
    job = plistlib.loads(text.encode())
    assert job["StartCalendarInterval"] == {"Weekday": 0, "Hour": 8, "Minute": 30}
    assert job["RunAtLoad"] is False
    assert job["ProgramArguments"][0] == sys.executable
    assert job["ProgramArguments"][-3:] == ["--study", str(study.root), "--repair"]
    variables = job["EnvironmentVariables"]
    assert variables["XDG_DATA_HOME"] == str(tmp_path)
    assert variables["CLAUDE_CONFIG_DIR"] == str(setup.folder)
    assert variables["REWORK_REPAIR_CLIENT"] == str(programs / "claude")
    assert str(programs) in variables["PATH"].split(":")
    assert "a-credential" not in text
    assert not (programs / "calls").exists()
    assert not setup.state.folder.exists()


@pytest.mark.posix("a scheduler other than Task Scheduler")
def test_systemd_units_quote_their_paths(tmp_path):
    Study.create(tmp_path / '100% "$x"')
    text = schedule("systemd", "--study", '100% "$x"').stdout
    assert f'"--study" "{tmp_path}/100%% \\"$$x\\""' in text
    assert "OnCalendar=Sun *-*-* 08:30:00" in text
    assert 'Environment="PATH=/' in text


@pytest.mark.parametrize(
    ("scheduler", "files", "load", "unload"),
    [
        ("launchd", "Library/LaunchAgents/*", "launchctl bootstrap gui/", "launchctl bootout gui/"),
        ("systemd", ".config/systemd/user/*", "--user enable --now", "--user disable --now"),
    ],
)
@pytest.mark.posix("a scheduler other than Task Scheduler")
def test_a_job_is_installed_with_a_baseline_and_removed(
    setup, programs, scheduler, files, load, unload
):
    schedule(scheduler, "--install")
    assert load in calls(programs)[-1]
    assert list(setup.home.glob(files))
    assert [run.occasion for run in read_history(setup.state)] == ["collect"]
    schedule(scheduler, "--remove")
    assert any(unload in call for call in calls(programs))
    assert not list(setup.home.glob(files))
    assert "no job to remove" in schedule(scheduler, "--remove").output
    write(programs / "broken", "")
    assert "not allowed" in schedule(scheduler, "--install", code=FAILED).output
    assert not list(setup.home.glob(files))


@pytest.mark.posix("a scheduler other than Task Scheduler")
def test_cron_keeps_other_lines_and_installs_once(programs):
    own = b"MAILTO=me\n\n0 1 * * * caf\xe9\n"
    table = write(programs / "table", own)
    schedule("cron", "--install")
    schedule("cron", "--install")
    assert table.read_bytes() == own + schedule("cron").stdout_bytes
    schedule("cron", "--remove")
    assert table.read_bytes() == own


@pytest.mark.posix("a scheduler other than Task Scheduler")
def test_a_crontab_that_cannot_be_listed_is_not_replaced(programs):
    write(programs / "broken", "")
    schedule("cron", "--install", code=FAILED)
    assert calls(programs) == ["crontab -l"]


@pytest.fixture
def chores(rework, monkeypatch):
    """The weekly job's commands run in this process."""

    def run(state, *arguments, folder=None):
        with chdir(folder or "."):
            rework(*arguments)

    monkeypatch.setattr(faults, "run_chore", run)


@pytest.mark.slow
def test_the_job_leaves_out_what_the_person_excluded(setup, rework, monkeypatch, chores):
    study = Study.create(setup.home / "study")
    monkeypatch.chdir(study.root)
    for name in ("shop", "acme"):
        session(name, cwd=f"/code/{name}").save(setup.state.setup / "projects" / "p")
    rework("ingest", "--exclude", "acme")
    rework("audit", "weekly", "--study", study.root)
    assert session_ids(study) == ["shop"]


@pytest.mark.slow
@pytest.mark.posix("a scheduler other than Task Scheduler")
def test_the_installed_job_ingests_audits_and_reports(setup, programs, rework, monkeypatch, chores):
    study = Study.create(setup.home / "it's 100% mine").root
    setup.save(log().prompt("Add a page.").edit("a.py").say("Done."))
    # A stand-in for Python shows what the shell makes of the line, which then runs in-process.
    python = program(programs / "python", "import json, sys; print(json.dumps(sys.argv[1:]))")
    with monkeypatch.context() as patch:
        patch.setattr(sys, "executable", str(python))
        schedule("cron", "--install", "--study", study)
    *when, command = (programs / "table").read_text(encoding="utf-8").split(" ", 5)
    assert when == ["30", "8", "*", "*", "0"]
    assert "%" not in command.replace("\\%", "")
    subprocess.run(["/bin/sh", "-c", command.replace("\\%", "%")], env={}, check=True)
    words = json.loads((setup.state.folder / "weekly.log").read_bytes())
    assert words[:3] == ["-P", "-m", "rework"]

    assert "Green" in rework(*words[3:]).output
    assert "within bounds" in (setup.state.folder / "health.html").read_text(encoding="utf-8")
    assert (study / "data/private/derived/review.html").exists()
    monkeypatch.chdir(study)
    assert '"s1"' in rework("sql", "select session_id from sessions", "--json").stdout


def test_a_failed_chore_becomes_a_finding(setup, tmp_path):
    faults.run_chore(setup.state, "--version")
    faults.run_chore(setup.state, "audit", "undo", folder=tmp_path)
    output = audit().output
    assert "weekly-job: 1." in output
    assert "`rework audit undo` failed: Error: There is no change" in output


@pytest.mark.posix("a scheduler other than Task Scheduler")
def test_the_timer_catches_up_and_says_how_to_outlast_a_logout():
    result = schedule("systemd")
    assert "\nPersistent=true\n" in result.stdout.partition("[Timer]")[2]
    assert "loginctl enable-linger" in result.stderr


def test_the_advice_for_windows_names_the_study(tmp_path, monkeypatch):
    study = Study.create(tmp_path / "my study").root
    monkeypatch.setattr(
        "rework.loop.audit.schedule.sys", SimpleNamespace(platform="win32", executable="python")
    )
    assert (
        f'audit weekly --study "{study}"' in audit("schedule", "--study", study, code=FAILED).output
    )
    assert "audit weekly --study DIR" in audit("schedule", code=FAILED).output
