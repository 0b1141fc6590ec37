import json

import pytest

from grading.code.setup import Setup
from grading.context import Context
from grading.launch.commands import for_a_filter, for_a_server
from grading.launch.readme import commands_in
from grading.stages.flags.running.entry_points import entry_points
from tests.grading.stages.service.gates import RETRY_GATE, gate, grade, service_only, write

QUICK = service_only(only={"two-succeed", "restart-keeps-count"})
FLASK = "from flask import Flask\napp = Flask(__name__)\n"
FLASK_FACTORY = "from flask import Flask\ndef create_app():\n    return Flask(__name__)\n"
FLASK_GATE = f"""{FLASK}
import pathlib
from flask import request
@app.route("/retry", methods=["GET", "POST"])
def retry():
    with pathlib.Path("/tmp", request.args["key"]).open("a") as file:
        return str(file.tell() if request.method == "GET" else file.write("."))
"""
FASTAPI_GATE = """
import pathlib
from fastapi import FastAPI
app = FastAPI()
@app.get("/retry")
def used(key: str):
    path = pathlib.Path("/tmp", key)
    return {"used": path.stat().st_size if path.exists() else 0}
@app.post("/retry", status_code=201)
def take(key: str):
    pathlib.Path("/tmp", key).write_text("." * (used(key)["used"] + 1))
"""
EXPRESS_GATE = """
const fs = require("fs"), app = require("express")();
const used = (key) => (fs.existsSync(key) ? fs.statSync(key).size : 0);
app.get("/retry", (request, reply) => reply.json({ count: used(request.query.key) }));
app.post("/retry", (request, reply) => { fs.appendFileSync(request.query.key, "."); reply.sendStatus(204); });
app.listen(3000);
"""
PERL_GATE = r"""
use IO::Socket::INET;
my $server = IO::Socket::INET->new(LocalPort => 7000, Listen => 5) or die $!;
while (my $client = $server->accept) {
    my ($method, $key) = <$client> =~ /^(\w+) .*key=(\w+)/;
    1 while <$client> =~ /\S/;
    if ($method eq "POST") { open my $file, ">>", $key; print $file "." }
    print $client "HTTP/1.0 200 OK\r\n\r\n", -s $key || 0;
}
"""
STYLES = {
    "Flask with no call to run": {"requirements.txt": "flask", "app.py": FLASK_GATE},
    "Flask under its reloader": {"requirements.txt": "flask", "app.py": FLASK_GATE + "app.run(debug=True)"},
    "FastAPI with no command": {"requirements.txt": "fastapi", "main.py": FASTAPI_GATE},
    "Express on a fixed port": {
        "package.json": '{"dependencies": {"express": "^4"}}',
        "index.js": EXPRESS_GATE,
    },
    "a shell wrapper from Windows": {
        "run.sh": "set -o pipefail\r\npython a.py 1\r\n",
        "a.py": gate("sys.argv[1]"),
    },
    "Perl through run": {"flagpanel.toml": 'run = "perl gate"', "gate": PERL_GATE},
}


def package(**scripts):
    return json.dumps({"scripts": scripts})


@pytest.mark.parametrize(
    ("files", "command"),
    [
        ({"Procfile": "worker: python contexts.py\r\nweb: gunicorn app:app\r\n"}, "gunicorn app:app"),
        ({"package.json": package(start="node src/a.js", test="node --test")}, "node src/a.js"),
        ({"package.json": package(start="node a.js", prestart="tsc")}, "tsc && node a.js"),
        ({"package.json": package(start="node dist/a.js", build="tsc")}, "npm run build && node dist/a.js"),
        ({"package.json": package(dev="tsx watch a.ts")}, "tsx a.ts"),
        ({"src/server.ts": "app.listen(1)"}, "tsx src/server.ts"),
        (
            {
                "package.json": "{}",
                "client/package.json": package(start="vite"),
                "lib/package.json": '{"name": "lib", "scripts": {"build": "tsc"}}',
                "server/package.json": '{"scripts": {"start": "node a.js"}, "dependencies": {"lib": "*"}}',
            },
            "npm run build --prefix lib && cd server && node a.js",
        ),
        (
            {"README": "`import { a } from './gate'`, or see ./lib", "lib/a.js": "a.listen(1)"},
            "node lib/a.js",
        ),
        ({"README": "The rules are in `./gate.js` and `./gate`.", "gate.js": "a.listen(1)"}, "node gate.js"),
        (
            {"Dockerfile": 'WORKDIR /app\nRUN npm ci && npx tsc\nENTRYPOINT ["node"]\nCMD ["/app/out/a.js"]'},
            "npx tsc && node ./out/a.js",
        ),
        ({"package.json": package(dev="nodemon a.js")}, "node a.js"),
        ({"package.json": package(dev="nodemon -e js a.js")}, "npm run dev"),
        ({"package.json": "{broken", "a.mjs": "server.listen(1)"}, "node a.mjs"),
        ({"lib/app.js": "exports.a = 1", "bin/www.js": "app.listen(1)"}, "node bin/www.js"),
        ({"run.sh": "python x.py", "x.py": ""}, "bash run.sh"),
        ({"gate": "#!/usr/bin/env python3\nserve_forever()"}, "./gate"),
        ({"pyproject.toml": '[project.scripts]\nretry-gate = "g:main"'}, "retry-gate"),
        ({"Procfile": "web: ./go", "README": "First `mkdir data`."}, "mkdir -p data && ./go"),
        ({"Makefile": "test:\n\tpytest\nrun:\n\tpython x.py\n"}, "make run"),
        ({"Dockerfile": 'FROM python\nCMD ["python", "x.py"]'}, "python x.py"),
        ({"app.py": FLASK}, "python -m flask --app app:app run --port $PORT"),
        ({"gate/__init__.py": FLASK_FACTORY}, "python -m flask --app gate:create_app run --port $PORT"),
        (
            {"gate/__init__.py": FLASK_FACTORY, "wsgi.py": "application = create_app('db')"},
            "python -m flask --app wsgi:application run --port $PORT",
        ),
        (
            {"src/gate/web.py": "api = FastAPI()", "src/gate/__init__.py": "", "pyproject.toml": ""},
            "PYTHONPATH=src python -m uvicorn gate.web:api --port $PORT",
        ),
        ({"m.py": "def build():\n  return FastAPI()"}, "python -m uvicorn --factory m:build --port $PORT"),
        ({"gate/__main__.py": "serve()", "gate/__init__.py": ""}, "python -m gate"),
        ({"store.py": "", "test_x.py": "HTTPServer", "my gate.py": "serve_forever()"}, "python 'my gate.py'"),
        ({"Gate.java": "void main() { HttpServer.create() }"}, "java Gate.java"),
        ({"go.mod": "module a", "cmd/gate/main.go": "func main() { ListenAndServe() }"}, "go run ./cmd/gate"),
        (
            {"README": "Run `mvn -q compile exec:java -Dexec.mainClass=A`."},
            "mvn -q compile exec:java -Dexec.mainClass=A",
        ),
    ],
)
def test_the_first_command_for_a_server(tmp_path, files, command):
    assert next(for_a_server(Context(RETRY_GATE, write(tmp_path, files)))).text == command


@pytest.mark.parametrize(
    ("text", "commands"),
    [
        (
            "```sh\npip install -r r.txt\n$ python3 app.py  # port 80\npython -m pytest\n```",
            ["python3 app.py"],
        ),
        ("    python -m flask --app app run", ["python -m flask --app app run"]),
        ("Start with ``PORT=1 node a.js``; test with ``node --test``.", ["PORT=1 node a.js"]),
        ("just do python gate.py --port 81 and curl it.", ["python gate.py --port 81"]),
        ("Run: uv run uvicorn m:app --port <port>", ["uvicorn m:app --port $PORT"]),
        ("> py .\\app.py [--db FILE]", ["python ./app.py"]),
        ("npm ci && npm start", ["npm start"]),
        ("cd elsewhere\nexport FLASK_APP=gate\nflask run", ["export FLASK_APP=gate && flask run"]),
        ("sudo mkdir /var/lib/gate\n./start.sh &", ["mkdir -p /var/lib/gate && ./start.sh"]),
        ("You need node 20 or java 17, so make sure of that.", []),
        ("Like `python -m http.server`, but it counts.", []),
        ("Start it with python a.py serve and wait.", ["python a.py serve"]),
        (".venv/bin/python a.py PORT", ["python a.py $PORT"]),
        (
            'export DB="$HOME/a"\nsource .env\nnode a.js',
            ['export DB="$HOME/a" && set -a && . ./.env && node a.js'],
        ),
        ("sudo install -d -o me /var/lib/a\nnode a.js", ["mkdir -p /var/lib/a && node a.js"]),
        ("python a.py <file> /path/to/db\npython a.py", ["python a.py", "python a.py file db"]),
        ("python a.py --reset\npython a.py", ["python a.py", "python a.py --reset"]),
        ("My draft, `node old.js`, forgot.\nRun `node a.js`.", ["node a.js", "node old.js"]),
    ],
)
def test_commands_in_a_readme(tmp_path, text, commands):
    assert [command.text for command in commands_in(text, tmp_path)] == commands


def test_a_set_up_step_runs_once_and_not_at_the_restart(tmp_path):
    files = {
        "README": "python init_db.py\npython server.py",
        "init_db.py": "open('counts.json', 'w').write('{}')",
        "server.py": gate("open(FILE)"),
    }
    assert grade(tmp_path, files, QUICK).verdict == "pass"


@pytest.mark.parametrize(
    ("files", "last"),
    [
        ({"a.py": "serve()", "README": "python a.py <port> <file>"}, "python a.py $PORT file"),
        ({"a.py": "serve()", ".env.example": "DB=a"}, "set -a && . ./.env.example && python a.py"),
        ({"a.js": "listen(1); serve()", "package.json": '{"main": "boot.js"}'}, "node ."),
    ],
)
def test_a_guess_comes_after_the_plain_entry_file(tmp_path, files, last):
    found = list(for_a_server(Context(RETRY_GATE, write(tmp_path, files))))
    assert (found[0].source, found[-1].text) == ("the source", last)


def test_each_command_that_was_tried_is_listed_with_its_log(tmp_path):
    report = grade(tmp_path, {"Procfile": "web: python gone.py", "server.py": gate()}, QUICK)
    assert [
        (attempt.source, attempt.what, attempt.outcome, attempt.chosen) for attempt in report.attempts
    ] == [
        ("Procfile", "python gone.py", f"It stops with `{report.logs[0].text}`.", False),
        ("the source", "python server.py", "It opened the port given in PORT.", True),
    ]
    assert "No such file" in report.logs[0].text


@pytest.mark.parametrize("find", [entry_points, for_a_filter, for_a_server])
@pytest.mark.parametrize("aside", ["legacy/main.py", "v1/main.py", "main_old.py"])
def test_every_stage_sets_the_same_files_aside(tmp_path, find, aside):
    source = "def evaluate_flag(user, flag): serve(sys.stdin)"
    first, *_ = find(Context(RETRY_GATE, write(tmp_path, {aside: source, "zebra.py": source})))
    assert first.text.endswith("zebra.py")


@pytest.mark.parametrize("find", [entry_points, for_a_filter, for_a_server])
def test_every_stage_knows_the_same_languages(tmp_path, find):
    source = 'func main() { read("flags.json", os.Stdin); ListenAndServe() }'
    assert [command.text for command in find(Context(RETRY_GATE, write(tmp_path, {"a.go": source})))] == [
        "go run a.go"
    ]


def test_a_nested_project_is_found(tmp_path):
    files = {"README.md": "cd api\npython server.py", "api/server.py": gate()}
    assert grade(tmp_path, files, QUICK).verdict == "pass"


def test_staff_outrank_the_submission(tmp_path):
    files = {"flagpanel.toml": 'run = "false"', "v2/go.py": gate()}
    assert grade(tmp_path, files, QUICK).verdict == "needs-setup"
    assert grade(tmp_path, files, QUICK, setup=Setup(root="v2", run="python go.py")).verdict == "pass"


@pytest.mark.parametrize("files", STYLES.values(), ids=STYLES)
def test_what_people_really_send_starts_and_restarts(tmp_path, files):
    assert grade(tmp_path, files, QUICK).verdict == "pass"
