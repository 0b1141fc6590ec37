"""A real git server on loopback, over https with a certificate of its own."""

import os
import ssl
import subprocess
from base64 import b64decode
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import trustme

from grading.intake.git import ENVIRONMENT

AUTHOR = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in {"NAME": "Test Author", "EMAIL": "author@example.com"}.items()
}


class GitHost(ThreadingHTTPServer):
    def __init__(self, folder, authority=None):
        super().__init__(("127.0.0.1", 0), Handler)
        self.folder, self.host = folder, f"127.0.0.1:{self.server_port}"
        self.private = {}  # the token that opens each private repository
        self.moved = {}  # the URL that each moved repository redirects to
        self.failure = None  # a status, given to every request while it is set
        self.requests = []  # the path of each, and the password that came with it
        self.authority, context = authority or trustme.CA(), ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self.authority.issue_cert("127.0.0.1").configure_cert(context)
        self.socket = context.wrap_socket(self.socket, server_side=True)
        Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def git(self, name, *arguments):
        command = ["git", "-C", self.folder / f"{name}.git", *arguments]
        return subprocess.check_output(command, env=ENVIRONMENT | AUTHOR, text=True).strip()

    def push(self, name, files, *, branch="main", message="Do the work"):
        """Commits the files over those there, where None deletes one, and returns the repository's link."""
        work = self.folder / f"{name}.git"
        if not work.exists():
            work.mkdir(parents=True)
            self.git(name, "init", "--quiet", "--template=", "--initial-branch=main")
        if branch != "main":
            self.git(name, "checkout", "--quiet", "-B", branch)
        for path, content in files.items():
            (work / path).parent.mkdir(parents=True, exist_ok=True)
            if content is None:
                (work / path).unlink()
            else:
                (work / path).write_bytes(content.encode() if isinstance(content, str) else content)
        if files:
            self.git(name, "add", "--all")
            self.git(name, "commit", "--quiet", "--message", message)
        if branch != "main":
            self.git(name, "checkout", "--quiet", "main")
        return f"https://{self.host}/{name}"


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        host, (name, _, rest) = self.server, self.path[1:].partition(".git")
        login = b64decode(self.headers.get("Authorization", "").removeprefix("Basic ")).decode()
        host.requests.append((self.path, password := login.partition(":")[2]))
        if host.failure:
            self.answer(host.failure)
        elif name in host.moved:
            self.answer(301, {"Location": host.moved[name] + rest})
        elif password != host.private.get(name, ""):
            self.answer(401, {"WWW-Authenticate": "Basic"})
        else:
            self.serve_git()

    do_POST = do_GET  # noqa: N815

    def serve_git(self):
        path, _, query = self.path.partition("?")
        request = {
            "GIT_PROJECT_ROOT": os.fspath(self.server.folder),
            "GIT_HTTP_EXPORT_ALL": "1",
            "REQUEST_METHOD": self.command,
            "PATH_INFO": path,
            "QUERY_STRING": query,
            "CONTENT_TYPE": self.headers.get("Content-Type", ""),
            "HTTP_CONTENT_ENCODING": self.headers.get("Content-Encoding", ""),
            "GIT_PROTOCOL": self.headers.get("Git-Protocol", ""),
        }
        sent = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        done = subprocess.run(
            ["git", "http-backend"], input=sent, env=ENVIRONMENT | request, capture_output=True
        )
        head, _, body = done.stdout.partition(b"\r\n\r\n")
        headers = dict(line.split(": ", 1) for line in head.decode().splitlines())
        self.answer(int(headers.pop("Status", "200")[:3]), headers, body)

    def answer(self, status, headers=None, body=b""):
        self.send_response(status)
        for name, value in {**(headers or {}), "Content-Length": len(body)}.items():
            self.send_header(name, value)
        with suppress(OSError):  # the client stops reading at its limit
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass
