"""The owner's private page of rework, and the questions that make it true. It shows no metric."""

from rework.errors import ReworkError
from rework.study import Study
from rework.text import printable

__all__ = ["answer_deliveries"]


def answer_deliveries() -> object:
    """The review's questions, as a view for a notebook of the study."""
    # Loaded here, so that `rework review` does not wait for Jupyter's libraries.
    from rework.review.asker import Asker
    from rework.review.review import Review
    from rework.review.widget import AskerWidget

    try:
        return AskerWidget(Asker(Review(Study.find())))
    except ReworkError as error:
        print(printable(str(error)))
        return None
