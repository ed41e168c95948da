"""`rework review --suggest`"""

from functools import cache

import click

from rework.cli.output import warn
from rework.files import make_private_folder, write_atomically
from rework.review.focus import Focus
from rework.study import Study


def consult(study: Study, focus: Focus, *, is_agreed: bool) -> None:
    """All of it goes to stderr, so that `--json` stays whole."""
    from rework.review.review import Review
    from rework.review.suggestions.consultation import Consultation

    consultation = Consultation(Review(study, focus))
    if not consultation.plan.text:
        warn("There is nothing new to ask a model about, so nothing was sent.")
        return
    copy = make_private_folder(study.derived) / "suggestions-text.txt"
    write_atomically(copy, consultation.plan.text, private=True)
    warn("\n".join([*consultation.offer(), f"Read it first in {copy}"]))
    if not (is_agreed or click.confirm("Send it?", err=True)):
        warn("Nothing was sent.")
        return
    tell_once = cache(lambda done, total: warn(f"Request {done + 1} of at most {total}…"))
    warn(consultation.hold(tell_once))
