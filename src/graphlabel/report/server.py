"""The review page's loopback server, which requires its secret address and its own origin."""

import json
import secrets
import threading
from collections.abc import Callable
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any

from graphlabel.errors import GraphlabelError, InputError, first_line
from graphlabel.report.page import render

Act = Callable[[str, dict[str, Any]], dict[str, Any]]
"""A function that takes an action's name and arguments, and gives what the page should show."""

_MOST_BYTES = 1_000_000
_HEADERS = {
    "Cache-Control": "no-store",
    "Content-Security-Policy": "frame-ancestors 'none'",
    "Cross-Origin-Opener-Policy": "same-origin",
    "Cross-Origin-Resource-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


class ReviewServer(ThreadingHTTPServer):
    """An HTTP server on 127.0.0.1 that serves the review page at the secret address `url`.

    It passes the page's actions to `act` one at a time, while holding `lock`.
    """

    def __init__(self, act: Act, port: int) -> None:
        try:
            super().__init__(("127.0.0.1", port), _Handler)
        except (OSError, OverflowError) as error:
            raise InputError(
                f"Port {port} cannot be used ({first_line(error)}): name another --port."
            ) from error
        self.act, self.lock, self.secret = act, threading.Lock(), secrets.token_urlsafe(24)
        self.url = f"http://127.0.0.1:{self.server_port}/{self.secret}/"


class _Handler(BaseHTTPRequestHandler):
    server: ReviewServer
    timeout = 60

    def do_GET(self) -> None:
        if self._action() != "":
            self._send(403, "text/plain", "Open the address that graphlabel review printed.")
            return
        with self.server.lock:
            self._send(200, "text/html", render(self.server.act("state", {}), review=True))

    def do_POST(self) -> None:
        action, length = self._action(), self.headers.get("Content-Length", "")
        sized = length.isdecimal() and int(length) <= _MOST_BYTES
        if not (action and sized and self.headers.get_content_type() == "application/json"):
            self._send(403, "application/json", '{"error": "The request is not from this review."}')
            return
        status, body = 200, self.rfile.read(int(length))
        try:
            with self.server.lock:
                reply = self.server.act(action, json.loads(body))
        except GraphlabelError as error:
            reply = {"error": str(error)}
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            status, reply = 400, {"error": f"That could not be done ({first_line(error)})."}
        self._send(status, "application/json", json.dumps(reply))

    def _action(self) -> str | None:
        """Give the action that the request's path names, or None if the request must be refused.

        It is refused if it lacks the secret, comes from another site, or uses a host name that
        merely resolves to this machine.
        """
        host, parts = self.headers.get("Host", ""), self.path.split("/")
        ours = host.partition(":")[0] in ("127.0.0.1", "localhost")
        ours &= self.headers.get("Origin", f"http://{host}") == f"http://{host}"
        secret = self.server.secret.encode()
        known = len(parts) == 3 and secrets.compare_digest(parts[1].encode(), secret)
        return parts[2] if ours and known else None

    def _send(self, status: int, kind: str, text: str) -> None:
        body = text.encode(errors="replace")
        self.send_response(status)
        sizes = {"Content-Type": f"{kind}; charset=utf-8", "Content-Length": str(len(body))}
        for name, value in (_HEADERS | sizes).items():
            self.send_header(name, value)
        with suppress(ConnectionError):
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_: Any) -> None:
        """Log nothing, because the address in each request is a secret."""
