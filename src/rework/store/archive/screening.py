"""What a log may not bring into the store: a forgotten session's turns, or its own file's name.

A fork opens with a copy of its original. Those lines are emptied, so the others keep their numbers.
"""

import json
import re
import uuid
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import Self

from msgspec import Struct

from rework.logs.clients import CLAUDE_CODE, CLIENTS
from rework.logs.events import Log, Tally
from rework.logs.lines import numbered_lines, open_log
from rework.store.forgotten import MIN_QUOTE, copied_turns, turn_starts
from rework.store.manifest import Manifest, Marks

FORGOTTEN = "[forgotten]"
_HEAD_LINES, _HEAD_BYTES = 5, 2_000  # A header names the log's parent within these.
UUID = re.compile(r"[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}", re.IGNORECASE)
_NAME = re.compile(r"[\w-]{8,}")
_OPENS_TURN = re.compile(rb'"type":\s*"(?:turn_context|task_started|turn_started)"')
_RETELLING = re.compile("(?i).*title|summary|slug|lastPrompt|replacement_history")


class Screener(Struct):
    marks: Marks
    file_names: frozenset[str]  # Ids that an earlier release took from files. Rows point at them.

    @classmethod
    def of(cls, manifest: Manifest, *, lets_all_in: bool = False) -> Self:
        ids = {version.log.session_id for version in manifest.versions.values()}
        names = frozenset(id for id in ids if not UUID.fullmatch(id))
        return cls(Marks(manifest.salt) if lets_all_in else manifest.alone(), names)

    def rename(self, log: Log) -> bool:
        """Ids are shared, so a log that states none gets one that does not tell its file's name."""
        name, mark = log.session_id, self.marks.mark
        is_known = name in self.file_names or mark(name) in self.marks.forgotten
        if not log.is_named_after_file or is_known or UUID.fullmatch(name):
            return False
        log.assign_to(str(uuid.UUID((mark(("id", name)) + mark(("more", name)))[:32])))
        return True

    def is_fork(self, log: Log, file: Path) -> bool:
        """Whether it holds a forgotten session's responses, or its header names that session."""
        if not self.marks.forgotten or self.marks.mark(log.session_id) in self.marks.forgotten:
            return False
        if copied_turns(self.marks, log):
            return True
        with open_log(file) as stream:
            lines = islice(numbered_lines(stream, Tally()), _HEAD_LINES)
            head = b"\n".join(line[:_HEAD_BYTES] for _, line in lines).decode(errors="ignore")
        names = {*UUID.findall(head), *_NAME.findall(head)} if log.client != CLAUDE_CODE.key else ()
        return any(self.marks.mark(name) in self.marks.forgotten for name in names)

    def emptied(self, log: Log, file: Path) -> Iterator[bytes]:
        """The lines of a fork, less what it copied or retells of forgotten sessions."""
        turns = copied_turns(self.marks, log)
        starts = turn_starts(log)
        # Some readers give no event for a copy, and so no turn.
        first = starts[0] if starts else log.lines + 1
        summaries = {event.line for event in log.events if event.kind == "summary"}
        with open_log(file) as stream:
            lines = CLIENTS[log.client].by_number(numbered_lines(stream, Tally()))
        opening = [n for n, line in lines.items() if n < first and _OPENS_TURN.search(line)]
        if opening and starts:
            first = opening[-2] if opening[-1] - 1 in opening else opening[-1]
        for number in range(1, log.lines + 1):
            is_header = number == 1 and log.client != CLAUDE_CODE.key
            is_copy = number < first or any(number in turn for turn in turns)
            if number not in lines or number in summaries or (is_copy and not is_header):
                yield b"\n"
            else:
                yield self._without_quotes(lines[number])

    def _without_quotes(self, line: bytes) -> bytes:
        def cleared(value: object, is_retold: bool = False) -> object:
            if isinstance(value, dict):
                return {
                    key: cleared(part, is_retold or bool(_RETELLING.fullmatch(key)))
                    for key, part in value.items()
                }
            if isinstance(value, list):
                return [cleared(part, is_retold) for part in value]
            if not isinstance(value, str) or not (is_retold or len(value) >= MIN_QUOTE):
                return value
            return (
                FORGOTTEN
                if is_retold or self.marks.mark(value.strip()) in self.marks.turns
                else value
            )

        with suppress(ValueError, RecursionError):
            if (new := cleared(old := json.loads(line))) != old:
                return json.dumps(new, separators=(",", ":")).encode() + b"\n"
        return line
