"""Runs `claude -p` with the user's login and model, and nothing else of their setup."""

import json
import os
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

from rework.files import write_atomically
from rework.logs.locations import config_folder
from rework.logs.setup import json_object
from rework.model.client import Reply, Run, Scratch, failure

SETTINGS = "settings.json"
# Settings that hold a login or the way to one.
LOGIN_SETTINGS = ("env", "apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh")
# The client deletes logs that are older than the period that it is told of.
_CARRIED_SETTINGS = (*LOGIN_SETTINGS, "model", "cleanupPeriodDays")


class Claude:
    name = "Claude Code"
    reports_dollars = True

    def __init__(self, scratch: Scratch) -> None:
        self._scratch = scratch

    def ask(self, run: Run, instructions: Path, text: str) -> Reply:
        """One reply, with no tools."""
        flags = ("--tools", "", "--max-turns", "1", "--system-prompt-file", str(instructions))
        return self._run(run, config_folder(), flags, text)

    def edit(self, run: Run, setup: Path, max_turns: int, prompt: str) -> Reply:
        """It may change the files of the scratch folder, and no others."""
        tools = ("--tools", "Read,Edit,Write,Glob,Grep", "--allowedTools", "Edit(./**)")
        return self._run(run, setup, (*tools, "--max-turns", str(max_turns)), prompt)

    def _run(self, run: Run, setup: Path, flags: Sequence[str], prompt: str) -> Reply:
        own, settings = json_object(setup / SETTINGS) or {}, self._scratch.root / "settings"
        carried = {key: own[key] for key in _CARRIED_SETTINGS if key in own}
        variables = _variables(carried.pop("env", None))
        write_atomically(settings, json.dumps(carried), private=True)
        arguments = [
            *("-p", "--output-format", "json", "--no-session-persistence"),
            # Without the user's settings, none of their allow rules opens a way out of the folder.
            *("--safe-mode", "--setting-sources", "", "--settings", str(settings)),
            *("--strict-mcp-config", "--permission-mode", "dontAsk", *flags),
            *("--max-budget-usd", str(run.max_dollars)),
            *(("--model", run.model) if run.model else ()),
        ]
        ending = self._scratch.call(run, arguments, variables, prompt)
        result = _result(ending.stdout)
        dollars = cost if isinstance(cost := result.get("total_cost_usd"), int | float) else 0
        if ending.code or result.get("subtype") != "success" or result.get("is_error"):
            raise failure(ending, result.get("result") or result.get("subtype"), dollars)
        return Reply(str(result.get("result") or ""), dollars)


def _variables(from_settings: object) -> dict[str, str]:
    """The settings' `env` may hold a key, so it reaches the client without touching the disk."""
    variables = {
        name: value if isinstance(value, str) else json.dumps(value)
        for name, value in (from_settings.items() if isinstance(from_settings, dict) else ())
    }
    if variables.get("CLAUDE_CONFIG_DIR") or os.environ.get("CLAUDE_CONFIG_DIR"):
        variables["CLAUDE_CONFIG_DIR"] = str(config_folder().absolute())
    return variables


def _result(output: str) -> dict[str, Any]:
    with suppress(ValueError):
        result = json.loads(output)
        # With `verbose` on, the client lists every message, and the result comes last.
        result = result[-1] if isinstance(result, list) and result else result
        if isinstance(result, dict):
            return result
    return {}
