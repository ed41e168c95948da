"""Checks a subagent's report that it changed files against what it did."""
