"""The one TOML file of settings. Hooks import this module and are timed, so it imports little.

Each table is a NamedTuple with defaults, defined in the module that uses it.
"""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, get_args, get_origin

from rework.errors import ReworkError, require_format
from rework.files import folder_from, read_toml

CONFIG_FORMAT = 1
TABLES = ("audit", "markers", "repair", "notify", "hooks", "feed", "suggest")
_EXPECTED = {
    bool: "true or false",
    int: "a whole number of 0 or more",
    float: "a number of 0 or more",
    str: "text in quotes",
    tuple: "a list",
}

Table = TypeVar("Table")


def config_file() -> Path:
    if named := os.environ.get("REWORK_CONFIG"):
        return Path(named).expanduser()
    return folder_from("XDG_CONFIG_HOME", "~/.config") / "rework" / "config.toml"


class Config:
    """The file, read once. Without one, every table has its defaults."""

    def __init__(self, read: Callable[[Path], dict[str, Any]] = read_toml) -> None:
        self.path = config_file()
        if os.environ.get("REWORK_CONFIG") and not self.path.exists():
            raise ReworkError(f"REWORK_CONFIG names {self.path}, which is missing; create it.")
        self._tables = dict(read(self.path)) if self.path.exists() else {}
        require_format(str(self.path), self._tables.pop("format", CONFIG_FORMAT), CONFIG_FORMAT)
        self._refuse_unknown("", self._tables, TABLES)

    def table(self, name: str, shape: type[Table]) -> Table:
        """A table as `shape`. The variable REWORK_TABLE_KEY overrides a key with a plain value.

        Fields may be bool, int, float, str, tuple[X, ...], dict[str, X] or another NamedTuple.
        """
        table = self._checked(name, self._tables.get(name, {}), shape)
        for key, kind in shape.__annotations__.items():
            variable = f"REWORK_{name}_{key}".upper()
            if kind in _EXPECTED and (text := os.environ.get(variable, "").strip()):
                table = table._replace(**{key: _from_variable(variable, text, kind)})
        return table  # type: ignore[no-any-return]

    def path_of(self, setting: str) -> Path:
        """A path that the file gives. A relative one starts at the file's folder."""
        return self.path.parent / Path(setting).expanduser()

    def _checked(self, key: str, value: object, kind: Any) -> Any:
        origin = get_origin(kind) or kind
        if origin is tuple and isinstance(value, list):
            return tuple(self._checked(key, item, get_args(kind)[0]) for item in value)
        if origin is dict and isinstance(value, dict):
            return {k: self._checked(f"{key}.{k}", v, get_args(kind)[1]) for k, v in value.items()}
        if hasattr(kind, "_fields") and isinstance(value, dict):
            self._refuse_unknown(f"{key}.", value, kind._fields)
            if missing := [k for k in kind._fields if k not in value | kind._field_defaults]:
                raise ReworkError(f"{self.path}: {key} has no {missing[0]}; add it.")
            kinds = kind.__annotations__
            return kind(**{k: self._checked(f"{key}.{k}", v, kinds[k]) for k, v in value.items()})
        if _fits(value, origin):
            return origin(value)
        # The value stays out of the message: it may be a webhook's URL.
        raise ReworkError(
            f"{self.path}: {key} must be {_EXPECTED.get(origin, 'a table')}; correct it."
        )

    def _refuse_unknown(self, prefix: str, table: dict[str, Any], known: tuple[str, ...]) -> None:
        for key in table:
            if key not in known:
                raise ReworkError(
                    f"{self.path}: {prefix}{key} is unknown; use one of {', '.join(known)}."
                )


def _fits(value: Any, kind: type) -> bool:
    if kind in (int, float):
        return type(value) in (int, kind) and 0 <= value < 1e18
    return kind in (bool, str) and type(value) is kind


def _from_variable(variable: str, text: str, kind: type) -> object:
    booleans = {"true": True, "1": True, "false": False, "0": False}
    try:
        value = booleans.get(text.lower()) if kind is bool else kind(text)
    except ValueError:
        value = None
    if not _fits(value, kind):
        raise ReworkError(f"{variable} must be {_EXPECTED[kind]}; correct or unset it.")
    return value
