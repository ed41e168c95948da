"""Whether something that no reader knows may be a prompt or an edit, so that the user is told."""

import re
from typing import Any

_TELLING_FIELDS = re.compile(
    rb'"(?:prompt|message|content|text|changes|patch|\w*diff|file_?path)"\s*:\s*(?:"[^"]|[\[{])'
    rb'|"role"\s*:\s*"user"',
    re.IGNORECASE,
)
_PATH_ARGUMENTS = ("file_path", "filePath", "path", "relative_path", "file", "filename")
_WRITTEN_ARGUMENTS = (
    "content", "contents", "new_string", "new_str", "new_text", "file_text", "edits", "diff",
)  # fmt: skip
# People write tags too, but seldom around a whole message and with a name like a program's.
_WRAPPED = re.compile(r"<([a-z]+(?:[-_][a-z]+)+)[\s>]")


def may_matter(line: bytes) -> bool:
    """Whether an entry of an unknown type holds a text or names a change."""
    return bool(_TELLING_FIELDS.search(line))


def may_edit(arguments: dict[str, Any]) -> bool:
    """Whether a call of an unknown tool names a file and something to write to it."""
    names = arguments.keys()
    return "patch" in names or not (
        names.isdisjoint(_PATH_ARGUMENTS) or names.isdisjoint(_WRITTEN_ARGUMENTS)
    )


def wrapping_tag(prompt: str) -> str | None:
    """The tag around a whole prompt. It suggests that a client wrote it, and not the person."""
    match = _WRAPPED.match(prompt)
    return match[1] if match and prompt.endswith(f"</{match[1]}>") else None
