"""The routes put together, with every refusal as `{"error": "one sentence"}`."""

from importlib.metadata import version

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.staticfiles import StaticFiles
from starlette.exceptions import HTTPException
from starlette.requests import ClientDisconnect

from sceneparts.errors import ScenepartsError, StorageError
from sceneparts.web import api, pages
from sceneparts.web.guard import LocalOnly
from sceneparts.web.served import ServedFiles


def create_app(served: ServedFiles) -> FastAPI:
    app = FastAPI(
        title="sceneparts",
        version=version("sceneparts"),
        description="Boxes are `[x0, y0, x1, y1]` in pixels of the upright original. A refusal has a status "
        'of 400 or more and the body `{"error": "the cause and the remedy"}`.',
        docs_url=None,
        redoc_url=None,
    )
    app.state.served = served
    app.include_router(api.router)
    app.include_router(pages.router)
    app.mount("/static", StaticFiles(packages=[("sceneparts.web", "static")]))
    app.add_middleware(LocalOnly)
    for kind in (HTTPException, RequestValidationError, ScenepartsError, ClientDisconnect):
        app.add_exception_handler(kind, _refusal)
    return app


async def _refusal(_: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return api.Document({"error": error.detail}, error.status_code, error.headers)
    if isinstance(error, RequestValidationError):
        fault = error.errors()[0]
        return api.Document({"error": f"Cannot use that {fault['loc'][-1]}; {fault['msg'].lower()}."}, 422)
    return api.Document({"error": str(error)}, 503 if isinstance(error, StorageError) else 422)
