"""Figures, prose and pages. Notebooks need only `Report`."""
