import io
import json

import pytest

from rework.logs.invented import InventedLog
from rework.logs.reader import normalize


@pytest.fixture
def log():
    return InventedLog()


@pytest.fixture(scope="session")
def read():
    """Normalizes an invented log, a list of records, or bytes."""

    def normalized(source, name="log.jsonl", **options):
        if isinstance(source, list):
            source = "".join(json.dumps(record) + "\n" for record in source).encode()
        data = source if isinstance(source, bytes) else source.to_bytes()
        return normalize(io.BytesIO(data), name, **options)

    return normalized
