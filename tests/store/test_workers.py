import signal

import pytest

from rework.store.archive import workers
from tests.store.studies import session


def test_a_second_ctrl_c_cannot_cut_the_workers_shutdown_short(logs):
    path = session().save(logs)
    job = workers.Job(1, path, path.name, path.stat().st_size, "ana", (str(path),))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        batches = workers.read_all([job], None, workers=2)
        next(batches)
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
        assert signal.getsignal(signal.SIGINT) == signal.SIG_IGN
        batches.close()
        assert signal.getsignal(signal.SIGINT) is signal.default_int_handler
    finally:
        signal.signal(signal.SIGINT, before)
