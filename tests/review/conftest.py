import json

import pytest


@pytest.fixture
def keep(home):
    """Puts logs where the client would."""
    return lambda *logs: [log.save(home / ".claude/projects/shop") for log in logs]


@pytest.fixture
def review(rework):
    return lambda *words: json.loads(rework("review", "--json", *words).stdout)
