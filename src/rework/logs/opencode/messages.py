"""OpenCode's messages, from any of the forms that they are saved in.

An export is one JSON document: `info`, and `messages`. Entire has also kept a message on each line,
and cuts a large export into several. In OpenCode 1 a message is `info` and `parts`; in OpenCode 2,
and in Entire's earliest copies, it is flat. Each form becomes a header and then flat messages.
"""

from collections.abc import Iterator
from itertools import chain, count, repeat
from typing import Any

import msgspec
from msgspec import Struct, field

from rework.logs import journal
from rework.logs.clients import Lines
from rework.logs.content import Count
from rework.logs.events import Tally, Tokens
from rework.logs.lines import EntryDecoder, salvaged_objects

MAX_DOCUMENT_BYTES = 512 * 2**20
HEADER = "session"
# Of a session's own fields, only these are kept. Others change with every message.
_HEADER_FIELDS = ("id", "parentID", "rootID", "title", "version", "permission")


class Time(Struct, gc=False):
    created: float = 0
    completed: float = 0
    start: float = 0
    end: float = 0


class Cache(Struct, gc=False):
    read: Count = 0
    write: Count = 0


class Usage(Struct, gc=False):
    total: Count | None = None
    input: Count = 0
    output: Count = 0
    reasoning: Count = 0
    cache: Cache = field(default_factory=Cache)

    def tokens(self, *, is_reasoning_apart: bool) -> Tokens:
        """Until 1.4 reasoning was part of the output. A total, where there is one, tells which."""
        if self.total:
            rest = self.input + self.cache.read + self.cache.write + self.output
            is_reasoning_apart = self.total > rest
        output = self.output + self.reasoning * is_reasoning_apart
        return Tokens(self.input, output or None, self.cache.write, self.cache.read)


class Error(Struct, gc=False):
    name: str = ""
    type: str = ""
    message: str = ""
    data: "Error | None" = None

    @property
    def text(self) -> str:
        return self.message or (self.data.message if self.data else "") or self.name

    @property
    def is_abort(self) -> bool:
        return self.name == "MessageAbortedError" or self.type == "aborted"


class FileDiff(Struct, gc=False):
    patch: str = ""


class Metadata(Struct, gc=False):
    exit: int | None = None
    diff: str = ""
    files: list[FileDiff] = []
    exists: bool | None = None
    answers: list[list[str]] = []
    # Three names for a subagent.
    task_id: str | None = field(default=None, name="sessionId")
    subagent_id: str | None = field(default=None, name="sessionID")
    child_id: str | None = field(default=None, name="childID")


class State(Struct, gc=False):
    status: str | None = None
    input: Any = None
    output: str = ""
    content: "list[Part]" = []
    error: str | Error = ""
    title: str = ""
    metadata: Metadata = field(default_factory=Metadata)
    time: Time = field(default_factory=Time)


class Part(Struct, gc=False):
    type: str | None = None
    id: str | None = None
    text: str = ""
    synthetic: bool = False
    ignored: bool = False  # It is shown to the person, and not sent to the model.
    mime: str = ""
    tool: str | None = None
    name: str | None = None
    call_id: str | None = field(default=None, name="callID")
    state: State = field(default_factory=State)
    time: Time = field(default_factory=Time)
    tokens: Usage | None = None
    error: Error | None = None
    overflow: bool = False
    command: str | None = None
    prompt: str = ""


class Named(Struct, gc=False):
    """A model, a place, or a rule of permission."""

    id: str | None = None
    cwd: str | None = None
    directory: str | None = None
    permission: str | None = None
    action: str | None = None


class Message(Struct, gc=False):
    """A message, a session's header, or the archive's note of a deletion."""

    id: str = ""
    type: str | None = None
    role: str | None = None
    time: Time = field(default_factory=Time)
    session_id: str | None = field(default=None, name="sessionID")
    text: str = ""
    content: str | list[Part] = ""
    parts: list[Part] = []
    files: list[Part] = []
    model: Named | None = None
    model_id: str | None = field(default=None, name="modelID")
    path: Named | None = None
    location: Named | None = None
    tokens: Usage | None = None
    error: Error | None = None
    summary: Any = None  # True on the response that compacts; in OpenCode 2, its text.
    status: str | None = None
    outcome: str | None = None
    command: str = ""
    metadata: Metadata = field(default_factory=Metadata)
    # The header.
    parent_id: str | None = field(default=None, name="parentID")
    root_id: str | None = field(default=None, name="rootID")
    directory: str | None = None
    title: str | None = None
    version: str | None = None
    permission: list[Named] = []
    reverted_from: str | None = field(default=None, name="revertedFrom")
    ids: tuple[str, ...] = ()

    @property
    def kind(self) -> str | None:
        return self.role or self.type

    @property
    def all_parts(self) -> list[Part]:
        if isinstance(self.content, list):
            return self.content
        text = self.text or self.content
        return self.parts or [Part("text", text=text), *self.files]


MESSAGES = EntryDecoder(Message)


def entries(lines: Lines) -> Iterator[journal.Entry]:
    for entry in filter(None, _objects(lines, Tally())):
        ids = entry.get("ids") if entry.get("type") == journal.DELETION else None
        deleted = tuple(map(str, ids)) if isinstance(ids, list) else ()
        line = msgspec.json.encode(entry, order="sorted")
        yield journal.Entry(str(entry.get("id") or ""), line, True, deleted)


def by_number(lines: Lines, tally: Tally | None = None) -> dict[int, bytes]:
    """The header as line 1, then each message as it was last, in the place that it had first.

    So a message has one number, in whichever form and however often its session was saved.
    """
    found: dict[int, bytes] = {}
    numbers: dict[str, int] = {}
    following = count(2)
    for entry in _objects(lines, tally or Tally()):
        id = str(entry.get("id") or "REDACTED")
        number = 1 if entry.get("type") == HEADER else numbers.get(id) or next(following)
        if id != "REDACTED":
            numbers[id] = number
        if entry:
            found[number] = msgspec.json.encode(entry) + b"\n"
    return dict(sorted(found.items()))


def _objects(lines: Lines, tally: Tally) -> Iterator[dict[str, Any]]:
    """Flat objects, from those that have a line or several. An emptied line gives an empty one."""
    document, last = bytearray(), 0
    for number, line in lines:
        if line.startswith(b"{") and document:
            yield from chain.from_iterable(map(_flattened, _parsed(document, tally)))
            yield from repeat({}, number - last - 1)
            document.clear()
        if len(document) <= MAX_DOCUMENT_BYTES:
            document += line
        last = number
    if document:
        yield from chain.from_iterable(map(_flattened, _parsed(document, tally)))


def _parsed(document: bytearray, tally: Tally) -> Iterator[dict[str, Any]]:
    if len(document) > MAX_DOCUMENT_BYTES:
        tally.oversized += 1
        return
    try:
        yield msgspec.json.decode(document, type=dict)
    except RecursionError:
        tally.oversized += 1
    except (msgspec.DecodeError, UnicodeDecodeError):  # An export that was piped is often cut.
        found = list(salvaged_objects(bytes(document), _is_whole))
        tally.damaged += 1
        tally.salvaged += len(found)
        yield from found


def _is_whole(value: dict[str, Any], is_last: bool) -> bool:
    """Whether an object in a broken document is a message or a header, and no mere part of one."""
    return "info" in value or ("time" in value and str(value.get("id"))[:4] in ("ses_", "msg_"))


def _flattened(value: dict[str, Any]) -> Iterator[dict[str, Any]]:
    match value:
        case {"messages": list(messages)}:
            info = value.get("info")
            yield header(info if isinstance(info, dict) else {"id": value.get("session_id")})
            yield from (flat(message) for message in messages if isinstance(message, dict))
        case {"id": str(id)} if id.startswith("ses_") and "type" not in value:
            yield header(value)
        case _:
            yield flat(value)


def flat(message: dict[str, Any]) -> dict[str, Any]:
    if isinstance(info := message.get("info"), dict):
        message = info | {"parts": message.get("parts") or []}
    if isinstance(message.get("summary"), dict):
        del message["summary"]  # A prompt's: whole files, written anew after each step.
    return message


def header(info: dict[str, Any]) -> dict[str, Any]:
    def within(outer: str, inner: str) -> Any:
        return info[outer].get(inner) if isinstance(info.get(outer), dict) else None

    fields = {name: info.get(name) for name in _HEADER_FIELDS} | {
        "type": HEADER,
        "directory": info.get("directory") or within("location", "directory"),
        "time": {"created": within("time", "created") or 0},
        "revertedFrom": within("revert", "messageID"),
    }
    return {name: value for name, value in fields.items() if value is not None}
