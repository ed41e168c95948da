"""What notebooks use to show things."""

from rework.workbench.rules import Idea

__all__ = ["Idea"]
