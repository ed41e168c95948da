"""Which notebooks may show text from the logs. They are never exported, or saved with outputs."""

import re
from collections.abc import Mapping
from typing import Any

_SHOWS_TEXT = re.compile(
    r"rework\.labeling|from\s+rework\s+import[^\n]*labeling|\.sql\(.*\btext\s*=\s*True"
    r"|data[/\\]+private|\.private\b|\.(?:claude|codex|copilot|pi)[/\\\"']"
    r"|share[/\\]+opencode|opencode\w*\.db|rework\.(?:logs|asking|review)\b"
    r"|\brework (?:sql(?! --shareable)|claims|digest|events|feed|review|show)\b(?!`)",
    re.DOTALL,
)


def is_private(notebook: Mapping[str, Any]) -> bool:
    """It is marked so, imports labeling, asks a query for text, or opens the logs otherwise."""
    settings = notebook.get("metadata", {}).get("rework")
    cells = (cell for cell in notebook.get("cells", ()) if cell.get("cell_type") == "code")
    is_marked = isinstance(settings, dict) and bool(settings.get("private"))
    return is_marked or any(_SHOWS_TEXT.search("".join(cell["source"])) for cell in cells)
