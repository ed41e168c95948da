"""The search for a better rule. Nothing here is confirmatory. Notebooks need only `Exploration`."""

from rework.exploration.exploration import Exploration

__all__ = ["Exploration"]
