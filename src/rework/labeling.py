"""The way into labeling from a notebook."""

from rework.asking.labeling import LabelingDialogue
from rework.asking.notebook import widget_of
from rework.study import Study

__all__ = ["label_sessions"]


def label_sessions(*, second_pass: bool = False) -> object:
    """The labeling view of the study that the notebook is in. `second_pass` labels again, blind."""
    return widget_of(lambda: LabelingDialogue(Study.find(), second_pass=second_pass))
