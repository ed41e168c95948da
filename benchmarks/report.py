"""The processor time of `rework run` on the example study, kernels included.

Usage: python benchmarks/report.py [OTHER_REWORK ...]

Each further argument is the `rework` command of another installation, to be measured in the same
run. Each gets its own example study in a scratch home, with all three plans frozen and every
third session labelled rework. Not for Windows, which does not count the time of child processes.
"""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

from rework.asking.example import example_logs


def labels() -> str:
    rows = ["session_id,label,discovery_line,labelled_by"]
    for number, log in enumerate(example_logs()):
        answer = f"rework,{log.line}" if number % 3 == 0 else "normal,"
        rows.append(f"{log.session_id},{answer},model-invented")
    return "\n".join(rows)


def seconds_of(command: str, home: Path) -> float:
    """Of the second run, since the first fills the caches of fonts and bytecode."""
    variables = {"HOME": str(home), "PATH": os.environ["PATH"], "LANG": "C.UTF-8"}

    def rework(*words: str, folder: Path = home / "study") -> float:
        before = os.times()
        subprocess.run(
            [command, *words], cwd=folder, env=variables, check=True, input=b"", capture_output=True
        )
        after = os.times()
        return sum(after[2:4]) - sum(before[2:4])  # The children's, in user and system mode.

    (home / "labels.csv").write_text(labels(), encoding="utf-8")
    rework("init", "study", "--example", folder=home)
    for plan in ("01", "02", "03"):
        rework("freeze", plan)
    rework("label", "--import", "../labels.csv")
    rework("run")
    return rework("run")


def main() -> None:
    times = []
    for command in (str(Path(sys.executable).with_name("rework")), *sys.argv[1:]):
        with tempfile.TemporaryDirectory(prefix="rework-") as home:
            times.append(seconds_of(command, Path(home)))
        ratio = f"; this installation takes {times[0] / times[-1]:.2f} of that" * (len(times) > 1)
        print(f"{command}: {times[-1]:.1f} s{ratio}")


if __name__ == "__main__":
    main()
