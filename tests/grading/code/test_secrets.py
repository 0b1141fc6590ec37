import base64
import hashlib
import json
import subprocess
import sys
from urllib.parse import quote

import pytest

from grading.code.secrets import find_secrets, secrets_in

# Derived here, so that this file holds nothing that a scanner would take for a secret.
DIGEST = hashlib.sha512(b"not a secret").digest()
RANDOM = "".join(filter(str.isalnum, base64.b64encode(DIGEST).decode()))
KEY, HEX = RANDOM[:40], DIGEST.hex()[:32]
PASSWORD = "Plum&Orbit/47"


@pytest.mark.parametrize(
    ("path", "text", "value"),
    [
        ("config.js", "module.exports = { metricsApiKey: '@' }", KEY),
        ("app.py", 'SECRET_KEY: str = "@"', HEX),
        ("app.py", 'app.config["SECRET_KEY"] = b"@"', HEX),
        ("app.py", 'token = os.environ.get("ADMIN_TOKEN", "@")', KEY),
        ("app.py", 'token = os.getenv("ADMIN_TOKEN") or "@"', KEY),
        ("app.js", "const t = process.env.API_KEY ?? '@'", KEY),
        ("app.js", "if (req.headers['x-api-key'] !== '@') return", KEY),
        ("app.py", 'DB_PASSWORD = "@"', PASSWORD),
        ("app.py", 'BILLING_KEY = (\n    "@"\n)', KEY),
        (".env", "PORT=1\r\nSIGNING_KEY=@\r\n", KEY),
        (".env.example", "API_TOKEN=@", HEX),
        ("start.sh", 'export API_TOKEN="${API_TOKEN:-@}"', KEY),
        ("deploy.yml", "db:\n  password: @\n", PASSWORD),
        ("settings.json", '{"client_secret": "@"}', KEY),
        ("settings.ini", "api_key = @", "8f14e45f-ceea-467f-a8d3-" + HEX[:12]),
        ("README.md", 'curl -H "Authorization: Bearer @"', KEY),
        ("app.py", 'URL = "postgres://gate:@@db.internal.test/gate"', "Plum-Orbit-47"),
        ("app.js", "const dsn = 'https://@@o1.ingest.internal.test/4'", HEX),
        ("app.js", "fetch('https://metrics.internal.test/v1?api_key=@&x=1')", KEY),
        ("notes.txt", "use @ for now", "AKIA" + RANDOM[:16].upper()),
        ("tests/test_a.py", 'clone("@")', "ghp_" + RANDOM[:36]),
        ("app.py", 'Client("@")', "sk-proj-" + KEY),
        ("app.py", 'charge("@")', "sk_live_" + RANDOM[:24]),
        ("id", "-----BEGIN RSA PRIVATE KEY-----\n@\n-----END RSA PRIVATE KEY-----", RANDOM[:64]),
    ],
)
def test_a_secret_is_found_and_masked(tmp_path, path, text, value):
    text = text.replace("@", value, 1)
    (tmp_path / path).parent.mkdir(exist_ok=True)
    (tmp_path / path).write_text(text)
    secrets = find_secrets(tmp_path)
    assert any(secret.sure for secret in secrets.found)
    assert secrets.mask(text) == text.replace(value, "•" * len(value))


@pytest.mark.parametrize(
    ("path", "text"),
    [
        (".env.example", "API_KEY=your-api-key-here\nTOKEN=changeme\nSECRET=<paste yours>\nPASSWORD="),
        (".env.example", "OPENAI_API_KEY=sk-" + "x" * 40 + "\nAWS_KEY=AKIAIOSFODNN7EXAMPLE"),
        ("app.py", 'token = os.environ["API_TOKEN"]\nkey = request.args.get("key", "default-1")'),
        ("app.py", 'SECRET_KEY = os.environ.get("SECRET_KEY", "dev-secret-key-2024")'),
        ("app.py", "token = secrets.token_urlsafe(32)\npassword = hash_password_v2"),
        ("app.py", f'TOKEN_SHA256 = "{HEX}"\nPUBLIC_KEY = "{KEY}"\nKEY_FILE = "keys/gate-2.pem"'),
        (
            "app.py",
            'KEY_CHARS = "ABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"\nSTORAGE_KEY = "retryGateCountsV2Store"',
        ),
        ("compose.yml", "DATABASE_URL: postgres://postgres:postgres@db:5432/app\npassword: ${DB_PASSWORD}"),
        ("README.md", f"curl 'localhost/retry?key={HEX}'\nTests that pass: test_limit_is_2"),
        (
            "README.md",
            "Second pass: 3-of-4-green\nThe key: context-2024-11-03\nSee task-management-guidelines",
        ),
        ("package-lock.json", f'"js-tokens": {{"integrity": "sha512-{RANDOM}=="}}, "keyv": "4.5.4-beta.1"'),
        ("requirements.txt", f"authlib==1.3.0 --hash=sha256:{HEX}{HEX}"),
        ("tests/test_a.py", 'PASSWORD = "hunter2hunter2"\nkey = "550e8400-e29b-41d4-a716-446655440000"'),
    ],
)
def test_a_look_alike_is_not_a_finding(path, text):
    assert list(secrets_in(path, text)) == []


def test_a_random_value_in_a_test_is_masked_but_not_held_against_anyone():
    assert [secret.sure for secret in secrets_in("test_app.py", f'API_TOKEN = "{KEY}"')] == [False]


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_the_line_is_given_however_the_file_was_saved(tmp_path, encoding):
    (tmp_path / ".env").write_text(f"# café\r\nAPI_KEY={KEY}\r\n", encoding=encoding, newline="")
    assert [(secret.location.line, secret.value) for secret in find_secrets(tmp_path).found] == [(2, KEY)]


@pytest.mark.parametrize(
    "form",
    [
        f"assert '{KEY[:12]}...{KEY[-13:]}' == ''",
        f"{KEY[:25]}\n{KEY[25:]}",
        json.dumps(PASSWORD).replace("/", "\\/"),
        quote(PASSWORD, safe=""),
        PASSWORD.replace("&", "&amp;"),
    ],
)
def test_cut_wrapped_and_escaped_forms_are_masked(tmp_path, form):
    (tmp_path / "a.py").write_text(f'API_KEY = "{KEY[:20]}" + "{KEY[20:]}"\nPASSWORD = "{PASSWORD}"')
    masked = find_secrets(tmp_path).mask(form)
    assert len(masked) == len(form)
    assert set(masked.replace("assert", "")) <= set("•.'\"= \n")


def test_an_ordinary_word_inside_a_password_stays_readable(tmp_path):
    (tmp_path / ".env").write_text("PASSWORD=inconclusive47!")
    assert find_secrets(tmp_path).mask("inconclusive, inconclusive47!") == "inconclusive, " + "•" * 15


def test_a_clean_submission_does_not_load_the_detector_library(tmp_path):
    (tmp_path / "app.py").write_text("key = 1")
    code = (
        "import sys, pathlib; from grading.code.secrets import find_secrets;"
        "assert not find_secrets(pathlib.Path(sys.argv[1])); assert 'detect_secrets' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code, tmp_path], check=True)
