"""A process that cleans up after a command, however that ends: it outlives even SIGKILL.

Its argument is a folder. Each line of its input names the client that runs now, as `PID SECONDS`,
and an empty line says that none does. The input ends when the command does, on every system. It
runs as a script without site-packages, so it imports only the standard library.
"""

import os
import shutil
import signal
import subprocess
import sys
import threading
import time
from contextlib import suppress

_ATTEMPTS = 20  # A dying client may still write, and on Windows it still holds its folder.


def end_tree(pid: int) -> None:
    """End a client and all that it started. On Windows, npm's program is only a batch file."""
    with suppress(OSError):
        if sys.platform == "win32":
            subprocess.run(["taskkill", "/f", "/t", "/pid", str(pid)], capture_output=True)
        else:
            os.killpg(pid, signal.SIGKILL)


def _keep(folder: str) -> None:
    pid, limit = 0, None
    for line in sys.stdin:
        if limit:
            limit.cancel()
        pid, seconds = map(int, line.split() or (0, 0))
        if pid:  # A command that is suspended cannot hold its client to the limit.
            limit = threading.Timer(min(seconds, threading.TIMEOUT_MAX), end_tree, [pid])
            limit.daemon = True
            limit.start()
    if pid:
        end_tree(pid)
    for _ in range(_ATTEMPTS):
        shutil.rmtree(folder, ignore_errors=True)
        if not os.path.lexists(folder):
            return
        time.sleep(0.1)


if __name__ == "__main__":
    _keep(sys.argv[1])
