"""HTTP to a service in a sandbox, with a limit on how long and how large a reply may be."""

import io
import socket
from collections.abc import Mapping, Sequence
from contextlib import ExitStack, suppress
from http.client import HTTPException, HTTPResponse
from typing import Any, NamedTuple
from urllib.parse import quote

from grading.sandbox.box import Sandbox
from grading.sandbox.outcome import MB

MOST_BYTES = MB
TICK_SECONDS = 0.05


def merged(*layers: Mapping[str, str | bool]) -> dict[str, str]:
    """Headers, of which a later one replaces an earlier in any case, or removes it by being false."""
    last = {name.lower(): (name, value) for layer in layers for name, value in layer.items()}
    return {name: value for name, value in last.values() if isinstance(value, str)}


class Request(NamedTuple):
    method: str
    target: str
    headers: dict[str, str]
    body: bytes

    def encode(self, port: int) -> bytes:
        headers = merged({"Host": f"localhost:{port}", "Accept": "*/*", "Connection": "close"}, self.headers)
        if self.body or self.method not in ("GET", "HEAD"):
            headers["Content-Length"] = str(len(self.body))
        lines = [f"{self.method} {quote(self.target, safe='/?&=%:@,+')} HTTP/1.1"]
        lines += [f"{name}: {' '.join(value.splitlines())}" for name, value in headers.items()]
        return "\r\n".join([*lines, "", ""]).encode() + self.body


class Reply(NamedTuple):
    status: int | None  # none where no whole reply came
    text: str  # the body, or else what came in place of a reply
    timed_out: bool = False
    headers: Sequence[tuple[str, str]] = ()

    def header(self, name: str) -> list[str]:
        """Each of its values."""
        return [value.strip() for key, value in self.headers if key.lower() == name.lower()]

    @property
    def succeeded(self) -> bool:
        return self.status is not None and 200 <= self.status < 300


class Flood(Exception):
    pass


class Client:
    def __init__(self, box: Sandbox, reply_seconds: float) -> None:
        self._box = box
        self._seconds = reply_seconds

    def send(self, port: int, request: Request) -> Reply:
        try:
            connection = self._box.connect(port, self._seconds)
        except OSError as error:
            return Reply(None, "no connection", isinstance(error, TimeoutError))
        with connection:
            _write(connection, request.encode(port))
            return self._receive(connection, request)

    def send_together(self, port: int, request: Request, count: int) -> list[Reply]:
        """Holds back each request's last byte until all are in place, so that they really overlap."""
        data = request.encode(port)
        with ExitStack() as stack:
            waiting: list[socket.socket] = []
            with suppress(OSError):  # a short listen queue takes only some; the rest follow one by one
                while len(waiting) < count:
                    waiting.append(stack.enter_context(self._box.connect(port, 4 * TICK_SECONDS)))
                    _write(waiting[-1], data[:-1])
            for connection in waiting:
                _write(connection, data[-1:])
            replies = self._receive_all(waiting, request)
        while len(replies) < count and not any(reply.timed_out for reply in replies):
            replies.append(self.send(port, request))
        return replies

    def _receive_all(self, connections: Sequence[socket.socket], request: Request) -> list[Reply]:
        replies = []
        for connection in connections:
            with connection:
                replies.append(self._receive(connection, request))
            if replies[-1].timed_out:
                break
        return replies

    def _receive(self, connection: socket.socket, request: Request) -> Reply:
        incoming = Incoming(connection, self._box, self._seconds)
        try:
            with HTTPResponse(incoming, method=request.method) as response:  # type: ignore[arg-type]
                response.begin()
                body = b"".join(iter(lambda: response.read(1 << 16), b""))
        except TimeoutError:
            return Reply(None, f"no whole reply within {self._seconds:g} s", timed_out=True)
        except Flood:
            return Reply(None, f"a reply of more than {MOST_BYTES // MB} MB")
        except (HTTPException, ValueError):
            return Reply(
                None, "a reply that is not HTTP" if incoming.size else "a closed connection and no reply"
            )
        # Letting the server finish first keeps our reset from interrupting it. The reset then clears its side
        # of the connection, which would otherwise hold the port in TIME_WAIT.
        with suppress(OSError):
            connection.recv(1)
        return Reply(response.status, body.decode(errors="replace"), headers=response.getheaders())


class Incoming(io.RawIOBase):
    """One reply's bytes. Its deadline is on the sandbox's clock, so a busy machine fails nobody."""

    def __init__(self, connection: socket.socket, box: Sandbox, seconds: float) -> None:
        connection.settimeout(TICK_SECONDS)
        self.size = 0
        self._connection = connection
        self._box = box
        self._seconds = seconds
        self._deadline: float | None = None
        self._reads = 0

    def makefile(self, _mode: str) -> io.BufferedReader:
        return io.BufferedReader(self)

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        while True:
            self._reads += 1
            if self._reads > 3:  # reading the clock costs more than a prompt reply does
                self._check_time()
            try:
                count = self._connection.recv_into(buffer)
            except TimeoutError:
                continue
            except OSError:
                return 0
            self.size += count
            if self.size > MOST_BYTES:
                raise Flood
            return count

    def _check_time(self) -> None:
        now = self._box.elapsed()
        self._deadline = self._deadline or now + self._seconds
        if now > self._deadline:
            raise TimeoutError


def _write(connection: socket.socket, data: bytes) -> None:
    with suppress(OSError):  # the server has hung up, which reading the reply will show
        connection.sendall(data)
