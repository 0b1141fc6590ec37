"""Toolchains come from a stand-in for conda-forge, whose Node only says its version."""

import hashlib
import io
import json
import platform
import subprocess
import sys
import tarfile

import pytest

from grading import engine, runtimes
from grading.intake.received import Received
from grading.languages import LANGUAGES
from grading.packet import load
from tests.grading.contexts import context_for, run_in, write

SUBDIR = {"x86_64": "linux-64", "aarch64": "linux-aarch64"}[platform.machine()]
VERSIONS = ("22.22.3", "24.16.0")
ASKS_FOR_22 = {"a.js": "", ".nvmrc": "v22.1.0", "flagpanel.toml": 'run = "node a.js"'}


def package(version):
    index = {"name": "nodejs", "version": version, "build": "0", "build_number": 0, "subdir": SUBDIR}
    files = {
        "bin/node": f"#!/bin/sh\necho stand-in {version}\n",
        "info/index.json": json.dumps(index),
        "info/files": "bin/node\n",
    }
    with tarfile.open(fileobj=(data := io.BytesIO()), mode="w:bz2") as archive:
        for name, text in files.items():
            member = tarfile.TarInfo(name)
            member.size, member.mode = len(text), 0o755
            archive.addfile(member, io.BytesIO(text.encode()))
    return index | {"depends": [], "sha256": hashlib.sha256(data.getvalue()).hexdigest()}, data.getvalue()


@pytest.fixture(autouse=True)
def channel(tmp_path, monkeypatch):
    packages = {f"nodejs-{version}-0.tar.bz2": package(version) for version in VERSIONS}
    files = {f"{SUBDIR}/{name}": data for name, (_, data) in packages.items()}
    files[f"{SUBDIR}/repodata.json"] = json.dumps(
        {"packages": {name: each[0] for name, each in packages.items()}}
    )
    folder = write(tmp_path / "channel", files | {"noarch/repodata.json": '{"packages": {}}'})
    monkeypatch.delenv("FLAGPANEL_RUNTIMES")
    monkeypatch.setenv("FLAGPANEL_CONDA_FORGE", folder.as_uri())
    monkeypatch.setenv("FLAGPANEL_CACHE_DIR", str(tmp_path / "cache"))
    find, old = runtimes.host.find, {"node": (20, 11, 0), "python": (3, 11, 2)}
    monkeypatch.setattr(
        runtimes.host, "find", lambda tool: (find(tool)[0], old[tool.name]) if tool.name in old else None
    )
    return folder


def graded(folder, files, **options):
    return engine.grade(load("flag-engine"), Received(write(folder, files)), **options)


@pytest.mark.parametrize(
    ("language", "files", "label"),
    [
        ("python", {"a.py": ""}, "Python 3.11.2"),
        ("python", {"pyproject.toml": 'requires-python = ">=3.9"'}, "Python 3.11.2"),
        ("python", {"pyproject.toml": 'requires-python = ">=3.12"'}, "Python 3.13.16"),
        ("python", {".python-version": "3.12.1"}, "Python 3.12.15"),
        ("python", {"a.py": "import copy\ncopy.replace(x)"}, "Python 3.13.16"),
        ("javascript", {"package.json": '{"engines": {"node": "^22.13"}}'}, "Node 22.22.3"),
        ("javascript", {".nvmrc": "23"}, "Node 24.16.0"),
        ("javascript", {".nvmrc": "99"}, "Node 26.10.0"),
        ("javascript", {"a.ts": "Object.groupBy(a, b)"}, "Node 24.16.0"),
        ("go", {"go.mod": "module a\ngo 1.22.1"}, "Go 1.26.3"),
        ("rust", {"rust-toolchain.toml": '[toolchain]\nchannel = "1.88.0"'}, "Rust 1.88.0"),
        ("java", {"pom.xml": "<java.version>25</java.version>"}, "Java 25.0.2"),
        ("java", {"build.gradle": "sourceCompatibility = 11\nJavaLanguageVersion.of(17)"}, "Java 17.0.18"),
    ],
)
def test_the_hosts_own_serves_only_where_it_fits(tmp_path, language, files, label):
    assert LANGUAGES[language].label(context_for(tmp_path / "sent", files).code) == label


def test_a_declared_version_is_fetched_named_and_kept_for_a_regrade(tmp_path):
    first = graded(tmp_path / "first", ASKS_FOR_22)
    assert first.runtimes == {"node": "22.22.3"}, first.summary
    regrade = context_for(tmp_path / "again", {"a.js": ""}, pinned=first.pins)
    assert run_in(regrade, "node").log == "stand-in 22.22.3"


def test_code_that_proves_too_new_for_the_host_gets_a_second_try(tmp_path):
    report = graded(
        tmp_path / "sent", {"a.js": 'require("node:of_tomorrow")', "flagpanel.toml": 'run = "node a.js"'}
    )
    assert report.runtimes == {"node": "24.16.0"}, report.summary


def test_a_toolchain_that_cannot_be_fetched_is_our_error(tmp_path, channel):
    for file in channel.glob("*/*.bz2"):
        file.unlink()
    report = graded(tmp_path / "sent", ASKS_FOR_22)
    assert (report.verdict, report.checks) == ("error", [])
    assert report.summary.startswith("Node 22.22.3 could not be fetched")
    assert not runtimes.named("node@22").is_installed


def test_the_command_installs_and_lists():
    def flagpanel(*arguments):
        command = [sys.executable, "-m", "flagpanel", "runtimes", *arguments]
        return subprocess.run(command, capture_output=True, text=True)

    refused = flagpanel("install", "node@22", "cobol")
    assert (refused.returncode, refused.stdout, "cobol" in refused.stderr) == (2, "", True)
    assert flagpanel("install", "node@22").returncode == 0
    assert ["node", "22.22.3", "installed"] in map(str.split, flagpanel().stdout.splitlines())
