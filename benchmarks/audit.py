"""Derives the audit's event thresholds from a corpus, and times the audit against the ingest.

    python benchmarks/audit.py CORPUS

CORPUS has one folder for each contributor, each with a `projects/` folder of logs.
"""

import os
import subprocess
import sys
import time
from collections import Counter, defaultdict
from datetime import UTC, datetime
from pathlib import Path
from statistics import median, quantiles
from tempfile import TemporaryDirectory

from rework.loop.audit.activity import Logs
from rework.loop.audit.measure import EVENT_METRICS, AuditSettings
from rework.phrases import Phrases

ROUNDS = 3


def weekly_counts(contributor: Path) -> list[Counter[str]]:
    """The counts of each ISO week in which the contributor's agent responded."""
    activities = Logs(contributor, Phrases()).since(datetime(2000, 1, 1, tzinfo=UTC)).values()
    responses = {id: when for activity in activities for id, when in activity.responses.items()}
    weeks: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for when in responses.values():
        weeks[f"{when:%G-%V}"]["responses"] += 1
    for incident in {incident for activity in activities for incident in activity.incidents}:
        weeks[f"{incident.time:%G-%V}"][incident.metric] += 1
    return [counts for counts in weeks.values() if counts["responses"]]


def show_thresholds(contributors: list[Path]) -> None:
    weeks = [counts for contributor in contributors for counts in weekly_counts(contributor)]
    print(f"{len(weeks)} active weeks of {len(contributors)} contributors")
    for name in (*EVENT_METRICS, "responses"):
        values = [week[name] for week in weeks]
        cuts = quantiles(values, n=20, method="inclusive")
        line = f"{name}: total {sum(values)}, in {sum(map(bool, values))} weeks; "
        line += f"median {median(values):g}, 95th percentile {cuts[18]:.1f}, most {max(values)}"
        if name in EVENT_METRICS:
            threshold = getattr(AuditSettings(), name)
            line += f"; {sum(value > threshold for value in values)} weeks over {threshold}"
        print(line)


def seconds(home: Path, *arguments: object, folder: Path) -> tuple[float, float]:
    """The wall time, and the processor time with that of the workers."""
    variables = {"PATH": os.environ["PATH"], "HOME": str(home)}
    command = [sys.executable, "-m", "rework", *map(str, arguments)]
    start, used = time.perf_counter(), sum(os.times()[2:4])
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, check=False)
    if done.returncode not in (0, 3):
        sys.exit(done.stderr.decode())
    return time.perf_counter() - start, sum(os.times()[2:4]) - used


def show_times(contributors: list[Path]) -> None:
    audits, ingests = [], []
    for _ in range(ROUNDS):
        with TemporaryDirectory() as scratch:
            home = Path(scratch)
            (home / ".claude" / "projects").mkdir(parents=True)
            for contributor in contributors:
                (home / ".claude" / "projects" / contributor.name).symlink_to(contributor)
            seconds(home, "init", "study", folder=home)
            ingests.append(seconds(home, "ingest", *contributors, folder=home / "study"))
            audits.append(seconds(home, "audit", "--since", "2000-01-01", folder=home))
    walls = []
    for name, rounds in (("audit", audits), ("ingest", ingests)):
        wall, processor = map(median, zip(*rounds, strict=True))
        print(f"{name}: {wall:.1f} s, {processor:.1f} CPU-s (medians of {ROUNDS})")
        walls.append(wall)
    print(f"The audit takes {walls[0] / walls[1]:.2f}x the ingest's time, target 1x")


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    folders = sorted(path.parent for path in Path(sys.argv[1]).resolve().glob("*/projects"))
    if not folders:
        sys.exit(f"{sys.argv[1]} has no contributor's folder with `projects/` in it.")
    show_thresholds(folders)
    show_times(folders)
