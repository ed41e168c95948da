"""Who wrote a text that reaches the model as the user's. Every route uses this classifier."""

import re

TYPE_CHECKING = False  # The per-prompt hook imports this module, and `typing` is slow to load.
if TYPE_CHECKING:
    from rework.logs.events import Kind, Origin

    Utterance = tuple[Origin, Kind, str]

PASTED = "[pasted text]"
IMAGE = "[image]"

# Markers count at the start of a text only: a person may well quote one further on.
_OPENINGS: "dict[tuple[str, ...], tuple[Origin, Kind]]" = {
    (
        "Implement the following plan:", "PLEASE IMPLEMENT THIS PLAN:",
        "A previous agent produced the plan below",
    ): ("plan", "handoff"),
    ("<scheduled-task", "<heartbeat>", "<heartbeat "): ("client", "scheduled"),
    ("[Request interrupted by user",): ("client", "interruption"),
    ("This session is being continued",): ("client", "summary"),
    (
        "<task-notification>", "<subagent_notification>", "<bash-notification>", '{"task_id":',
        "<ci-monitor-event", "<side-sessions-event", "[SYSTEM NOTIFICATION",
    ): ("client", "notification"),
    (
        "<teammate-message", "<cross-session-message", "<channel ", "Another Claude session sent",
        "<agent-message", "<codex_delegation",
    ): ("agent", "message"),
    ("Stop hook feedback:", "SubagentStop hook feedback:", "<hook_prompt"): ("hook", "hook_block"),
    ("<user-prompt-submit-hook>", "<session-start-hook>", "<post-tool-use-hook>"): (
        "hook", "injected",
    ),
    (
        "<local-command-stdout>", "<local-command-stderr>", "<bash-stdout>", "<bash-stderr>",
        "Unknown skill:", "Unknown slash command:",
    ): ("client", "output"),
    (
        "<local-command-caveat>", "Caveat: The messages below", "Base directory for this skill",
        "Continue from where you left off.", "[Image: source", "[Image source", "[Image: original",
        "<environment_context>", "<turn_aborted>", "<skill>", "# AGENTS.md instructions",
        "<user_instructions>", "<user_action>", "<codex_internal_context", "<recommended_plugins",
        "Warning: The maximum number of unified exec processes",
        "An MCP app initiated this message.",
    ): ("client", "injected"),
}  # fmt: skip
# These open with words that vary. Compiled on first use.
_PATTERNS: "dict[str, tuple[Origin, Kind]]" = {
    r"Automation: .*\nAutomation ID: ": ("client", "scheduled"),
    r".{0,80} while you were working.{0,80} Please continue from where you left off\.$": (
        "client", "injected",
    ),
}  # fmt: skip
_WRAPPERS = (
    "ide_opened_file", "ide_selection", "ide_diagnostics", "system-reminder",
    "system_instruction", "system-instruction", "in-app-browser-context",
)  # fmt: skip
_BUILTINS = frozenset(
    """add-dir agents bashes btw bug chrome clear color compact config context copy cost diff doctor
    effort exit export extra-usage fast feedback fork goal help hooks ide keybindings login logout
    mcp memory model new output-style permissions plan plugin plugins quit rate-limit-options
    release-notes reload-plugins remote-control rename reset resume rewind sandbox skills stats
    status tasks terminal-setup theme todos upgrade usage vim voice""".split()  # noqa: SIM905
)


def classify(text: str) -> "Utterance":
    """The origin and kind of a text, and the text without what the client wrapped around it."""
    own = unwrapped(text)
    if not own:
        return "client", "injected", text
    for openings, (origin, kind) in _OPENINGS.items():
        if own.startswith(openings):
            return origin, kind, own
    for pattern, (origin, kind) in _PATTERNS.items():
        if re.match(pattern, own):
            return origin, kind, own
    if own.startswith(("<command-name>", "<command-message>")):
        name = (element(own, "command-name") or element(own, "command-message")).removeprefix("/")
        return command(f"/{name} {element(own, 'command-args')}".strip())
    if own.startswith("<bash-input>"):
        return "human", "shell", element(own, "bash-input")
    if own.startswith("<user-memory-input>"):
        return "human", "builtin", element(own, "user-memory-input")
    return "human", "typed", _without_pastes(own)


def command(text: str) -> "Utterance":
    return "human", "builtin" if text[1:].partition(" ")[0] in _BUILTINS else "command", text


def is_prompt(origin: "Origin", kind: "Kind", text: str) -> bool:
    if kind == "builtin":
        return text.startswith("/") and " " in text  # Its arguments are typed text.
    return origin in ("human", "plan") and kind not in ("shell", "answer")


def element(text: str, tag: str) -> str:
    """What stands between the first `<tag>` and its end."""
    return text.partition(f"<{tag}>")[2].partition(f"</{tag}>")[0].strip()


def unwrapped(text: str) -> str:
    """A text less the wrappers that open or close it."""
    text = text.strip()
    for _ in range(100):
        before = len(text)
        for tag in _WRAPPERS if "<" in text else ():
            if text.startswith((f"<{tag}>", f"<{tag} ")) and f"</{tag}>" in text:
                text = text.partition(f"</{tag}>")[2].lstrip()
            if text.endswith(f"</{tag}>") and f"<{tag}>" in text:
                text = text.rpartition(f"<{tag}>")[0].rstrip()
        if len(text) == before:
            break
    return text


def _without_pastes(text: str) -> str:
    if "<pasted_content" not in text:
        return text
    return re.sub(r"(?s)<pasted_content\b.*?(?:</pasted_content[^<>]*>|\Z)", PASTED, text)
