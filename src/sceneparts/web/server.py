"""Listening on the loopback address."""

import socket
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from pathlib import Path

import uvicorn

from sceneparts.errors import InputError
from sceneparts.runtime.execution import Run
from sceneparts.web.app import create_app
from sceneparts.web.served import ServedFiles

_LOOPBACK = "127.0.0.1"
_MOST_CONNECTIONS = 256


def serve(paths: Sequence[Path], port: int, run: Run, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. `announce` is given the address once it takes connections."""
    with closing(ServedFiles(paths, run)) as served, _listener(port) as listener:
        config = uvicorn.Config(
            create_app(served), log_level="warning", limit_concurrency=_MOST_CONNECTIONS, proxy_headers=False
        )
        with suppress(KeyboardInterrupt):
            announce(f"http://{_LOOPBACK}:{listener.getsockname()[1]}/")
            uvicorn.Server(config).run([listener])


def _listener(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise InputError(f"Port {port} is in use or not allowed; choose another with --port.") from error
