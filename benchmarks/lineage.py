"""Measures time and memory on invented sessions that all edit the same few files.

    python benchmarks/lineage.py [--sessions 300,3000] [--commands export,run] [--keep FOLDER]

Each session makes 30 edits to seven files, and all sessions lie within the 14 days that `lineage`
looks back. Every edit removes a line of the session before, and one that all sessions write.
"""

import argparse
import tempfile
from datetime import UTC, datetime, timedelta
from pathlib import Path

from ingest_runs import REWORK, Run, machine, measure, new_study

from rework.logs.invented import InventedLog

EDITS, FILES, DAYS = 30, 7, 13
ARGUMENTS = {"export": ("export", "bundle.zip"), "run": ("run",)}


def write_logs(folder: Path, sessions: int) -> None:
    folder.mkdir(parents=True)
    for number in range(sessions):
        start = datetime(2026, 1, 5, tzinfo=UTC) + timedelta(days=DAYS) * number / sessions
        log = InventedLog(f"invented-{number:06}", start=start.isoformat())
        for edit in range(EDITS):
            if edit % 10 == 0:
                log.prompt("Change the next part")
            old = f"price_{edit} = lookup({number - 1})\nis_enabled_{edit} = {number % 2 == 1}"
            new = f"price_{edit} = lookup({number})\nis_enabled_{edit} = {number % 2 == 0}"
            log.edit(f"src/part_{edit % FILES}.py", old, new)
            if edit % 10 == 9:
                log.say("Done.")
        (folder / f"{log.session_id}.jsonl").write_bytes(log.to_bytes())


def runs_on(sessions: int, commands: list[str], scratch: Path) -> dict[str, Run]:
    logs, home = scratch / f"logs-{sessions}", scratch / "home"
    write_logs(logs, sessions)
    study = new_study(scratch)
    runs = {"ingest": measure((*REWORK, "ingest", logs), study, home)}
    return runs | {name: measure((*REWORK, *ARGUMENTS[name]), study, home) for name in commands}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--sessions", default="300,3000")
    parser.add_argument("--commands", default="export,run")
    parser.add_argument("--keep", type=Path, help="leave the logs and studies in this new folder")
    options = parser.parse_args()
    print(machine())
    first: dict[str, Run] = {}
    with tempfile.TemporaryDirectory(prefix="rework-benchmark-") as folder:
        for sessions in map(int, options.sessions.split(",")):
            runs = runs_on(sessions, options.commands.split(","), options.keep or Path(folder))
            for name, run in runs.items():
                ratio = run.seconds / first.setdefault(name, run).seconds
                print(f"{sessions:6,} sessions, {name:7} {run}  {ratio:.1f}x the first", flush=True)


if __name__ == "__main__":
    main()
