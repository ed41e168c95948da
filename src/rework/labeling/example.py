"""A dozen invented sessions, on which anyone can try the whole flow. They are never evidence."""

import tempfile
from collections.abc import Sequence
from datetime import timedelta
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from rework.files import read_toml
from rework.logs.invented import InventedLog
from rework.store.ingest import ingest
from rework.study import Study

_SCRIPTS = Path(__file__).with_name("example.toml")
_CLEAR = "<command-name>/clear</command-name>\n<command-args></command-args>"
_PAUSE = timedelta(minutes=4)
_READS_PER_TASK = 5
_EDITS_PER_FILE = 2


def add_example(study: Study) -> None:
    """Ingest the invented sessions, unlabelled."""
    with tempfile.TemporaryDirectory(prefix="rework-example-") as scratch:
        for log in example_logs():
            log.save(Path(scratch, "projects", log.cwd.replace("/", "-")))
        ingest(study, [Path(scratch)], contributor="invented", workers=1)


def example_logs() -> list[InventedLog]:
    scripts = read_toml(_SCRIPTS)
    return [
        _act_out(f"invented-{number:02}", session, scripts["projects"][session["project"]])
        for number, session in enumerate(scripts["sessions"], 1)
    ]


def _act_out(id: str, session: dict[str, Any], project: dict[str, Any]) -> InventedLog:
    log = InventedLog(id, f"/invented/{session['project']}", session["start"])
    for line in session["script"].strip().split("\n"):
        verb, _, text = line.partition(": ")
        match verb:
            case "you":
                log.clock += _PAUSE
                log.prompt(text)
            case "agent":
                log.say(text)
            case "work":
                _work(log, text.split(), project["files"], project["test"])
            case "run":
                log.shell(text)
            case "rejected":
                log.rejected_edit(*text.split(" ", 1))
            case "plan":
                log.prompt(f"Implement the following plan:\n\n{session['plan']}")
            case "interrupt":
                log.interrupt()
            case "clear":
                log.prompt(_CLEAR)
            case _:
                raise ValueError(f"{_SCRIPTS.name} has an unknown line: {line}")
    return log


def _work(log: InventedLog, files: Sequence[str], others: Sequence[str], test: str) -> None:
    """Look around, edit the files and run the tests: alike in every session, rework or not."""
    log.call("Grep", {"pattern": Path(files[0]).stem}, "\n".join(files))
    first = log.line % len(others)
    for file in islice(cycle(others), first, first + _READS_PER_TASK):
        log.read(file)
    for file in files:
        log.read(file)
        for _ in range(_EDITS_PER_FILE):
            log.edit(file)
    log.shell(test, "All tests passed.")
