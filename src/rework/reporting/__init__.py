"""Figures, prose and pages. Notebooks need only `Report`."""

from rework.reporting.report import Report

__all__ = ["Report"]
