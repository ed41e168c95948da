"""Metric SQL: what it may read, where it runs, and the checks that it must pass."""
