"""scripts/start on stand-ins for other systems: a PATH of small scripts that answer as those systems do."""

import shutil
import subprocess
from pathlib import Path

import pytest

REAL = ("dirname", "env", "grep", "head", "sed", "sort")
JAMMY = {"python3": "3.10.6-1~22.04", "bubblewrap": "0.6.1-1ubuntu0.1", "nodejs": "12.22.9~dfsg-1ubuntu3"}
NOBLE = {"python3": "3.12.3-0ubuntu2", "bubblewrap": "0.9.0-1ubuntu0.1", "nodejs": "18.19.1+dfsg-6ubuntu5"}
FIXES = ("ppa:deadsnakes", "meson install", "nodesource", "apparmor_parser")


@pytest.fixture
def start(tmp_path):
    def run(packages, **programs):
        """Returns the fixes that it prints, and whether it went on to install."""
        shutil.copytree(Path(__file__).parents[1] / "scripts", tmp_path / "scripts")
        (folder := tmp_path / "bin").mkdir()
        for name in REAL:
            (folder / name).symlink_to(shutil.which(name))
        offers = "".join(f"{name}) echo '  Candidate: {version}';; " for name, version in packages.items())
        usual = {
            "id": "echo 1000",
            "sudo": '"$@"',
            "sysctl": "exit 1",
            "apt-cache": f"case $2 in {offers}esac",
            "apt-get": '[ "$1" = update ] || { echo INSTALLING; exit 1; }',
            "ldconfig": "exit 1",
        }
        for name, script in (usual | programs).items():
            (folder / name).write_text(f"#!/bin/sh\n{script}\n")
            (folder / name).chmod(0o755)
        done = subprocess.run(
            [tmp_path / "scripts/start"], env={"PATH": folder}, capture_output=True, text=True
        )
        return [fix for fix in FIXES if fix in done.stderr], "INSTALLING" in done.stderr

    return run


def test_ubuntu_22_04_is_told_every_command_before_anything_is_installed(start):
    assert start(JAMMY) == (["ppa:deadsnakes", "meson install", "nodesource"], False)


def test_ubuntu_22_04_goes_on_once_they_have_been_run(start):
    mended = {"python3.13": "true", "bwrap": "echo bubblewrap 0.11.0", "node": "echo v22.12.0"}
    assert start(JAMMY, **mended) == ([], True)


@pytest.mark.parametrize(
    ("restricted", "probe", "expected"),
    [(1, "exit 1", (["apparmor_parser"], False)), (1, "exit 0", ([], True)), (0, "exit 1", ([], True))],
)
def test_ubuntu_24_04_is_told_of_apparmor_only_while_it_blocks(start, restricted, probe, expected):
    bwrap = f'[ "$1" = --version ] && echo bubblewrap 0.9.0 || {probe}'
    assert start(NOBLE, sysctl=f"echo {restricted}", bwrap=bwrap) == expected
