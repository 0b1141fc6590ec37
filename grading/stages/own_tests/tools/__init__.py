"""Files that are copied into the sandbox, to run beside a candidate's tests. Never imported outside it."""

from pathlib import Path


def read(name: str) -> bytes:
    return Path(__file__).with_name(name).read_bytes()
