"""Finds the toolchains that the worker's own machine has."""

import hashlib
import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from functools import cache
from pathlib import Path

from grading.cache import cache_folder
from grading.runtimes.catalogue import Tool
from grading.runtimes.versions import Version, version_in
from grading.sandbox.contents import interpreter

SYSTEM_PATH = "/usr/local/bin:/usr/bin:/bin"


def find(tool: Tool) -> tuple[Path, Version] | None:
    """The real file behind a tool's command, and its version."""
    if tool.name == "python":
        return interpreter(), tuple(sys.version_info[:3])
    if not (found := shutil.which(tool.command, path=f"{os.environ.get('PATH', '')}:{SYSTEM_PATH}")):
        return None
    executable = Path(found).resolve()
    if Path(found).with_name("rustup").exists() and tool.name == "rust":
        executable = Path(_output(Path(found), "--print", "sysroot").strip(), "bin", "rustc")
    if not (executable.is_file() and (executable.parent.parent / tool.marker).exists()):
        return None
    version = _version(executable, tool.version_argument)
    return (executable, version) if version else None


def _version(executable: Path, argument: str) -> Version:
    """Noted on disk until the file changes, as Maven and Gradle take a second to say it."""
    state = executable.stat()
    key = hashlib.sha256(f"{executable} {state.st_ctime_ns} {state.st_size}".encode()).hexdigest()[:16]
    note = cache_folder() / "runtimes" / "host" / key
    with suppress(OSError):
        if noted := version_in(note.read_text()):
            return noted
    said = re.sub(r"\x1b\[\d*m", "", _output(executable, argument))  # Maven says it in bold
    with suppress(OSError):
        note.parent.mkdir(parents=True, exist_ok=True)
        note.write_text(said)
    return version_in(said)


@cache
def _output(*argv: Path | str) -> str:
    try:
        return subprocess.run(argv, capture_output=True, text=True, cwd="/", timeout=120).stdout
    except (OSError, subprocess.TimeoutExpired):
        return ""
