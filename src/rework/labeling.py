"""The way into labeling from a notebook."""

from rework.errors import ReworkError
from rework.study import Study
from rework.text import printable

__all__ = ["label_sessions"]


def label_sessions(*, second_pass: bool = False) -> object:
    """The labeling view of the study that the notebook is in. `second_pass` labels again, blind."""
    # Loaded here, so that the commands that share this package do not wait for Jupyter's libraries.
    from rework.asking.labeling import Labeler
    from rework.asking.widget import LabelerWidget

    try:
        return LabelerWidget(Labeler(Study.find(), second_pass=second_pass))
    except ReworkError as error:
        print(printable(str(error)))
        return None
