"""The scope that a person declares in a prompt, read alike by the normalizer and the live hook."""

import re
from collections.abc import Callable, Sequence

_FENCE = re.compile(r"^[ \t]*(```|~~~).*?(?:^[ \t]*\1|\Z)", re.DOTALL | re.MULTILINE)
_DECLARATION = re.compile(r"^[ \t]*scope[ \t]*[:：][ \t]*(\S.*)$", re.IGNORECASE | re.MULTILINE)
_ITEM = re.compile(r"`([^`]+)`|\"([^\"]+)\"|([^\s,;、，]+)")
_PATH_LIKE = re.compile(r"[/*]|\.\w+$")
_MAX_GLOBS = 100
_MAX_STARS = 8  # More would let one glob take exponential time to match.


def declared_scope(prompt: str) -> list[str]:
    """The globs of a prompt's last `Scope: src/auth/**, tests/auth/**` line, if it has one.

    A line of prose ("Scope: only the login page") declares nothing, nor does one in a code fence.
    """
    if "scope" not in prompt.lower():
        return []
    for line in reversed(_DECLARATION.findall(_FENCE.sub("", prompt))):
        globs = [_glob("".join(groups)) for groups in _ITEM.findall(line)]
        is_list = len(globs) == len(re.split("[,;、，]", line.strip(" \t\r,;")))
        paths = [glob for glob in globs if _PATH_LIKE.search(glob)]
        if paths and (is_list or paths == globs):
            return [glob for glob in globs if glob and glob.count("*") <= _MAX_STARS][:_MAX_GLOBS]
    return []


def _glob(item: str) -> str:
    glob = item.strip().replace("\\", "/").removeprefix("@").removeprefix("./")
    return glob.rstrip(".")


def matcher(globs: Sequence[str]) -> Callable[[str], bool]:
    """Tells whether a project-relative path with forward slashes matches, as in `.gitignore`."""
    from pathspec import GitIgnoreSpec  # Slow to import, and most prompts declare nothing.

    valid = []
    for glob in globs:
        try:
            GitIgnoreSpec.from_lines([glob])
        except (ValueError, re.error):
            continue
        valid.append(glob)
    return GitIgnoreSpec.from_lines(valid).match_file
