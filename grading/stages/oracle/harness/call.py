"""Speaks the line protocol for a Python function: `call.py PATH NAME...`, with answers on descriptor 3.

The names are the spellings of one function. call.mjs does the same for JavaScript and TypeScript.
"""

import json
import os
import sys
from collections.abc import Callable, Iterable, Mapping, Set
from enum import Enum
from numbers import Number
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from grading.languages.python.loader import Loader, Raised, attempt, leave
else:
    from flagpanel_loader import Loader, Raised, attempt, leave

ABSENT = 86  # as an exit status
UNFINISHED = (NotImplementedError, NameError, ImportError, RecursionError, MemoryError)


def main() -> None:
    path, *names = sys.argv[1:]
    questions, reply = sys.stdin.buffer.readlines(), os.fdopen(os.dup(3), "w", buffering=1)

    def answer_all(loader: Loader) -> None:
        function = find(loader.module, [name for name in names if name not in loader.lost])
        if not function:
            leave(1 if loader.failure else ABSENT)
        for case in map(json.loads, questions):
            print(answer(function, case), file=reply)
        leave()

    Loader(Path(path), answer_all, lambda module: bool(find(module, names))).start()


def find(module: ModuleType, names: list[str]) -> Callable[..., Any] | None:
    """A function of the module, or else a method of one of its own classes."""
    for name in names:
        if callable(function := getattr(module, name, None)) and not isinstance(function, type):
            return function  # type: ignore[no-any-return]
    classes = [each for each in vars(module).values() if isinstance(each, type)]
    for owner in (each for each in classes if each.__module__ == module.__name__):
        if method := next((name for name in names if callable(getattr(owner, name, None))), None):
            return on_class(owner, method)
    return None


def on_class(owner: type, name: str) -> Callable[..., Any]:
    is_static = isinstance(vars(owner).get(name), staticmethod | classmethod)
    return lambda *arguments: getattr(owner if is_static else owner(), name)(*arguments)


def answer(function: Callable[..., Any], case: dict[str, Any]) -> str:
    result = attempt(function, *case["input"])
    if type(result) is not Raised:
        # A generator's code runs only now, and may raise.
        result = attempt(lambda value: json.dumps({"id": case["id"], "output": value}, default=plain), result)
    if type(result) is not Raised:
        return str(result)
    return json.dumps(
        {"id": case["id"], "error": result.words, "raised": not issubclass(result.kind, UNFINISHED)}
    )


def plain(value: Any) -> Any:
    """The nearest that JSON has to a value."""
    if isinstance(value, Enum):
        return value.value
    for method in ("tolist", "isoformat"):  # arrays and their scalars, and dates
        if hasattr(value, method):
            return getattr(value, method)()
    if isinstance(value, Number) and not isinstance(value, complex):
        number: Any = value
        return int(number) if number == int(number) else float(number)
    if isinstance(value, Mapping):
        return dict(value)
    if isinstance(value, Set):
        return sorted(value, key=lambda item: (0, item) if isinstance(item, int | float) else (1, str(item)))
    if isinstance(value, Iterable):
        return list(value)
    names = getattr(value, "__dataclass_fields__", None) or getattr(value, "__dict__", None)
    return {name: getattr(value, name) for name in names} if names else f"a {type(value).__name__}"


if __name__ == "__main__":
    main()
