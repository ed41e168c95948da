"""Times `rework ingest` beside ccusage and agentsview, then on more and on larger logs.

    python benchmarks/ingest.py CORPUS [--parts ccusage,agentsview,git,tenfold,large]

CORPUS is any folder with Claude Code logs under `projects` folders. All three tools read the same
copy of them, from a scratch home. `ccusage` needs npm, and `tenfold` 13 times the corpus's space.
"""

import argparse
import json
import re
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from itertools import product
from pathlib import Path

from ingest_runs import REWORK, Run, machine, measure, new_study
from peers import agentsview_runs, ccusage_runs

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


def ingest_with_summary(logs: Path, scratch: Path) -> Run:
    """As in a terminal, where it also says whether a study is feasible."""
    study = new_study(scratch)
    run = measure((*REWORK, "ingest", "--summary", logs), study, scratch / "home")
    shutil.rmtree(study, ignore_errors=True)
    return run


def in_rounds(
    config: Path, scratch: Path, repeats: int, peers: dict[str, Callable[[], Run]]
) -> dict[str, Run]:
    """The tools take turns, so that a machine whose speed drifts treats them alike."""
    rounds = [
        dict(zip(("ingest", "ingest, again"), ingest_twice(config, scratch), strict=True))
        | {name: run() for name, run in peers.items()}
        | {"ingest --summary": ingest_with_summary(config, scratch)}
        for _ in range(repeats)
    ]
    medians = {name: median([runs[name] for runs in rounds]) for name in rounds[0]}
    for name, run in medians.items():
        own = medians["ingest, again" if name.endswith("again") else "ingest"]
        ratio = f"  ingest takes {own.seconds / run.seconds:.2f}x" * (name in peers)
        if name == "ccusage":
            ratio += f", with the summary {medians['ingest --summary'].seconds / run.seconds:.2f}x"
        print(f"{name:18} {run}{ratio}", flush=True)
    return medians


def from_git(config: Path, scratch: Path) -> None:
    """A fifth of the sessions, each at three checkpoints as the Entire tool would keep them."""
    repository = scratch / "checkpoints.git"
    subprocess.run(["git", "init", "--quiet", "--bare", repository], check=True)
    logs = [log for log in sorted(config.glob("projects/*/*.jsonl")) if "agent-" not in log.name]
    importing = ["git", "-C", repository, "-c", "pack.compression=1", "fast-import", "--quiet"]
    with subprocess.Popen(importing, stdin=subprocess.PIPE) as git:
        for log, third in product(logs[::5], (1, 2, 3)):
            lines = log.read_bytes().splitlines(keepends=True)
            files = {
                "metadata.json": json.dumps({"session_id": log.stem}).encode(),
                "full.jsonl": b"".join(lines[: len(lines) * third // 3]),
            }
            git.stdin.write(b"commit refs/heads/entire/checkpoints/v1\n")
            git.stdin.write(b"committer Ana <ana@example.com> 0 +0000\ndata 0\n")
            for name, data in files.items():
                path = f"{log.stem[:2]}/{log.stem[2:]}-{third}/0/{name}"
                git.stdin.write(f"M 644 inline {path}\ndata {len(data)}\n".encode() + data)
    megabytes = sum(log.stat().st_size for log in logs[::5]) / 1e6
    cold, again = ingest_twice(repository, scratch)
    print(f"from git           {cold}  {len(logs[::5])} sessions, {megabytes:.0f} MB")
    print(f"from git, again    {again}")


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
    parser.add_argument("--parts", default="ccusage,agentsview,git,tenfold,large")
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
        peers = {}
        for name, runs in (("ccusage", ccusage_runs), ("agentsview", agentsview_runs)):
            if name in options.parts:
                peers |= runs(config, scratch)
        cold = in_rounds(config, scratch, options.repeats, peers)["ingest"]
        if "git" in options.parts:
            from_git(config, scratch)
        if "tenfold" in options.parts:
            tenfold(options.corpus, scratch, cold)
        if "large" in options.parts:
            large(config, scratch)


if __name__ == "__main__":
    main()
