"""Starts work that takes longer than a hook has, in a process that the client does not wait for."""

import os
import sys
from contextlib import suppress


def start(module: str, *arguments: str, wait_seconds: float = 0) -> None:
    command = [sys.executable, "-E", "-P", "-m", f"{__package__}.{module}", *arguments]
    if sys.platform != "win32" and not wait_seconds:  # This spares importing subprocess.
        quiet = [(os.POSIX_SPAWN_OPEN, stream, os.devnull, os.O_RDWR, 0) for stream in range(3)]
        os.posix_spawn(sys.executable, command, os.environ, file_actions=quiet)
        return
    import subprocess

    process = subprocess.Popen(
        command,
        stdin=subprocess.DEVNULL,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
        # Detached, a venv's launcher would have no console, and its child would open one.
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    with suppress(subprocess.TimeoutExpired):
        process.wait(wait_seconds)
