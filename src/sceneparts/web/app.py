"""The routes, served on the loopback address. Every refusal is `{"error": "one sentence"}`."""

import socket
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from importlib.metadata import version
from pathlib import Path
from typing import cast
from urllib.parse import urlencode

import uvicorn
from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.security import HTTPBearer
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from sceneparts.errors import InputError, ScenepartsError, StorageError
from sceneparts.runtime.execution import Run
from sceneparts.web import api, pages
from sceneparts.web.access import TokenHolders, chosen_token
from sceneparts.web.guard import LocalOnly
from sceneparts.web.served import ServedFiles
from sceneparts.web.tasks import NotReadyError

_LOOPBACK = "127.0.0.1"
_MOST_CONNECTIONS = 256
_SECONDS_TO_FINISH = 5


def create_app(served: ServedFiles, token: str) -> FastAPI:
    app = FastAPI(
        title="sceneparts",
        version=version("sceneparts"),
        description="Send `Authorization: Bearer TOKEN`, with the token in the address that `sceneparts "
        "serve` printed. Boxes are `[x0, y0, x1, y1]` in pixels of the upright original. A refusal has a "
        'status of 400 or more and the body `{"error": "the cause and the remedy"}`.',
        docs_url=None,
        redoc_url=None,
    )
    app.state.served = served
    # This only declares the token in the schema. TokenHolders checks it, for every route.
    app.include_router(api.router, dependencies=[Depends(HTTPBearer(auto_error=False))])
    app.include_router(pages.router)
    app.mount("/static", StaticFiles(packages=[("sceneparts.web", "static")]))
    app.add_middleware(TokenHolders, token=token)
    app.add_middleware(LocalOnly)
    for kind in (HTTPException, RequestValidationError, ScenepartsError, ClientDisconnect):
        app.add_exception_handler(kind, _refusal)
    app.add_exception_handler(NotReadyError, _progress)
    return app


async def _progress(_: Request, waiting: Exception) -> Response:
    return api.Document(cast(NotReadyError, waiting).document, 202)


async def _refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return api.Document({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        return api.Document({"error": f"Cannot use that {fault['loc'][-1]}; {fault['msg'].lower()}."}, 422)
    return api.Document({"error": str(error)}, 503 if isinstance(error, StorageError) else 422)


def serve(paths: Sequence[Path], listener: socket.socket, run: Run, announce: Callable[[str], None]) -> None:
    """Serve until interrupted. `announce` is given the address and its token once it is listening."""
    token = chosen_token()
    with closing(ServedFiles(paths, run)) as served:
        config = uvicorn.Config(
            create_app(served, token),
            log_level="warning",
            access_log=False,  # An address may hold the token.
            limit_concurrency=_MOST_CONNECTIONS,
            proxy_headers=False,
            timeout_graceful_shutdown=_SECONDS_TO_FINISH,  # Else a stalled upload outlasts SIGTERM.
        )
        with suppress(KeyboardInterrupt):
            announce(f"http://{_LOOPBACK}:{listener.getsockname()[1]}/?{urlencode({'token': token})}")
            uvicorn.Server(config).run([listener])


def listening(port: int) -> socket.socket:
    try:
        return socket.create_server((_LOOPBACK, port))
    except OSError as error:
        raise InputError(f"Port {port} is in use or not allowed; choose another with --port.") from error
