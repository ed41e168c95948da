from tests.deliveries.conftest import _labelled  # noqa: F401
from tests.deliveries.conftest import study as on_deliveries  # noqa: F401
from tests.reporting.conftest import copy_of, draft, frozen  # noqa: F401
