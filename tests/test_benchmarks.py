"""One small run of each benchmark, so that none goes stale. No figure is judged here."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from rework.asking.example import example_logs
from rework.logs.invented import InventedLog

ROOT = Path(__file__).parent.parent
CORPORA = "data/01-exploration data/02-confirmation"
# By benchmark: its arguments, and something from the end of its output.
RUNS = {
    "audit": ("corpus", "the ingest's time"),
    "calibration": ("2", "planted"),
    "claims": ("corpus", "without its edits and commands"),
    "delivery_power": (f"preregistration/03-advice {CORPORA} --runs 2", "power"),
    "delivery_search": (f". {CORPORA}", "exposures.csv"),
    "episodes": ("study episodes.csv", "all answered, left out"),
    "hooks": ("--small", "Missed:"),
    "ingest": ("corpus --parts ccusage,git,tenfold,large --repeats 1", "MB log"),
    "lineage": ("--sessions 3,6 --commands export", "6 sessions, export"),
    "page": ("corpus --answers 3 --repeats 1", "next question"),
    "pool": ("--sessions 1", "cohorts"),
    "report": ("", " s"),
    "review": ("--runs 1", "02-confirmation"),
    "review_speed": ("corpus --repeats 1", "second review"),
    "traces": ("corpus labels.csv", "Shipped:"),
}


def test_every_benchmark_has_a_run():
    assert {file.stem for file in ROOT.glob("benchmarks/*.py")} == {*RUNS, "ingest_runs", "peers"}


@pytest.mark.benchmark
@pytest.mark.parametrize("name", RUNS)
def test_a_benchmark_runs(name, inputs):
    arguments, expected = RUNS[name]
    done = subprocess.run(
        [sys.executable, ROOT / "benchmarks" / f"{name}.py", *arguments.split()],
        env=os.environ | {"PYTHONPATH": str(ROOT)},
        capture_output=True,
        encoding="utf-8",
    )
    assert done.returncode == 0, done.stderr
    assert expected in done.stdout


@pytest.fixture
def inputs(rework, monkeypatch):
    """An invented corpus of four contributors, labelled, and a copy of the published study."""
    labels = ["session_id,label,discovery_line,rework_lines,file,labelled_by"]
    episodes = ["contributor,prompt,episode"]
    for number, log in enumerate(example_logs()):
        owner, is_rework = f"owner-{number % 4}", number % 3 == 0
        log.prompt("That is wrong, the total does not work." if is_rework else "Add a footer.")
        line = log.line if is_rework else ""
        log.edit("src/total.py").say("Done.").prompt("Thanks.")
        file = log.save(Path("corpus", owner, "projects", "shop")).relative_to("corpus")
        label = "rework" if is_rework else "normal"
        labels.append(f"{log.session_id},{label},{line},{line},{file.as_posix()},model-invented")
        episodes += [f"{owner},{log.session_id[:8]}:{line},{number}"] * is_rework
    Path("labels.csv").write_text("\n".join(labels), encoding="utf-8")
    Path("episodes.csv").write_text("\n".join(episodes), encoding="utf-8")
    rework("init", "study")
    with monkeypatch.context() as patch:
        patch.chdir("study")
        for owner in Path("../corpus").iterdir():
            rework("ingest", owner, "--contributor", owner.name)
        rework("label", "--import", "../labels.csv")
    save_a_report(Path("corpus/owner-0/projects/shop"))
    for folder in ("data", "preregistration"):
        shutil.copytree(ROOT / folder, folder, ignore=shutil.ignore_patterns("private"))


def save_a_report(folder):
    report = "I updated `src/app.py`."
    InventedLog("lead", agent_id="a1").prompt("Fix it.").edit("src/app.py").say(report).save(folder)
    log = InventedLog("lead").prompt("Have it fixed.")
    log.call("Task", {"prompt": "Fix it."}, report, details={"agentId": "a1"}).save(folder)
