"""The fields of Copilot CLI's entries that the reader uses. All others are skipped unread."""

from collections.abc import Iterator
from typing import Any

from msgspec import Struct, field

from rework.logs import journal
from rework.logs.clients import Lines
from rework.logs.content import Count
from rework.logs.events import Tally, Tokens
from rework.logs.lines import EntryDecoder


class Usage(Struct, rename="camel", gc=False):
    api_call_id: str | None = None
    parent_tool_call_id: str | None = None
    interaction_type: str = ""
    input_tokens: Count | None = None  # Those read from the cache and written to it included.
    output_tokens: Count | None = None
    cache_read_tokens: Count = 0
    cache_write_tokens: Count = 0
    # As older versions name a compaction's.
    input: Count = 0
    output: Count | None = None
    cached_input: Count = 0

    @property
    def tokens(self) -> Tokens:
        read, written = self.cache_read_tokens or self.cached_input, self.cache_write_tokens
        fresh = max((self.input_tokens or self.input) - read - written, 0)
        return Tokens(fresh, self.output_tokens or self.output, written, read)


class Request(Struct, rename="camel", gc=False):
    tool_call_id: str | None = None
    name: str = ""
    arguments: Any = None


class Detail(Struct, rename="camel", gc=False):
    """Any of the small objects in an entry: a context, a result, an error, an attachment."""

    cwd: str | None = None
    repository: str | None = None
    repository_host: str | None = None
    content: str = ""
    detailed_content: str = ""
    message: str = ""
    code: str | None = None
    exit_code: int | None = None
    agent_id: str | None = None
    path: str | None = None
    mime_type: str | None = None


class Data(Struct, rename="camel", gc=False):
    session_id: str | None = None
    copilot_version: str | None = None
    context: Detail | None = None
    cwd: str | None = None
    model: str | None = None
    selected_model: str | None = None
    new_model: str | None = None
    title: str | None = None
    message: str | None = None
    reason: str | None = None
    # Messages.
    content: str = ""
    transformed_content: str = ""
    source: str | None = None
    delivery: str | None = None
    is_autopilot_continuation: bool = False
    attachments: list[Detail] = []
    kind: Detail | str | None = None
    message_id: str | None = None
    api_call_id: str | None = None
    reasoning_text: str | None = None
    tool_requests: list[Request] = []
    output_tokens: Count | None = None
    usage: Usage | None = None
    # Calls.
    tool_call_id: str | None = None
    parent_tool_call_id: str | None = None
    tool_name: str = ""
    arguments: Any = None
    is_user_requested: bool = False
    success: bool = True
    result: Detail | str | None = None
    error: Detail | str | None = None
    shell_execution: Detail | None = None
    # Compactions.
    summary_content: str | None = None
    compaction_tokens_used: Usage | None = None


class Entry(Struct, rename="camel", gc=False):
    type: str = ""
    id: str | None = None
    timestamp: str | None = None
    agent_id: str | None = None
    data: Data = field(default_factory=Data)
    ids: tuple[str, ...] = ()  # In the archive's note of a deletion.

    @property
    def key(self) -> str | None:
        """A fork keeps the id of its original's first entry."""
        return self.data.session_id if self.type == "session.start" else self.id


ENTRIES = EntryDecoder(Entry)


def entries(lines: Lines) -> Iterator[journal.Entry]:
    for _, line in lines:
        for entry in ENTRIES.entries(line, Tally())[:1]:
            if entry.key or entry.ids:
                yield journal.Entry(entry.key or "", line, deleted=entry.ids)
