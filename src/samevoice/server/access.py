"""Who may ask: the Host, the Origin and the token."""

import ipaddress
import re
import secrets
import socket
from collections.abc import Sequence
from dataclasses import dataclass, field

from fastapi import HTTPException
from starlette.datastructures import Headers, MutableHeaders
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from samevoice.server.errors import refusal
from samevoice.support.errors import UsageError

_HOST = re.compile(r"(?:\[(?P<bracketed>[^\]]+)\]|(?P<plain>[^:]+))(?::\d+)?")
_ORIGIN = re.compile(r"\*|[a-z][a-z0-9+.-]*://[^/\s*]+/?", re.IGNORECASE)
_POLICY = "default-src 'self'; media-src blob:; img-src 'self' data:; base-uri 'none'; frame-ancestors 'none'"
_SWAGGER_POLICY = f"{_POLICY}; script-src 'self' 'unsafe-inline'; style-src 'self' 'unsafe-inline'"
_FOREIGN_PAGE = "Pages of other origins may not use this server. Its owner can add --allow-origin."


@dataclass(frozen=True)
class Access:
    """The address to listen on. Any but loopback needs a token."""

    host: str = "127.0.0.1"
    token: str | None = field(default=None, repr=False)
    other_names: Sequence[str] = ()
    """More names by which clients reach this server, such as a proxy's. They need a token too."""
    origins: Sequence[str] = ()
    """Other sites, such as https://app.example, whose pages may use the API. "*" is all of them, and needs a token."""

    def __post_init__(self) -> None:
        if self.token is None and not all(map(_is_loopback, [self.host, *self.other_names])):
            raise UsageError(
                "Other machines could reach this server, so it needs a token: set SAMEVOICE_TOKEN, or give --token."
            )
        if self.token is not None and not re.fullmatch(r"[!-~]+", self.token):
            raise UsageError("A token is made of ASCII letters, digits and punctuation, without spaces.")
        if "*" in self.origins and self.token is None:
            raise UsageError("Any web page could use this server, so it needs a token: set SAMEVOICE_TOKEN.")
        if wrong := [origin for origin in self.origins if not _ORIGIN.fullmatch(origin)]:
            raise UsageError(f"{wrong[0]} is no origin. Give a scheme and a host, such as http://localhost:3000.")
        object.__setattr__(self, "origins", [origin.lower().rstrip("/") for origin in self.origins])

    def check(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        host = headers.get("host", "").lower()
        if not self._is_ours(host, scope):
            raise HTTPException(403, "This server does not go by that host name. Its owner can add --allow-host.")
        origin = headers.get("origin")
        is_invited = origin is not None and not {"*", origin.lower()}.isdisjoint(self.origins)
        if origin is not None and not is_invited and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise HTTPException(403, _FOREIGN_PAGE)
        if "/v1/" not in scope["path"]:
            return  # the page, the docs and /health hold nobody's data
        if not is_invited and headers.get("sec-fetch-site") in ("cross-site", "same-site"):  # <audio> sends no Origin
            raise HTTPException(403, _FOREIGN_PAGE)
        if self.token and not _shows_token(scope, self.token):
            detail = "Send this server's token as `Authorization: Bearer TOKEN`."
            raise HTTPException(401, detail, {"WWW-Authenticate": "Bearer"})

    def _is_ours(self, host: str, scope: Scope) -> bool:
        if not (parts := _HOST.fullmatch(host)):
            return False
        names = list(self.other_names)
        if not _is_loopback(self.host):
            reached_at, _ = scope.get("server") or ("", 0)
            names += [self.host, reached_at, socket.gethostname()]
        name = parts["bracketed"] or parts["plain"]
        return _is_loopback(name) or name in map(str.lower, names)


class Guard:
    """Middleware that refuses what `Access` does not allow, and tells browsers to load nothing from elsewhere."""

    def __init__(self, app: ASGIApp, access: Access) -> None:
        self._app, self._access = app, access

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self._app(scope, receive, send)

        async def send_guarded(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                headers["Content-Security-Policy"] = _SWAGGER_POLICY if scope["path"].endswith("/docs") else _POLICY
                headers["X-Content-Type-Options"] = "nosniff"
                headers["Cache-Control"] = "no-store"
            await send(message)

        answer = self._app
        try:
            self._access.check(scope)
        except HTTPException as error:
            answer = refusal(error)
        return await answer(scope, receive, send_guarded)


def _shows_token(scope: Scope, token: str) -> bool:
    """In the header or, since a browser cannot set a WebSocket's headers, in hexadecimal as a subprotocol."""
    scheme, _, given = Headers(scope=scope).get("authorization", "").partition(" ")
    offers = [(each, f"token.{token.encode().hex()}") for each in scope.get("subprotocols", ())]
    offers += [(given, token)] if scheme.lower() == "bearer" else []
    return any(secrets.compare_digest(offered.encode(), right.encode()) for offered, right in offers)


def _is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
