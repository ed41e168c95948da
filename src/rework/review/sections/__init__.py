"""The parts of the review, one module each.

A module has `context(review)`, for the template of its name, and `lines(review)`, for the terminal.
For its buttons it may have `OPERATIONS` and `VIEWS`: see `rework.review.controls`.
"""

from rework.review.sections import (
    answers,
    comparison,
    episodes,
    lessons,
    repeats,
    returns,
    share,
    suggestions,
    time,
    timeline,
)

TOP = (suggestions, time, comparison)  # On a narrow screen, the questions come after these.
SECTIONS = (*TOP, episodes, returns, share, repeats, lessons, timeline, answers)
