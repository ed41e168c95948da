"""A rollout's responses and their tokens. Codex names no responses, so a token count ends each."""

from collections import Counter

from rework.logs.builder import LogBuilder
from rework.logs.codex.records import Payload, TokenInfo, Total, Usage
from rework.logs.events import Response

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
        # Newer clients log a request's usage twice: as a record, and then in a count.
        self._recorded: Usage | None = None
        self._recorded_ids: set[str] = set()
        self._unplaced: list[Usage] = []  # Of requests that gave no response, as a compaction.

    def start_turn(self) -> None:
        self._is_closed = self._is_new_turn = True

    def resume(self) -> None:
        self._is_resumed = True

    def current(self) -> Response:
        """The response that the model is giving. After a token count, that is a new one."""
        if self._is_closed or self.last is None:
            # A fork keeps the ids of the turns that it copies, so its copies get the same name.
            turn = self._unique_turn() or f"{self.root}:{self.turn or ''}"
            self._turn_responses[turn] += 1
            message_id = f"{turn}:{self._turn_responses[turn]}"
            self.last = self._builder.add_response(message_id, self.model)
            self.last.is_inherited = self.may_be_copies
            self._is_closed = self._is_new_turn = self._is_resumed = False
            while self._unplaced:
                _add(self.last, self._unplaced.pop())
        self.last.last_line = self._builder.log.lines
        return self.last

    def end_without_counts(self) -> None:
        """In a rollout with no token counts, a result is all that ends a response."""
        self._is_closed |= self._total is None and self._recorded is None

    def record_usage(self, payload: Payload) -> None:
        if payload.usage is None or payload.response_id in self._recorded_ids:
            return
        if payload.response_id:
            self._recorded_ids.add(payload.response_id)
        self._recorded = payload.usage
        if self._is_closed:
            self._unplaced.append(payload.usage)
        else:
            _add(self.current(), payload.usage)
            self._is_closed = True

    def count_tokens(self, info: TokenInfo, *, is_copy: bool) -> None:
        total = info.total_token_usage
        usage = info.last_token_usage or (total.since(self._total or Total()) if total else None)
        if usage is None or (total and total == self._total):
            return
        self._total = total
        recorded, self._recorded = self._recorded, None
        if is_copy or self._is_resumed:
            return
        if not (recorded and _size(recorded) == _size(usage)):
            response = (None if self._is_new_turn else self.last) or self.current()
            _add(response, usage)
        elif self.last and not self._unplaced:
            response = self.last
        else:
            return
        response.last_line = self._builder.log.lines
        self._is_closed = True
        if not self._unique_turn():
            # After a fork both sides go on counting alike, and only their usage tells them apart.
            place = response.message_id.partition("#")[0]
            response.message_id = f"{place}#{usage.input_tokens}+{usage.output_tokens}"

    def finish(self) -> None:
        if self._unplaced:
            self.current()

    def _unique_turn(self) -> str | None:
        """The turn's id, unless it is a mere counter, which other threads use too."""
        return self.turn if self.turn and len(self.turn) >= _UNIQUE_ID_CHARACTERS else None


def _size(usage: Usage) -> tuple[int, int]:
    return usage.input_tokens, usage.output_tokens


def _add(response: Response, usage: Usage) -> None:
    cached = usage.cached_input_tokens + usage.cache_write_input_tokens
    response.input_tokens += max(usage.input_tokens - cached, 0)
    response.cache_creation_tokens += usage.cache_write_input_tokens
    response.cache_read_tokens += usage.cached_input_tokens
    response.output_tokens += usage.output_tokens
