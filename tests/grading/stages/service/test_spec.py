import msgspec
import pytest
from msgspec.structs import replace

from grading.packet import Packet
from grading.packet.service import ServiceSpec
from tests.grading.stages.service.gates import grade, service_only

NOTES = """
import json, os
from http.server import BaseHTTPRequestHandler, HTTPServer
notes = [json.loads(line) for line in open("notes")] if os.path.exists("notes") else []
class Handler(BaseHTTPRequestHandler):
    def reply(self, status, value):
        self.send_response(status); self.end_headers(); self.wfile.write(json.dumps(value).encode())
    def do_POST(self):
        note = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        notes.append({**note, "by": self.headers["X-User"], "done": False})
        print(json.dumps(notes[-1]), file=open("notes", "a"))
        self.reply(201, {"note": {"id": len(notes) - 1}})
    def do_GET(self):
        self.reply(200, notes[int(self.path[7:])] if self.path[7:] else notes)
HTTPServer(("", 8000), Handler).serve_forever()
"""
NOTE_STEPS = """
{ send = "POST /notes", json = {text = "{A}"}, headers = {X-User = "{who}"}, capture = {id = "note.id"} },
{ restart = "SIGKILL" },
{ send = "GET /notes/{id}", status = "200 or 203", has = { text = "{A}", done = false } },
{ restart = "SIGTERM" },
{ send = "GET /notes", text = "{who}" },
"""


def table(steps, more=""):
    text = 'probe = { send = "GET /notes" }\n[[checks]]\nid = "kept"\nclaim = "Kept."\nfault = "Lost."\n'
    return msgspec.toml.decode(f"{text}steps = [{steps}]\n{more}", type=ServiceSpec)


@pytest.mark.parametrize(
    ("source", "verdict"),
    [(NOTES, "pass"), (NOTES.replace("False", "0"), "partial"), (NOTES.replace("X-User", "Host"), "partial")],
    ids=["right", "zero is not false", "wrong header"],
)
def test_another_service_exercise_needs_no_python(tmp_path, source, verdict):
    packet = service_only()
    packet = Packet(packet.folder, replace(packet.spec, service=table(NOTE_STEPS)))
    assert grade(tmp_path, source, packet).verdict == verdict


@pytest.mark.parametrize(
    ("steps", "more", "message"),
    [
        ("{}", "", "exactly one of"),
        ('{ send = "/notes" }', "", "a method and a path"),
        ('{ send = "GET /", status = "ok" }', "", "A status reads like"),
        ('{ send = "GET /", stauts = "200" }', "", "unknown field `stauts`"),
        ('{ restart = "SIGTERM", status = "200" }', "", "takes no other key"),
        ('{ restart = "SIGHUP" }', "", "SIGHUP"),
        ('{ send = "GET /", same_as = "x" }', "", 'No earlier step has `save = "x"`'),
        ('{ send = "GET /", times = "n" }', "", "that `tries`"),
        ('{ send = "GET /", until = "429", number = 0 }', "", "`until` does not go with `number`"),
        ('{ send = "PUT /", body = "a", json = 1 }', "", "not both"),
        ("{ wait = 1, status = '200' }", "", "takes no other key"),
        ("{ wait = 120 }, " * 6, "", "add up to over 600 seconds"),
        ('{ send = "GET {where}" }', "", "an earlier step that captures `where`"),
        ('{ send = "GET /", within = 2 }', "", "needs something to wait for"),
        ('{ send = "GET /", length = "several" }', "", "A length reads like"),
        ('{ send = "GET /", session = "other" }', "", "Add `cookies = true`"),
        ('{ send = "GET /" }', '[headers]\n"X-User:" = "a"', "no space or colon"),
        ('{ send = "GET /", headers = { X-User = true } }', "", "`false` to leave it out"),
        ('{ send = "GET /" }', '[[setup]]\nrestart = "SIGTERM"', "only `send` and `wait`"),
        ('{ confined = "mark" }', "", "sends that key"),
        ('{ send = "GET /" }', 'needs = ["later"]', "not an earlier check"),
        ('{ send = "GET /" }', 'alone = [{ restart = "SIGKILL" }]', "the same restarts"),
        ('{ send = "GET /" }', "advisory = true", "nothing would decide"),
    ],
)
def test_a_mistake_in_the_steps_is_refused_at_load(steps, more, message):
    with pytest.raises(msgspec.ValidationError, match=message):
        table(steps, more)
