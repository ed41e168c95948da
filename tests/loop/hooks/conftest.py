import pytest

from rework.loop.hooks import scope


@pytest.fixture(autouse=True)
def no_globs_in_the_background(monkeypatch):
    """In this process an edit translates its globs itself, which spares a process each time."""
    monkeypatch.setattr(scope, "start_in_background", lambda *_: None)
