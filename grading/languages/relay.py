"""An installer's only way out of its sandbox: a read-only, caching view of the operator's registries.

Of a request, only a path of a known shape is used. No header, query or body of the installer's is passed on,
and nothing but a registry's own answer is ever cached.
"""

import io
import json
import os
import re
import selectors
import shutil
import socket
import tempfile
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Mapping
from contextlib import suppress
from html import escape, unescape
from http import HTTPStatus
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from typing import Any, NamedTuple, Self
from urllib.parse import quote, unquote, urljoin, urlsplit

import requests
from packaging.utils import canonicalize_name

from grading.errors import GraderError
from grading.languages import registries, store
from grading.languages.registries import ADDRESSES
from grading.sandbox.outcome import MB, Ending, Outcome

FRESH_SECONDS = 600  # for a list of versions. A release never changes
PATIENCE_SECONDS = 30
RETRY_PAUSES = (0.2, 1)
STALLED_SECONDS = 20  # some installers give up soon after
MOST_CONNECTIONS = 128
MOST_BYTES = 3072 * MB
MOST_REQUESTS = 20_000

SAFE_PATH = re.compile(r"(?:/[\w@!+~-][\w@!+~.=-]{0,200}){1,30}/?", re.ASCII)
NPM_NAME = r"(?:@[^/]+/)?[^/@]+"
NPM_TARBALL = re.compile(rb'("tarball": ?")[^"]*/-/')
NPM_BRIEF = "application/vnd.npm.install-v1+json"
PYPI_LINK = re.compile(r"""<a\s([^>]*?)href=["']([^"']+)["']([^>]*)>""")
PYPI_VERSION = re.compile(r"[^-]+-([^-]+)-.*\.whl|.*-([^-]+?)\.(?:tar\.\w+|zip|tgz)")
CHANGES = re.compile(r"/@v/list$|/@v/(?!v\d+\.\d+\.)[^/]+$|/@latest$|/maven-metadata\.xml|-SNAPSHOT/")
PIN = re.compile(r"(?:.*node_modules/)?(?:.+@npm:)?(.+)(?:==|@)(.+)")
JSON, HTML, BYTES = "application/json", "text/html", "application/octet-stream"


class Reply(NamedTuple):
    body: Path | bytes
    kind: str = BYTES


class Missing(Exception):
    pass


class Relay:
    """Serves listening sockets, by registry, within `with`. It lists no other version of a `pinned` package.

    Afterwards `served` names the packages that were downloaded.
    """

    def __init__(self, listeners: Mapping[str, socket.socket], pinned: list[str]) -> None:
        self.served: set[str] = set()
        self._failure: GraderError | None = None
        self._listeners = listeners
        self._pins: dict[str, set[str]] = defaultdict(set)
        for pin in filter(None, map(PIN.fullmatch, pinned)):
            self._pins[pin[1]].add(pin[2])
        self._upstreams: dict[str, str] = {}
        self._lock = threading.Lock()
        self._slots = threading.Semaphore(MOST_CONNECTIONS)
        self._session = requests.Session()
        for scheme in ("http://", "https://"):
            self._session.mount(scheme, requests.adapters.HTTPAdapter(pool_maxsize=MOST_CONNECTIONS))
        self._requests = self._bytes = 0
        self._under_way: dict[int, tuple[str, float]] = {}  # by thread: the registry, and since when
        self._closed = False

    def __enter__(self) -> Self:
        self._wake, self._woken = socket.socketpair()
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._closed = True
        self._wake.close()
        self._slots.release()
        self._acceptor.join()
        self._session.close()
        for each in (self._woken, *self._listeners.values()):
            each.close()

    def check(self, outcome: Outcome) -> None:
        """Raises GraderError if a registry failed, or may be why the installer did."""
        if self._failure:
            raise self._failure
        patience = {Ending.EXIT: STALLED_SECONDS, Ending.TIMEOUT: 0}.get(outcome.ended_by)
        for name, since in list(self._under_way.values()):
            if not outcome.ok and patience is not None and time.monotonic() - since >= patience:
                raise _down(name, "was too slow to answer")

    def _accept(self) -> None:
        with selectors.DefaultSelector() as selector:
            selector.register(self._woken, selectors.EVENT_READ)
            for name, listener in self._listeners.items():
                selector.register(listener, selectors.EVENT_READ, name)
            while self._slots.acquire() and not self._closed:
                if name := selector.select()[0][0].data:
                    connection = self._listeners[name].accept()[0]
                    threading.Thread(target=self._serve, args=(name, connection), daemon=True).start()

    def _serve(self, name: str, connection: socket.socket) -> None:
        try:
            with connection, suppress(OSError):
                Handler(connection, lambda path, accept: self.answer(name, path, accept))
        finally:
            self._slots.release()

    def answer(self, name: str, target: str, accept: str) -> Reply | HTTPStatus:
        path = unquote(target.partition("?")[0])
        self._requests += 1
        if not SAFE_PATH.fullmatch(path):
            return HTTPStatus.NOT_FOUND
        if self._failure or self._closed or self._requests > MOST_REQUESTS or self._bytes > MOST_BYTES:
            return HTTPStatus.FAILED_DEPENDENCY  # which no installer asks again
        try:
            return self._reply(name, path, accept)
        except Missing:
            return HTTPStatus.NOT_FOUND
        except GraderError as error:
            self._failure = self._failure or error
        except OSError as error:
            self._failure = self._failure or store.unwritable(error)
        except (ValueError, LookupError, TypeError):
            self._failure = self._failure or _down(name, "gave an answer that cannot be read")
        return HTTPStatus.FAILED_DEPENDENCY

    def _reply(self, name: str, path: str, accept: str) -> Reply:
        match name:
            case "pypi":
                return self._pypi(path)
            case "npm":
                return self._npm(path, NPM_BRIEF if NPM_BRIEF in accept else JSON)
            case "crates":
                return self._crates(path)
            case "go":
                return self._go(path)
        return self._maven(name, path)

    def _pypi(self, path: str) -> Reply:
        if not (asked := re.fullmatch(r"/simple/([^/]+)/?|/files/([^/]+)/([^/]+?)(\.metadata)?", path)):
            raise Missing
        name = canonicalize_name(asked[1] or asked[2])
        page = self._get("pypi", f"/{name}/", changes=True, accept=HTML)
        base = store.origin(page)
        # Files may be on another host, so only those that the index lists are fetched.
        links = {}
        for before, href, after in PYPI_LINK.findall(page.read_text(errors="replace")):
            address, mark, digest = unescape(href).partition("#")
            file = unquote(address.partition("?")[0].rpartition("/")[2])
            links[file] = address, escape(mark + digest), before + after
        if file := asked[3]:
            if file not in links:
                raise Missing
            found = self._get("pypi", urljoin(base, links[file][0]) + (asked[4] or ""))
            self.served |= set() if asked[4] else {f"{name}=={_pypi_version(file)}"}
            return Reply(found)
        listed = (
            f'<a href="/files/{name}/{quote(file)}{digest}" {rest}>{escape(file)}</a>'
            for file, (_, digest, rest) in links.items()
            if self._allows(name, _pypi_version(file))
        )
        return Reply("\n".join(["<!DOCTYPE html>", *listed]).encode(), HTML)

    def _npm(self, path: str, accept: str) -> Reply:
        # A lock file may put the folder of the candidate's own mirror in front.
        if tarball := re.fullmatch(rf".*?/({NPM_NAME})/-/({NPM_NAME}?\.tgz)", path):
            name, file = tarball.groups()
            found = self._get("npm", f"/{name}/-/{file}")
            version = file.rpartition("/")[2].removeprefix(f"{name.rpartition('/')[2]}-")
            self.served.add(f"{name}@{version.removesuffix('.tgz')}")
            return Reply(found)
        if not re.fullmatch(NPM_NAME, name := path[1:]):
            raise Missing
        page = self._get("npm", f"/{name.replace('/', '%2f')}", changes=True, accept=accept).read_bytes()
        page = NPM_TARBALL.sub(lambda found: found[1] + f"{ADDRESSES['npm']}/{name}/-/".encode(), page)
        if name in self._pins:
            listing = json.loads(page)
            versions = {key: each for key, each in listing["versions"].items() if self._allows(name, key)}
            newest = max(versions, key=lambda key: list(map(int, re.findall(r"\d+", key))), default="")
            tags = {tag: key if key in versions else newest for tag, key in listing["dist-tags"].items()}
            page = json.dumps(listing | {"versions": versions, "dist-tags": tags}).encode()
        return Reply(page, JSON)

    def _crates(self, path: str) -> Reply:
        if path == "/config.json":
            return Reply(json.dumps({"dl": f"{ADDRESSES['crates']}/files"}).encode(), JSON)
        if crate := re.fullmatch(r"/files/([\w-]+)/([^/]+)/download", path):
            name, version = crate.groups()
            pattern = json.loads(self._get("crates", "/config.json", changes=True).read_bytes())["dl"]
            prefix = {1: "1", 2: "2", 3: f"3/{name[0]}"}.get(len(name), f"{name[:2]}/{name[2:4]}")
            parts = {"crate": name, "version": version, "prefix": prefix, "lowerprefix": prefix.lower()}
            address = (pattern if "{" in pattern else pattern + "/{crate}/{version}/download").format(**parts)
            found = self._get("crates", address)
            self.served.add(f"{name}@{version}")
            return Reply(found)
        if not re.fullmatch(r"/(?:[12]|3/[^/]|[^/]{2}/[^/]{2})/[\w-]+", path):
            raise Missing
        lines = self._get("crates", path, changes=True).read_bytes().splitlines()
        releases = ((line, json.loads(line)) for line in lines if line.strip())
        return Reply(b"\n".join(line for line, each in releases if self._allows(each["name"], each["vers"])))

    def _go(self, path: str) -> Reply:
        if not re.search(r"/@v/[^/]+$|/@latest$", path):
            raise Missing
        found = self._get("go", path, changes=bool(CHANGES.search(path)))
        if module := re.fullmatch(r"/(.+)/@v/(.+)\.zip", re.sub("!(.)", lambda mark: mark[1].upper(), path)):
            self.served.add(f"{module[1]}@{module[2]}")
        return Reply(found)

    def _maven(self, name: str, path: str) -> Reply:
        if path.endswith("/"):
            raise Missing
        changes = bool(CHANGES.search(path))
        try:
            # The plugin portal only points to Maven's registry for all that is there, which is most.
            found = self._get("maven", path, changes=changes)
        except Missing:
            if name == "maven":
                raise
            found = self._get(name, path, changes=changes)
        if jar := re.fullmatch(r"/(.+)/([^/]+)/([^/]+)/[^/]+\.jar", path):
            self.served.add(f"{jar[1].replace('/', '.')}:{jar[2]}@{jar[3]}")
        return Reply(found)

    def _allows(self, name: str, version: str) -> bool:
        return name not in self._pins or version in self._pins[name]

    def _get(self, name: str, place: str, *, changes: bool = False, accept: str = "*/*") -> Path:
        """The cached answer for a path in a registry, or for a whole address that the registry gave."""
        with self._lock:
            if name not in self._upstreams:
                self._upstreams[name] = registries.upstream(name)
        upstream = self._upstreams[name]
        address = upstream + place if place.startswith("/") else place
        file = store.download(f"{accept} {address}")
        if not store.is_fresh(file, FRESH_SECONDS if changes else None):
            self._under_way[threading.get_ident()] = name, time.monotonic()
            try:
                self._download(name, address, accept, file)
            finally:
                del self._under_way[threading.get_ident()]
        self._bytes += file.stat().st_size
        return file

    def _download(self, name: str, address: str, accept: str, file: Path) -> None:
        upstream, headers, login = urlsplit(self._upstreams[name]), {"Accept": accept}, None
        if urlsplit(address).netloc.rpartition("@")[2] == upstream.netloc.rpartition("@")[2]:
            if upstream.username:
                login = unquote(upstream.username), unquote(upstream.password or "")
            elif name == "npm" and (token := registries.npm_token(upstream.geturl())):
                headers["Authorization"] = f"Bearer {token}"
        for pause in (*RETRY_PAUSES, None):
            try:
                with self._session.get(
                    address, headers=headers, auth=login, stream=True, timeout=PATIENCE_SECONDS
                ) as response:
                    if response.status_code in (400, 404, 410):
                        raise Missing
                    if response.status_code == 200:
                        return self._save(response, file)
                    cause = f"answered with status {response.status_code}"
                    may_pass = response.status_code >= 500 or response.status_code == 429
            except requests.RequestException as error:  # its text is left out, as it can hold a password
                cause, may_pass = f"could not be reached: {type(error).__name__}", True
            if pause is None or not may_pass or self._failure:
                raise _down(name, cause)
            time.sleep(pause)
        return None

    def _save(self, response: requests.Response, file: Path) -> None:
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=file.parent) as folder:
            with (partial := Path(folder, "partial")).open("wb") as target:
                for chunk in response.iter_content(1 << 16):
                    if self._closed or target.tell() > MOST_BYTES:
                        raise Missing
                    target.write(chunk)
            store.keep_download(partial, file, re.sub(r"//[^/]*@", "//", response.url, count=1))


class Handler(BaseHTTPRequestHandler):
    """Has no method that writes, so the base class refuses those."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __init__(self, connection: socket.socket, answer: Callable[[str, str], Reply | HTTPStatus]) -> None:
        self._answer = answer
        super().__init__(connection, ("", 0), None)  # type: ignore[arg-type]

    def do_GET(self) -> None:
        reply = self._answer(self.path, self.headers.get("Accept", ""))
        status, (body, kind) = (HTTPStatus.OK, reply) if isinstance(reply, Reply) else (reply, Reply(b""))
        with body.open("rb") if isinstance(body, Path) else io.BytesIO(body) as source:
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(source.seek(0, os.SEEK_END)))
            self.end_headers()
            if self.command == "GET":
                source.seek(0)
                shutil.copyfileobj(source, self.wfile)

    do_HEAD = do_GET  # noqa: N815

    def log_message(self, format: str, *args: Any) -> None:
        pass


def _down(name: str, cause: str) -> GraderError:
    return GraderError(
        f"The dependencies could not be fetched: the {name} registry {cause}. Check that the worker reaches "
        f"its package registry, which {registries.setting(name)} can name, then grade again."
    )


def _pypi_version(file: str) -> str:
    found = PYPI_VERSION.fullmatch(file)
    return (found[1] or found[2]) if found else ""
