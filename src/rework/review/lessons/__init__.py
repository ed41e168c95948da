"""Lessons: a line of instruction each, with the times that its point came up before and since."""
