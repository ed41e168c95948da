"""Which response an assistant's line belongs to, and the tokens that it used."""

import re

from rework.logs.builder import LogBuilder
from rework.logs.claude.records import Message, Record, Usage, usable
from rework.logs.content import blocks_of
from rework.logs.events import Response

_VENDOR_ID = re.compile(r"msg_(?:[a-z]+_)?01[0-9A-Za-z]{20}")
_SIDE_REQUESTS = ("advisor_message", "compaction")  # A response's own counts leave these out.
_TURN_OPENERS = ("typed", "command", "handoff", "task", "scheduled", "hook_block", "notification")


class Responses:
    """Lines with one message id are one response, unless a gateway gave that id to several."""

    def __init__(self, builder: LogBuilder, stem: str) -> None:
        self._builder = builder
        self._stem = stem
        self._latest: dict[tuple[str | None, str], Response] = {}  # By thread and id.
        # The last line of each id that is not Anthropic's own, and so may be given out again.
        self._unproven: dict[tuple[str | None, str], Record] = {}
        self._openings: list[tuple[Response, str, str]] = []  # With its id, and its own name.
        self._shared_ids: set[str] = set()
        self._is_usage_constant = False
        self._writers: list[tuple[Response, str | None]] = []

    def of(self, record: Record, message: Message) -> Response:
        builder = self._builder
        id = usable(message.id) or usable(record.request_id) or self._own_name(record)
        key = (builder.agent_id, id)
        response = self._latest.get(key)
        previous = self._unproven.get(key)
        if response and previous and self._is_another(response, previous, record):
            self._shared_ids.add(id)
            self._is_usage_constant = _context(previous) == _context(record)
            response = None
        if response is None:
            response = self._latest[key] = builder.add_response(id, message.model)
            if not _VENDOR_ID.match(id):
                previous = record
                self._openings.append((response, id, self._own_name(record)))
        if previous:
            self._unproven[key] = record
        response.last_line = builder.log.lines
        response.is_inherited |= record.forked_from is not None
        self._writers.append((response, record.session_id))
        if message.usage:
            _keep_highest(response, message.usage)
        return response

    def finish(self, session_id: str) -> None:
        for response, writer in self._writers:
            response.is_inherited |= writer not in (None, session_id)
        for response, id, own_name in self._openings:
            # Other sessions have it too, and would pass for copies. A mere word is never unique.
            if id in self._shared_ids or (id.isalpha() and len(id) > 2):
                response.message_id = own_name

    def _own_name(self, record: Record) -> str:
        return usable(record.uuid) or f"{record.session_id or self._stem}:{self._builder.log.lines}"

    def _is_another(self, response: Response, previous: Record, record: Record) -> bool:
        """A response can have results between its calls, but one request gave all its lines."""
        has_result = False
        for event in reversed(self._builder.log.events):
            if event.line <= response.last_line:
                break
            if event.agent_id == response.agent_id:
                if event.kind in _TURN_OPENERS:
                    return True
                has_result |= event.origin == "tool"
        before, now = _context(previous), _context(record)
        blocks = blocks_of(record.message.content if record.message else None)
        return has_result and (
            self._is_usage_constant
            or previous.request_id != record.request_id
            or bool(before and now and before != now)
            or any(block.type != "tool_use" for block in blocks[:1])
        )


def _context(record: Record) -> int:
    usage = (record.message and record.message.usage) or Usage()
    return usage.input_tokens + usage.cache_creation_input_tokens + usage.cache_read_input_tokens


def _keep_highest(response: Response, usage: Usage) -> None:
    """Earlier lines of a response can hold a count that was still growing."""
    for part in usage.iterations or ():
        if part.type in _SIDE_REQUESTS:
            usage.input_tokens += part.input_tokens
            usage.output_tokens += part.output_tokens
            usage.cache_creation_input_tokens += part.cache_creation_input_tokens
            usage.cache_read_input_tokens += part.cache_read_input_tokens
    if usage.output_tokens >= response.output_tokens:
        response.input_tokens = usage.input_tokens
        response.output_tokens = usage.output_tokens
        response.cache_creation_tokens = usage.cache_creation_input_tokens
        response.cache_read_tokens = usage.cache_read_input_tokens
