"""The review page's loopback server, which requires its secret address and its own origin."""

import secrets
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Protocol

from graphlabel.errors import GraphlabelError, InputError, first_line
from graphlabel.report.page import render

_MOST_BYTES = 50_000_000
_STRANGER = (
    "This address is not that of the review that is running. If that was started again, open the "
    "address that it printed."
)
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class Service(Protocol):
    """What the server passes the page's requests to, from several threads at once."""

    def first_state(self) -> bytes:
        """Give the JSON with which the page opens."""

    def respond(self, body: bytes) -> bytes:
        """Reply in JSON to a request's JSON."""


class ReviewServer(ThreadingHTTPServer):
    """An HTTP server on 127.0.0.1 that serves the review page at the secret address `url`."""

    def __init__(self, service: Service, port: int) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except (OSError, OverflowError) as error:
            raise InputError(
                f"Port {port} cannot be used ({first_line(error)}): name another --port."
            ) from error
        self.service, self.secret = service, secrets.token_urlsafe(24)
        self.url = f"http://127.0.0.1:{self.server_port}/{self.secret}/"


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer
    timeout = 60
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        if not self._is_ours():
            self._send(403, "text/plain", _STRANGER.encode())
            return
        try:
            page = render(self.server.service.first_state(), review=True)
        except GraphlabelError as error:
            self._send(409, "text/plain", str(error).encode(errors="replace"))
        else:
            self._send(200, "text/html", page.encode())

    def do_POST(self) -> None:
        length = self.headers.get("Content-Length", "")
        sized = length.isdecimal() and int(length) <= _MOST_BYTES
        if not (
            self._is_ours() and sized and self.headers.get_content_type() == "application/json"
        ):
            self._send(403, "text/plain", _STRANGER.encode())
            return
        try:
            reply = self.server.service.respond(self.rfile.read(int(length)))
        except GraphlabelError as error:
            self._send(409, "text/plain", str(error).encode(errors="replace"))
        except (ValueError, LookupError) as error:
            self._send(400, "text/plain", f"That could not be done ({first_line(error)}).".encode())
        else:
            self._send(200, "application/json", reply)

    def _is_ours(self) -> bool:
        """Tell whether the request comes from the review's own page.

        It does not if it lacks the secret, comes from another site, or uses a host name that
        merely resolves to this machine.
        """
        host, path = self.headers.get("Host", ""), f"/{self.server.secret}/"
        ours = host.partition(":")[0] in ("127.0.0.1", "localhost")
        ours &= self.headers.get("Origin", f"http://{host}") == f"http://{host}"
        return ours and secrets.compare_digest(self.path.encode(), path.encode())

    def _send(self, status: int, kind: str, body: bytes) -> None:
        self.send_response(status)
        sizes = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (_HEADERS | sizes).items():
            self.send_header(name, value)
        with suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        """Log nothing, because the address in each request is a secret."""
