"""The other tools that the benchmarks time. Each is installed into `.peers` when first needed."""

import shutil
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from ingest_runs import Run, measure

PEERS = Path(__file__).resolve().parents[1] / ".peers"
CCUSAGE = "ccusage@20.0.24"
AGENTSVIEW = "agentsview==0.46.1"


def ccusage() -> Path:
    if not (command := PEERS / "node_modules/.bin/ccusage").exists():
        npm = shutil.which("npm") or sys.exit("Installing ccusage needs npm.")
        subprocess.run([npm, "install", "--silent", "--prefix", PEERS, CCUSAGE], check=True)
    return command


def ccusage_runs(config: Path, scratch: Path) -> dict[str, Callable[[], Run]]:
    sums = (ccusage(), "claude", "session", "--offline", "--json")
    return {"ccusage": lambda: measure(sums, scratch, scratch / "home", CLAUDE_CONFIG_DIR=config)}


def agentsview_runs(config: Path, scratch: Path) -> dict[str, Callable[[], Run]]:
    if not (PEERS / "python").exists():
        pip = [sys.executable, "-m", "pip", "install", "-q", "--target", PEERS / "python"]
        subprocess.run([*pip, AGENTSVIEW], check=True)
    # The binary itself, so that the start of its Python launcher is not counted against it.
    agentsview = next(PEERS.glob("python/agentsview/bin/agentsview*"))
    agentsview.chmod(0o755)
    home = scratch / "agentsview-home"
    settings = {
        "CLAUDE_PROJECTS_DIR": config / "projects",
        "AGENTSVIEW_NO_DAEMON": 1,
        "AGENTSVIEW_TELEMETRY_ENABLED": 0,
        "AGENTSVIEW_DISABLE_UPDATE_CHECK": 1,
    }

    def sync(*, afresh: bool) -> Run:
        if afresh:
            shutil.rmtree(home, ignore_errors=True)
        return measure((agentsview, "sync"), scratch, home, **settings)

    return {
        "agentsview": lambda: sync(afresh=True),
        "agentsview, again": lambda: sync(afresh=False),
    }


if __name__ == "__main__":
    ccusage()  # For the tests, whose cleaned environment has no settings for npm.
