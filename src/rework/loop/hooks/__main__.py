"""What the client runs for every event. It exits 0 whatever happens, and blocks by JSON only."""

import gc
import os
import sys


def main() -> None:
    gc.disable()  # Nothing here lives long enough to need it.
    try:
        from rework.loop.hooks.dispatch import answer

        sys.stdout.buffer.write(answer(sys.argv[1:], sys.stdin.buffer))
        sys.stdout.buffer.flush()
    finally:
        os._exit(0)  # An orderly shutdown takes milliseconds, and can still change the exit code.


if __name__ == "__main__":
    main()
