import json
import os
import time
from http.server import BaseHTTPRequestHandler, HTTPServer
from itertools import count
from urllib.parse import parse_qsl, urlsplit
from uuid import uuid4

users, sessions, bookmarks, polls, ids = {}, {}, {}, {}, count(1)


def sign_in(body):
    users[body["name"]] = body
    token = uuid4().hex
    sessions[f"session={token}"] = body["name"]
    return 201, {}, {"Set-Cookie": f"session={token}; Path=/; Domain=example.com; Secure; HttpOnly"}


def owned_by(user):
    return {key: each for key, each in bookmarks.items() if each["by"] == user and each["ends"] > time.time()}


def create(user, body):
    key = next(ids)
    ends = time.time() + body.get("seconds", 3600)
    bookmarks[key] = {"id": key, "url": body["url"], "by": user, "ends": ends}
    return 201, bookmarks[key], {"Location": f"http://localhost:8000/bookmarks/{key}"}


def page(user, limit="20", skip="0"):
    items, end = list(owned_by(user).values()), int(skip) + int(limit)
    link = {"Link": f'<?limit={limit}&skip={end}>; rel="next"'} if items[end:] else {}
    return 200, {"items": items[int(skip) : end]}, link


def signed_in(method, parts, query, body, cookie):
    user = sessions[cookie]
    match method, parts:
        case "DELETE", ["sessions"]:
            del sessions[cookie]
            return 204, None, {"Set-Cookie": "session=; Path=/; Max-Age=0"}
        case "POST", ["bookmarks"]:
            return create(user, body)
        case "GET", ["bookmarks"]:
            return page(user, **query)
        case _, ["bookmarks", key] if int(key) in owned_by(user):
            return (200, bookmarks[int(key)], {}) if method == "GET" else (204, bookmarks.pop(int(key)), {})
        case "POST", ["exports"]:
            return 202, {}, {"Location": f"exports/{next(ids)}"}
        case "GET", ["exports", key]:
            polls[key] = polls.get(key, 0) + 1
            return 200, {"state": "ready" if polls[key] > 1 else "working"}, {}
        case "GET", ["users"]:
            return 200, [{"name": name} for name in users], {}
    return 404, {}, {}


class Handler(BaseHTTPRequestHandler):
    def answer(self):
        address, cookie = urlsplit(self.path), self.headers["Cookie"]
        body = json.loads(self.rfile.read(int(self.headers["Content-Length"] or 0)) or "{}")
        if self.headers["X-Api-Key"] != "demo":
            return 403, {}, {}
        if (self.command, address.path) == ("POST", "/sessions"):
            return sign_in(body)
        if cookie not in sessions:
            return 401, {}, {}
        return signed_in(
            self.command, address.path[1:].split("/"), dict(parse_qsl(address.query)), body, cookie
        )

    def do_GET(self):
        status, body, headers = self.answer()
        self.send_response(status)
        for name, value in {"Content-Type": "application/json; charset=utf-8", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(b"" if status == 204 else json.dumps(body).encode())

    do_POST = do_DELETE = do_GET  # noqa: N815


HTTPServer(("127.0.0.1", int(os.environ["PORT"])), Handler).serve_forever()
