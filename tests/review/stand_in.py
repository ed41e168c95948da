"""A model for the tests of suggestions, in the place of the client."""

import json

from rework.loop.audit.client import Reply
from tests.review.stories import BROKEN


def rows_in(text):
    return [json.loads(line) for line in text.splitlines() if line.startswith("{")]


def right_answers(text):
    def verdict(row):
        lines = [prompt["line"] for prompt in row["reply"] if prompt["said"] == BROKEN]
        cited = {"line": lines[0], "quote": "it STILL  fails"} if lines else {}
        return {"delivery": row["delivery"], "redone": bool(lines), **cited}

    return [verdict(row) for row in rows_in(text)]


class StandIn:
    """Replies with what `answers` makes of the text, at ten cents a time."""

    def __init__(self):
        self.answers, self.runs, self.texts = right_answers, [], []

    def __call__(self, run, setup, folder, text):
        self.runs.append(run)
        self.texts.append(text)
        return Reply(f"Here you are:\n```json\n{json.dumps(self.answers(text))}\n```", 0.1)
