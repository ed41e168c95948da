import pytest

from rework.privacy import is_private


@pytest.mark.parametrize(
    ("code", "shows_text"),
    [
        ('study.sql("from events")', False),
        ('!rework sql --shareable "from events"', False),
        ('study.sql("from events", text=True)', True),
        ('pl.read_parquet("../data/private/segments/*/events.parquet")', True),
        ('(Path.home() / ".claude" / "projects").glob("*/*.jsonl")', True),
        ('sqlite3.connect(Path.home() / ".local/share/opencode/opencode.db")', True),
        ("!rework show 0b7c2a51", True),
        ("from rework.logs.reader import read_log", True),
        ('!rework sql "select text from events"', True),
    ],
)
def test_a_notebook_that_opens_the_logs_is_private(code, shows_text):
    assert is_private({"cells": [{"cell_type": "code", "source": code}]}) == shows_text
