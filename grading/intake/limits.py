"""How much intake takes, and helper programs that run within that. docs/submissions.md states each limit."""

import subprocess
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

MB = 1024 * 1024

MAX_UPLOAD_BYTES = 100 * MB
MAX_KEPT_BYTES = 50 * MB
MAX_KEPT_FILES = 5_000

# These two also count what is left out, such as node_modules: an archive must be read to skip it.
MAX_ENTRIES = 200_000
MAX_UNPACKED_BYTES = 1_000 * MB

MAX_PATH_DEPTH = 32
MAX_PATH_BYTES = 1_000
MAX_NAME_BYTES = 255

MAX_HISTORY_BYTES = 50 * MB
MAX_HISTORY_FILES = 50_000
MAX_COMMITS = 200
MAX_PUSHED_REFS = 100  # branches and tags
MAX_SEARCHED_BYTES = 20 * MB  # of a history once unpacked, in the search for secrets

MAX_LOOK_UP_SECONDS = 10  # for a host to say which commit a link means, while its sender waits
MAX_REFS_BYTES = 5 * MB
MAX_FETCH_SECONDS = 120

MAX_DOCUMENTS = 5
MAX_DOCUMENT_PAGES = 50
MAX_DOCUMENT_TEXT_BYTES = 1 * MB

# For each reader of an archive, a repository or a document.
MAX_CPU_SECONDS = 20
MAX_READER_MEMORY_BYTES = 1_000 * MB


def megabytes(size: int) -> str:
    return f"{size // MB:,} MB"


# The shell sets the limits because preexec_fn is unsafe in a server with threads.
LIMITED = f'ulimit -c 0; ulimit -t {MAX_CPU_SECONDS}; ulimit -v {MAX_READER_MEMORY_BYTES // 1024}; exec "$@"'


@contextmanager
def bounded(*command: str | Path, env: Mapping[str, str] | None = None) -> Iterator[subprocess.Popen[bytes]]:
    """Runs a program that parses an upload, where a small file can ask for endless work."""
    with subprocess.Popen(
        ["/bin/sh", "-c", LIMITED, "sh", *command],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.DEVNULL,
        env=env,
    ) as process:
        try:
            yield process
        finally:
            process.kill()


def output_of(*command: str | Path, env: Mapping[str, str] | None = None) -> bytes | None:
    """What a command prints, or None if it fails or meets a limit."""
    with bounded(*command, env=env) as process:
        output, _ = process.communicate()
        return output if process.returncode == 0 else None
