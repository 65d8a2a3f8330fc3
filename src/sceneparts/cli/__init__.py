"""The `sceneparts` command. Commands import the library in their bodies, so that `--help` is quick."""

import atexit
import gc
import os
import signal
import sys
import warnings

from sceneparts.errors import ScenepartsError, ScenepartsWarning
from sceneparts.storage.temporary import remove_temporary


def main() -> None:
    # Numba and torch make a great many lasting objects. Searching them for garbage, as they are
    # imported and again at exit, would take a quarter of the time of a one-photo command.
    gc.set_threshold(30_000)
    atexit.register(gc.freeze)
    for number in signal.Signals:
        # One that is ignored, as under nohup, stays so.
        if number.name in ("SIGTERM", "SIGHUP") and signal.getsignal(number) == signal.SIG_DFL:
            signal.signal(number, _end)

    from sceneparts.cli.app import app
    from sceneparts.cli.output import say

    sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)  # type: ignore[union-attr]
    show = warnings.showwarning
    warnings.showwarning = lambda message, category, *rest: (
        say(str(message)) if category is ScenepartsWarning else show(message, category, *rest)
    )
    try:
        app(prog_name="sceneparts")
    except ScenepartsError as error:
        say(f"Error: {error}")
        sys.exit(1)
    except MemoryError:
        say("Error: There is not enough memory; use fewer --jobs or smaller settings.")
        sys.exit(1)
    except OSError as error:
        place = f" at {os.fsdecode(error.filename)}" if error.filename else ""
        say(f"Error: {error.strerror or error}{place}; check the path, its permissions and the free space.")
        sys.exit(1)


def _end(number: int, _frame: object) -> None:
    """Clean up, then die of the signal. An exception could be swallowed, as by the compiler's callbacks."""
    remove_temporary()
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    os._exit(128 + number)  # A container's first process survives its own signals.
