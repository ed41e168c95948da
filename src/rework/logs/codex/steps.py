"""A rollout's responses and their tokens. Codex names no responses, so a token count ends each."""

from collections import Counter

from rework.logs.builder import LogBuilder
from rework.logs.codex.entries import Payload, TokenInfo, Total, Usage
from rework.logs.events import Response, Tokens

_UNIQUE_ID_CHARACTERS = 16


class Steps:
    def __init__(self, builder: LogBuilder, root: str) -> None:
        self._builder = builder
        self.root = root  # The thread that a chain of forks began with.
        self.model: str | None = None
        self.turn: str | None = None
        self.may_be_copies = False
        self.last: Response | None = None
        self._turn_responses: Counter[str] = Counter()
        self._is_closed = True
        self._is_new_turn = False  # Since the last response.
        self._is_resumed = False  # A count before the next response is the earlier history's.
        self._total: Total | None = None
        # Newer clients log a request's usage twice: as an entry, and then in a count.
        self._recorded: Usage | None = None
        self._recorded_ids: set[str] = set()
        self._lone: Usage | None = None  # Counted in a turn that has no response so far.

    def start_turn(self) -> None:
        self._is_closed = self._is_new_turn = True

    def end_turn(self) -> None:
        """A request that was all of its turn is a step, though the rollout kept no word of it."""
        if lone := self._lone:
            self._lone = None
            self._close(self.current(), lone)
        self._builder.place_side_requests()

    def set_lone_aside(self) -> None:
        if self._lone:
            self._builder.add_side_request(_tokens(self._lone))
        self._lone = None

    def resume(self) -> None:
        self._is_resumed = True

    def current(self) -> Response:
        """The response that the model is giving. After a token count, that is a new one."""
        if self._is_closed or self.last is None:
            self.set_lone_aside()
            # A fork keeps the ids of the turns that it copies, so its copies get the same name.
            turn = self._unique_turn() or f"{self.root}:{self.turn or ''}"
            self._turn_responses[turn] += 1
            message_id = f"{turn}:{self._turn_responses[turn]}"
            self.last = self._builder.add_response(message_id, self.model)
            self.last.is_inherited = self.may_be_copies
            self._is_closed = self._is_new_turn = self._is_resumed = False
        self.last.last_line = self._builder.log.lines
        return self.last

    def end_without_counts(self) -> None:
        """In a rollout with no token counts, a result is all that ends a response."""
        self._is_closed |= self._total is None and self._recorded is None

    def entry_usage(self, payload: Payload) -> None:
        if payload.usage is None or payload.response_id in self._recorded_ids:
            return
        if payload.response_id:
            self._recorded_ids.add(payload.response_id)
        self._recorded = payload.usage
        if self._is_closed:
            self._builder.add_side_request(_tokens(payload.usage))
        else:
            self._close(self.current(), payload.usage)

    def count_tokens(self, info: TokenInfo, *, is_copy: bool) -> None:
        total = info.total_token_usage
        usage = info.last_token_usage or (total.since(self._total or Total()) if total else None)
        if usage is None or total == Total() or (total and total == self._total):
            return
        self._total = total
        recorded, self._recorded = self._recorded, None
        # After a compaction, or a refusal for length, a count only says how full the window is.
        if is_copy or self._is_resumed or not any(_size(usage)):
            return
        last = None if self._is_new_turn else self.last
        if recorded and _size(recorded) == _size(usage):
            if last and last.own == _tokens(usage):
                last.last_line = self._builder.log.lines
        elif last and last.output_tokens is None:
            self._close(last, usage)
        elif last is None:
            self.set_lone_aside()
            self._lone = usage
        else:  # It gave nothing that the rollout keeps, or only a search for a tool.
            self._builder.add_side_request(_tokens(usage))

    def take_back(self) -> None:
        """The last response wrote a compaction's summary, and so was no step."""
        self._builder.take_back_response()
        self.last = next(reversed(self._builder.log.responses), None)
        self._is_closed = self._is_new_turn = True

    def finish(self) -> None:
        """Tokens need a response to count with, even in a rollout that shows none."""
        self.end_turn()
        if self.last is None and self._builder.has_side_requests:
            self.current()

    def _close(self, response: Response, usage: Usage) -> None:
        response.count(_tokens(usage))
        response.last_line = self._builder.log.lines
        self._is_closed = True
        if not self._unique_turn():
            # After a fork both sides go on counting alike, and only their usage tells them apart.
            response.message_id += f"#{usage.input_tokens}+{usage.output_tokens}"

    def _unique_turn(self) -> str | None:
        """The turn's id, unless it is a mere counter, which other threads use too."""
        return self.turn if self.turn and len(self.turn) >= _UNIQUE_ID_CHARACTERS else None


def _size(usage: Usage) -> tuple[int, int]:
    return usage.input_tokens, usage.output_tokens


def _tokens(usage: Usage) -> Tokens:
    written, read = usage.cache_write_input_tokens, usage.cached_input_tokens
    return Tokens(max(usage.input_tokens - written - read, 0), usage.output_tokens, written, read)
