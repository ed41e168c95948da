"""One name for a model, whichever cloud served it."""

import re
from functools import lru_cache

# Bedrock: us.anthropic.claude-opus-4-1-20250805-v1:0, alone or at the end of an ARN.
# Vertex: claude-opus-4-1@20250805, alone or at the end of a resource's path.
_HOSTED = re.compile(
    r"(?:.*/models/|(?:.*[/.])?(?:anthropic|openai)[./])?"
    r"(?P<name>(?:claude|gpt)-[a-z0-9.-]+?)"
    r"(?:-v\d+(?::\w+)*|-\d+:\d+)?(?:@(?:(?P<date>\d{8})|\w+))?(?:\[1m\])?"
)


@lru_cache(maxsize=64)
def model_name(logged: str | None) -> str | None:
    match = _HOSTED.fullmatch(logged) if logged and len(logged) <= 300 else None
    return "-".join(filter(None, match.group("name", "date"))) if match else logged
