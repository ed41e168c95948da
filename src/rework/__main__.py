"""Starts the `rework` command. It imports next to nothing, so Ctrl-C is handled from the start."""

import gc
import signal
import sys


def _interrupt(*_: object) -> None:
    """Libraries turn an interrupt into errors of their own, or meet it where none can be raised."""
    sys.excepthook = lambda *_: None
    sys.unraisablehook = lambda _: None
    raise KeyboardInterrupt


def main() -> None:
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _interrupt)
    gc.set_threshold(100_000)  # Imports and logs make many objects, and next to no garbage cycles.
    from rework import cli

    cli.main()


if __name__ == "__main__":
    main()
