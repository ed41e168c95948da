"""Times the served page: its first question beside ccusage, and each next one in Chromium.

    python benchmarks/page.py [CORPUS] [--parts first,next] [--copies 10] [--answers 40]

CORPUS is any folder with Claude Code logs under `projects` folders. Without one it is the invented
example, which only shows that the benchmark runs. `first` needs npm, and `next` Chromium.
"""

import argparse
import os
import shutil
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from urllib.request import ProxyHandler, build_opener

from ingest import copy_logs
from ingest_runs import REWORK, machine, measure
from peers import ccusage_runs
from playwright.sync_api import sync_playwright

from rework.asking.example import example_logs

FIRST_TARGET = 2.0  # Times ccusage's time.
NEXT_TARGET = 150  # Milliseconds.
# From the key to the frame that has the next question.
ANSWER = """key => new Promise(done => {
  const turn = () => document.getElementById("dialogue").dataset.turn;
  const before = turn(), start = performance.now();
  const look = () =>
    turn() === before ? requestAnimationFrame(look) : done(performance.now() - start);
  if (!document.getElementById(`key-${key}`)) key = "1";
  document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
  requestAnimationFrame(look);
})"""


@contextmanager
def served(home: Path, config: Path) -> Iterator[str]:
    kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    homes = {"HOME": str(home), "USERPROFILE": str(home), "CLAUDE_CONFIG_DIR": str(config)}
    with subprocess.Popen(
        [*REWORK, "review", "--serve"], cwd=home, env=kept | homes, encoding="utf-8",
        stdout=subprocess.PIPE, stderr=subprocess.DEVNULL,
    ) as server:  # fmt: skip
        try:
            yield server.stdout.readline().strip()
        finally:
            server.terminate()


def first_question(config: Path, scratch: Path) -> float:
    """Seconds from the command to a page with a question, where there was no study."""
    start, opener = time.perf_counter(), build_opener(ProxyHandler({}))
    with served(Path(tempfile.mkdtemp(dir=scratch)), config) as address:
        while b'id="key-y"' not in opener.open(address).read():
            time.sleep(0.05)
        return time.perf_counter() - start


def first(corpus: Path, scratch: Path, repeats: int) -> None:
    copy_logs(corpus, (config := scratch / "config") / "projects")
    ccusage = ccusage_runs(config, scratch)["ccusage"]
    rounds = [(first_question(config, scratch), ccusage().seconds) for _ in range(repeats)]
    ours, theirs = map(median, zip(*rounds, strict=True))
    print(
        f"first question {ours:.2f} s, ccusage {theirs:.2f} s: {ours / theirs:.2f}x, "
        f"target {FIRST_TARGET}x"
    )


def fill(home: Path, corpus: Path, copies: int) -> None:
    """One copy at a time, since ten at once take much room."""
    projects = home / ".claude/projects"
    for copy in range(copies):
        copy_logs(corpus, projects, copy)
        measure((*REWORK, "review", "--json") if not copy else (*REWORK, "ingest"), home, home)
        shutil.rmtree(projects)
    projects.mkdir()


def next_questions(home: Path, answers: int) -> None:
    """Each answer comes as soon as the page takes one, while it still makes the last's figures."""
    with served(home, home / ".claude") as address, sync_playwright() as playwright:
        chromium = shutil.which("chromium") or shutil.which("chromium-browser")
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.set_default_timeout(600_000)
        page.goto(address)
        scope, times = page.locator(".scope").inner_text(), []
        for number in range(answers):
            page.locator("#dialogue .answer[aria-disabled=false]").first.wait_for()
            times.append(page.evaluate(ANSWER, "n" if number % 4 else "y"))
    print(
        f"next question ({scope}): median {median(times):.0f} ms, most {max(times):.0f} ms, "
        f"{sum(each > NEXT_TARGET for each in times)} of {answers} over {NEXT_TARGET} ms"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("corpus", type=Path, nargs="?")
    parser.add_argument("--parts", default="first,next")
    parser.add_argument("--copies", type=int, default=1, choices=range(1, 17))
    parser.add_argument("--answers", type=int, default=40)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    if not (parts := set(arguments.parts.split(","))) <= {"first", "next"}:
        sys.exit("The parts are first and next.")
    print(machine())
    with tempfile.TemporaryDirectory(prefix="rework-benchmark-") as folder:
        scratch = Path(folder)
        corpus = arguments.corpus or scratch / "example"
        for log in () if arguments.corpus else example_logs():
            log.save(corpus / "projects/invented")
        if "first" in parts:
            first(corpus, scratch, arguments.repeats)
        if "next" in parts:
            fill(scratch / "home", corpus, arguments.copies)
            next_questions(scratch / "home", arguments.answers)


if __name__ == "__main__":
    main()
