"""Reads the log of a subagent that has just stopped, within a hook's time."""

import io
import re
import time
from pathlib import Path

from rework.errors import ReworkError
from rework.logs.lines import NotALog
from rework.logs.reader import normalize
from rework.loop.claims.evidence import Thread, threads_of

_MAX_PROCESSOR_SECONDS = 0.75
_WAIT_SECONDS = 0.6  # For a log that lags.
_CALL = re.compile(rb'"type": ?"tool_use"')
_READING_COMMAND = rb"(?:grep|rg|ls|cat|head|tail|wc)\b[\w ./*=:,'-]*+"
_READING_CALL = re.compile(
    rb'"tool_use", ?"id": ?"([^"]+)", ?"name": ?"(?:Read|Grep|Glob'
    rb'|Bash", ?"input": ?\{"command": ?"%b(?:\| *%b)*+)"' % (_READING_COMMAND, _READING_COMMAND)
)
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
            if kept := b"".join([line for line in lines if self._matters(line)]):
                return kept
        return b""

    def _matters(self, line: bytes) -> bool:
        if result := _RESULT.search(line):
            return result[1] not in self._skipped or line.find(b'"tool_use_id"', result.end()) > 0
        if (call := _READING_CALL.search(line)) and len(_CALL.findall(line)) == 1:
            self._skipped.add(call[1])
            return False
        return True


def finished_thread(path: Path, last_words: str) -> Thread | None:
    """The subagent's thread, once its log has caught up with its last words."""
    deadline = time.monotonic() + _WAIT_SECONDS
    size_read = 0
    is_last_try = False
    while not is_last_try:
        is_last_try = time.monotonic() > deadline  # Reading a long log may itself take that long.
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
        time.sleep(0.02)
    if not size_read:
        raise ReworkError(f"A subagent's log is missing, so its report went unchecked: {path}.")
    return None
