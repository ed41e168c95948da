"""Recent prompts and commits of chosen projects, masked: as JSON, or a page that runs nothing."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any, NamedTuple

from rework import templating
from rework.changes import checksum_at
from rework.config import Config
from rework.errors import ReworkError
from rework.files import refuse_unrelated, write_atomically
from rework.logs.events import Log
from rework.logs.reader import recent_logs
from rework.loop.forgetting import FEEDS, forgotten_marks, remembered
from rework.loop.state import State
from rework.loop.worktree import git
from rework.masking import masked_line
from rework.store.forgotten import is_forgotten_folder
from rework.text import printable

FEED_FORMAT = 1
_MAX_TEXT = 400
_MAX_DAYS = 15_000
_COMMIT_LINE = re.compile(r"^\[[^\]\n]{1,200} ([0-9a-f]{7,40})\] (.+)$", re.MULTILINE)
_OPENING = re.compile(r'(?is)<!doctype html>.*<title>Recent work<|\{\s*"format": \d+,\s*"days":')


class FeedSettings(NamedTuple):
    """The table [feed]."""

    projects: tuple[str, ...] = ()
    days: int = 7
    limit: int = 100  # Entries for each project.
    output: str = ""


class FeedEntry(NamedTuple):
    time: str  # UTC, as 2026-01-31T09:30:00Z.
    type: str
    text: str
    commit: str | None = None


class Feed(NamedTuple):
    as_json: dict[str, Any]
    sources: list[str]  # Its sessions and projects' folders, by which `rework forget` knows it.


def gather(settings: FeedSettings, paths: Sequence[Path], warn: Callable[[str], object]) -> Feed:
    """A project is chosen by its folder, or by that folder's name alone."""
    since = datetime.now(UTC) - timedelta(days=min(settings.days, _MAX_DAYS))
    folders = {choice: _folder(choice) for choice in settings.projects}
    entries: dict[str, set[FeedEntry]] = defaultdict(set, {f: set() for f in folders.values() if f})
    names = {choice for choice, folder in folders.items() if folder is None}
    forgotten, sources = forgotten_marks(), []
    for log in recent_logs(paths, since, warn):
        if remembered(log, forgotten) and log.project and log.agent_id is None:
            project = _folder(log.project) or log.project
            if project in entries or _name(project) in names:
                entries[project].update(_logged(log))
                sources.append(log.session_id)
    for choice in sorted(names - set(map(_name, entries))):
        warn(f"No recent log is of a project named {choice}; check the name, or give its folder.")
    for choice, folder in folders.items():
        if folder and not entries[folder] and not os.path.isdir(folder):
            warn(f"{choice} is no folder, and no recent log is of it; check the path.")
    projects = []
    for project in sorted(entries, key=lambda project: (_name(project), project)):
        if any(is_forgotten_folder(marks, project) for marks in forgotten):
            continue
        # Git knows of commits that no log shows, and a log of those whose folder is gone.
        known = {entry.commit: entry for entry in sorted(entries[project]) if entry.commit}
        known |= {entry.commit or "": entry for entry in _committed(Path(project), since)}
        found = [*known.values(), *(entry for entry in entries[project] if not entry.commit)]
        recent = sorted((entry for entry in found if entry.time >= _stamp(since)), reverse=True)
        shown = [entry._replace(text=_safe(entry.text)) for entry in recent[: settings.limit]]
        projects.append({"project": _safe(_name(project)), "entries": [e._asdict() for e in shown]})
        sources.append(project)
    return Feed({"format": FEED_FORMAT, "days": settings.days, "projects": projects}, sources)


def _folder(choice: str) -> str | None:
    """The real path, if this is a path and not a bare name."""
    is_path = choice in (".", "..", "~") or "/" in choice or os.sep in choice
    return Path(os.path.realpath(os.path.expanduser(choice))).as_posix() if is_path else None


def _name(project: str) -> str:
    return re.split(r"[/\\]", project)[-1]


def _stamp(moment: datetime) -> str:
    return moment.strftime("%Y-%m-%dT%H:%M:%SZ")


def _safe(text: str) -> str:
    home = str(Path.home())
    plain = printable(text)  # First, since an escape could hide the home folder too.
    return masked_line(plain.replace(home, "~") if len(home) > 1 else plain, _MAX_TEXT)


def _logged(log: Log) -> Iterator[FeedEntry]:
    commits = {event.call_id for event in log.events if "commit" in (event.command_classes or ())}
    for event in log.events:
        if event.timestamp and event.text:
            time = event.timestamp[:19] + "Z"
            if event.is_prompt and event.origin == "human" and event.agent_id is None:
                yield FeedEntry(time, "prompt", event.text)
            elif event.type == "tool_result" and event.call_id in commits:
                for commit, subject in _COMMIT_LINE.findall(event.text):
                    yield FeedEntry(time, "commit", subject, commit[:7])


def _committed(folder: Path, since: datetime) -> Iterator[FeedEntry]:
    """The user's own commits on local branches. Without an identity, those of a sole author."""
    email = (git(folder, "config", "user.email") or "").strip()
    options = ("--branches", "--no-show-signature", f"--since={_stamp(since)}", "-z")
    commits = git(folder, "log", *options, "--format=%ct%n%H%n%ae%n%s", "--", ".") or ""
    entries = [entry.split("\n", 3) for entry in commits.split("\0") if entry]
    authors = {author.lower() for _, _, author, _ in entries}
    for seconds, commit, author, subject in entries:
        if author.lower() == email.lower() or (not email and len(authors) == 1):
            time = _stamp(datetime.fromtimestamp(int(seconds), UTC))
            yield FeedEntry(time, "commit", subject, commit[:7])


def refresh(warn: Callable[[str], object] = lambda warning: None) -> Path | None:
    """Write the feed to the file that [feed] names, if it names one."""
    config = Config()
    settings = config.table("feed", FeedSettings)
    if not settings.output:
        return None
    path = config.path_of(settings.output)
    save(gather(with_projects(settings, config), (), warn), path)
    return path


def renew() -> None:
    """Write that file again if it is there, since something in it may have been forgotten."""
    config = Config()
    settings = config.table("feed", FeedSettings)
    path = config.path_of(settings.output)
    if settings.output and path.is_file():
        save(gather(settings, (), lambda warning: None), path)


def with_projects(settings: FeedSettings, config: Config) -> FeedSettings:
    if not settings.projects:
        raise ReworkError(
            f"No project is chosen; pass --project DIR, or list feed.projects in {config.path}."
        )
    return settings


def save(feed: Feed, path: Path, *, as_json: bool = False) -> None:
    refuse_unrelated(path, "feed", _OPENING)
    if as_json or path.suffix.lower() == ".json":
        text = json.dumps(feed.as_json, indent=2)
    else:
        text = (
            templating.environment("rework.loop", ".")
            .get_template("feed.html.j2")
            .render(feed.as_json)
        )
    write_atomically(path, text + "\n")
    with (state := State()).locked():
        written = {os.path.realpath(path): (checksum_at(path), feed.sources)}
        state.write(FEEDS, {"feeds": state.read(FEEDS).get("feeds", {}) | written})
