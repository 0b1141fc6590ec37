"""Runs the worked examples of docs/packets.md, and holds the reference to the format."""

import os
import re
import subprocess
import sys
from pathlib import Path

import msgspec
import pytest

from grading.packet.spec import Spec

DOCS = Path(__file__).parent.parent / "docs"
STEP = re.compile(r"(?:(Save as|Add to) `(.+)`:\n\n```\w+|```console)\n((?s:.*?))```")
SECTIONS = (DOCS / "packets.md").read_text().split("\n## ")
EXAMPLES = {section.partition(":")[0]: section for section in SECTIONS if "```console" in section}
EXAMPLES["A generator"] = (DOCS / "reference-solutions.md").read_text()


def run_session(session, folder):
    """Each line under a command is part of what it prints."""
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    for command, *shown in map(str.splitlines, re.split(r"(?m)^\$ ", session)[1:]):
        done = subprocess.run(
            command, shell=True, cwd=folder, env=os.environ | {"PATH": path}, capture_output=True, text=True
        )
        assert done.returncode == 0 or command.startswith("flagpanel grade"), done.stdout + done.stderr
        assert [line for line in shown if line not in done.stdout] == [], done.stdout + done.stderr


@pytest.mark.slow
@pytest.mark.parametrize("title", ["An oracle", "A service", "A review", "A project", "A generator"])
def test_a_worked_example_does_what_it_shows(title, tmp_path):
    for verb, name, text in STEP.findall(EXAMPLES[title]):
        if verb:
            (tmp_path / name).parent.mkdir(exist_ok=True)
            with (tmp_path / name).open("a") as file:
                file.write(f"\n{text}" if verb == "Add to" else text)
        else:
            run_session(text, tmp_path)


def test_every_key_of_a_packet_is_in_the_manual():
    manual = "\n".join(page.read_text() for page in DOCS.glob("*.md"))
    in_code = set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", manual))))
    tables = msgspec.json.schema(Spec)["$defs"].values()
    assert {key for table in tables for key in table.get("properties", ())} - in_code == set()
