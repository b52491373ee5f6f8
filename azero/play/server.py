"""HTTP: the page's own files, and the service's answers as JSON."""

import ipaddress
import re
import socket
from collections.abc import Callable
from functools import partial
from importlib import resources
from typing import Any

import msgspec
import uvicorn
from starlette.applications import Starlette
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware.cors import CORSMiddleware
from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from azero.authoring.display.move_list import IllegalMoveError
from azero.core.files import readable
from azero.core.limits import MAX_REQUEST_BYTES
from azero.core.settings import convert
from azero.errors import InputError, RulesError, Stopped
from azero.play.lanes import Lanes
from azero.play.service import Answer, Question, Service

_TYPES = {"html": "text/html", "css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-store",
}
_ORIGIN = re.compile(
    r"(?P<scheme>[a-z][a-z0-9+.-]*)://(?P<host>[a-z0-9._-]+|\[[0-9a-f:]+\])(:(?P<port>[0-9]{1,5}))?/?"
)
_PORTS = {"http": 80, "https": 443}


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, TypeError) as error:
        reason = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise InputError(
            f"Cannot listen on {host}, port {port}: {reason}. Try another --port or --host."
        ) from None


def as_origin(text: str) -> str:
    """Return an origin as a browser writes it: in lower case, and without a default port."""
    match = _ORIGIN.fullmatch(text.strip().lower())
    if not match or int(match["port"] or 0) > 65535:
        raise InputError(
            "--allow-origin takes one origin: a scheme, a host and any port, with no path or "
            f"wildcard, such as http://localhost:5173. '{text}' is not one."
        )
    is_default = not match["port"] or int(match["port"]) == _PORTS.get(match["scheme"])
    return f"{match['scheme']}://{match['host']}" + ("" if is_default else f":{int(match['port'])}")


def make_server(service: Service, host: str, origin: str | None = None) -> uvicorn.Server:
    """Pages from `origin` may read its answers."""
    application = _guarded(_application(service), host)
    if origin:
        application = CORSMiddleware(application, [origin], ["GET", "POST"], ["Content-Type"])
    return uvicorn.Server(uvicorn.Config(application, log_level="warning", proxy_headers=False))


def _application(service: Service) -> Starlette:
    lanes = Lanes(one_at_a_time=not service.game.is_compiled)

    def answering(method: Callable[[Question], Answer]) -> Route:
        def answer(question: Question) -> Response:
            with service.keeping_secrets():
                return JSONResponse(method(question))

        async def endpoint(request: Request) -> Response:
            question = await _question(request)
            is_long = service.is_long(method.__name__, question)
            # After the body, all that can still be received is that the client has gone.
            return await lanes.run(partial(answer, question), is_long, request.receive())

        return Route(f"/api/{method.__name__}", endpoint, methods=["POST"])

    routes = [
        *(_file(entry.name, entry.read_bytes()) for entry in _static_files()),
        Route("/api/game", lambda _request: JSONResponse(service.describe())),
        *map(answering, (service.position, service.move, service.analysis, service.chart)),
    ]
    faults = HTTPException, InputError, RulesError, FloatingPointError, ClientDisconnect, Stopped
    return Starlette(routes=routes, exception_handlers=dict.fromkeys(faults, _refusal))


def _guarded(application: ASGIApp, host: str) -> ASGIApp:
    """Starlette's `BaseHTTPMiddleware` would hide from a request that its client has gone."""

    async def guard(scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_HEADERS)
            await send(message)

        handler = application
        if scope["type"] == "http" and not _is_own_name(Headers(scope=scope).get("host", ""), host):
            handler = JSONResponse({"error": "The Host header does not name this server."}, 400)
        await handler(scope, receive, send_with_headers)

    return guard


def _static_files() -> list[Any]:
    entries = (resources.files("azero.play") / "static").iterdir()
    return [entry for entry in entries if entry.name.rpartition(".")[2] in _TYPES]


def _file(name: str, content: bytes) -> Route:
    path = "/" + name.removesuffix("index.html")
    kind = _TYPES[name.rpartition(".")[2]]
    return Route(path, lambda _request: Response(content, media_type=kind))


def _is_own_name(header: str, host: str) -> bool:
    """Another site can point its own name at this machine, but cannot pose as an address."""
    name, colon, port = header.lower().rpartition(":")
    name = name if colon and port.isdecimal() else header.lower()
    try:
        return name in ("localhost", host.lower()) or bool(ipaddress.ip_address(name.strip("[]")))
    except ValueError:
        return False


async def _question(request: Request) -> Question:
    # A browser lets another site send this type only with the consent of --allow-origin.
    if request.headers.get("content-type", "").partition(";")[0].lower() != "application/json":
        raise HTTPException(415, "The Content-Type must be application/json.")
    body = b""
    async for chunk in request.stream():
        if len(body := body + chunk) > MAX_REQUEST_BYTES:
            raise HTTPException(413, f"A request may have {MAX_REQUEST_BYTES} bytes at most.")
    try:
        return convert(msgspec.json.decode(body, type=dict[str, Any]), Question)
    except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
        raise InputError(f"The request is not a JSON object: {error}.") from None


def _refusal(_request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": error.detail}, error.status_code, error.headers)
    details = {"legal_moves": error.legal_moves} if isinstance(error, IllegalMoveError) else {}
    return JSONResponse(
        {"error": readable(str(error)), **details}, 400 if isinstance(error, InputError) else 500
    )
