from datetime import timedelta

import pytest

from rework.logs.claude import instructions
from rework.loop.audit import audit
from tests.loop.audit.setups import Setup


@pytest.fixture
def setup(home, monkeypatch):
    monkeypatch.setattr(instructions, "MANAGED_FOLDER", home / "managed")
    return Setup(home)


@pytest.fixture
def days_ago(monkeypatch):
    """Sets the audit's clock back by so many days."""
    real = audit.current_time
    return lambda days: monkeypatch.setattr(audit, "current_time", lambda: real() - timedelta(days))
