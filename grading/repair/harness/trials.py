"""Tries many edits to a submission in one process, for a driver that knows how to ask it a question.

The request comes on standard input, as `grading.repair.trials` writes it. For each trial, one line of replies
goes to descriptor 3. Their modules are loaded anew for every question, so none sees what an earlier one left.
No right answer is known here. trials.mjs does the same for JavaScript and TypeScript.
"""

import __future__

import ast
import json
import os
import random
import resource
import signal
import sys
from bisect import bisect_right
from collections.abc import Callable, Sequence
from contextlib import suppress
from importlib import import_module
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from importlib.util import spec_from_file_location
from itertools import accumulate
from pathlib import Path
from types import CodeType, FrameType, ModuleType
from typing import Any, NoReturn

# Work is counted in steps, so that it is the same on every machine. These are what else costs as much.
STEPS_TO_ASK, STEPS_TO_CALL, STEPS_TO_COMPILE_A_CHARACTER = 500, 6, 3
LINES_IN_A_FILE = 100_000
# For loops inside a library, which take no steps of theirs. The second ends the process.
STUCK_SECONDS, LOST_SECONDS = 0.5, 2
STEPS_WHILE_STUCK = 1_500_000
AGAIN_SECONDS = 0.0002
SPARE_BYTES = 128 << 20
LONGEST_ANSWER = 100_000


class Endless(BaseException):
    pass


class File:
    """Compiled one top-level statement at a time, so that an edit costs only the statement it is in."""

    def __init__(self, path: str, text: str) -> None:
        self.path, self.text = path, text
        self.flags = __future__.annotations.compiler_flag * ("__future__ import annotations" in text)
        offsets = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
        self.starts, self.code = [0], list[CodeType]()
        with suppress(SyntaxError, ValueError):  # it then defines nothing
            for node in ast.parse(text).body:
                first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
                if not node.col_offset and first > 1:
                    self.starts.append(offsets[first - 1])
            ends = [*self.starts[1:], len(text)]
            self.code = [self._compiled(a, text[a:b]) for a, b in zip(self.starts, ends, strict=True)]

    def edited(self, splices: list[tuple[int, int, str]]) -> tuple[list[CodeType], int]:
        """The code, and how many characters had to be compiled for it."""
        first = bisect_right(self.starts, max(min(start for start, _, _ in splices) - 1, 0)) - 1
        last = bisect_right(self.starts, max(end for _, end, _ in splices))
        base = self.starts[first]
        text = self.text[base : self.starts[last] if last < len(self.starts) else None]
        for start, end, new in sorted(splices, reverse=True):
            text = text[: start - base] + new + text[end - base :]
        return [*self.code[:first], self._compiled(base, text), *self.code[last:]], len(text)

    def _compiled(self, start: int, text: str) -> CodeType:
        padded = "\n" * self.text.count("\n", 0, start) + text
        code: CodeType = compile(padded, self.path, "exec", self.flags, dont_inherit=True)
        return code


class Trials(SourceFileLoader):
    """Also imports their modules, from the text of the trial in hand."""

    def __init__(self) -> None:
        super().__init__(__name__, __file__)
        self.request = json.load(sys.stdin)
        self.settings: dict[str, Any] = self.request["settings"]
        self._reply = os.fdopen(os.dup(3), "w", buffering=1)
        self._files = [File(file["path"], file["text"]) for file in self.request["files"]]
        self._numbers = {file.path: at * LINES_IN_A_FILE for at, file in enumerate(self._files)}
        self.code = {file.path: file.code for file in self._files}
        self._specs: dict[str, ModuleSpec] = {}
        self._forgiving = ""
        self._steps = self._calls = self._last = 0
        self._limit = sys.maxsize
        self._lines: set[int] = set()
        sys.meta_path.insert(sys.meta_path.index(PathFinder), self)

    def find_spec(self, name: str, path: Sequence[str] | None, target: object = None) -> ModuleSpec | None:
        if name not in self._specs:
            spec = PathFinder.find_spec(name, path)
            if not (spec and spec.origin and os.path.normpath(spec.origin) in self.code):
                return None
            spec.loader, self._specs[name] = self, spec
        return self._specs[name]

    def exec_module(self, module: ModuleType) -> None:
        path = os.path.normpath(module.__file__ or "")
        for statement in self.code[path]:
            with suppress(*(Exception, SystemExit) if path == self._forgiving else ()):
                exec(statement, vars(module))

    def load(self, name: str, path: str) -> ModuleType:
        """The module whose functions are called. A script that ends in an error still has them."""
        if name not in self._specs and (
            spec := spec_from_file_location(
                name,
                path,
                loader=self,
                submodule_search_locations=[str(Path(path).parent)]
                if path.endswith("/__init__.py")
                else None,
            )
        ):
            self._specs[name], self._forgiving = spec, path
            sys.modules.pop(name, None)
        return import_module(name)

    def serve(self, prepare: Callable[[], Callable[[Any], str]]) -> NoReturn:
        """`prepare` loads their code, and returns what asks it a question."""
        sys.stdin, sys.stdout = Path(os.devnull).open(), Path(os.devnull).open("w")  # noqa: SIM115
        sys.stderr = sys.stdout
        with suppress(BaseException):  # libraries are imported once, which is no trial's work
            self._watched(prepare, 10 * self.request["most_steps"], 10 * LOST_SECONDS)
        used = int(Path("/proc/self/statm").read_text().split()[5]) * resource.getpagesize()
        with suppress(ValueError):  # the sandbox's own limit may be lower
            resource.setrlimit(resource.RLIMIT_DATA, (used + SPARE_BYTES,) * 2)
        work = 0
        for at, splices, asked in self.request["trials"]:
            file, replies = self._files[at], list[Any]()
            with suppress(SyntaxError, ValueError, RecursionError, MemoryError):
                self.code[file.path], size = file.edited(splices) if splices else (file.code, 0)
                work += STEPS_TO_COMPILE_A_CHARACTER * size
                for question, limit in map(self.request["questions"].__getitem__, asked):
                    replies.append(self._asked(prepare, question, limit))
                    work += STEPS_TO_ASK + min(self._steps, limit) + STEPS_TO_CALL * self._calls
            self.code[file.path] = file.code
            print(json.dumps([work, replies]), file=self._reply)
            if work > self.request["allowance"]:
                break
        os._exit(0)

    def _asked(self, prepare: Callable[[], Callable[[Any], str]], question: str, limit: int) -> list[Any]:
        def ask() -> str:
            asker = prepare()
            self._lines.clear()
            return asker(json.loads(question))

        for name in self._specs:
            package, _, last = name.rpartition(".")
            if sys.modules.pop(name, None) and package in sys.modules:
                vars(sys.modules[package]).pop(last, None)
        random.seed(0)
        answer = None
        with suppress(BaseException):
            answer = self._watched(ask, limit, LOST_SECONDS)
        if self._steps > limit or len(answer or "") > LONGEST_ANSWER:
            answer = None
        lines = sorted(self._lines) if self.request["traced"] else []
        return [answer, min(self._steps, limit + 1), lines, self._last]

    def _watched(self, work: Callable[[], Any], limit: int, seconds: float) -> Any:
        self._steps, self._calls, self._last, self._limit = 0, 0, 0, limit
        signal.signal(signal.SIGVTALRM, self._stuck)
        signal.signal(signal.SIGALRM, self._stop)
        signal.setitimer(signal.ITIMER_VIRTUAL, seconds * STUCK_SECONDS / LOST_SECONDS)
        signal.setitimer(signal.ITIMER_PROF, seconds)
        sys.settrace(self._on_call)
        try:
            return work()
        finally:
            sys.settrace(None)
            signal.signal(signal.SIGALRM, signal.SIG_IGN)
            for timer in (signal.ITIMER_REAL, signal.ITIMER_VIRTUAL, signal.ITIMER_PROF):
                signal.setitimer(timer, 0)

    def _on_call(self, frame: FrameType, event: str, argument: object) -> Any:
        self._calls += 1
        return self._on_line if frame.f_code.co_filename in self._numbers else None

    def _on_line(self, frame: FrameType, event: str, argument: object) -> Any:
        if event == "line":
            self._steps += 1
            self._last = self._numbers[frame.f_code.co_filename] + frame.f_lineno
            self._lines.add(self._last)
            if self._steps > self._limit:
                self._stop(None, frame)
        return self._on_line

    def _stuck(self, number: int, frame: FrameType | None) -> None:
        self._calls = STEPS_WHILE_STUCK // STEPS_TO_CALL
        self._stop(number, frame)

    def _stop(self, _: object, frame: FrameType | None) -> None:
        """Their code may catch the exception, and is then no longer traced. So a timer keeps raising it."""
        self._steps = self._limit + 1
        sys.settrace(None)
        signal.setitimer(signal.ITIMER_REAL, AGAIN_SECONDS)
        while frame and frame.f_code.co_filename not in self._numbers:
            frame = frame.f_back
        if frame:
            raise Endless
