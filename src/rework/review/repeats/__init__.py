"""Repeats: the points that a person has had to make in session after session."""
