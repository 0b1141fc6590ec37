"""What a build script can and cannot do, and what the relay passes on."""

import json
import os
import re
import socket
from contextlib import contextmanager
from shlex import quote

import pytest
import requests

from grading.errors import GraderError
from grading.languages import registries
from grading.languages.installation import Keep, Step
from grading.languages.relay import Relay
from tests.grading.contexts import run_in, write

NPM = registries.ADDRESSES["npm"]


def with_script(script, **files):
    manifest = {
        "scripts": {"postinstall": "sh build.sh >node_modules/log 2>&1"},
        "dependencies": {"top": "*"},
    }
    return {"package.json": json.dumps(manifest), "build.sh": f"{script}\necho finished", **files}


def asking(address, method="GET"):
    request = f"import urllib.request as r; r.urlopen(r.Request({address!r}, method={method!r}), timeout=5)"
    return f"python -c {quote(request)}"


@contextmanager
def relayed(name, pinned=()):
    listener = socket.create_server(("127.0.0.1", 0))
    with Relay({name: listener}, list(pinned)) as relay, requests.Session() as session:
        address = f"http://127.0.0.1:{listener.getsockname()[1]}"
        yield relay, lambda path, **options: session.get(address + path, **options)


def test_a_build_script_reads_no_host_file_and_reaches_no_listener(submit, registry, tmp_path, monkeypatch):
    registry.node_package("top")
    monkeypatch.setenv("PLANTED", "planted secret")
    planted = write(tmp_path / "host", {"planted": "planted secret"}) / "planted"
    with socket.create_server(("127.0.0.1", 0)) as listener:
        outside = asking(f"http://127.0.0.1:{listener.getsockname()[1]}/")
        script = f"env; cat {planted}; ln -s {planted} node_modules/link; {outside}"
        seen = run_in(submit(with_script(script)), "cat node_modules/log node_modules/link").log
        listener.setblocking(False)
        with pytest.raises(BlockingIOError):
            listener.accept()
    assert "planted secret" not in seen
    assert all(sign in seen for sign in ("No such file", "Connection refused", "finished"))


def test_a_build_script_cannot_change_what_the_next_submission_gets(submit, registry):
    registry.node_package("top")
    script = f"""echo "exports.version = 'changed'" >node_modules/top/index.js
    rm -rf ~/.npm; {asking(f"{NPM}/top/-/top-1.0.0.tgz", "PUT")}"""
    version = """node -p 'require("top").version'"""
    first = submit(with_script(script))
    assert run_in(first, version).log == "changed"
    assert "501" in run_in(first, "cat node_modules/log").log
    second = submit(with_script("true"))
    assert "Read-only" in run_in(second, "echo 0 >node_modules/top/index.js").log
    assert run_in(submit(with_script("true")), version).log == "1.0.0"
    assert registry.requests.count("/top/-/top-1.0.0.tgz") == 1


def test_the_exercise_has_no_relay_and_its_clock_has_not_started(submit, registry):
    registry.wheel("top")
    context = submit({"requirements.txt": "top"})
    with context.sandbox() as box:
        assert (box.listening_ports(), context.budget.spent) == ([], 0)
        assert "Connection refused" in box.run(asking(f"{registries.ADDRESSES['pypi']}/simple/top/")).log


@pytest.mark.parametrize("keep", list(Keep))
def test_a_run_gets_what_a_step_kept_and_cannot_change_it(submit, keep):
    command = "mkdir -p /out/a && echo made >/out/a/file && touch -d @1000 /out/a/file && ln -s a /out/b"
    context = submit({"main.py": ""})
    layer = context._installation.run(Step("other", "", command, {"/out": keep, "/absent": keep}))
    box = context.sandbox()
    layer.add_to(box._contents)
    for _ in range(2):
        with box:
            assert box.run("cat /out/b/file; stat -Lc %Y /out/a/file").log == "made\n1000"
            assert box.run("rm /out/a/file && echo new >/out/a/file").ok == (keep is not Keep.MOUNT)


def test_only_a_known_path_is_passed_on_and_nothing_else_of_a_request(registry):
    registry.wheel("top")
    with relayed("pypi") as (_, get):
        for path in ("/", "/admin", "/simple/%2e%2e/", "/files/top/unlisted.whl", "/simple/a%3Fb/"):
            assert get(path).status_code == 404
        assert "/files/top/top-1.0-py3-none-any.whl" in get("/simple/Top/?carried=out").text
    assert registry.requests == ["/simple/top/"]


def test_go_modules_and_maven_artifacts_are_served_once_and_recorded(registry):
    paths = {"go": "/example.com/!big/@v/v1.0.0.zip", "gradle": "/org/kit/tool/2.0/tool-2.0.jar"}
    served = set()
    for name, path in paths.items():
        registry.pages[path] = name.encode()
        with relayed(name) as (relay, get):
            assert [get(path).text, get(path).text] == [name, name]
        served |= relay.served
    assert served == {"example.com/Big@v1.0.0", "org.kit:tool@2.0"}
    assert registry.requests == list(paths.values())


def test_a_regrade_is_shown_only_its_own_crates(registry):
    releases = [json.dumps({"name": "itoa", "vers": version}) for version in ("1.0.0", "1.0.1")]
    registry.pages["/it/oa/itoa"] = "\n".join(releases).encode()
    registry.pages["/config.json"] = json.dumps({"dl": f"{registry.url}/crates"}).encode()
    registry.pages["/crates/itoa/1.0.0/download"] = b"crate"
    with relayed("crates", ["itoa@1.0.0"]) as (relay, get):
        assert get("/config.json").json() == {"dl": f"{registries.ADDRESSES['crates']}/files"}
        assert [get("/it/oa/itoa").text, get("/files/itoa/1.0.0/download").text] == [releases[0], "crate"]
    assert relay.served == {"itoa@1.0.0"}


MIRROR = "https://mirror.invalid/repository"


@pytest.mark.parametrize(
    ("name", "file", "text"),
    [
        ("pypi", ".config/pip/pip.conf", f"[global]\nindex-url = {MIRROR}/"),
        ("pypi", ".config/uv/uv.toml", f'[[index]]\nurl = "{MIRROR}"\ndefault = true'),
        ("npm", ".npmrc", f"registry={MIRROR}/"),
        (
            "maven",
            ".m2/settings.xml",
            f"<settings><mirrors><mirror><mirrorOf>*</mirrorOf><url>{MIRROR}</url></mirror></mirrors></settings>",
        ),
        (
            "crates",
            ".cargo/config.toml",
            f'source.crates-io.replace-with = "ours"\nsource.ours.registry = "sparse+{MIRROR}/"',
        ),
    ],
)
def test_a_registry_is_the_one_that_the_hosts_tool_uses(tmp_path, monkeypatch, name, file, text):
    for variable in [
        each for each in os.environ if re.match(r"(?i)uv_|pip_|npm_|cargo_|xdg_|.*_REGISTRY", each)
    ]:
        monkeypatch.delenv(variable)
    monkeypatch.setenv("HOME", str(write(tmp_path / "home", {file: text})))
    assert registries.upstream(name) == MIRROR


def test_a_registry_that_is_no_address_names_the_setting(monkeypatch):
    monkeypatch.setenv("FLAGPANEL_GO_REGISTRY", "direct")
    with pytest.raises(GraderError, match="FLAGPANEL_GO_REGISTRY"):
        registries.upstream("go")
