"""The signs that a prompt can show. Each is a column of the relation `traces`."""

from typing import Literal

Sign = Literal[
    "follows_work", "opens_session", "complaint", "rework", "undo", "revert", "pasted_error",
    "evidence", "earlier", "plan", "stopped", "concession", "admission", "diagnosis",
    "prompt_diagnosis", "symptom", "routine", "housekeeping", "queued",
]  # fmt: skip
