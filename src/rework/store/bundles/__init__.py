"""Bundles: the text-free tables, written, checked and pooled."""
