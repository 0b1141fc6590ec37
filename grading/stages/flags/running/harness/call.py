"""Calls a Python submission. The request comes on standard input and the reply goes to descriptor 3.

The reply is a line that names the function or the problem, then one line of marks for each matrix.
call.mjs does the same for JavaScript.
"""

import faulthandler
import gc
import json
import os
import sys
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING, Any, NamedTuple

if TYPE_CHECKING:
    from grading.languages.python.loader import Loader, Raised, attempt, leave
else:
    from flagpanel_loader import Loader, Raised, attempt, leave

NAMES = {
    "users": ("evaluate_all_users", "evaluateAllUsers"),
    "flags": ("evaluate_all_flags", "evaluateAllFlags"),
    "flag": ("evaluate_flag", "evaluateFlag"),
}
MARKS = "abcdefghijklmnopqrstuvwxyz"
SAMPLE = 25
MISSING = object()

Function = Callable[..., Any]
Rows = list[list[Any]]  # for each user, an answer for each flag


class Entry(NamedTuple):
    name: str
    scope: str  # a key of NAMES
    call: Function


LENT: list[Any] = []  # kept alive, since a submission may cache by id()


def main() -> None:
    request, reply = json.load(sys.stdin), os.fdopen(os.dup(3), "w", buffering=1)
    if request["apart"]:
        request["matrices"] = [one_in_each_process(request["matrices"])]
    faulthandler.dump_traceback_later(request["seconds"] * 0.9)  # shows where an endless loop spins
    is_needed = not request["chosen"] or None in request["matrices"]
    handout = {"users": read("user.json"), "flags": read("flags.json")} if is_needed else {}
    gc.freeze()  # or each collection would walk our 10,000 users, at the submission's expense

    def answer(loader: Loader) -> None:
        found = [entry for entry in entries(loader.module, request["name"]) if entry.name not in loader.lost]
        chosen = next((entry for entry in found if entry.name == request["chosen"]), None)
        entry, problem = (chosen, {}) if request["chosen"] else choose(found, handout, loader.failure)
        head = {"function": entry.name, "skipped": loader.skipped} if entry else problem
        print(json.dumps(head), file=reply)
        if entry:
            for matrix in request["matrices"]:
                print(json.dumps(encode(decide(entry, **(matrix or handout)))), file=reply)
        leave()

    Loader(Path(request["path"]), answer, lambda module: any(entries(module, None))).start()


def one_in_each_process(matrices: list[Any]) -> Any:
    """Returns in a new process for each matrix in turn, which then replies as if it were the only one."""
    for matrix in matrices:
        if not os.fork():
            return matrix
        os.wait()
    os._exit(0)


def read(name: str) -> Any:
    return json.loads(Path(name).read_bytes())


def entries(module: ModuleType, only: str | None) -> Iterator[Entry]:
    """The outermost first, as that is what the submission delivers; then the methods of its classes."""
    classes = [value for value in vars(module).values() if isinstance(value, type)]
    wanted = [(name, scope) for scope, names in NAMES.items() for name in names if only in (None, name)]
    for owner in (module, *classes):
        for name, scope in wanted or [(str(only), "")]:
            if callable(function := getattr(owner, name, None)):
                names = parameters(function)
                if isinstance(owner, type):
                    name, function = f"{owner.__name__}.{name}", on_instance(owner, name)
                else:
                    function = adapt(function)
                yield Entry(name, scope or scope_of(names), function)


def parameters(function: object) -> list[str] | None:
    """None where they cannot be known, as for a wrapper that takes anything."""
    code = getattr(function, "__code__", None)
    if code is None or code.co_flags & 0x04:  # CO_VARARGS
        return None
    return [name.lower() for name in code.co_varnames[: code.co_argcount] if name not in ("self", "cls")]


def scope_of(names: list[str] | None) -> str:
    return next((scope for scope in NAMES if any(name.endswith(scope) for name in names or [])), "flag")


def adapt(function: Function) -> Function:
    """Takes (user, flag) whether the function wants them swapped, the flag's key, or the user alone."""
    names = parameters(function)
    if names is None:
        return function
    if len(names) < 2:
        return lambda user, flag: function(*[user][: len(names)])
    swapped = "flag" in names[0] and "flag" not in names[1]
    by_key = names[0 if swapped else 1].endswith(("key", "name"))
    ordered: Function = (lambda user, flag: function(flag, user)) if swapped else function
    return (lambda user, flag: ordered(user, flag["key"])) if by_key else ordered


def on_instance(owner: type, name: str) -> Function:
    takes_flags = any("flag" in each or "def" in each for each in parameters(owner.__init__) or [])  # type: ignore[misc]

    def call(user: Any, flag: Any) -> Any:
        instance = owner(flag if isinstance(flag, list) else [flag]) if takes_flags else owner()
        return adapt(getattr(instance, name))(user, flag)

    return call


def choose(found: list[Entry], handout: Any, failure: Raised | None) -> tuple[Entry | None, Any]:
    """The first function that answers anything for a few users, or else what went wrong."""
    errors = []
    for entry in found:
        rows = decide(entry, *copies(handout["users"][:SAMPLE], handout["flags"]))
        answers = [answer for row in rows for answer in row]
        if any(
            answer is not None and answer is not MISSING and type(answer) is not Raised for answer in answers
        ):
            return entry, None
        errors += [answer for answer in answers if type(answer) is Raised][:1]
    error = failure or next((error for error in errors if error.kind is not NotImplementedError), None)
    if error is None:
        return None, {"problem": "unanswered" if found else "absent"}
    return None, {"problem": "load" if failure else "call", "error": error.words}


def decide(entry: Entry, users: list[Any], flags: list[Any]) -> Rows:
    """Asks for as much at once as the function takes, and on an exception for each part alone."""
    if entry.scope == "flag":
        return [[attempt(entry.call, user, flag) for flag in flags] for user in users]
    keys, ids = [flag["key"] for flag in flags], [user["user_id"] for user in users]
    if entry.scope == "flags":
        return [one_user(entry, user, flags, keys) for user in users]
    result = attempt(entry.call, *copies(users, flags))
    if type(result) is not Raised:
        rows = {str(key): row for key, row in result.items()} if isinstance(result, Mapping) else {}
        return [pick(rows.get(user_id), keys) for user_id in ids]
    if len(flags) > 1:
        columns = [decide(entry, users, [flag]) for flag in flags]
        return [[answer for (answer,) in row] for row in zip(*columns, strict=True)]
    if len(users) == 1:
        return [[result]]
    size = -(-len(users) // 16)
    return [row for at in range(0, len(users), size) for row in decide(entry, users[at : at + size], flags)]


def copies(users: list[Any], flags: list[Any]) -> tuple[list[Any], list[Any]]:
    """Code that expects to be called once may use up or rewrite what it is given."""
    LENT.append(json.loads(json.dumps(flags)))
    return list(map(dict, users)), LENT[-1]


def one_user(entry: Entry, user: Any, flags: list[Any], keys: list[str]) -> list[Any]:
    result = attempt(entry.call, user, list(flags))
    if type(result) is not Raised:
        return pick(result, keys)
    if len(flags) == 1:
        return [result]
    return [one_user(entry, user, [flag], [key])[0] for flag, key in zip(flags, keys, strict=True)]


def pick(row: Any, keys: list[str]) -> list[Any]:
    if type(row) is dict or isinstance(row, Mapping):
        return [row.get(key, MISSING) for key in keys]
    return [MISSING] * len(keys)


def encode(rows: Rows) -> dict[str, Any]:
    """One character a case, flag by flag. Whatever is no boolean gets a letter, and a place in a list."""
    letters: dict[tuple[str, str], str] = {}

    def mark(answer: Any) -> str:
        if answer is MISSING:
            return "-"
        if type(answer).__module__ == "numpy" and type(answer).__name__ in ("bool", "bool_"):
            return "1" if answer else "0"
        odd = ("error", answer.words) if type(answer) is Raised else ("value", as_json(answer))
        if odd not in letters and len(letters) < len(MARKS):
            letters[odd] = MARKS[len(letters)]
        return letters.get(odd, "-")

    cases = (answer for column in zip(*rows, strict=True) for answer in column)
    marks = ["1" if answer is True else "0" if answer is False else mark(answer) for answer in cases]
    return {"marks": "".join(marks), "non_booleans": list(letters)}


def as_json(value: Any) -> str:
    plain = value is None or isinstance(value, int | str)
    return json.dumps(value if plain else f"a {type(value).__name__}")[:100]


if __name__ == "__main__":
    main()
