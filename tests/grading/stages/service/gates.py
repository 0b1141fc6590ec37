"""A correct retry gate, and ways to grade variations of it."""

from msgspec.structs import replace

from grading import engine
from grading.intake.received import Received
from grading.packet import Packet, load
from grading.report.checks import Status

RETRY_GATE = load("retry-gate")
GATE = """\
import json, os, signal, socketserver, sys, tempfile, time
from http.server import BaseHTTPRequestHandler, HTTPServer, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

FILE, LIMIT, REFUSAL = "counts.json", 2, 429
PORT, Server = int(os.environ["PORT"]), HTTPServer

def load():
    return json.load(open(FILE)) if os.path.exists(FILE) else {}

def save():
    with open(FILE, "w") as file:
        json.dump(counts, file)

def show(key):
    return 200, json.dumps({"used": counts.get(key, 0)})

def take(key):
    if counts.get(key, 0) >= LIMIT:
        return refuse(key)
    counts[key] = counts.get(key, 0) + 1
    save()
    return 200, "ok"

def refuse(key):
    return REFUSAL, "no"

class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        key = parse_qs(urlsplit(self.path).query).get("key", [""])[0]
        status, body = (show if self.command == "GET" else take)(key) if key else (400, "")
        self.send_response(status)
        self.end_headers()
        self.wfile.write(body.encode())
    def do_POST(self):
        self.do_GET()

CHANGE
counts = load()
Server(("127.0.0.1", PORT), Handler).serve_forever()
"""


def gate(change=""):
    """The gate's source, with `change` run after its definitions, so that it can replace any of them."""
    return GATE.replace("CHANGE", change)


def write(folder, files):
    for name, text in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_text(text)
    return folder


def service_only(packet=RETRY_GATE, only=None, **limits):
    checks = [script for script in packet.spec.service.checks if not only or script.id in only]
    service = replace(packet.spec.service, checks=checks, **limits)
    spec = replace(packet.spec, service=service, repository=None, own_tests=None, writing=None)
    return Packet(packet.folder, spec)


def grade(folder, files, packet=None, **options):
    files = {"server.py": files} if isinstance(files, str) else files
    return engine.grade(packet or service_only(), Received(write(folder, files)), **options)


def having(status, report):
    return {check.id for check in report.checks if check.status is status}


def failed(report):
    return having(Status.FAIL, report)
