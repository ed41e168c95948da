"""A model for the tests of suggestions, in the place of the client."""

import json

from rework.loop.audit.client import Reply
from tests.review.stories import BROKEN, session

CORRECTIONS = ("We use pnpm in this shop", "Not that package manager", "Who added package-lock?")
DRAFT = "Use pnpm <b>always</b>."


def rows_in(text):
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


def right_answers(text):
    def verdict(row):
        lines = [prompt["line"] for prompt in row["reply"] if prompt["said"] == BROKEN]
        cited = {"line": lines[0], "quote": "it STILL  fails"} if lines else {}
        return {"delivery": row["delivery"], "redone": bool(lines), **cited}

    return [verdict(row) for row in rows_in(text)]


def one_group(text):
    """The prompts of `npm_corrections`, which have no telling word in common."""
    rows = (row for row in rows_in(text) if row["said"] in CORRECTIONS)
    cited = [{"prompt": row["prompt"], "quote": row["said"][-12:]} for row in rows]
    return [{"prompts": cited, "watch": "pnpm", "lesson": DRAFT}]


def npm_corrections():
    return [
        session(f"s{n}", ("Add a page", "a.py"), (words,), ("Thanks",), at=f"0{n}T09:00")
        for n, words in enumerate(CORRECTIONS, 1)
    ]


class StandIn:
    """Replies with what `answers` or `groups` makes of the text. Answers cost ten cents a time."""

    def __init__(self):
        self.answers, self.groups, self.texts = right_answers, lambda text: [], []

    def __call__(self, run, setup, folder, text):
        self.texts.append(text)
        is_of_groups = "prompt" in rows_in(text)[0]
        items = json.dumps((self.groups if is_of_groups else self.answers)(text))
        return Reply(f"Here you are:\n```json\n{items}\n```", 0 if is_of_groups else 0.1)
