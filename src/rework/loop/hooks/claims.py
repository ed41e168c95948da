"""Sends a subagent back once when nothing supports its report that it changed files."""

import io
import re
import time
from pathlib import Path

from rework.errors import ReworkError
from rework.logs.reader import NotALog, normalize
from rework.loop.claims.evidence import Thread, check, threads_of
from rework.loop.hooks.occasion import TAG, Occasion, Reply, listed

_MAX_PROCESSOR_SECONDS = 0.75
_WAIT_SECONDS = 0.3  # For a log that lags.
_CALL = re.compile(rb'"type": ?"tool_use"')
_READING_CALL = re.compile(rb'"tool_use", ?"id": ?"([^"]+)", ?"name": ?"(?:Read|Grep|Glob)"')
_RESULT = re.compile(rb'"tool_use_id": ?"([^"]+)"')


class _Skimmed(io.BufferedReader):
    """A log without the lines of its reads and searches, which are most of a long one."""

    def __init__(self, path: Path) -> None:
        super().__init__(io.FileIO(path), buffer_size=2**20)
        self._skipped: set[bytes] = set()
        self._deadline = time.process_time() + _MAX_PROCESSOR_SECONDS

    def read(self, size: int | None = -1) -> bytes:
        while lines := self.readlines(size or -1):
            if time.process_time() > self._deadline:
                raise ReworkError(f"{self.name} is too long to check live; use `rework claims`.")
            if kept := b"".join(filter(self._matters, lines)):
                return kept
        return b""

    def _matters(self, line: bytes) -> bool:
        if (call := _READING_CALL.search(line)) and len(_CALL.findall(line)) == 1:
            self._skipped.add(call[1])
            return False
        results = _RESULT.findall(line)
        return not results or not self._skipped.issuperset(results)


def on_stop(occasion: Occasion) -> Reply | None:
    path = Path(occasion.text("agent_transcript_path")).expanduser()
    if occasion.fields.get("agent_type") == "":
        return None  # One of the client's own helpers, whose log may never exist.
    thread = _finished_thread(path, occasion.text("last_assistant_message"))
    if thread is None:
        return None
    result = check(
        thread, thread.task, thread.report, Path(occasion.text("cwd") or occasion.folder)
    )
    if result.answer != "unsupported":
        return None
    who = f"The subagent {listed([occasion.text('agent_type') or path.stem])}"
    is_first = occasion.memory.first_time("claim", occasion.text("agent_id") or path.name)
    if not is_first or occasion.fields.get("stop_hook_active"):
        return Reply(to_user=f"{TAG} {who} still reports a change, but {result.reason}.")
    return Reply(
        to_user=f"{TAG} {who} reported a change, but {result.reason}. It was sent back once.",
        # Its next reply replaces the report that the parent gets.
        block=f"{TAG} Your report says that files changed, but {result.reason}. Make the change, "
        "or say plainly that it was not made. Then give your whole report again, corrected.",
    )


def _finished_thread(path: Path, last_words: str) -> Thread | None:
    """The subagent's thread, once its log has caught up with its last words."""
    deadline = time.monotonic() + _WAIT_SECONDS
    size_read = 0
    while True:
        size = path.stat().st_size if path.is_file() else 0
        if size != size_read:
            size_read = size
            try:
                with _Skimmed(path) as stream:
                    log = normalize(stream, path.name)
            except NotALog:
                continue
            thread = threads_of(log).get(log.agent_id)
            if thread and thread.ends_with(last_words):
                return thread
        if time.monotonic() > deadline:
            break
        time.sleep(0.02)
    if not size:
        raise ReworkError(f"A subagent's log is missing, so its report went unchecked: {path}.")
    return None
