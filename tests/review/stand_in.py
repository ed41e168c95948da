"""A model for the tests of suggestions, in the place of the client."""

import json

from rework.model.client import Reply
from tests.review.stories import BROKEN, session

CORRECTIONS = ("We use pnpm in this shop", "Not that package manager", "Who added package-lock?")
TITLE = "Total is <i>no</i> function"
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


def one_story_a_session(text):
    stories = {}
    for row in rows_in(text):
        story = stories.setdefault(row["session"], {"complaints": [], "title": TITLE})
        story["complaints"].append({"complaint": row["complaint"], "quote": row["said"][:20]})
    return list(stories.values())


def npm_corrections():
    return [
        session(f"s{n}", ("Add a page", "a.py"), (words,), ("Thanks",), at=f"0{n}T09:00")
        for n, words in enumerate(CORRECTIONS, 1)
    ]


class StandIn:
    """Replies with what `answers`, `groups` or `stories` makes of the text.

    Answers cost ten cents a time.
    """

    def __init__(self):
        self.answers, self.groups, self.stories = right_answers, lambda _: [], one_story_a_session
        self.texts = []

    def __call__(self, run, instructions, text):
        self.texts.append(text)
        items = json.dumps(getattr(self, instructions.stem)(text))
        dollars = 0.1 if instructions.stem == "answers" else 0
        return Reply(f"Here you are:\n```json\n{items}\n```", dollars)
