"""The `sceneparts` command. Commands import the library in their bodies, so that `--help` is quick."""

import os
import sys

from sceneparts.errors import ScenepartsError


def main() -> None:
    from sceneparts.cli.app import app
    from sceneparts.cli.output import say

    sys.stdout.reconfigure(errors="backslashreplace", line_buffering=True)  # type: ignore[union-attr]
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
