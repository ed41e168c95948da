"""Times a first `rework review` beside a cold ingest, and a second one beside ccusage.

    python benchmarks/review_speed.py CORPUS [--repeats 3]

CORPUS is any folder with Claude Code logs under `projects` folders. It needs npm.
"""

import argparse
import tempfile
from pathlib import Path
from statistics import median

from ingest import copy_logs
from ingest_runs import REWORK, Run, machine, measure, new_study
from peers import ccusage_runs

TARGETS = (("first review", "cold ingest", 1.5), ("second review", "ccusage", 1.0))


def one_round(config: Path, scratch: Path) -> dict[str, Run]:
    """The tools take turns, so that a machine whose speed drifts treats them alike."""
    home, study = Path(tempfile.mkdtemp(dir=scratch)), new_study(scratch)
    commands = {
        "cold ingest": ((*REWORK, "ingest"), study),
        "first review": ((*REWORK, "review", "--no-open"), home),
        "second review": ((*REWORK, "review", "--no-open"), home),
    }
    return {
        name: measure(command, folder, home, CLAUDE_CONFIG_DIR=config)
        for name, (command, folder) in commands.items()
    } | {"ccusage": ccusage_runs(config, scratch)["ccusage"]()}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory(prefix="rework-benchmark-") as folder:
        scratch = Path(folder)
        copy_logs(arguments.corpus, scratch / "config/projects")
        rounds = [one_round(scratch / "config", scratch) for _ in range(arguments.repeats)]
    seconds = {name: median(runs[name].seconds for runs in rounds) for name in rounds[0]}
    cpu = {name: median(runs[name].cpu_seconds for runs in rounds) for name in rounds[0]}
    print(machine())
    for ours, other, most in TARGETS:
        print(
            f"{ours} {seconds[ours]:.2f} s ({cpu[ours]:.2f} CPU), {other} {seconds[other]:.2f} s "
            f"({cpu[other]:.2f} CPU): {seconds[ours] / seconds[other]:.2f}x "
            f"({cpu[ours] / cpu[other]:.2f}x CPU), target {most}x"
        )


if __name__ == "__main__":
    main()
