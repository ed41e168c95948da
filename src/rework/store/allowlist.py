"""Every column that may leave data/private/, and what becomes of its values on the way.

A column that is not named here is in no bundle. The same table checks a bundle that comes in, so
pooled sessions cannot bring text into a study either.

The list only grows. A column that came after format 1 says so with `since`, and is null for the
sessions of an older bundle. A class may gain words, and never loses one.
"""

from dataclasses import dataclass, replace
from typing import get_args

from rework.logs import events
from rework.logs.clients import CLIENTS
from rework.store.schema import literal
from rework.traces import Sign

BUNDLE_FORMAT = 3
HASH = "[0-9a-f]{10}"
_PART = rf"({HASH}|REDACTED|\.{{0,2}})"


@dataclass(frozen=True)
class Column:
    type: str
    # From the private value, `{}`, by the macros of sql/hashes.sql.
    expression: str = "{}"
    # What every text value looks like afterwards.
    shape: str | None = None
    is_signed: bool = False
    first_format: int = 1

    def since(self, bundle_format: int) -> "Column":
        return replace(self, first_format=bundle_format)


def _one_of(words: object) -> Column:
    return Column("VARCHAR", shape="|".join(get_args(words)))


def _hashed_unless(known: str) -> Column:
    pattern = literal(known).replace("{", "{{").replace("}", "}}")
    return Column("VARCHAR", f"hashed_unless({{}}, {pattern})", f"{known}|{HASH}")


_BUILT_IN_TOOLS = sorted({tool for client in CLIENTS.values() for tool in client.tool_classes()})
# A gateway's model name can hold an account or a team, so only vendors' words and numbers stay.
_MODEL_FAMILY = "claude|gpt|o[1-9]|codex|gemini|glm|kimi|deepseek|qwen[0-9]?|invented"
_MODEL_WORD = (
    "opus|sonnet|haiku|fable|sol|astra|codex|mini|nano|max|pro|flash|spark|coder|chat|preview|latest"
    "|model|[kv]?[0-9]{1,2}o?|20[0-9]{6}"
)

FLAG = Column("BOOLEAN")
INDEX = Column("INTEGER")
COUNT = Column("BIGINT")
SESSION = Column("VARCHAR", shape="(?s).+")  # Ids stay as they are.
NAME = Column("VARCHAR", "hashed({})", HASH)
PATH = Column("VARCHAR", "hashed_path({})", f"{_PART}(/{_PART})*")
CLIENT = Column("VARCHAR", shape="|".join(CLIENTS))
TOOL = _hashed_unless("|".join(_BUILT_IN_TOOLS).replace(".", "[.]"))
MODEL = _hashed_unless(f"({_MODEL_FAMILY})([-.]({_MODEL_WORD})){{0,8}}")
VERSION = _hashed_unless(r"[0-9]{1,4}(\.[0-9]{1,4}){0,3}(-(alpha|beta|rc)(\.[0-9]{1,4})?)?")

ALLOWED: dict[str, dict[str, Column]] = {
    "sessions": {
        "session_id": SESSION,
        "contributor": NAME,
        # With the contributor, so that two people's /app are two projects.
        "project": Column("VARCHAR", "hashed(contributor || '/' || {})", HASH),
        "client": CLIENT,
        "client_version": VERSION,
        "model": MODEL,
        "started_on": Column("DATE"),
        "lines": COUNT,
        "steps": COUNT,
        "prompts": COUNT,
        "human_prompts": COUNT,
        "edits": COUNT,
        "is_automated": FLAG,
        "ends_mid_turn": FLAG,
        # Read from a prompt, so it stays only if it names a session of the store.
        "handoff_from": Column("VARCHAR", "session_or_hashed({})", SESSION.shape),
        "normalizer_version": INDEX,
    },
    "logs": {
        "session_id": SESSION,
        "agent_id": NAME,
        "contributor": NAME,
        "client": CLIENT,
        "has_session": FLAG,
        "lines": COUNT,
        "damaged": COUNT,
        "salvaged": COUNT,
        "oversized": COUNT,
        "repeated": COUNT,
        "metadata": COUNT,
        "unknown": COUNT,
    },
    "events": {
        "session_id": SESSION,
        "agent_id": NAME,
        "line": INDEX,
        "block": INDEX,
        "step": INDEX,
        "type": _one_of(events.EventType),
        "origin": _one_of(events.Origin),
        "kind": _one_of(events.Kind),
        "is_prompt": FLAG,
        "tool": TOOL,
        "tool_class": _one_of(events.ToolClass),
        "call_id": Column("INTEGER", "hashed_number({})"),
        "outcome": _one_of(events.CallOutcome),
        "path": PATH,
        "action": _one_of(events.Action),
        "result_line": INDEX,
        "command_classes": Column("VARCHAR[]", shape=_one_of(events.CommandClass).shape),
        "cue": _one_of(events.Cue),
        "revert": _one_of(events.Revert),
        "is_rewind": FLAG,
        "has_image": FLAG,
        "child_id": NAME,
        "repeat_key": INDEX,
        "characters": COUNT,
        "undoes_from_line": INDEX.since(2),
    },
    "responses": {
        "session_id": SESSION,
        "agent_id": NAME,
        "step": INDEX,
        "line": INDEX,
        "last_line": INDEX,
        "model": MODEL,
        "input_tokens": COUNT,
        "output_tokens": COUNT,
        "cache_creation_tokens": COUNT,
        "cache_read_tokens": COUNT,
        "characters": COUNT,
        "is_undercounted": FLAG,
        "calls": COUNT,
        "active_seconds": COUNT,
        "is_inherited": FLAG,
        "is_copy": FLAG,
        "side_input_tokens": COUNT.since(3),
        "side_output_tokens": COUNT.since(3),
        "side_cache_creation_tokens": COUNT.since(3),
        "side_cache_read_tokens": COUNT.since(3),
    },
    "touches": {
        "session_id": SESSION,
        "agent_id": NAME,
        "line": INDEX,
        "block": INDEX,
        "position": INDEX,
        "step": INDEX,
        "action": _one_of(events.Action),
        "via": Column("VARCHAR", shape="tool|shell"),
        "place": _one_of(events.Place),
        "file": PATH,
        "file_class": _one_of(events.FileClass),
        "read_range": _hashed_unless("all|[-+:,0-9]{1,24}"),
        "in_declared_scope": FLAG,
        "is_new": FLAG,
        "start_line": COUNT,
        "lines_added": COUNT,
        "lines_removed": COUNT,
        "lines_undone": COUNT,
    },
    "planned_paths": {
        "session_id": SESSION,
        "line": INDEX,
        "step": INDEX,
        "source": Column("VARCHAR", shape="prompt|plan"),
        "path": PATH,
        "is_folder": FLAG,
    },
    "lineage": {
        "session_id": SESSION,
        "line": INDEX,
        "step": INDEX,
        "earlier_session_id": SESSION,
        "link": Column("VARCHAR", shape="handoff|project|file"),
        "file": PATH,
        "lines_rewritten": COUNT,
        "hours_between": COUNT,
    },
    "traces": {
        "session_id": SESSION.since(2),
        "line": INDEX.since(2),
        "points": Column("INTEGER", is_signed=True).since(2),
        **dict.fromkeys(get_args(Sign), FLAG.since(2)),
    },
}

# In whichever table they are, these are never null.
REQUIRED = {"session_id", "contributor", "lines", "line", "step", "type", "is_copy"}


def columns_of(table: str, bundle_format: int = BUNDLE_FORMAT) -> dict[str, Column]:
    columns = ALLOWED[table].items()
    return {name: column for name, column in columns if column.first_format <= bundle_format}


def tables_of(bundle_format: int) -> list[str]:
    return [table for table in ALLOWED if columns_of(table, bundle_format)]


def types_of(table: str) -> dict[str, str]:
    return {name: column.type for name, column in ALLOWED[table].items()}


def shareable_rows(table: str) -> str:
    """The query that turns one of the study's own relations into its shareable form."""
    values, source = [], f"own.{table} as private"
    for name, column in ALLOWED[table].items():
        value = column.expression.format(f"private.{name}")
        if column is PATH and table in ("events", "touches"):
            # These repeat few paths many times, so each is hashed once.
            paths = f"select {name} as raw, {value} as hash from own.{table} private group by raw"
            source += f" left join ({paths}) as paths on private.{name} = paths.raw"
            value = "paths.hash"
        values.append(f'({value})::{column.type} as "{name}"')
    return f"select {', '.join(values)} from {source}"
