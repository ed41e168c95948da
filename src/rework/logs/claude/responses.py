"""Which response an assistant's line belongs to, and the tokens that it used."""

import re

from rework.logs.builder import LogBuilder
from rework.logs.claude.entries import Entry, Message, Usage, usable
from rework.logs.content import blocks_of
from rework.logs.events import Response, Tokens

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
        self._unproven: dict[tuple[str | None, str], Entry] = {}
        self._openings: list[tuple[Response, str, str]] = []  # With its id, and its own name.
        self._shared_ids: set[str] = set()
        self._is_usage_constant = False
        self._writers: list[tuple[Response, str | None]] = []
        # By thread and step: the usage that counts most, and whether the server ran a tool.
        self._usages: dict[tuple[str | None, int], Usage] = {}
        self._served: set[tuple[str | None, int]] = set()
        self._opened_at = ""
        self._first_prompt_id: str | None = None

    def of(self, entry: Entry, message: Message) -> Response:
        builder = self._builder
        id = usable(message.id) or usable(entry.request_id) or self._own_name(entry)
        key = (builder.agent_id, id)
        response = self._latest.get(key)
        previous = self._unproven.get(key)
        if response and previous and self._is_another(response, previous, entry):
            self._shared_ids.add(id)
            self._is_usage_constant = _context(previous) == _context(entry)
            response = None
        if response is None:
            response = self._latest[key] = builder.add_response(id, message.model)
            if not _VENDOR_ID.match(id):
                previous = entry
                self._openings.append((response, id, self._own_name(entry)))
        if previous:
            self._unproven[key] = entry
        response.last_line = builder.log.lines
        # A fork's log can open with a line of its own, which is newer than the history after it.
        is_older = (entry.timestamp or self._opened_at) < self._opened_at
        response.is_inherited |= entry.forked_from is not None or is_older
        self._writers.append((response, entry.session_id))
        if message.usage:
            self._keep_highest((response.agent_id, response.step), message.usage)
        return response

    def note_time(self, entry: Entry) -> None:
        self._opened_at = self._opened_at or entry.timestamp or ""

    def note_prompt(self, entry: Entry) -> None:
        """`--fork-session` gives every prompt that it copies the id of its own first one."""
        log = self._builder.log
        if not log.responses:
            self._first_prompt_id = entry.prompt_id or self._first_prompt_id
        elif entry.prompt_id and entry.prompt_id == self._first_prompt_id:
            # Not a slash command: some versions give it the id of the prompt before.
            for response in log.responses if log.events and log.events[-1].kind == "typed" else ():
                response.is_inherited = True

    def note_server_tool(self, response: Response) -> None:
        self._served.add((response.agent_id, response.step))

    def finish(self, session_id: str) -> None:
        for response in self._builder.log.responses:
            if usage := self._usages.get(key := (response.agent_id, response.step)):
                _count(response, usage, is_sum=key in self._served)
        for response, writer in self._writers:
            response.is_inherited |= writer not in (None, session_id)
        for response, id, own_name in self._openings:
            # Other sessions have it too, and would pass for copies. A mere word is never unique.
            if id in self._shared_ids or (id.isalpha() and len(id) > 2):
                response.message_id = own_name

    def _keep_highest(self, key: tuple[str | None, int], usage: Usage) -> None:
        """Earlier lines of a response can hold a count that was still growing."""
        kept = self._usages.setdefault(key, usage)
        if kept is usage or usage.output_tokens < kept.output_tokens:
            return
        if usage.input_tokens or _tokens(usage).context:
            self._usages[key] = usage
        else:  # Some gateways give the input on the first line only.
            kept.output_tokens = usage.output_tokens

    def _own_name(self, entry: Entry) -> str:
        return usable(entry.uuid) or f"{entry.session_id or self._stem}:{self._builder.log.lines}"

    def _is_another(self, response: Response, previous: Entry, entry: Entry) -> bool:
        """A response can have results between its calls, but one request gave all its lines."""
        has_result = False
        for event in reversed(self._builder.log.events):
            if event.line <= response.last_line:
                break
            if event.agent_id == response.agent_id:
                if event.kind in _TURN_OPENERS:
                    return True
                has_result |= event.origin == "tool"
        before, now = _context(previous), _context(entry)
        blocks = blocks_of(entry.message.content if entry.message else None)
        return has_result and (
            self._is_usage_constant
            or previous.request_id != entry.request_id
            or bool(before and now and before != now)
            or any(block.type != "tool_use" for block in blocks[:1])
        )


def _context(entry: Entry) -> int:
    return _tokens((entry.message and entry.message.usage) or Usage()).context


def _tokens(usage: Usage) -> Tokens:
    return Tokens(
        usage.input_tokens,
        usage.output_tokens,
        usage.cache_creation_input_tokens,
        usage.cache_read_input_tokens,
    )


def _count(response: Response, usage: Usage, *, is_sum: bool) -> None:
    """Around a tool that the server runs, the model is asked again and the usage is their sum.

    The context is then that of the last request, and unknown unless the requests are listed.
    """
    whole = own = _tokens(usage)
    if is_sum:
        own = Tokens(output=whole.output)
    for request in usage.iterations or ():
        if request.type in _SIDE_REQUESTS:
            response.count_side(_tokens(request))
        elif _tokens(request).context:
            own = _tokens(request)._replace(output=whole.output)
    response.count(own)
    if own is not whole:
        parts = zip(whole, own, strict=True)
        response.count_side(Tokens(*(max((all or 0) - (part or 0), 0) for all, part in parts)))
