"""How processes end: a command cleans up after itself, and its workers do not outlive it."""

import os
import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager

_ENDINGS = [getattr(signal, name) for name in ("SIGTERM", "SIGHUP") if hasattr(signal, name)]


@contextmanager
def unwinding_on_signals() -> Iterator[None]:
    """Turn SIGTERM and SIGHUP into SystemExit. One that is ignored, as under nohup, stays so."""
    is_main = threading.current_thread() is threading.main_thread()
    taken = [one for one in _ENDINGS if is_main and signal.getsignal(one) == signal.SIG_DFL]

    def set_all(handler: "signal._HANDLER") -> None:
        for one in taken:
            signal.signal(one, handler)

    def unwind(number: int, frame: object) -> None:
        set_all(signal.SIG_IGN)  # A second signal must not cut the clean-up short.
        raise SystemExit(128 + number)

    set_all(unwind)
    try:
        yield
    finally:
        set_all(signal.SIG_DFL)


def end_with_parent() -> None:
    """For a worker, which after its parent's SIGKILL would wait for its next task for ever."""
    from multiprocessing import parent_process  # Slow to import, and only a worker has it loaded.

    def watch() -> None:
        if parent := parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
