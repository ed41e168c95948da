"""Programs that a test needs, and that Wine lacks."""

import shutil
import sys

import pytest


def require(program):
    """Anywhere else, a missing program fails the test."""
    if sys.platform == "win32" and not shutil.which(program):
        pytest.skip(f"needs {program}")
