"""Recent prompts and commits of chosen projects, with secrets masked."""

from rework.loop.feed.page import refresh

__all__ = ["refresh"]
