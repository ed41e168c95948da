from tests.reporting.conftest import copy_of, draft, frozen  # noqa: F401
