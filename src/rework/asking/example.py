"""Invented sessions, enough to try the whole flow up to a verdict. They are never evidence."""

import tempfile
from collections.abc import Sequence
from datetime import timedelta
from itertools import cycle, islice
from pathlib import Path
from random import Random
from typing import Any

from rework.files import read_toml
from rework.logs.invented import InventedLog
from rework.store.ingest import ingest
from rework.study import Study

_SCRIPTS = Path(__file__).with_name("example.toml")
_CLEAR = "<command-name>/clear</command-name>\n<command-args></command-args>"
_PAUSE = timedelta(minutes=4)
_ROUNDS_PER_TASK = 5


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
    chance = Random(id)
    for line in session["script"].strip().split("\n"):
        verb, _, text = line.partition(": ")
        match verb:
            case "you":
                log.clock += _PAUSE
                log.prompt(text)
            case "agent":
                log.say(text)
            case "work":
                _work(log, text.split(), project["files"], project["test"], chance)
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


def _work(
    log: InventedLog, files: Sequence[str], others: Sequence[str], test: str, chance: Random
) -> None:
    """Read around, edit the files and run the tests, for long enough that every metric has a score.

    The amounts are drawn by chance, the same way in every session, so no metric foretells rework.
    """
    log.call("Grep", {"pattern": Path(files[0]).stem}, "\n".join(files))
    for file in islice(cycle(files), _ROUNDS_PER_TASK):
        for other in chance.sample(others, chance.randint(0, 2)):
            log.read(other, offset=chance.choice((1, 80, 160)), limit=80)
        log.read(file).edit(file, tokens=round(chance.lognormvariate(6, 1.3)))
        log.shell(test, "All tests passed.")
