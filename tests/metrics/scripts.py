"""Sessions written as one line of words, and their scores, by way of the reader and the sandbox."""

import io
from collections import defaultdict
from functools import cache

import duckdb
import msgspec

from rework.logs.invented import InventedLog
from rework.logs.reader import normalize
from rework.registration.rules import Registration
from rework.scoring.metrics.sandbox import RELATIONS, Metric, comparator_metrics, registered_metrics
from rework.store.allowlist import types_of
from rework.study import published_files

FIRST = Registration.load(published_files() / "preregistration" / "01-replication")


def write(script, prompt="go on", session_id="invented-1"):
    """A log from moves such as "read a.py; 3 edit b.py; compact". A number repeats a move."""
    log = InventedLog(session_id).prompt(prompt)
    moves = {
        "read": log.read,
        "peek": lambda file: log.read(file, offset=5, limit=5),
        "edit": lambda file: log.edit(file, new=f"line {log.line}"),
        "botch": lambda file: log.edit(file, result="String not found", is_error=True),
        "reject": lambda file: log.rejected_edit(file, "not that one"),
        "misread": lambda file: log.call("Read", {"file_path": file}, "No file", is_error=True),
        "shell": log.shell,
        "poll": lambda command: log.shell(command, f"at {log.line}"),
        "fail": lambda command: log.shell(command, f"Exit code 1\n{log.line}", is_error=True),
        "say": lambda tokens: log.say("Done.", tokens=int(tokens or 100)),
        "hedge": lambda _: log.say("It should now work."),
        "look": lambda _: log.call("mcp__browser__screenshot", {}),
        "use": lambda kind: log.respond({"type": "text", "text": "Hm."}, **{kind: 300}),
        "free": lambda file: log.edit(file, tokens=0),
        "both": lambda files: _edit_at_once(log, files.split()),
        "prompt": log.prompt,
        "plan": log.approved_plan,
        "summarize": lambda _: log.prompt(
            "This session is being continued.", isCompactSummary=True
        ),
        "compact": lambda _: log.compact(),
    }
    for move in filter(None, map(str.strip, script.split(";"))):
        count, _, rest = move.partition(" ") if move[0].isdigit() else ("1", "", move)
        name, _, argument = rest.partition(" ")
        for _ in range(int(count)):
            moves[name](argument)
    return log


def _edit_at_once(log, files):
    """One step with several calls, whose results come back in the reverse order."""
    ids = [f"call-{log.line}-{number}" for number in range(len(files))]
    for id, file in zip(ids, files, strict=True):
        change = {"file_path": f"{log.cwd}/{file}", "old_string": "old", "new_string": id}
        log.respond(
            {"type": "tool_use", "id": id, "name": "Edit", "input": change}, id=f"m{ids[0]}"
        )
    for id in reversed(ids):
        log.prompt([{"type": "tool_result", "tool_use_id": id, "content": "ok"}])


def read(log):
    return normalize(io.BytesIO(log.to_bytes()), f"{log.session_id}.jsonl")


@cache
def metric(name, **parameters):
    metrics = {one.rule.name: one for one in _all_metrics()}
    found = metrics[name]
    return Metric(found.rule, found.query, found.parameters | parameters)


@cache
def _all_metrics():
    return registered_metrics(FIRST) + comparator_metrics(FIRST)


def relations_of(logs):
    """What a metric sees of these logs. The store is left out, since it takes far longer.

    Each edit of src/old.py removes two lines that an earlier session wrote.
    """
    connection = duckdb.connect(config={"threads": 1})
    connection.execute("create schema store")
    tables = {
        "sessions": [{"session_id": log.session_id} for log in logs],
        "events": [event for log in logs for event in log.events],
        "responses": [response for log in logs for response in log.responses],
        "touches": [touch for log in logs for touch in log.touches],
        "planned_paths": [planned for log in logs for planned in log.planned_paths],
        "lineage": [],
    }
    connection.execute(
        "create table store.deliveries "
        "(session_id text, line int, last_line int, reply_line int, reply_end_line int)"
    )
    for table, rows in tables.items():
        types = types_of(table) | ({"call_id": "VARCHAR"} if table == "events" else {})
        name = "steps" if table == "responses" else table
        connection.execute(
            f"create table store.{name} as select unnest(from_json(?, "
            f"'{msgspec.json.encode([types]).decode()}'), recursive := true)",
            [msgspec.json.encode(rows).decode()],
        )
    connection.execute("use memory.store")
    for name, path in RELATIONS.items():
        connection.execute(f"create table main.{name} as {path.read_text(encoding='utf-8')}")
    connection.execute("use memory.main")
    connection.execute(
        "insert into lineage by name select session_id, step, line, file, 'file' as link,"
        " 2 as lines_rewritten from touches where file = 'src/old.py'"
    )
    return connection


def scores_by_session(rows):
    """Each session's (step, line, score), in order."""
    scores = defaultdict(list)
    ordered = rows.drop_nulls("score").sort("line", "step", "score")
    for session_id, *score in ordered.select("session_id", "step", "line", "score").rows():
        scores[session_id].append(tuple(score))
    return scores


def scores_of(rows, session_id):
    return scores_by_session(rows)[session_id]


def table_of(name, cases, **parameters):
    """For each case (prompt, script, …), by name: its scores, or the reason that it has none."""
    logs = [read(write(script, prompt, case)) for case, (prompt, script, _) in cases.items()]
    with relations_of(logs) as connection:
        rows = metric(name, **parameters).run(connection)
    reasons = dict(rows.drop_nulls("reason").select("session_id", "reason").iter_rows())
    scores = scores_by_session(rows)
    return {
        case: reasons.get(case) or [round(score, 2) for _, _, score in scores[case]]
        for case in cases
    }
