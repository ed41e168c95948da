"""Records of invented Codex rollouts."""

import json


def record(type, payload):
    return {"timestamp": "2026-01-05T09:00:00.000Z", "type": type, "payload": payload}


def header(id="thread-1", **fields):
    return record("session_meta", {"id": id, "cwd": "/invented/shop", "source": "cli"} | fields)


def message(type, **fields):
    return record("event_msg", {"type": type} | fields)


def item(type, **fields):
    return record("response_item", {"type": type} | fields)


def say(text):
    return item("message", role="assistant", content=[{"type": "output_text", "text": text}])


def tokens(total, input=100, cached=0, output=10):
    last = {"input_tokens": input, "cached_input_tokens": cached, "output_tokens": output}
    usage = {"total_token_usage": {"total_tokens": total}, "last_token_usage": last}
    return message("token_count", info=usage)


def turn(id, total):
    """A prompt and one response."""
    start = message("task_started", turn_id=id)
    return [start, message("user_message", message="Go on"), say("Done"), tokens(total)]


def shell(command, code=0, **arguments):
    arguments = json.dumps({"cmd": command} | arguments)
    return [
        item("function_call", name="exec_command", arguments=arguments, call_id="c"),
        item("function_call_output", call_id="c", output=f"Process exited with code {code}\n"),
    ]


def completed(type, **fields):
    """An item of a paginated rollout."""
    return message("item_completed", item={"type": type} | fields)


def typed(text):
    return completed("UserMessage", content=[{"type": "text", "text": text}])


def started(id="turn-1"):
    return message("task_started", turn_id=id)


def called(tool, output, id="c", **arguments):
    return [
        item("function_call", name=tool, arguments=json.dumps(arguments), call_id=id),
        item("function_call_output", call_id=id, output=output),
    ]


def scripted(source, *printed, status="completed", meanwhile=(), id="s"):
    """A script's call, what was logged while it ran, and its output."""
    texts = [f"Script {status}\nWall time 1 seconds\nOutput:\n"]
    texts += [part if isinstance(part, str) else json.dumps(part) for part in printed]
    return [
        item("custom_tool_call", name="exec", input=source, call_id=id),
        *meanwhile,
        item("custom_tool_call_output", call_id=id, output=[{"text": text} for text in texts]),
    ]


def executed(command, code=0, **fields):
    return completed("CommandExecution", command=["sh", "-c", command], exit_code=code, **fields)


def save(folder, records):
    folder.mkdir(exist_ok=True)
    lines = "".join(json.dumps(one) + "\n" for one in records)
    (folder / f"{records[0]['payload']['id']}.jsonl").write_text(lines, encoding="utf-8")
