"""Brings what earlier sessions learned into this one, and takes stock when it ends."""

import re
from collections.abc import Callable
from itertools import pairwise
from pathlib import Path

from rework.config import Config
from rework.errors import ReworkError
from rework.files import read_text
from rework.logs.locations import config_folder
from rework.loop.hooks.markdown import heading, prose_lines
from rework.loop.hooks.occasion import TAG, FeedbackSettings, Occasion, Reply, start_in_background
from rework.loop.state import pending_verifications
from rework.text import printable

TEMPLATE = """\
# Feedback

<!--
Add an entry at the end whenever the agent should do something differently.
Each session is told the title and the "How to apply" line of the last three.
A fourth displaces the first; end a title with "(paused)" to leave out that one instead.

## 2026-01-31 A migration was edited after it had shipped
Why: the staging database had already run the old version.
How to apply: never change a merged migration; add a new one.
-->
"""
PAUSED = "(paused)"  # At the end of an entry's title, it makes room for an older entry.
_ADVICE = re.compile(r"[-*+>#_\s]*how to apply[*_\s]*(?:[:：][*_]*|$)(.*)", re.IGNORECASE)
_CLIENT_LIMIT = 9000  # The client swaps a context of 10,000 characters for a preview.
_MAX_PENDING = 10  # More would cut the feedback down to stubs.
_PARAGRAPH_LEVEL = 8  # Below every heading.
_MAX_FILE_BYTES = 5_000_000
_MIN_LINE_BYTES = 40
_ENDING_SECONDS = 0.6  # The client gives all SessionEnd hooks together 1.5 seconds.


def on_start(occasion: Occasion) -> Reply | None:
    if occasion.text("source") in ("clear", "compact"):  # The earlier copy has left the context.
        occasion.memory.forget("note")
    return _brief(occasion)


def on_prompt(occasion: Occasion) -> Reply | None:
    return _brief(occasion) if occasion.prompt is not None else None


def on_end(occasion: Occasion) -> None:
    """Take stock in a process that may outlive this one: a long log takes longer than we have."""
    session = occasion.text("session_id"), occasion.text("transcript_path")
    start_in_background("ending", *session, wait_seconds=_ENDING_SECONDS)


def _brief(occasion: Occasion) -> Reply | None:
    """The notes that are not in this session's context yet."""
    notes = [
        note
        for source in (_findings, _feedback, _pending)
        for note in _or_nothing(source, occasion)
        if occasion.memory.first_time("note", note)
    ]
    budget = min(occasion.settings.feedback.max_bytes, _CLIENT_LIMIT)
    return Reply(to_model=within_budget("\n".join(notes).splitlines(), budget)) if notes else None


def _or_nothing(source: Callable[[Occasion], list[str]], occasion: Occasion) -> list[str]:
    try:
        return source(occasion)
    except (OSError, ReworkError) as error:
        occasion.state.record_fault("feedback", error)
        return []


def _findings(occasion: Occasion) -> list[str]:
    count = occasion.state.open_findings()
    return [f"Open audit findings: {count} (`rework audit findings` lists them)."] if count else []


def _feedback(occasion: Occasion) -> list[str]:
    settings = occasion.settings.feedback
    path = feedback_file(occasion.config, settings)
    if not path.is_file():
        if settings.file:
            raise ReworkError(f"hooks.feedback.file names {path}, which is missing; create it.")
        return []
    if path.stat().st_size > _MAX_FILE_BYTES:
        raise ReworkError(f"{path} is over {_MAX_FILE_BYTES:,} bytes; move old entries out of it.")
    return [
        f"Feedback: {title}" + (f"\nHow to apply: {advice}" if advice else "")
        for title, advice in told_entries(read_text(path, "replace"), settings)
    ]


def _pending(occasion: Occasion) -> list[str]:
    pending = pending_verifications(occasion.config, occasion.state)
    notes = [f"Pending verification: {line.removeprefix('- ')}" for line in pending[:_MAX_PENDING]]
    if rest := len(pending) - len(notes):
        notes.append(f"Pending verifications: {rest} more.")
    return notes


def feedback_file(config: Config, settings: FeedbackSettings) -> Path:
    if settings.file:
        return config.path_of(settings.file)
    places = [config_folder() / "feedback.md", config_folder() / "memory" / "feedback.md"]
    return next(filter(Path.exists, places), places[0])


def told_entries(text: str, settings: FeedbackSettings) -> list[tuple[str, str]]:
    """Those that a session is told, newest first."""
    return unpaused_entries(text)[::-1][: settings.entries]


def unpaused_entries(text: str) -> list[tuple[str, str]]:
    return [entry for entry in entries(text) if not entry[0].endswith(PAUSED)]


def entries(text: str) -> list[tuple[str, str]]:
    """The title and the "How to apply" line of each entry, oldest first."""
    spaced = pairwise(["", *prose_lines(text)])
    lines = [(line.strip(), not above.strip() or line[:2] == "- ") for above, line in spaced]
    lines = [(" ".join(line.split()), opens_block) for line, opens_block in lines if line]
    titles: list[tuple[int, str]] = []
    advice: list[tuple[int, str]] = []  # With the number of titles before it.
    for (line, opens_block), (following, _) in pairwise([*lines, ("", False)]):
        if "apply" in line.lower() and (match := _ADVICE.match(line)):
            below = "" if heading(following) else following.removeprefix("- ")
            advice.append((len(titles), match[1].strip() or below))
        elif title := heading(line):
            titles.append(title)
        elif opens_block and line.strip("-*_= ") and not line.lstrip("-*_ ").startswith("Why"):
            titles.append((_PARAGRAPH_LEVEL, line.removeprefix("- ")))
    # Entries are at the highest level, below the file's own title, that parts all the advice.
    levels = [*range(2, _PARAGRAPH_LEVEL), *((1, _PARAGRAPH_LEVEL) if advice else ())]
    used = {level for level, _ in titles}
    readings = [_entries_at(level, titles, advice) for level in levels if level in used]
    return max(readings, key=lambda found: sum(bool(how) for _, how in found), default=[])


def _entries_at(
    level: int, titles: list[tuple[int, str]], advice: list[tuple[int, str]]
) -> list[tuple[str, str]]:
    first_advice = dict(reversed(advice))
    found: list[tuple[str, str]] = []
    for number, (own_level, title) in enumerate(titles, 1):
        if own_level == level:
            found.append((title, ""))
        if found and not found[-1][1]:
            found[-1] = found[-1][0], first_advice.get(number, "")
    return found


def within_budget(lines: list[str], budget: int) -> str:
    """The lines under an opening. The longest are cut first, and only then the last dropped."""
    opening = f"{TAG} The user's notes from earlier sessions, newest first:"
    room = budget - len(opening)
    encoded = [printable(line).encode() for line in lines[: max(room, 0) // _MIN_LINE_BYTES]]
    if not encoded:
        return ""
    limit = room
    for done, size in enumerate(sorted(map(len, encoded))):
        limit = room // (len(encoded) - done) - 1
        if size > limit:
            break
        room -= size + 1
    cut = [
        line.decode() if len(line) <= limit else line[: limit - 3].decode(errors="ignore") + "…"
        for line in encoded
    ]
    return "\n".join([opening, *cut])
