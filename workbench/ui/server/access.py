"""Checks the Host, Origin and token of every request: page, websocket, upload and download."""

import ipaddress
import secrets
from dataclasses import dataclass
from urllib.parse import urlsplit

from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse, RedirectResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOCAL_NAMES = frozenset({"localhost", "127.0.0.1", "::1"})
_HEADERS = {
    # Streamlit and its charts need inline and compiled scripts. Nothing comes from elsewhere.
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' blob: data:; "
    "frame-ancestors 'none'",
    "Referrer-Policy": "same-origin",
}


@dataclass(frozen=True)
class Access:
    names: frozenset[str] = LOCAL_NAMES
    token: str | None = None  # a shared server has one

    def knows(self, host: str | None) -> bool:
        # Another site can point a name of its own at this server, but never a bare address.
        return host in self.names or bool(self.token and host and is_address(host))

    def accepts(self, token: str | None) -> bool:
        return secrets.compare_digest((token or "").encode(), (self.token or "").encode())


def is_address(host: str) -> bool:
    try:
        ipaddress.ip_address(host)
    except ValueError:
        return False
    return True


def is_loopback(host: str) -> bool:
    return host == "localhost" or (is_address(host) and ipaddress.ip_address(host).is_loopback)


class Gate:
    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        answer = None if scope["type"] == "lifespan" else self._answer(HTTPConnection(scope))
        if answer is None:
            await self._app(scope, receive, with_headers)
        elif scope["type"] == "websocket":
            await send({"type": "websocket.close", "code": 1008})
        else:
            await answer(scope, receive, with_headers)

    def _answer(self, request: HTTPConnection) -> Response | None:
        """What to answer in the app's place, if anything."""
        access, host = self._access, request.headers.get("host", "")
        origin = request.headers.get("origin")
        try:
            address = urlsplit(f"//{host}")
            is_known = access.knows(address.hostname) and address.netloc == host and "@" not in host
            is_own_page = origin is None or urlsplit(origin).netloc.lower() == host.lower()
        except ValueError:
            is_known = is_own_page = False
        if not is_known:
            return _refusal("This server is not known by that name. See --allow-host.")
        if not is_own_page:
            return _refusal("Requests from other sites are refused.")
        if access.token is None:
            return None

        cookie = f"workbench-{request.scope['server'][1]}"  # browsers don't tell ports apart
        if request.scope["type"] == "http" and access.accepts(request.query_params.get("token")):
            rest = request.url.remove_query_params("token")
            query = f"?{rest.query}" if rest.query else ""
            onward = RedirectResponse(f"/{rest.path.lstrip('/')}{query}", 303)
            onward.set_cookie(cookie, access.token, httponly=True, secure=rest.scheme == "https")
            return onward
        bearer = request.headers.get("authorization", "").removeprefix("Bearer ")
        if access.accepts(request.cookies.get(cookie)) or access.accepts(bearer):
            return None
        return _refusal("Open the address with ?token=… that the server printed when it started.")


def _refusal(reason: str) -> Response:
    return PlainTextResponse(reason, 403)
