"""The HTTP door through which a running script calls its host.

It is open on loopback for as long as one script runs, and only that script has its token. So a
request needs no further proof of which plugin, run and execution it comes from.
"""

import json
import secrets
import socket
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from socketserver import ThreadingTCPServer
from typing import Any, TypeAlias

from hivekit.core.errors import HivekitError

MAX_REQUEST_BYTES = 4 * 1024**2

Perform: TypeAlias = Callable[[str, dict[str, Any]], object]


@contextmanager
def listening(perform: Perform) -> Iterator[tuple[str, str]]:
    """Serve ``perform(operation, args)`` from threads. Yields the URL and the token."""
    with _Server(perform) as server:
        thread = threading.Thread(target=server.serve, daemon=True)
        thread.start()
        address = server.socket.getsockname()
        try:
            yield f"http://127.0.0.1:{address[1]}/", server.token
        finally:
            with server.busy:
                server.is_open = False
            # A knock ends the wait for a connection at once, where shutdown() would poll.
            with suppress(OSError), socket.create_connection(address, timeout=1):
                thread.join(1)


class _Server(ThreadingTCPServer):
    daemon_threads = True
    request_queue_size = 64

    def __init__(self, perform: Perform) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.perform = perform
        self.token = secrets.token_urlsafe(32)
        self.busy = threading.Lock()
        self.is_open = True

    def serve(self) -> None:
        while self.is_open:
            self.handle_request()

    def handle_error(self, request: Any, client_address: Any) -> None:
        """A script that is killed in mid-request is reported as that, and not by a traceback."""


class _Handler(BaseHTTPRequestHandler):
    server: _Server
    timeout = 15

    def do_POST(self) -> None:
        status, reply = self._answer()
        body = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body)

    def _answer(self) -> tuple[HTTPStatus, dict[str, object]]:
        length = self.headers.get("Content-Length", "")
        fits = length.isdecimal() and len(length) < 10 and int(length) <= MAX_REQUEST_BYTES
        # Closing with the body unread would reset the connection before the reply is read.
        body = self.rfile.read(int(length)) if fits else b""
        given = self.headers.get("Authorization", "").encode()
        if not secrets.compare_digest(given, f"Bearer {self.server.token}".encode()):
            return HTTPStatus.UNAUTHORIZED, _failure("wrong token")
        if not fits:
            advice = f"Give a Content-Length of at most {MAX_REQUEST_BYTES:,}."
            return HTTPStatus.BAD_REQUEST, _failure(advice)
        if (request := _parse(body)) is None:
            return HTTPStatus.BAD_REQUEST, _failure('Send {"operation": "...", "args": {...}}.')
        with self.server.busy:
            if not self.server.is_open:
                return HTTPStatus.UNAUTHORIZED, _failure("the script has ended")
            try:
                return HTTPStatus.OK, {"ok": True, "result": self.server.perform(*request)}
            except HivekitError as error:
                return HTTPStatus.OK, _failure(str(error))
            except Exception as error:
                return HTTPStatus.INTERNAL_SERVER_ERROR, _failure(repr(error))

    def log_message(self, format: str, *args: Any) -> None:
        """Keep requests out of the notebook's output."""


def _parse(body: bytes) -> tuple[str, dict[str, Any]] | None:
    try:
        request = json.loads(body)
    except (ValueError, RecursionError):
        return None
    if not isinstance(request, dict):
        return None
    operation, args = request.get("operation"), request.get("args") or {}
    return (operation, args) if isinstance(operation, str) and isinstance(args, dict) else None


def _failure(error: str) -> dict[str, object]:
    return {"ok": False, "error": error}
