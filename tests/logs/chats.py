"""Invented sessions in the shapes that pi, OpenCode and Copilot CLI write."""

import json
import sqlite3
from datetime import UTC, datetime

FOLDER = "/invented/pottery"
START = 1_767_600_000_000


def iso(milliseconds):
    return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat()


class _Session:
    def __init__(self, id, start):
        self.session_id, self.start, self.now, self.entries = id, start, start, []

    def tick(self):
        self.now += 10_000
        return self.now

    def to_bytes(self):
        return "".join(json.dumps(entry) + "\n" for entry in self.entries).encode()

    def delivery(self, prompt):
        return self.prompt(prompt).edit().say("Done.")


class PiSession(_Session):
    def __init__(self, id="019a0000-0000-7000-8000-000000000001", start=START, **header):
        super().__init__(id, start)
        self.leaf = None
        header |= {"version": 3, "id": id, "timestamp": iso(start), "cwd": FOLDER}
        self.entries.append({"type": "session"} | header)

    def add(self, type, **fields):
        at = self.tick()
        entry = {"type": type, "id": f"{at:x}", "parentId": self.leaf, "timestamp": iso(at)}
        self.entries.append(entry | fields)
        self.leaf = entry["id"]
        return self

    def message(self, role, content, **fields):
        message = {"role": role, "content": content, "timestamp": self.now + 9_000}
        return self.add("message", message=message | fields)

    def prompt(self, text, **fields):
        return self.message("user", [{"type": "text", "text": text}], **fields)

    def respond(self, *blocks, **fields):
        usage = {"input": 100, "output": 20, "cacheRead": 3000, "cacheWrite": 400}
        return self.message("assistant", blocks, **({"model": "invented", "usage": usage} | fields))

    def say(self, text):
        return self.respond({"type": "text", "text": text})

    def call(self, tool, arguments, text="", **result):
        self.respond({"type": "toolCall", "id": "call", "name": tool, "arguments": arguments})
        return self.message("toolResult", text, toolCallId="call", toolName=tool, **result)

    def edit(self):
        return self.call("edit", {"path": "kiln.py", "edits": [{"oldText": "a", "newText": "b"}]})


class CopilotSession(_Session):
    def __init__(self, id="c0000000-0000-4000-8000-000000000001", start=START):
        super().__init__(id, start)
        self.agent = None
        self.add("session.start", sessionId=id, copilotVersion="1.0.40", context={"cwd": FOLDER})

    def add(self, type, **data):
        at = self.tick()
        entry = {"type": type, "data": data, "id": f"{at:x}", "timestamp": iso(at)}
        self.entries.append(entry | ({"agentId": self.agent} if self.agent else {}))
        return self

    def prompt(self, text, **data):
        return self.add("user.message", content=text, **data)

    def say(self, text, *requests):
        self.add("assistant.turn_start")
        return self.add("assistant.message", content=text, toolRequests=requests, outputTokens=20)

    def request(self, tool, arguments):
        id = f"call{self.now}"
        self.say("", {"toolCallId": id, "name": tool, "arguments": arguments})
        self.add("tool.execution_start", toolCallId=id, toolName=tool, arguments=arguments)
        return id

    def complete(self, id, text="", **data):
        data = {"toolCallId": id, "success": True, "result": {"content": text}} | data
        return self.add("tool.execution_complete", **data)

    def call(self, tool, arguments, text="", **data):
        return self.complete(self.request(tool, arguments), text, **data)

    def edit(self):
        return self.call("edit", {"path": f"{FOLDER}/kiln.py", "old_str": "a", "new_str": "b"})


class OpenCodeSession(_Session):
    """As OpenCode 1 exports it."""

    def __init__(self, id="ses_invented0001", start=START, **info):
        super().__init__(id, start)
        self.info = {"id": id, "directory": FOLDER, "title": "Kiln", "version": "1.14.0"} | info
        self.info["time"] = {"created": start}

    def to_bytes(self, indent=2):
        return json.dumps({"info": self.info, "messages": self.entries}, indent=indent).encode()

    def add(self, role, *parts, **info):
        at = self.tick()
        time = {"created": at, "completed": at + 5000}
        info = {"id": f"msg_{at}{self.session_id[-4:]}", "role": role, "time": time} | info
        self.entries.append({"info": info, "parts": list(parts)})
        return self

    def prompt(self, text, **part):
        return self.add("user", {"type": "text", "text": text} | part)

    def respond(self, *parts, **info):
        tokens = {"input": 100, "output": 20, "reasoning": 5, "cache": {"read": 3000, "write": 400}}
        end = {"type": "step-finish", "tokens": tokens}
        info = {"modelID": "invented", "tokens": tokens} | info
        return self.add("assistant", *parts, end, **info)

    def say(self, text, **info):
        return self.respond({"type": "text", "text": text}, **info)

    def call(self, tool, input, **state):
        state = {"status": "completed", "input": input} | state
        return self.respond({"type": "tool", "tool": tool, "callID": "call", "state": state})

    def edit(self):
        return self.call("edit", {"filePath": "kiln.py", "oldString": "a", "newString": "b"})

    def save(self, database):
        """Make its rows what it is now."""
        id, info = self.session_id, self.info
        with database:
            for table in ("message", "part"):
                database.execute(f"delete from {table} where session_id = ?", (id,))
            row = (id, info.get("parentID"), FOLDER, "Kiln", info["version"], self.start, self.now)
            database.execute("replace into session values (?, ?, ?, ?, ?, ?, ?)", row)
            for entry in self.entries:
                message, at = entry["info"]["id"], entry["info"]["time"]["created"]
                row = (message, id, at, at, json.dumps(entry["info"]))
                database.execute("insert into message values (?, ?, ?, ?, ?)", row)
                for number, part in enumerate(entry["parts"]):
                    row = (f"prt_{message}{number}", message, id, json.dumps(part))
                    database.execute("insert into part values (?, ?, ?, ?)", row)


def new_database(path):
    path.parent.mkdir(parents=True, exist_ok=True)
    database = sqlite3.connect(path)
    database.executescript("""
        pragma journal_mode = wal;
        create table session (
            id primary key, parent_id, directory, title, version, time_created, time_updated
        );
        create table message (id, session_id, time_created, time_updated, data);
        create table part (id, message_id, session_id, data);
        create table credential (value);
        insert into credential values ('planted-credential');
    """)
    return database
