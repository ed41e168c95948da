"""The fields of Codex's entries that the reader uses. All others are skipped unread."""

from typing import Any

from msgspec import Struct

from rework.logs.content import Content, Count
from rework.logs.lines import EntryDecoder, embedded_json

# Types of entries, of their payloads and of their items that repeat another or tell of no work.
METADATA_TYPES = frozenset(
    """world_state inter_agent_communication_metadata dynamic_tools_updated security_risk_score
    agent_message agent_reasoning agent_reasoning_raw_content context_compacted item_started
    exec_command_begin patch_apply_begin mcp_tool_call_begin
    mcp_tool_call_end web_search_end image_generation_end thread_name_updated turn_diff
    thread_settings_applied view_image_tool_call collab_agent_spawn_end collab_waiting_end
    collab_agent_interaction_end collab_close_end collab_resume_end guardian_assessment
    dynamic_tool_call_request dynamic_tool_call_response
    additional_tools compaction context_compaction configuration_update ghost_snapshot
    image_generation_call tool_search_call tool_search_output web_search_call
    AgentMessage CollabAgentToolCall ContextCompaction DynamicToolCall
    Extension FunctionCallOutput HookPrompt ImageGeneration ImageView McpToolCall
    Plan Reasoning Sleep WebSearch""".split()  # noqa: SIM905
)


class Usage(Struct, gc=False):
    input_tokens: Count = 0  # Those read from the cache and written to it included.
    cached_input_tokens: Count = 0
    cache_write_input_tokens: Count = 0
    output_tokens: Count = 0


class Total(Struct, gc=False):
    input_tokens: int = 0
    cached_input_tokens: int = 0
    cache_write_input_tokens: int = 0
    output_tokens: int = 0
    total_tokens: int = 0

    def since(self, earlier: "Total") -> Usage:
        gains = (getattr(self, name) - getattr(earlier, name) for name in Usage.__struct_fields__)
        return Usage(*(gain if 0 <= gain < 2**31 else 0 for gain in gains))


class TokenInfo(Struct, gc=False):
    total_token_usage: Total | None = None
    last_token_usage: Usage | None = None


class HistoryBase(Struct, gc=False):
    """The history that a file goes on from, which another file holds."""

    end_ordinal_exclusive: int = 0


class Goal(Struct, rename="camel", gc=False):
    objective: str = ""
    created_at: int | None = None
    tokens_used: int = 0


class Payload(Struct, gc=False):
    """An entry's payload. An item in it, which newer rollouts have for an event, is alike."""

    type: str | None = None
    id: str | None = None
    turn_id: str | None = None
    item: "Payload | None" = None
    # Headers and turns.
    session_id: str | None = None
    parent_thread_id: str | None = None
    forked_from_id: str | None = None
    history_base: HistoryBase | None = None
    subagent_history_start_ordinal: int | None = None
    timestamp: str | None = None
    cwd: str | None = None
    cli_version: str | None = None
    model: str | None = None
    source: Any = None
    git: Any = None
    reason: str | None = None
    error: Any = None
    num_turns: int | None = None
    # Messages.
    role: str | None = None
    message: str | None = None
    content: Content = None
    images: list[Any] | None = None
    local_images: list[Any] | None = None
    goal: Goal | None = None
    target: Any = None  # Of a review.
    # Calls, and what they did.
    name: str | None = None
    call_id: str | None = None
    arguments: Any = None
    input: str | None = None
    action: Any = None
    output: Content = None
    success: bool | None = None
    status: str | None = None
    changes: dict[str, Any] | None = None
    command: Any = None
    process_id: str | int | None = None
    exit_code: int | None = None
    aggregated_output: str | None = None
    event_id: str | None = None
    agent_thread_id: str | None = None
    # Tokens.
    info: TokenInfo | None = None
    usage: Usage | None = None
    response_id: str | None = None


class Entry(Struct, gc=False):
    timestamp: str | None = None
    ordinal: int | None = None  # Its place in the thread, over all of the thread's files.
    type: str | None = None
    payload: Payload | None = None


ENTRIES = EntryDecoder(Entry)


def json_object(value: Any) -> dict[str, Any]:
    """An object that is given as it is or as JSON text. Anything else gives an empty one."""
    value = embedded_json(value) if isinstance(value, str) else value
    return value if isinstance(value, dict) else {}


def text_at(value: Any, *keys: str) -> str | None:
    """The text at a path of keys, in a part of an entry whose shape varies."""
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value if isinstance(value, str) else None
