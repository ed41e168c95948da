"""Figures, prose and pages. Notebooks need only `Report`."""

import sys

from rework.reporting.report import Report

__all__ = ["Report"]

# nbformat loads jsonschema, which spends seconds on this optional grammar for IRIs if it can import
# it. No notebook is checked against that format.
sys.modules.setdefault("rfc3987_syntax", None)  # type: ignore[arg-type]
