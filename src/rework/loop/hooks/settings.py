"""The table [hooks] of the loop's TOML file."""

from typing import NamedTuple


class FeedbackSettings(NamedTuple):
    enabled: bool = True
    file: str = ""
    entries: int = 3
    max_bytes: int = 2000


class Switch(NamedTuple):
    enabled: bool = True


class GuardSettings(NamedTuple):
    enabled: bool = True
    globs: tuple[str, ...] = ("articles/**/*.md",)
    figures: tuple[str, ...] = ()  # Regular expressions beside our own, as are the next.
    qualifiers: tuple[str, ...] = ()


class GateSettings(NamedTuple):
    enabled: bool = True
    max_blocks: int = 3
    projects: dict[str, tuple[str, ...]] = {}  # noqa: RUF012  # By folder: the reports it needs.


class HookSettings(NamedTuple):
    feedback: FeedbackSettings = FeedbackSettings()
    scope: Switch = Switch()
    guard: GuardSettings = GuardSettings()
    claims: Switch = Switch()
    gate: GateSettings = GateSettings()
    context: Switch = Switch()
