"""Writes invented Claude Code logs, for the example study and for tests. Never evidence."""

import json
from datetime import datetime, timedelta
from pathlib import Path
from typing import Any, Self

from rework.files import write_atomically

CONTEXT = 20_000
REJECTION = "The user doesn't want to proceed with this tool use."


class InventedLog:
    """A log built one entry at a time. Each of `say`, `read`, `edit`, `call`… is one step."""

    def __init__(
        self,
        session_id: str = "invented-1",
        cwd: str = "/invented/shop",
        start: str = "2026-01-05T09:00:00Z",
        agent_id: str | None = None,
    ) -> None:
        self.session_id = session_id
        self.cwd = cwd
        self.agent_id = agent_id
        self.clock = datetime.fromisoformat(start)
        self.entries: list[dict[str, Any]] = []

    @property
    def line(self) -> int:
        """The number of the last line written."""
        return len(self.entries)

    def _id(self, prefix: str) -> str:
        return f"{prefix}-{self.agent_id or self.session_id}-{self.line + 1}"

    def add(self, type: str, **fields: Any) -> Self:
        self.clock += timedelta(seconds=5)
        entry = {
            "type": type,
            "uuid": self._id("uuid"),
            "parentUuid": self.entries[-1].get("uuid") if self.entries else None,
            "sessionId": self.session_id,
            "timestamp": self.clock.strftime("%Y-%m-%dT%H:%M:%S.000Z"),
            "cwd": self.cwd,
            "version": "2.1.100",
            "isSidechain": self.agent_id is not None,
        }
        agent = {"agentId": self.agent_id} if self.agent_id else {}
        self.entries.append(entry | agent | fields)
        return self

    def prompt(self, content: str | list[Any], **fields: Any) -> Self:
        return self.add("user", message={"role": "user", "content": content}, **fields)

    def respond(
        self, *blocks: dict[str, Any], id: str | None = None, tokens: int = 100, **usage: int
    ) -> Self:
        message = {
            "id": id or self._id("msg"),
            "role": "assistant",
            "model": "invented-model",
            "content": list(blocks),
            "usage": {
                "input_tokens": 0,
                "output_tokens": tokens,
                "cache_read_input_tokens": CONTEXT,
            }
            | usage,
        }
        return self.add("assistant", message=message)

    def say(self, text: str, tokens: int = 100) -> Self:
        return self.respond({"type": "text", "text": text}, tokens=tokens)

    def call(
        self,
        tool: str,
        input: dict[str, Any],
        result: str = "ok",
        *,
        is_error: bool = False,
        details: object = None,
        tokens: int = 100,
    ) -> Self:
        """A call and its result: two lines. `details` is the entry's `toolUseResult`."""
        id = self._id("call")
        self.respond({"type": "tool_use", "id": id, "name": tool, "input": input}, tokens=tokens)
        block = {"type": "tool_result", "tool_use_id": id, "content": result, "is_error": is_error}
        return self.prompt([block], toolUseResult=details)

    def _path(self, file: str) -> str:
        return file if file.startswith("/") or ":" in file else f"{self.cwd}/{file}"

    def read(self, file: str, **range: int) -> Self:
        return self.call("Read", {"file_path": self._path(file)} | range)

    def edit(self, file: str, old: str = "old", new: str = "new", **options: Any) -> Self:
        change = {"file_path": self._path(file), "old_string": old, "new_string": new}
        return self.call("Edit", change, **options)

    def write(self, file: str, content: str = "new", **options: Any) -> Self:
        return self.call("Write", {"file_path": self._path(file), "content": content}, **options)

    def shell(self, command: str, result: str = "ok", **options: Any) -> Self:
        return self.call("Bash", {"command": command}, result, **options)

    def rejected_edit(self, file: str, feedback: str = "") -> Self:
        said = f" To tell you how to proceed, the user said:\n{feedback}" if feedback else ""
        return self.edit(file, result=REJECTION + said, is_error=True)

    def approved_plan(self, plan: str) -> Self:
        return self.call("ExitPlanMode", {"plan": plan}, "User has approved your plan.")

    def interrupt(self) -> Self:
        return self.prompt("[Request interrupted by user]")

    def compact(self) -> Self:
        self.add("system", subtype="compact_boundary")
        return self.prompt("This session is being continued. A summary.", isCompactSummary=True)

    def to_bytes(self) -> bytes:
        lines = (json.dumps(entry, ensure_ascii=False) + "\n" for entry in self.entries)
        return "".join(lines).encode("utf-8", "backslashreplace")

    def save(self, folder: Path) -> Path:
        """Write the log into a project's folder, where the client would put it."""
        path = folder / f"{self.session_id}.jsonl"
        if self.agent_id:
            path = folder / self.session_id / "subagents" / f"agent-{self.agent_id}.jsonl"
        write_atomically(path, self.to_bytes())
        return path
