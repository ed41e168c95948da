"""What clients take from their model's API: blocks of text, arguments, times and a model's name."""

import re
from datetime import datetime
from functools import lru_cache
from typing import Annotated, Any

from msgspec import Meta, Struct

Count = Annotated[int, Meta(ge=0, lt=2**31)]
# Bedrock: us.anthropic.claude-opus-4-1-20250805-v1:0, alone or at the end of an ARN.
# Vertex: claude-opus-4-1@20250805, alone or at the end of a resource's path.
_HOSTED = re.compile(
    r"(?:.*/models/|(?:.*[/.])?(?:anthropic|openai)[./])?"
    r"(?P<name>(?:claude|gpt)-[a-z0-9.-]+?)"
    r"(?:-v\d+(?::\w+)*|-\d+:\d+)?(?:@(?:(?P<date>\d{8})|\w+))?(?:\[1m\])?"
)


class Block(Struct, gc=False):
    type: str | None = None
    text: str | None = None
    id: str | None = None
    name: str | None = None
    input: dict[str, Any] | None = None
    tool_use_id: str | None = None
    content: "str | list[Block | str] | None" = None
    is_error: bool | None = None


Content = str | list[Block | str] | None


def blocks_of(content: Content) -> list[Block]:
    if type(content) is list and len(content) == 1 and type(content[0]) is Block:
        return [content[0]]  # Nearly every entry, and twice as fast.
    parts = [content] if isinstance(content, str) else content or []
    return [Block("text", part) if isinstance(part, str) else part for part in parts]


def text_of(content: Content) -> str:
    if isinstance(content, str):
        return content
    return "\n".join(block.text for block in blocks_of(content) if block.text)


def has_image(content: Content) -> bool:
    return any(block.type in ("image", "local_image") for block in blocks_of(content))


def seconds_of(timestamp: str | None) -> float | None:
    """Since 1970. None if the log gives no time, or nonsense."""
    try:
        return datetime.fromisoformat(timestamp or "").timestamp()
    except (ValueError, OverflowError, OSError):
        return None


def string(arguments: dict[str, Any], *keys: str) -> str | None:
    """The first of some arguments that is text. Inputs are the model's, and unchecked."""
    for key in keys:
        if isinstance(value := arguments.get(key), str):
            return value
    return None


@lru_cache(maxsize=64)
def model_name(logged: str | None) -> str | None:
    match = _HOSTED.fullmatch(logged) if logged and len(logged) <= 300 else None
    return "-".join(filter(None, match.group("name", "date"))) if match else logged
