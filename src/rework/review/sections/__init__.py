"""The parts of the review, one module each.

A module has `context(review)`, for the template of its name, and `lines(review)`, for the terminal.
"""

from rework.review.sections import (
    comparison,
    episodes,
    lessons,
    repeats,
    returns,
    share,
    time,
    timeline,
)

SECTIONS = (time, comparison, episodes, returns, share, repeats, lessons, timeline)
