"""Tells the person, never the model, when a session's context has become large.

No event gives the size at the end of a turn, so it is read from the end of the session's log.
"""

import json
import os
from pathlib import Path
from typing import Any

from rework.associations import ASSOCIATIONS, LARGE_CONTEXT
from rework.loop.hooks.occasion import TAG, Occasion, Reply

_MAX_BYTES = 4_000_000  # Of the log's end. A turn seldom writes more.
_FIRST_BYTES = 1_000_000  # A first look needs only the latest size.
_INPUTS = ("input_tokens", "cache_creation_input_tokens", "cache_read_input_tokens")
_SIDE_REQUESTS = ("advisor_message", "compaction")


def on_start(occasion: Occasion) -> Reply | None:
    """A resumed or forked session is told its size. A fork's log is still empty then."""
    size = occasion.fields.get("context_tokens")
    return _notice(occasion, [size]) if isinstance(size, int) and size else None


def on_stop(occasion: Occasion) -> Reply | None:
    path = Path(occasion.text("transcript_path")).expanduser()
    if not path.is_file():
        return None  # The session keeps no log.
    lines, end = _lines_since(path, occasion.memory.read("context").get("end", 0))
    occasion.memory.write("context", {"end": end})
    return _notice(occasion, _sizes(lines))


def _notice(occasion: Occasion, sizes: list[int | None]) -> Reply | None:
    """The sizes are those since the last event, oldest first."""
    if any(size and size <= LARGE_CONTEXT for size in sizes):
        occasion.memory.forget("large")
    size = sizes[-1] if sizes else None
    if not size or size <= LARGE_CONTEXT or not occasion.memory.first_time("large", ""):
        return None
    found = ASSOCIATIONS["large_context"]
    return Reply(
        to_user=f"{TAG} The context holds {size:,} tokens. Over {LARGE_CONTEXT:,} is associated "
        f"with work being redone more often, by {found}; whether a fresh session helps is untested."
    )


def _lines_since(path: Path, start: int) -> tuple[list[bytes], int]:
    """The whole lines after an offset, and where they end. The last may still be half written."""
    with path.open("rb") as file:
        size = file.seek(0, os.SEEK_END)
        most = _MAX_BYTES if start else _FIRST_BYTES
        start = file.seek(max(start if start <= size else 0, size - most))
        whole, newline, _ = file.read().rpartition(b"\n")
    return whole.split(b"\n"), start + len(whole + newline)


def _sizes(lines: list[bytes]) -> list[int | None]:
    """The context of each main-thread response. After a compaction, it is unknown."""
    sizes: list[int | None] = []
    served = set()  # Responses in which the server ran a tool, and whose usage is a sum.
    for line in lines:
        if b'"usage"' not in line and b'"compact_boundary"' not in line:
            continue
        try:
            entry = json.loads(line.decode("utf-8-sig", "replace"))
        except ValueError:
            continue
        if entry.get("isSidechain"):
            continue
        if entry.get("subtype") == "compact_boundary":
            sizes.append(None)
        elif entry.get("type") == "assistant":
            message = entry["message"]
            if any(block.get("type") == "server_tool_use" for block in _blocks(message)):
                served.add(message.get("id"))
            usage = message.get("usage") or {}
            own = [one for one in usage.get("iterations") or () if _is_own(one)]
            if not own and message.get("id") in served:
                sizes.append(None)
            elif size := _input(own[-1] if own else usage):
                sizes.append(size)
    return sizes


def _blocks(message: dict[str, Any]) -> list[dict[str, Any]]:
    content = message.get("content")
    return content if isinstance(content, list) else []


def _is_own(request: dict[str, Any]) -> bool:
    return request.get("type") not in _SIDE_REQUESTS and _input(request) > 0


def _input(usage: dict[str, Any]) -> int:
    return sum(usage.get(name) or 0 for name in _INPUTS)
