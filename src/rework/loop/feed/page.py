"""The feed as a file: JSON, or one page that loads nothing and runs nothing."""

import json
import re
from collections.abc import Callable
from pathlib import Path
from typing import Any

from rework.config import Config
from rework.errors import ReworkError
from rework.files import write_atomically
from rework.loop.feed.entries import FeedSettings, gather
from rework.loop.outputs import refuse_unrelated

_OPENING = re.compile(r'(?is)<!doctype html>.*<title>Recent work<|\{\s*"format": \d+,\s*"days":')


def refresh(warn: Callable[[str], object] = lambda warning: None) -> Path | None:
    """Write the feed to the file that [feed] names, if it names one."""
    config = Config()
    settings = config.table("feed", FeedSettings)
    if not settings.output:
        return None
    path = config.path.parent / Path(settings.output).expanduser()
    save(gather(with_projects(settings, config), (), warn), path)
    return path


def renew() -> None:
    """Write that file again if it is there, since something in it may have been forgotten."""
    config = Config()
    settings = config.table("feed", FeedSettings)
    path = config.path.parent / Path(settings.output).expanduser()
    if settings.output and path.is_file():
        save(gather(settings, (), lambda warning: None), path)


def with_projects(settings: FeedSettings, config: Config) -> FeedSettings:
    if not settings.projects:
        raise ReworkError(
            f"No project is chosen; pass --project DIR, or list feed.projects in {config.path}."
        )
    return settings


def save(feed: dict[str, Any], path: Path, *, as_json: bool = False) -> None:
    refuse_unrelated(path, "feed", _OPENING)
    is_json = as_json or path.suffix.lower() == ".json"
    write_atomically(path, json.dumps(feed, indent=2) + "\n" if is_json else page(feed))


def page(feed: dict[str, Any]) -> str:
    from rework import templating  # Only a feed that is a page waits for it.

    environment = templating.environment("rework.loop.feed", ".")
    return environment.get_template("page.html.j2").render(feed) + "\n"
