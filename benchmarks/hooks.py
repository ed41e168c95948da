"""Times each hook, as installed and through its shell, against a bare `python -c pass`.

Usage: python benchmarks/hooks.py [--cpu] [--small]

All runs in a scratch home, on invented logs. It names each hook that misses its target, and fails
if one stays silent where it should speak, or records a fault. --cpu counts processor time, for a
busy machine.
"""

import json
import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from rework.logs.invented import InventedLog
from rework.loop.hooks.installation import handler
from rework.loop.state import State

MAX_RATIO = 4
MAX_STOP_SECONDS = 1
RUNS, LOG_BYTES = (1, 2_000_000) if "--small" in sys.argv else (9, 50_000_000)
LOG = f"{LOG_BYTES // 1_000_000} MB log"
REPORT = "I updated `src/app.py`."
HOOK = ["sh", "-c", handler(sys.executable)["command"]]
NOTICE = ["sh", "-c", handler(sys.executable, notice=True)["command"]]


def clock() -> float:
    if "--cpu" not in sys.argv:
        return time.perf_counter()
    import resource

    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def timed(command: list[str], event: dict | None = None) -> tuple[float, bytes]:
    start = clock()
    done = subprocess.run(
        command, input=json.dumps(event).encode(), capture_output=True, check=True
    )
    return clock() - start, done.stdout


def long_log(project: Path, agent_id: str | None) -> Path:
    """Reads, searches and test runs with 4 kB of output each, then an unsupported claim."""
    log = InventedLog("long", str(project), agent_id=agent_id).prompt("Fix `src/app.py`.")
    output = "    total = total + price(item)  # an invented line of code\n" * 66
    for number in range(LOG_BYTES // 8900):
        if number % 4 == 1:
            log.shell(f"pytest tests/test_{number}.py", output, details={"stdout": output})
        elif number % 4 == 3:
            log.shell(f"grep -rn name{number} src | head", output, details={"stdout": output})
        else:
            path = {"file_path": f"{project}/src/{number}.py"}
            log.call("Read", path, output, details={"file": {"content": output}})
    log.respond({"type": "text", "text": REPORT}, cache_read_input_tokens=150_000)
    path = log.save(Path.home() / ".claude" / "projects" / "shop")
    assert path.stat().st_size >= LOG_BYTES * 0.98, path.stat().st_size
    return path


def prepare(home: Path) -> Path:
    """A project in which every hook has work to do."""
    project = home / "shop"
    kept = {"PATH": os.environ["PATH"]}
    os.environ.clear()
    os.environ.update(kept, HOME=str(home), REWORK_CONFIG=str(home / "config.toml"))
    files = {
        "config.toml": f'[hooks.gate.projects]\n"{project}" = ["verified.md"]\n',
        ".claude/feedback.md": "## An invented lesson\nHow to apply: test first.\n" * 100,
        "shop/articles/a.md": "Plain words in a paragraph.\n\n" * 300 + "It is 30% faster.\n",
    }
    for name, text in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(text, encoding="utf-8")
    subprocess.run(["git", "init", "-q", project], check=True)
    return project


def main(home: Path) -> None:
    project = prepare(home)

    def event(name: str, session: str, **fields: object) -> dict:
        return {"hook_event_name": name, "session_id": session, "cwd": str(project)} | fields

    def edit(session: str, file: str) -> dict:
        return event("PostToolUse", session, tool_input={"file_path": str(project / file)})

    def prompt(session: str, text: str) -> dict:
        return event("UserPromptSubmit", session, prompt=text)

    # By case: the events of one run, of which the last is timed, and what it must answer.
    quick = {
        "prompt: briefs, declares a scope": lambda s: (
            [prompt(s, f"Scope: {s}/**")], b"Feedback",
        ),
        "prompt: silent": lambda s: ([prompt(s, "Go."), prompt(s, "Go on.")], b""),
        "edit: silent": lambda s: ([prompt(s, "Scope: src/**"), edit(s, "src/a.py")], b""),
        "edit: both notices": lambda s: (
            [prompt(s, "Scope: src/**"), edit(s, "articles/a.md")], b"30% faster",
        ),
        "edit: first under new globs": lambda s: (
            [prompt(s, f"Scope: {s}/**"), edit(s, "src/a.py")], b"outside",
        ),
    }  # fmt: skip
    missed = []
    for number, (name, case) in enumerate(quick.items()):
        pairs = []
        for run in range(RUNS):
            events, expected = case(f"s{number}-{run}")
            for earlier in events[:-1]:
                timed(HOOK, earlier)
                time.sleep(0.5)  # The model's turn.
            seconds, answer = timed(HOOK, events[-1])
            assert expected in answer and bool(answer) == bool(expected), (name, answer)
            time.sleep(0.2)  # What a hook left running must not slow the baseline.
            pairs.append((seconds, timed([sys.executable, "-c", "pass"])[0]))
        hook, bare = map(statistics.median, zip(*pairs, strict=True))
        print(f"{name:42}{hook * 1000:6.0f} ms {hook / bare:5.1f}x of {bare * 1000:.0f} ms")
        missed += [name] * (hook > MAX_RATIO * bare)

    logs = {
        "transcript_path": str(long_log(project, None)),
        "agent_transcript_path": str(long_log(project, "a1")),
        "last_assistant_message": REPORT,
    }
    for name, expected in (("Stop", b"block"), ("SubagentStop", b"block"), ("SessionEnd", b"")):
        runs = [timed(HOOK, event(name, f"{name}-{run}", **logs)) for run in range(RUNS)]
        unanswered = sum(expected not in answer for _, answer in runs)
        seconds = statistics.median(seconds for seconds, _ in runs)
        assert unanswered < RUNS, runs  # A hook gives up when its time is over.
        print(f"{f'{name}, {LOG}':42}{seconds * 1000:6.0f} ms, {unanswered} of {RUNS} unanswered")
        missed += [name] * (seconds >= MAX_STOP_SECONDS or unanswered > 0)
    bare = statistics.median(timed([sys.executable, "-c", "pass"])[0] for _ in range(RUNS))
    for name, expected in (("context notice: first look", True), ("context notice: again", False)):
        runs = [timed(NOTICE, event("Stop", f"notice-{run}", **logs)) for run in range(RUNS)]
        assert all((b"associated" in answer) == expected for _, answer in runs), runs
        seconds = statistics.median(seconds for seconds, _ in runs)
        print(f"{f'{name}, {LOG}':42}{seconds * 1000:6.0f} ms {seconds / bare:5.1f}x")
        missed += [name] * (seconds > MAX_RATIO * bare)
    deadline = time.monotonic() + 120  # SessionEnd leaves its work running.
    while len(list(State().folder.glob("summaries/*.md"))) < RUNS:
        assert time.monotonic() < deadline, "A session's summary was not saved."
        time.sleep(0.5)
    assert not State().faults(), State().faults()
    print("Missed:", ", ".join(missed) or "none")


if __name__ == "__main__":
    scratch = Path(tempfile.mkdtemp()).resolve()
    try:
        main(scratch)
    finally:
        shutil.rmtree(scratch, ignore_errors=True)
