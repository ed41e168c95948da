import pytest

from rework.loop.hooks import background


@pytest.fixture(autouse=True)
def no_globs_in_the_background(monkeypatch):
    """In this process an edit translates its globs itself, which spares a process each time."""
    start = background.start
    monkeypatch.setattr(
        background,
        "start",
        lambda module, *given, **options: module == "globs" or start(module, *given, **options),
    )
