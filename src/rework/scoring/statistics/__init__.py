"""Intervals, tests and verdicts. They take counts and plain frames, and never read a study."""
