"""`rework review --suggest`"""

from datetime import date

import click

from rework.cli.output import warn
from rework.study import Study


def consult(study: Study, since: date | None, *, is_agreed: bool) -> None:
    """All of it goes to stderr, so that `--json` stays whole."""
    from rework.config import Config
    from rework.review.review import Review
    from rework.review.suggestions.consultation import Consultation

    consultation = Consultation(Review(study, since), Config())
    if not consultation.requests:
        warn("There is nothing new to ask a model about, so nothing was sent.")
        return
    warn("\n".join(consultation.offer()))
    if not (is_agreed or click.confirm("Send it?", err=True)):
        warn("Nothing was sent.")
        return
    consultation.hold(warn)
    warn("\n".join(consultation.outcome()))
