"""Called from a candidate's Python wherever a process or an object begins."""

import os
import sys
from collections.abc import Iterator
from functools import wraps
from os import posix_spawn, waitpid  # by name, before a test can replace them
from types import CodeType
from typing import Any

FORGET = "/opt/amnesia/forget.py"
# A test may also start something in a thread, a process or a `with`, or from `python -c`.
ON_BEHALF_OF_TESTS = ("/threading.py", "/multiprocessing/process.py", "/contextlib.py", "<string>")

_modules: set[str] = set()
_classes: list[type] = []


def module_began(file: str) -> None:
    """The first of their modules to load is a new process, and so is any that loads again."""
    if not _modules or file in _modules:
        _forget([])
    _modules.add(file)


def object_began(arguments: list[object]) -> None:
    """Only what a test itself builds is new. What their code builds for each request is no restart."""
    wraps_a_live_store = any(isinstance(argument, tuple(_classes)) for argument in arguments)
    if _is_a_test(sys._getframe(2).f_code) and not wraps_a_live_store:
        _forget(list(_paths(arguments, depth=3)))


def _is_a_test(code: CodeType) -> bool:
    if code.co_filename in _modules:  # tests may share a file with their subject
        return code.co_name.startswith(("test", "setUp"))
    return code.co_filename.startswith("/submission/") or code.co_filename.endswith(ON_BEHALF_OF_TESTS)


def store_class(cls: Any) -> Any:
    construct = cls.__init__

    @wraps(construct)
    def begin(self: object, *arguments: object, **keywords: object) -> None:
        object_began([*arguments, *keywords.values()])
        construct(self, *arguments, **keywords)

    cls.__init__ = begin
    _classes.append(cls)
    return cls


def _paths(value: object, depth: int) -> Iterator[str]:
    if isinstance(value, os.PathLike):
        yield os.path.abspath(value)  # noqa: PTH100 - it may be any kind of path object
    elif isinstance(value, str):
        yield from [value] if value.isprintable() and len(value) < 1000 else []
    elif depth and not callable(value):
        parts = value if isinstance(value, list | tuple | dict) else getattr(value, "__dict__", ())
        for part in parts.values() if isinstance(parts, dict) else parts:
            yield from _paths(part, depth - 1)


def _forget(paths: list[str]) -> None:
    quiet = [(os.POSIX_SPAWN_OPEN, number, os.devnull, os.O_WRONLY, 0) for number in (1, 2)]
    waitpid(posix_spawn(FORGET, [FORGET, *paths], os.environ, file_actions=quiet), 0)
