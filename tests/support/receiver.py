"""A real HTTP server on loopback, which stands in for a webhook's receiver and keeps what it is sent."""

import json
import re
import ssl
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from threading import Event, Thread
from typing import NamedTuple

import trustme

MANUAL = Path(__file__).parents[2] / "docs/applicant-tracking.md"


class Request(NamedTuple):
    path: str
    headers: dict
    body: bytes

    @property
    def json(self):
        return json.loads(self.body)


class Receiver:
    """It holds its port throughout. While it is down, connections to that port are refused."""

    def __init__(self, certified_as=None):
        self.requests = []
        self.answer = lambda body, headers: 204  # a status, or None to go on sending headers for ever
        self.headers = {}
        self.closing = Event()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), _Handler, bind_and_activate=False)
        self._server.receiver, self._thread = self, None
        self._server.server_bind()
        if certified_as:
            self.authority, context = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
            self.authority.issue_cert(certified_as).configure_cert(context)
            self._server.socket = context.wrap_socket(self._server.socket, server_side=True)
        self.port = self._server.server_port
        self.url = f"http://127.0.0.1:{self.port}/hook"

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.closing.set()
        if self._thread:
            self._server.shutdown()
        self._server.server_close()

    def start(self):
        self._server.server_activate()
        self._thread = Thread(target=self._server.serve_forever, args=[0.01])
        self._thread.start()
        return self

    @property
    def types(self):
        return [request.json["type"] for request in self.requests]


class _Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        receiver, body = self.server.receiver, self.rfile.read(int(self.headers["Content-Length"]))
        headers = {name.lower(): value for name, value in self.headers.items()}
        status = receiver.answer(body, headers)
        receiver.requests.append(Request(self.path, headers, body))
        if status is None:
            return self._trickle()
        self.send_response(status)
        for name, value in receiver.headers.items():
            self.send_header(name, value)
        return self.end_headers()

    def _trickle(self):
        with suppress(OSError):
            self.wfile.write(b"HTTP/1.1 200 OK\r\nX-Slow: ")
            while not self.server.receiver.closing.wait(0.05):
                self.wfile.write(b".")

    def log_message(self, *_):
        pass


def tracker_from_the_manual(*arguments):
    [code] = re.findall(r"(?s)```python\n(.*?)```", MANUAL.read_text(encoding="utf-8"))
    exec(code, defined := {})
    return defined["Tracker"](*arguments)
