"""Loads a submission's module and calls its functions, for a stage's harness inside the sandbox.

It runs on the submission's Python, as /tools/flagpanel_loader.py, and uses only the standard library.
"""

import io
import os
import re
import sys
from collections.abc import Callable, Iterator
from contextlib import suppress
from importlib import import_module
from importlib.machinery import SourceFileLoader
from importlib.util import module_from_spec, spec_from_loader
from pathlib import Path
from types import CodeType, CoroutineType, FrameType, ModuleType, TracebackType
from typing import Any, NamedTuple, NoReturn

MOST_READS = 5  # of standard input, by one statement
NOTEBOOK = re.compile(r"name '(get_ipython|display)' is not|No module named '(IPython|google\b)")


class Raised(NamedTuple):
    kind: type[BaseException]
    words: str


RAISED: dict[tuple[type, str], Raised] = {}
UNDEFINED: dict[str | None, Raised] = {}  # for a name of the top level, the error that kept it undefined


class Loader(io.RawIOBase):
    """Runs a module as far as it gets: a script that ends in an exit or an error still has its functions.

    Statements that need a person or a notebook are stepped over. To see a prompt, this is also the module's
    standard input. A menu may catch every exception and ask again for ever, so the work goes on from inside
    that read, and `then` must end the process.
    """

    def __init__(
        self, path: Path, then: Callable[["Loader"], None], is_ready: Callable[[ModuleType], bool]
    ) -> None:
        """`is_ready` says whether a module has the function that is wanted."""
        self.is_notebook = path.suffix == ".ipynb"  # whose cells run even after one has failed
        path = Path(f"{path}.py") if self.is_notebook else path
        self.path, self.then, self.is_ready = path, then, is_ready
        self.source = path.read_bytes()
        self.failure: Raised | None = None
        self.skipped: list[int] = []
        self.lost: set[str] = set()  # functions whose last definition was never reached
        self.reads = 0

    def start(self) -> None:
        name, in_package = place(self.path)
        spec = spec_from_loader(name, SourceFileLoader(name, str(self.path)))
        assert spec
        self.module = module_from_spec(spec)
        self.run(lambda: self.import_as(name, in_package=in_package))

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
        if exited and not self.reads and self.is_ready(self.module):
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
        if self.reads or self.skipped or exited or self.is_notebook or NOTEBOOK.search(str(error)):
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


def place(path: Path) -> tuple[str, bool]:
    """Lets a file import its neighbours. Returns its name as a module, and whether it is in a package."""
    top = path.parent
    while (top / "__init__.py").exists() and top != top.parent:
        top = top.parent
    here = Path.cwd()
    base = top if top != path.parent or not path.is_relative_to(here) else here
    parts = [part for part in path.relative_to(base).with_suffix("").parts if part != "__init__"]
    name = ".".join(part.replace(".", "_") for part in parts)
    sys.path[:1] = map(str, dict.fromkeys([top, here, here / "src"]))
    sys.path.append(str(path.parent))
    sys.argv = [str(path)]
    return name, base == top and len(parts) > 1


def attempt(function: Callable[..., Any], *arguments: Any) -> Any:
    """What the function returns, or a `Raised`."""
    try:
        result = function(*arguments)
        return import_module("asyncio").run(result) if type(result) is CoroutineType else result
    except BaseException as error:
        return raised(error)


def leave(status: int = 0) -> NoReturn:
    """Ends the process at once: their threads and exit handlers are no part of the answer."""
    with suppress(ValueError):  # they may have closed it
        sys.stdout.flush()
    os._exit(status)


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
