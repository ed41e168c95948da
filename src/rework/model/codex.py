"""Runs `codex exec` for one reply, with the user's login, provider and model, and no tools.

Codex has no switch for that. Its tools come from features, from MCP servers and from its catalog
of models, so all three are turned off. A later version may add another source, so a rehearsal
against a server of our own must show a request without tools before any text is sent.
"""

import json
import re
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from socketserver import TCPServer
from typing import Any

from rework.files import read_toml, write_atomically
from rework.logs.clients import codex_home
from rework.model.client import ClientFailed, Ending, Reply, Run, Scratch, excerpt, failure

_FEATURES_OFF = (
    "apps", "browser_use", "code_mode", "code_mode_only", "computer_use", "context_management",
    "current_time_reminder", "daemon_auto_start", "goals", "hooks", "image_generation", "memories",
    "multi_agent", "multi_agent_v2", "plugins", "request_permissions_tool", "shell_snapshot",
    "shell_tool", "sleep_tool", "standalone_web_search", "token_budget", "tool_suggest",
    "unified_exec", "view_image",
)  # fmt: skip
_SETTINGS = (
    "approval_policy=never",
    "developer_instructions=''",
    "notify=[]",
    "skills.include_instructions=false",
    "tools.experimental_request_user_input.enabled=false",
    "tools.update_plan.enabled=false",
    "web_search=disabled",
)
_MODEL_WITHOUT_TOOLS: dict[str, object] = {
    "apply_patch_tool_type": None,
    "experimental_supported_tools": [],
    "multi_agent_version": None,
    "shell_type": "disabled",
    "supports_search_tool": False,
    "tool_mode": None,
}
_SKILL_CALL = re.compile(r"\$(?=[\w:-])")  # Codex attaches the skill that such a word names.


class Codex:
    name = "Codex"
    reports_dollars = False

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch
        self._flags: list[str] = []

    def ask(self, run: Run, instructions: Path, text: str) -> Reply:
        """One reply, with no tools."""
        own = ("-c", f"model_instructions_file={instructions}")
        if not self._flags:
            flags = self._flags_for(run)
            self._rehearse(run, [*flags, *own])
            self._flags = flags
        ending = self._call(run, [*self._flags, *own, "-"], _SKILL_CALL.sub("＄", text))
        events = {each.get("type"): each for each in _events(ending.stdout)}
        if ending.code or "turn.completed" not in events:
            raise failure(ending, events.get("error", {}).get("message"))
        usage = events["turn.completed"].get("usage") or {}
        tokens = usage.get("input_tokens", 0) + usage.get("output_tokens", 0)
        items = (each.get("item") or {} for each in _events(ending.stdout))
        said = [item.get("text") for item in items if item.get("type") == "agent_message"]
        return Reply(str(said[-1]) if said else "", tokens=tokens)

    def _flags_for(self, run: Run) -> list[str]:
        # It refuses to turn off a feature that it does not know.
        known = self._output_of(run, "features", "list").split()
        try:
            models = json.loads(self._output_of(run, "debug", "models"))["models"]
            catalog = {"models": [model | _MODEL_WITHOUT_TOOLS for model in models]}
        except (ValueError, LookupError, TypeError):
            raise _refusal("it lists no models") from None
        write_atomically(path := self._scratch.root / "models.json", json.dumps(catalog))
        settings = (*_SETTINGS, f"model_catalog_json={path}", f"mcp_servers={_servers_off()}")
        return [
            *("exec", "--json", "--ephemeral", "--skip-git-repo-check", "--sandbox", "read-only"),
            *(word for name in _FEATURES_OFF if name in known for word in ("--disable", name)),
            *(word for setting in settings for word in ("-c", setting)),
            *(("--model", run.model) if run.model else ()),
        ]

    def _rehearse(self, run: Run, flags: Sequence[str]) -> None:
        with _Listener() as listener:
            threading.Thread(target=listener.serve_forever, args=(0.02,), daemon=True).start()
            address = f"http://127.0.0.1:{listener.server_address[1]}"
            provider = (
                "model_providers.rehearsal={name='rehearsal',"
                f"base_url='{address}',request_max_retries=0,stream_max_retries=0}}"
            )
            try:
                arguments = [*flags, "-c", provider, "-c", "model_provider=rehearsal", "-"]
                ending = self._call(run, arguments, "Hello", NO_PROXY="127.0.0.1")
            finally:
                listener.shutdown()
        if not listener.requests:
            raise _refusal(f"it made no request in a rehearsal ({_error(ending)})")
        if any(map(_has_tools, listener.requests)):
            raise _refusal("in a rehearsal, it still gave the model some")

    def _output_of(self, run: Run, *arguments: str) -> str:
        if (ending := self._call(run, arguments)).code:
            raise _refusal(f"`codex {' '.join(arguments)}` failed ({_error(ending)})")
        return ending.stdout

    def _call(self, run: Run, arguments: Sequence[str], text: str = "", **more: str) -> Ending:
        # Without an exec server, it has neither a shell nor files, whatever a model calls.
        variables = {"CODEX_HOME": str(codex_home().absolute()), "CODEX_EXEC_SERVER_URL": "none"}
        return self._scratch.call(run, arguments, variables | more, text)


class _Listener(TCPServer):
    """Notes what it is asked, and turns it down."""

    def __init__(self) -> None:
        requests: list[object] = []

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self) -> None:
                with suppress(ValueError, TypeError):
                    body = self.rfile.read(int(self.headers["Content-Length"]))
                    requests.append(json.loads(body))
                self.send_error(400)

            def log_message(self, *_: Any) -> None:
                pass

        self.requests = requests
        super().__init__(("127.0.0.1", 0), Handler)


def _has_tools(value: object) -> bool:
    """Some models get them in the request's `tools`, and others in those of an item."""
    if isinstance(value, dict):
        return bool(value.get("tools")) or any(map(_has_tools, value.values()))
    return isinstance(value, list) and any(map(_has_tools, value))


def _servers_off() -> str:
    path = codex_home() / "config.toml"
    names = read_toml(path).get("mcp_servers", ()) if path.exists() else ()
    return "{" + ",".join(f"{json.dumps(name)}={{enabled=false}}" for name in names) + "}"


def _events(output: str) -> Iterator[dict[str, Any]]:
    for line in output.split("\n"):
        with suppress(ValueError):
            if isinstance(event := json.loads(line), dict):
                yield event


def _error(ending: Ending) -> str:
    """Warnings come before it."""
    return excerpt(ending.stderr.rpartition("Error")[2].strip(": "))


def _refusal(why: str) -> ClientFailed:
    return ClientFailed(
        f"Nothing was sent, since this Codex cannot be shown to run without tools: {why}. "
        "Update Codex and rework, or set suggest.client to `claude`."
    )
