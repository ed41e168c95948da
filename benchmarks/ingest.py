"""Times `rework ingest` beside ccusage and agentsview, then on more and on larger logs.

    python benchmarks/ingest.py CORPUS [--parts peers,tenfold,large] [--repeats 3]

CORPUS is any folder with Claude Code logs under `projects` folders. All three tools read the same
copy of them, from a scratch home. `peers` needs npm; `tenfold` needs 13 times the corpus in space.
"""

import argparse
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from ingest_runs import REWORK, Run, machine, measure, new_study

CCUSAGE = "ccusage@20.0.24"
AGENTSVIEW = "agentsview==0.46.1"
LARGE_BYTES = 500_000_000
SESSION_ID = re.compile(rb'"sessionId": ?"([^"]{8,})"')


def copy_logs(corpus: Path, projects: Path, copy: int | None = None) -> None:
    """Gather the logs in one `projects` folder. A numbered copy has ids of its own."""
    for number, folder in enumerate(sorted(corpus.glob("**/projects"))):
        for log in folder.rglob("*.jsonl"):
            name, data = f"{number}{log.relative_to(folder).as_posix()}".encode(), log.read_bytes()
            if copy is not None:
                for id in set(SESSION_ID.findall(data)):
                    fresh = b"%x" % copy + id[1:]
                    name, data = name.replace(id, fresh), data.replace(id, fresh)
                name, data = b"%d-" % copy + name, data.replace(b'"msg_', b'"msg_%d' % copy)
            target = projects / name.decode()
            target.parent.mkdir(parents=True, exist_ok=True)
            target.write_bytes(data)


def median(runs: list[Run]) -> Run:
    return sorted(runs, key=lambda run: run.seconds)[len(runs) // 2]


def ingest_twice(logs: Path, scratch: Path) -> tuple[Run, Run]:
    """Into a new study, and then again with nothing changed."""
    study = new_study(scratch)
    cold, again = (measure((*REWORK, "ingest", logs), study, scratch / "home") for _ in range(2))
    shutil.rmtree(study, ignore_errors=True)
    return cold, again


def install_peers(folder: Path) -> tuple[Path, Path]:
    npm = shutil.which("npm") or sys.exit("The part `peers` needs npm.")
    subprocess.run([npm, "install", "--silent", "--prefix", folder, CCUSAGE], check=True)
    pip = [sys.executable, "-m", "pip", "install", "-q", "--target", folder / "python", AGENTSVIEW]
    subprocess.run(pip, check=True)
    # The binary itself, so that the start of its Python launcher is not counted against it.
    agentsview = next(folder.glob("python/agentsview/bin/agentsview*"))
    agentsview.chmod(0o755)
    return folder / "node_modules/.bin/ccusage", agentsview


def peer_runs(config: Path, scratch: Path) -> dict[str, Callable[[], Run]]:
    ccusage, agentsview = install_peers(scratch / "peers")
    sums = (ccusage, "claude", "session", "--offline", "--json")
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
        "ccusage": lambda: measure(sums, scratch, scratch / "home", CLAUDE_CONFIG_DIR=config),
        "agentsview": lambda: sync(afresh=True),
        "agentsview, again": lambda: sync(afresh=False),
    }


def in_rounds(config: Path, scratch: Path, repeats: int, with_peers: bool) -> dict[str, Run]:
    """The tools take turns, so that a machine whose speed drifts treats them alike."""
    peers = peer_runs(config, scratch) if with_peers else {}
    rounds = [
        dict(zip(("ingest", "ingest, again"), ingest_twice(config, scratch), strict=True))
        | {name: run() for name, run in peers.items()}
        for _ in range(repeats)
    ]
    medians = {name: median([runs[name] for runs in rounds]) for name in rounds[0]}
    for name, run in medians.items():
        own = medians["ingest, again" if name.endswith("again") else "ingest"]
        ratio = f"  ingest takes {own.seconds / run.seconds:.2f}x" * (name in peers)
        print(f"{name:18} {run}{ratio}", flush=True)
    return medians


def tenfold(corpus: Path, scratch: Path, cold: Run) -> None:
    for copy in range(10):
        copy_logs(corpus, scratch / "tenfold/projects", copy)
    run, _ = ingest_twice(scratch / "tenfold", scratch)
    shutil.rmtree(scratch / "tenfold")
    print(f"ten times the logs {run}  {run.seconds / cold.seconds:.1f}x the time")
    print(f"  {run.output.partition('Ingested: ')[2].splitlines()[0]}")


def large(config: Path, scratch: Path) -> None:
    """The sessions one after another, as if they were one."""
    path = scratch / "one-large-session.jsonl"
    with path.open("wb") as file:
        for log in sorted(config.glob("projects/*/*.jsonl")):
            if file.tell() < LARGE_BYTES and not log.name.startswith("agent-"):
                file.write(SESSION_ID.sub(b'"sessionId":"one-large-session"', log.read_bytes()))
    run, _ = ingest_twice(path, scratch)
    print(f"one {path.stat().st_size / 1e6:.0f} MB log     {run}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("corpus", type=Path)
    parser.add_argument("--parts", default="peers,tenfold,large")
    parser.add_argument("--repeats", type=int, default=3, help="the median is reported")
    options = parser.parse_args()
    print(machine())
    with tempfile.TemporaryDirectory(prefix="rework-benchmark-") as folder:
        scratch, config = Path(folder), Path(folder, "config")
        copy_logs(options.corpus, config / "projects")
        sizes = [log.stat().st_size for log in config.rglob("*.jsonl")]
        if not sizes:
            sys.exit(f"No log in a `projects` folder under {options.corpus}.")
        print(f"{len(sizes)} Claude Code logs, {sum(sizes) / 1e6:.0f} MB, warm page cache")
        cold = in_rounds(config, scratch, options.repeats, "peers" in options.parts)["ingest"]
        if "tenfold" in options.parts:
            tenfold(options.corpus, scratch, cold)
        if "large" in options.parts:
            large(config, scratch)


if __name__ == "__main__":
    main()
