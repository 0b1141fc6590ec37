"""Small gates in Python and JavaScript, to be paired with tests of every quality."""

from grading.report import Report, Verdict
from grading.report.service import ServiceEvidence
from grading.stages.own_tests import stage
from tests.grading.contexts import context_for

GATE_PY = """
import json, os

LIMIT = 2

class Gate:
    def __init__(self, path):
        self.path = path
        self.counts = json.load(open(path)) if os.path.exists(path) else {}

    def used(self, key):
        return self.counts.get(key, 0)

    def take(self, key):
        if self.used(key) >= LIMIT:
            return False
        self.counts[key] = self.used(key) + 1
        with open(self.path, "w") as file:
            json.dump(self.counts, file)
        return True
"""
SERVER_PY = """
import os
from http.server import BaseHTTPRequestHandler, HTTPServer
from gate import Gate

gate = Gate("counts.json")

class Handler(BaseHTTPRequestHandler):
    def do_GET(self, status=200):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(b"%d" % gate.used(self.path))

    def do_POST(self):
        self.do_GET(200 if gate.take(self.path) else 429)

HTTPServer(("", int(os.environ.get("PORT", 8000))), Handler).serve_forever()
"""
GATE_JS = """
const fs = require('fs')
const MAX = 2
class Gate {
  constructor (path) {
    this.path = path
    this.counts = fs.existsSync(path) ? JSON.parse(fs.readFileSync(path)) : {}
  }
  used (key) { return this.counts[key] ?? 0 }
  take (key) {
    if (this.used(key) >= MAX) return false
    this.counts[key] = this.used(key) + 1
    fs.writeFileSync(this.path, JSON.stringify(this.counts))
    return true
  }
}
module.exports = { Gate }
"""
SERVER_JS = """
const gate = new (require('./gate').Gate)('counts.json')
require('http').createServer(({ method, url }, res) => {
  res.writeHead(method === 'GET' || gate.take(url) ? 200 : 429).end(String(gate.used(url)))
}).listen(process.env.PORT)
"""
UNITTEST = """
import tempfile, unittest
from unittest.mock import patch
import gate as module
from gate import Gate

class Tests(unittest.TestCase):
    def setUp(self):
        self.path = tempfile.mkdtemp() + "/counts.json"
        self.gate = Gate(self.path)
"""
NODE_TEST = """
const test = require('node:test'), assert = require('assert')
const { Gate } = require('./gate')
const fresh = () => require('fs').mkdtempSync('/tmp/gate') + '/counts.json'
"""


def in_python(*tests, gate=GATE_PY):
    """Each test is `name: statement; statement`."""
    parts = (test.split(": ", 1) for test in tests)
    methods = "".join(
        f"    def test_{name}(self):\n        {body}\n".replace("; ", "\n        ") for name, body in parts
    )
    return {"gate.py": gate, "server.py": SERVER_PY, "test_gate.py": UNITTEST + methods}


def in_javascript(*tests, gate=GATE_JS):
    parts = (test.split(": ", 1) for test in tests)
    calls = "".join(f"test('{name}', (t) => {{\n  {body}\n}})\n" for name, body in parts)
    return {"gate.js": gate, "server.js": SERVER_JS, "gate.test.js": NODE_TEST + calls}


def examine(folder, files, **options):
    """The stage alone, told the server's command as the service stage would have told it."""
    servers = {"server.py": "python server.py", "server.js": "node server.js"}
    command = next((servers[name] for name in servers if name in files), None)
    report = Report(format=1, packet="retry-gate", verdict=Verdict.PASS, summary="", checks=[])
    report.service = ServiceEvidence(command=command, port="") if command else None
    stage.examine(context_for(folder, files, **options), report)
    return report


def statuses(report):
    return {check.id.removeprefix("tests-"): check.status.value for check in report.checks}


def findings(report):
    return {fault.id: fault.finding.value for fault in report.own_tests.faults}


def grid(report):
    """The faults under which each test went red."""
    return {
        test.name.removeprefix("test_"): {fault for fault, result in test.under.items() if result == "failed"}
        for test in report.own_tests.tests
    }
