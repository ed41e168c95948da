"""Signs of rework in what was said. They guide labeling and the review, and are never a label."""

from typing import Literal

# The signs that a prompt can show. Each is a column of the relation `traces`.
Sign = Literal[
    "follows_work", "opens_session", "complaint", "rework", "undo", "revert", "pasted_error",
    "evidence", "earlier", "plan", "stopped", "concession", "admission", "diagnosis",
    "prompt_diagnosis", "symptom", "routine", "housekeeping", "queued",
]  # fmt: skip
