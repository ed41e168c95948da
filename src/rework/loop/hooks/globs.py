"""`rework.scope.matcher` within a hook's time.

Importing pathspec alone would spend that time, so its translation of the globs is cached.
"""

import re
import sys
from collections.abc import Sequence
from contextlib import suppress

from rework.loop.hooks import background
from rework.loop.hooks.memory import cached, is_cached
from rework.loop.state import State


def matches(state: State, globs: Sequence[str], file: str) -> bool:
    """Whether a path matches, as in `.gitignore`. An absolute one starts at the root."""
    regexes = cached(state, _key(globs), lambda: _regexes(globs))
    # The last match decides; one of the file itself outranks any of a folder above it.
    ranked = [
        (not any(found.groupdict().values()), position, bool(includes))
        for position, (pattern, includes) in enumerate(regexes)
        if (found := re.search(pattern, file.lstrip("/")))
    ]
    return bool(ranked) and max(ranked)[-1]


def prepare(state: State, globs: Sequence[str]) -> None:
    """Have new globs translated in the background, while the model has yet to edit a file."""
    if not is_cached(state, _key(globs)):
        with suppress(OSError, ValueError):  # Then the first edit translates them.
            background.start("globs", *globs)


def _key(globs: Sequence[str]) -> str:
    return "\n".join(["globs", *globs])


def _regexes(globs: Sequence[str]) -> list[tuple[str, bool]]:
    from pathspec.patterns.gitignore.spec import GitIgnoreSpecPattern

    regexes = []
    for glob in globs:
        with suppress(ValueError, re.error):
            pattern = GitIgnoreSpecPattern(glob)
            if pattern.regex is not None:
                regexes.append((pattern.regex.pattern, bool(pattern.include)))
    return regexes


if __name__ == "__main__":
    matches(State(), sys.argv[1:], "")
