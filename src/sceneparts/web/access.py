"""Keeps other accounts out: any of them can connect to a loopback address, but none has the token.

There is no cookie, because browsers send those to every port of a host. See static/access.js.
"""

import os
import re
import secrets

from fastapi.security.utils import get_authorization_scheme_param
from starlette.requests import HTTPConnection
from starlette.responses import HTMLResponse, JSONResponse, Response
from starlette.types import ASGIApp, Receive, Scope, Send

from sceneparts.errors import SettingsError
from sceneparts.web.rendering import render

_VARIABLE = "SCENEPARTS_TOKEN"
_REFUSAL = (
    "This server needs its token; open the address that sceneparts serve printed, "
    "or send that token as Authorization: Bearer TOKEN."
)


def chosen_token() -> str:
    token = os.environ.get(_VARIABLE) or secrets.token_hex(24)
    if not re.fullmatch("[!-~]+", token):
        raise SettingsError(f"A header cannot carry that {_VARIABLE}; use printable ASCII with no spaces.")
    return token


class TokenHolders:
    """Only the package's own scripts and style sheet are open to all."""

    def __init__(self, app: ASGIApp, token: str) -> None:
        self._app, self._token = app, token.encode()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        admitted = scope["type"] == "lifespan" or self._admits(HTTPConnection(scope))
        await (self._app if admitted else _refusal(HTTPConnection(scope)))(scope, receive, send)

    def _admits(self, request: HTTPConnection) -> bool:
        if (path := request.scope["path"]) == "/style.css" or path.startswith("/static/"):
            return True
        scheme, sent = get_authorization_scheme_param(request.headers.get("authorization"))
        given = sent if scheme.lower() == "bearer" else request.query_params.get("token", "")
        return secrets.compare_digest(given.encode(), self._token)


def _refusal(request: HTTPConnection) -> Response:
    challenge = {"WWW-Authenticate": "Bearer"}
    if "text/html" in request.headers.get("accept", ""):
        return HTMLResponse(render("locked.html"), 401, challenge)
    return JSONResponse({"error": _REFUSAL}, 401, challenge)
