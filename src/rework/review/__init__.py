"""The owner's private page of rework, and the questions that make it true. It shows no metric."""

from rework.study import Study

__all__ = ["answer_deliveries"]


def answer_deliveries() -> object:
    """The review's questions, as a view for a notebook of the study."""
    # Loaded here, so that `rework review` does not wait for Jupyter's libraries.
    from rework.asking.notebook import widget_of
    from rework.review.dialogue import DeliveryDialogue
    from rework.review.review import Review

    return widget_of(lambda: DeliveryDialogue(Review(Study.find())))
