"""The `serve` command."""

from pathlib import Path
from typing import Annotated

import typer

from sceneparts.cli.options import Device, Jobs
from sceneparts.cli.output import say


def serve(
    paths: Annotated[
        list[Path], typer.Argument(metavar="MODEL_OR_INDEX...", help="Files made by train or index.")
    ],
    port: Annotated[
        int, typer.Option("--port", min=0, max=65535, metavar="N", help="0 takes any free port.")
    ] = 8000,
    jobs: Jobs = -1,
    device: Device = "auto",
) -> None:
    """Classify, search and browse in a web app that only this computer can reach."""
    from sceneparts.runtime.execution import Run
    from sceneparts.web import server

    run = Run(jobs, warn=say, device=device)
    server.serve(paths, port, run, lambda url: say(f"Serving on {url} (Ctrl+C stops it)"))
