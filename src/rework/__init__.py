"""A pre-registered study of rework in coding-agent logs.

The public surface is the `rework` command and the names that docs/reference.md lists.
"""

__version__ = "0.1.0"
