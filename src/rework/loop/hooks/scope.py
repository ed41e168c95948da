"""Notes the scope that a prompt declares, and the first edit of each file outside it.

Importing pathspec alone would spend a hook's time, so its translation of the globs is cached.
"""

import re
import sys
from collections.abc import Sequence
from contextlib import suppress

from rework.loop.hooks.memory import cached, is_cached
from rework.loop.hooks.occasion import TAG, Occasion, Reply, listed, start_in_background
from rework.loop.state import State


def on_prompt(occasion: Occasion) -> None:
    if "scope" not in occasion.text("prompt").lower():
        return
    from rework.scope import declared_scope

    if globs := declared_scope(occasion.prompt or ""):
        occasion.memory.write("scope", {"globs": globs})
        prepare(occasion.state, occasion.in_project_terms(globs))


def on_edit(occasion: Occasion) -> Reply | None:
    globs = occasion.memory.read("scope").get("globs")
    if not globs or not (file := occasion.edited_file):
        return None
    if matches(occasion.state, occasion.in_project_terms(globs), file):
        return None
    if not occasion.memory.first_time("outside", "\n".join([file, *globs])):
        return None
    notice = f"{TAG} {listed([file])} is outside the scope that the user declared: {listed(globs)}."
    return Reply(to_model=notice, to_user=notice)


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
            start_in_background("scope", *globs)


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
