"""The feed as a file: JSON, or one page that loads nothing and runs nothing."""

import json
import re
from collections.abc import Callable
from html import escape
from importlib.resources import files
from itertools import groupby
from pathlib import Path
from string import Template
from typing import Any

from rework.errors import ReworkError
from rework.files import write_atomically
from rework.loop.config import Config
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
    template = Template(files("rework.loop.feed").joinpath("page.html").read_text("utf-8"))
    return template.substitute(days=feed["days"], projects="".join(map(_section, feed["projects"])))


def _section(project: dict[str, Any]) -> str:
    days = [
        f"<h3>{escape(day)}</h3>\n<ol>\n{''.join(map(_item, entries))}</ol>\n"
        for day, entries in groupby(project["entries"], lambda entry: entry["time"][:10])
    ]
    body = "".join(days) or "<p>Nothing in this period.</p>\n"
    return f"<section>\n<h2>{escape(project['project'])}</h2>\n{body}</section>\n"


def _item(entry: dict[str, Any]) -> str:
    time, label = escape(entry["time"]), escape(entry["commit"] or "prompt")
    return (
        f'<li class="{entry["type"]}"><time datetime="{time}">{time[11:16]}</time> '
        f'<code>{label}</code> <span dir="auto">{escape(entry["text"])}</span></li>\n'
    )
