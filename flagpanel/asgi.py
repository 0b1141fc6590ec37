"""Stands between the network and Django, so that a slow client holds a socket but never a thread.

The event loop receives the whole request, a thread runs Django on it, and the loop sends the response.
Django's own ASGI handler will not do: it takes a body of any size, starts a thread for every request,
and reads each download into memory.
"""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing, suppress
from http import HTTPStatus
from tempfile import SpooledTemporaryFile
from typing import IO, Any, cast

from asgiref.wsgi import WsgiToAsgiInstance
from django.http import HttpResponse
from django.utils import timezone

from flagpanel import wsgi  # sets Django up, so it comes first

# isort: split
from flagpanel import middleware
from grading.intake.limits import MB

THREADS = 8
IN_MEMORY = MB // 4  # a longer body goes to a temporary file
PIECE = MB // 16
LINGER_SECONDS = 30
STALLED = "The connection went silent before everything had arrived, so nothing was stored. Send it again."

Message = dict[str, Any]

_threads = ThreadPoolExecutor(THREADS)


class ClientGone(Exception):
    pass


class NoRoom(Exception):
    def __init__(self, response: HttpResponse) -> None:
        self.response = response


async def application(scope: Message, receive: Any, send: Any) -> None:
    if scope["type"] != "http":
        return
    environ = _environ(scope)
    try:
        await _receive_body(environ, receive)
    except ClientGone:
        await _refuse(middleware.toast(STALLED, HTTPStatus.REQUEST_TIMEOUT), receive, send)
    except NoRoom as no_room:
        await _refuse(no_room.response, receive, send)
    else:
        # Shielded, so that a request that has arrived whole is acted on even if its client then leaves.
        head, body = await asyncio.shield(asyncio.wrap_future(_threads.submit(_run_django, environ)))
        with body:
            await send(head)
            while scope["method"] != "HEAD" and (piece := body.read(PIECE)):
                await send({"type": "http.response.body", "body": piece, "more_body": True})
            await send({"type": "http.response.body"})


def _environ(scope: Message) -> Message:
    adapter = WsgiToAsgiInstance(wsgi.application, duplicate_header_limit=None)  # type: ignore[no-untyped-call]
    adapter.scope = scope
    environ: Message = adapter.build_environ(scope, None)  # type: ignore[no-untyped-call]
    return environ | {middleware.BEGAN_AT: timezone.now()}


async def _receive_body(environ: Message, receive: Any) -> None:
    """Fills in wsgi.input. Raises NoRoom as soon as the stated size, or what has come, is too much."""
    content_type = environ.get("CONTENT_TYPE", "")
    _require_room(int(environ.get("CONTENT_LENGTH") or 0), content_type)
    body = _spool()
    try:
        while True:
            message = await receive()
            if message["type"] == "http.disconnect":
                raise ClientGone
            body.write(message["body"])
            if not message["more_body"]:
                break
            _require_room(body.tell(), content_type)  # other uploads are filling the disk too
        environ |= {"wsgi.input": body, "CONTENT_LENGTH": str(body.tell())}
        body.seek(0)
    except BaseException:
        body.close()
        raise


def _require_room(size: int, content_type: str) -> None:
    if response := middleware.no_room_for(size, content_type):
        raise NoRoom(response)


def _run_django(environ: Message) -> tuple[Message, IO[bytes]]:
    """Returns the response's head and its whole body. A streamed one must be read on the view's thread."""
    head: Message = {"type": "http.response.start"}

    def start_response(status: str, headers: list[tuple[str, str]]) -> None:
        head.update(status=int(status[:3]), headers=_encoded(headers))

    body = _spool()
    with environ["wsgi.input"], closing(wsgi.application(environ, cast(Any, start_response))) as response:
        for piece in response:
            body.write(piece)
    body.seek(0)
    return head, body


async def _refuse(response: HttpResponse, receive: Any, send: Any) -> None:
    headers = [*response.items(), ("Content-Length", str(len(response.content))), ("Connection", "close")]
    await send({"type": "http.response.start", "status": response.status_code, "headers": _encoded(headers)})
    await send({"type": "http.response.body", "body": response.content, "more_body": True})
    # Most clients read no answer until they have sent everything, and would see only a broken connection.
    with suppress(TimeoutError):
        async with asyncio.timeout(LINGER_SECONDS):
            while (await receive()).get("more_body"):
                pass
    await send({"type": "http.response.body"})


def _encoded(headers: list[tuple[str, str]]) -> list[tuple[bytes, bytes]]:
    return [(name.encode("latin-1"), value.strip().encode("latin-1")) for name, value in headers]


def _spool() -> IO[bytes]:
    return SpooledTemporaryFile(IN_MEMORY)
