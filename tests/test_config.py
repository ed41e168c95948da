from typing import NamedTuple

import pytest

from rework.config import Config
from rework.errors import ReworkError
from tests.loop.audit.setups import write


class Inner(NamedTuple):
    name: str


class Shape(NamedTuple):
    count: int = 1
    share: float = 0.5
    on: bool = True
    globs: tuple[str, ...] = ()
    inner: dict[str, Inner] = {}  # noqa: RUF012


@pytest.fixture
def read(home):
    def read(content):
        write(home / ".config" / "rework" / "config.toml", content)
        return Config().table("audit", Shape)

    return read


def test_no_file_means_defaults():
    assert Config().table("audit", Shape) == Shape()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_values_are_read_as_saved(read, encoding):
    text = '[audit]\r\ncount = 4\r\nshare = 1\r\nglobs = ["é"]\r\ninner.a.name = "x"\r\n'
    assert read(text.encode(encoding)) == Shape(4, 1.0, True, ("é",), {"a": Inner("x")})


def test_a_variable_overrides_the_file(read, monkeypatch):
    monkeypatch.setenv("REWORK_AUDIT_COUNT", "0")
    monkeypatch.setenv("REWORK_AUDIT_ON", "false")
    assert read("[audit]\ncount = 4") == Shape(count=0, on=False)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("[audit", "not valid TOML"),
        ("[adit]", "adit is unknown; use one of audit"),
        ("audit = 3", "audit must be a table"),
        ("[audit]\ncuont = 1", "audit.cuont is unknown; use one of count"),
        ("[audit]\ncount = true", "audit.count must be a whole number"),
        ("[audit]\ncount = -1", "audit.count must be a whole number"),
        ("[audit]\nshare = nan", "audit.share must be a number"),
        ("[audit]\nglobs = 'a'", "audit.globs must be a list"),
        ("[audit.inner.a]", "audit.inner.a has no name"),
        ("format = 2", "format version 2"),
    ],
)
def test_a_slip_is_named(read, text, message):
    with pytest.raises(ReworkError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("variable", "text"), [("REWORK_AUDIT_COUNT", "many"), ("REWORK_CONFIG", "missing.toml")]
)
def test_a_bad_variable_is_named(monkeypatch, variable, text):
    monkeypatch.setenv(variable, text)
    with pytest.raises(ReworkError, match=variable):
        Config().table("audit", Shape)
