"""The parts of the review, one module each.

A module has `context(review)`, for the template of its name, and `lines(review)`, for the terminal.
For its buttons it may have `OPERATIONS` and `VIEWS`: see `rework.review.operations`.
"""

from rework.review.sections import (
    actions,
    answers,
    breakdown,
    comparison,
    episodes,
    lessons,
    returns,
    splits,
    suggestions,
    time,
    timeline,
)

# On a narrow screen, the questions come after these.
TOP = (time, comparison, lessons, suggestions, actions)
SECTIONS = (*TOP, episodes, breakdown, splits, returns, answers, timeline)
# The links at the head of the served page, by the id of their section.
CONTENTS = {
    "lessons": "Changes",
    "actions": "To do",
    "episodes": "Stories",
    "breakdown": "Figures",
    "answers": "Your answers",
}
