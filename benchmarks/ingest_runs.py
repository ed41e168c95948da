"""Runs a command in a scratch home, and measures it."""

import os
import platform
import subprocess
import sys
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import psutil

REWORK = (sys.executable, "-m", "rework")
SAMPLE_SECONDS = 0.1


@dataclass(frozen=True)
class Run:
    seconds: float
    cpu_seconds: float
    megabytes: float  # The peak of the resident memory of the process and all below it.
    output: str

    def __str__(self) -> str:
        return f"{self.seconds:7.2f} s {self.cpu_seconds:7.2f} s CPU {self.megabytes:6.0f} MB"


def machine() -> str:
    return (
        f"{os.cpu_count()} cores, {psutil.virtual_memory().total >> 30} GiB, {platform.system()} "
        f"{platform.machine()}, Python {platform.python_version()}, "
        f"load {psutil.getloadavg()[0]:.1f}"
    )


def measure(command: tuple[object, ...], folder: Path, home: Path, **variables: object) -> Run:
    """The whole process, which sees no configuration but that in `home`."""
    home.mkdir(parents=True, exist_ok=True)
    kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    homes = {"HOME": home, "USERPROFILE": home, "CLAUDE_CONFIG_DIR": home / ".claude"}
    environment = {name: str(value) for name, value in (kept | homes | variables).items()}
    with tempfile.TemporaryFile() as output, ThreadPoolExecutor(1) as sampler:
        before, start = os.times(), time.perf_counter()
        process = subprocess.Popen(
            list(map(str, command)),
            cwd=folder,
            env=environment,
            stdin=subprocess.DEVNULL,
            stdout=output,
            stderr=output,
        )
        has_ended = threading.Event()
        peak = sampler.submit(_peak_bytes, process.pid, has_ended)
        try:
            process.wait()  # With a timeout it would poll, and add up to 0.05 s.
        finally:
            has_ended.set()
        seconds, after = time.perf_counter() - start, os.times()
        output.seek(0)
        text = output.read().decode("utf-8", "replace")
    if process.returncode:
        sys.exit(f"{command} failed:\n{text[-2000:]}")
    cpu = sum(after[2:4]) - sum(before[2:4])
    return Run(seconds, cpu, peak.result() / 1e6, text)


def _peak_bytes(pid: int, has_ended: threading.Event) -> int:
    peak = _resident_bytes(pid)
    while not has_ended.wait(SAMPLE_SECONDS):
        peak = max(peak, _resident_bytes(pid))
    return peak


def _resident_bytes(pid: int) -> int:
    total = 0
    with suppress(psutil.Error):
        parent = psutil.Process(pid)
        for process in (parent, *parent.children(recursive=True)):
            total += process.memory_info().rss
    return total


def new_study(scratch: Path) -> Path:
    study = Path(tempfile.mkdtemp(dir=scratch), "study")
    measure((*REWORK, "init", study), scratch, scratch / "home")
    return study
