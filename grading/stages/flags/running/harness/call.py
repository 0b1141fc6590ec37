"""Calls a Python submission. The request comes on standard input and the reply goes to descriptor 3.

The reply is a line that names the function or the problem, then one line of marks for each matrix.
call.mjs does the same for JavaScript.
"""

import faulthandler
import gc
import io
import json
import os
import re
import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from importlib import import_module
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import CodeType, CoroutineType, FrameType, ModuleType, TracebackType
from typing import Any, NamedTuple

NAMES = {
    "users": ("evaluate_all_users", "evaluateAllUsers"),
    "flags": ("evaluate_all_flags", "evaluateAllFlags"),
    "flag": ("evaluate_flag", "evaluateFlag"),
}
MARKS = "abcdefghijklmnopqrstuvwxyz"
SAMPLE = 25
MISSING = object()
MOST_READS = 5  # of standard input, by one statement
NOTEBOOK = re.compile(r"name '(get_ipython|display)' is not|No module named '(IPython|google\b)")

Function = Callable[..., Any]
Rows = list[list[Any]]  # for each user, an answer for each flag


class Entry(NamedTuple):
    name: str
    scope: str  # a key of NAMES
    call: Function


class Raised(NamedTuple):
    kind: type[BaseException]
    words: str


RAISED: dict[tuple[type, str], Raised] = {}
UNDEFINED: dict[str | None, Raised] = {}  # for a name of the top level, the error that kept it undefined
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
        with suppress(ValueError):  # they may have closed it
            sys.stdout.flush()
        os._exit(0)  # their threads and exit handlers are no part of the answer

    Loader(Path(request["path"]), then=answer).start()


def one_in_each_process(matrices: list[Any]) -> Any:
    """Returns in a new process for each matrix in turn, which then replies as if it were the only one."""
    for matrix in matrices:
        if not os.fork():
            return matrix
        os.wait()
    os._exit(0)


def read(name: str) -> Any:
    return json.loads(Path(name).read_bytes())


class Loader(io.RawIOBase):
    """Runs a module as far as it gets: a script that ends in an exit or an error still has its functions.

    Statements that need a person or a notebook are stepped over. To see a prompt, this is also the module's
    standard input. A menu may catch every exception and ask again for ever, so the work goes on from inside
    that read, and `then` must end the process.
    """

    def __init__(self, path: Path, then: Callable[["Loader"], None]) -> None:
        self.path, self.then = path, then
        self.source = path.read_bytes()
        self.failure: Raised | None = None
        self.skipped: list[int] = []
        self.lost: set[str] = set()  # functions whose last definition was never reached
        self.reads = 0

    def start(self) -> None:
        top = self.path.parent
        while (top / "__init__.py").exists() and top != top.parent:
            top = top.parent
        here = Path.cwd()
        base = top if top != self.path.parent or not self.path.is_relative_to(here) else here
        parts = [part for part in self.path.relative_to(base).with_suffix("").parts if part != "__init__"]
        name = ".".join(part.replace(".", "_") for part in parts)
        sys.path[:1] = map(str, dict.fromkeys([top, here, here / "src"]))
        sys.path.append(str(self.path.parent))
        sys.argv = [str(self.path)]
        spec = spec_from_loader(name, SourceFileLoader(name, str(self.path)))
        assert spec
        self.module = module_from_spec(spec)
        self.run(lambda: self.import_as(name, in_package=base == top and len(parts) > 1))

    def import_as(self, name: str, *, in_package: bool) -> None:
        if in_package:
            import_module(name.rpartition(".")[0])
        if getattr(sys.modules.get(name), "__file__", None) == str(self.path):
            self.module = sys.modules[name]
        else:
            sys.modules[name] = self.module
            exec(self.compiled(), vars(self.module))

    def compiled(self) -> CodeType:
        """With a notebook's `!pip` and `%magic` lines blanked."""
        while True:
            try:
                return compile(self.source, self.path, "exec")
            except SyntaxError as error:
                lines, at = self.source.splitlines(keepends=True), (error.lineno or 0) - 1
                if not (0 <= at < len(lines) and (magic := re.match(rb"(\s*)[!%]+[a-z]", lines[at]))):
                    raise
                lines[at] = magic[1] + b"pass\n"
                self.source = b"".join(lines)
                self.skipped.append(at + 1)

    def run(self, code: Callable[[], None]) -> None:
        self.reads, sys.stdin = 0, io.TextIOWrapper(io.BufferedReader(self))
        try:
            code()
        except BaseException as error:
            self.stopped(error)
        self.finish()

    def stopped(self, error: BaseException) -> None:
        """Goes on after the statement that raised the error, if that was no fault of the module's."""
        exited = isinstance(error, SystemExit)
        if exited and not self.reads and any(entries(self.module, None)):
            return
        self.failure = self.failure or raised(error)
        top_level = ((frame, line) for frame, line in frames(error) if frame.f_code.co_name == "<module>")
        if not (lines := [line for frame, line in top_level if frame.f_globals is vars(self.module)]):
            return
        ast = import_module("ast")
        tree = ast.parse(self.source)
        futures = [node for node in tree.body if getattr(node, "module", "") == "__future__"]
        rest = [node for node in tree.body if node.end_lineno >= lines[-1]][1:]
        UNDEFINED.update(dict.fromkeys(self.compiled().co_names, self.failure))
        if self.reads or self.skipped or exited or NOTEBOOK.search(str(error)):
            self.skipped.append(lines[-1])
            tree.body = futures + rest
            self.run(lambda: exec(compile(tree, self.path, "exec"), vars(self.module)))
        self.lost = {node.name for node in rest if isinstance(node, ast.FunctionDef)}

    def finish(self) -> None:
        sys.stdin = io.StringIO()
        self.then(self)

    def readable(self) -> bool:
        return True

    def close(self) -> None:
        """It stays open, to serve each `sys.stdin` in turn."""

    def readinto(self, buffer: Any) -> int:
        self.reads += 1
        if self.reads > MOST_READS:
            stack, frame = None, sys._getframe().f_back
            while frame:
                stack, frame = TracebackType(stack, frame, frame.f_lasti, frame.f_lineno), frame.f_back
            self.stopped(EOFError("EOF when reading a line").with_traceback(stack))
            self.finish()
        return 0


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


def attempt(function: Function, user: Any, flag: Any) -> Any:
    try:
        result = function(user, flag)
        return import_module("asyncio").run(result) if type(result) is CoroutineType else result
    except BaseException as error:
        return raised(error)


def raised(error: BaseException) -> Raised:
    """The first error of a type from a line goes in the log, and stands for the rest."""
    if isinstance(error, NameError) and error.name in UNDEFINED:
        return UNDEFINED[error.name]
    key = (type(error), origin(error))
    if key not in RAISED:
        words = f"{type(error).__name__}: {error}"[:200].rstrip(": ")
        RAISED[key] = Raised(type(error), f"{words} ({key[1]})" if key[1] else words)
        show(error)
    return RAISED[key]


def origin(error: BaseException) -> str:
    """The innermost line of the submission in a traceback."""
    places = [f"{frame.f_code.co_filename}:{line}" for frame, line in frames(error)]
    theirs = [place.removeprefix("/submission/") for place in places if place.startswith("/submission/")]
    return theirs[-1] if theirs else ""


def frames(error: BaseException) -> Iterator[tuple[FrameType, int]]:
    step = error.__traceback__
    while step:
        yield step.tb_frame, step.tb_lineno
        step = step.tb_next


def show(error: BaseException) -> None:
    step = error.__traceback__
    while step and not step.tb_frame.f_code.co_filename.startswith("/submission/"):
        step = step.tb_next
    import_module("traceback").print_exception(type(error), error, step, file=sys.__stderr__)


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
