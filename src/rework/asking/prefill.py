"""The label that follows from a person's answers about a session's deliveries."""

from rework.asking.digest import Digest
from rework.asking.sessions import Sessions
from rework.store.labels.answers import read_answers
from rework.store.labels.label import Label


def label_from_answers(sessions: Sessions, digest: Digest) -> Label | None:
    """Rework from the first delivery that was redone; normal only if every one was fine."""
    id = digest.session.session_id
    answers = {
        line: answer.redone
        for (session_id, line), answer in read_answers(sessions.study).items()
        if session_id == id and answer.redone is not None
    }
    replies = sessions.replies.get(id, {}) if answers else {}
    for line, reply in replies.items():
        if answers.get(line):
            likely = (moment.line for moment in digest.suggested if moment.line in reply)
            return Label(id, "rework", cause_line=line, discovery_line=next(likely, reply.start))
    return Label(id, "normal") if replies and replies.keys() <= answers.keys() else None
