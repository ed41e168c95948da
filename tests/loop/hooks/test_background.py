import subprocess
from unittest.mock import Mock

from rework.loop.hooks.occasion import start_in_background


def test_work_in_the_background_opens_no_console_on_windows(monkeypatch):
    monkeypatch.setattr(subprocess, "CREATE_NO_WINDOW", 0x08000000, raising=False)
    monkeypatch.setattr(subprocess, "DETACHED_PROCESS", 0x8, raising=False)
    monkeypatch.setattr(subprocess, "Popen", popen := Mock())
    start_in_background("ending", wait_seconds=0.1)
    assert popen.call_args.kwargs["creationflags"] == subprocess.CREATE_NO_WINDOW
