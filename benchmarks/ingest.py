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


def beside_peers(config: Path, scratch: Path, repeats: int, cold: Run, again: Run) -> None:
    ccusage, agentsview = install_peers(scratch / "peers")
    sums = (ccusage, "claude", "session", "--offline", "--json")
    summed = median(
        [measure(sums, scratch, scratch / "home", CLAUDE_CONFIG_DIR=config) for _ in range(repeats)]
    )
    settings = {
        "CLAUDE_PROJECTS_DIR": config / "projects",
        "AGENTSVIEW_NO_DAEMON": 1,
        "AGENTSVIEW_TELEMETRY_ENABLED": 0,
        "AGENTSVIEW_DISABLE_UPDATE_CHECK": 1,
    }
    synced, *resyncs = (
        measure((agentsview, "sync"), scratch, scratch / "agentsview-home", **settings)
        for _ in range(1 + repeats)
    )
    resynced = median(resyncs)
    print(f"ccusage            {summed}  ingest takes {cold.seconds / summed.seconds:.1f}x")
    print(f"agentsview         {synced}  ingest is {synced.seconds / cold.seconds:.1f}x as fast")
    print(f"agentsview, again  {resynced}  ingest takes {again.seconds / resynced.seconds:.1f}x")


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
        pairs = [ingest_twice(config, scratch) for _ in range(options.repeats)]
        cold, again = (median(list(runs)) for runs in zip(*pairs, strict=True))
        print(f"ingest             {cold}\ningest, again      {again}", flush=True)
        if "peers" in options.parts:
            beside_peers(config, scratch, options.repeats, cold, again)
        if "tenfold" in options.parts:
            tenfold(options.corpus, scratch, cold)
        if "large" in options.parts:
            large(config, scratch)


if __name__ == "__main__":
    main()
