"""Keeps other sites out.

Any page in the user's browser can send requests to a loopback address, and by pointing its own
domain there it could read the answers. The first shows in `Origin`, and the second in `Host`.
"""

import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

# Any port, so that a tunnel may forward from another.
_LOOPBACK_HOST = re.compile(r"(localhost|127\.0\.0\.1|\[::1\])(:\d+)?", re.IGNORECASE)
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; img-src 'self' data: blob:; "
    "style-src 'self' 'unsafe-inline'; frame-ancestors 'none'; base-uri 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    # The first address holds the token. With no-referrer, some requests would lose their Origin too.
    "Referrer-Policy": "strict-origin",
    "X-Content-Type-Options": "nosniff",
    # Ids mean other photos when another index is served, and answers hold the user's pictures.
    "Cache-Control": "no-store",
}


class LocalOnly:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        app = self._app
        if scope["type"] != "lifespan" and not _is_local(Headers(scope=scope)):
            refusal = "This server answers only its own pages; open it at localhost or 127.0.0.1."
            app = JSONResponse({"error": refusal}, 403)
        await app(scope, receive, send_guarded)


def _is_local(headers: Headers) -> bool:
    host = headers.get("host", "")
    return bool(_LOOPBACK_HOST.fullmatch(host)) and headers.get("origin") in (None, f"http://{host}")
