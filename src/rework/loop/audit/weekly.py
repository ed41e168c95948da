"""The weekly job's chores around the audit. One that fails stops none of the others."""

import subprocess
import sys
from pathlib import Path

from rework.loop.state import State

_MAX_SECONDS = 3_600


def run_chore(state: State, *arguments: str, folder: Path | None = None) -> None:
    """Run a `rework` command. A failure is recorded as a fault, which the audit shows."""
    try:
        done = subprocess.run(
            [sys.executable, "-P", "-m", "rework", *arguments],
            cwd=folder,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_MAX_SECONDS,
            check=False,
        )
    except (OSError, subprocess.TimeoutExpired) as error:
        cause = str(error)
    else:
        if done.returncode == 0:
            return
        cause = done.stderr.decode(errors="replace").strip().rpartition("\n")[2]
    state.record_fault("weekly-job", f"`rework {' '.join(arguments)}` failed: {cause}")
