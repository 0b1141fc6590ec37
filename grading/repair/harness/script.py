"""A driver for a Python program. A question is its arguments, standard input and files."""

import io
import json
import os
import sys
from pathlib import Path
from tempfile import TemporaryFile
from types import ModuleType
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from grading.repair.harness.trials import Trials
else:
    from flagpanel_trials import Trials


def main() -> None:
    trials, stdin = Trials(), TemporaryFile(buffering=0)  # noqa: SIM115
    path, module_name = trials.settings["path"], trials.settings["module"]
    # As a module, it is found from the folder that is as many levels up as its name has parts.
    levels = module_name.count(".") + path.endswith("/__main__.py") if module_name else 0
    sys.path[:1] = [str(Path(path).parents[levels])]
    package = ".".join(module_name.split(".")[:levels])

    def ask(question: dict[str, Any]) -> str:
        """Its standard output, its standard error and its exit status, as JSON."""
        for name, text in question["files"].items():
            Path(name).parent.mkdir(parents=True, exist_ok=True)
            Path(name).write_bytes(text.encode())
        stdin.seek(0)
        stdin.truncate(stdin.write(question["stdin"].encode()))
        stdin.seek(0)
        os.dup2(stdin.fileno(), 0)
        sys.stdin = open(0, encoding="utf-8", closefd=False)  # noqa: SIM115
        printed = io.BytesIO(), io.BytesIO()
        streams = [io.TextIOWrapper(each, "utf-8", write_through=True) for each in printed]
        sys.stdout, sys.stderr = streams
        sys.argv = [path, *trials.settings["args"], *question["args"]]
        sys.modules["__main__"] = module = ModuleType("__main__")
        module.__file__, module.__package__ = path, package
        status = run(trials, module)
        for name in question["files"]:
            Path(name).unlink(missing_ok=True)
        return json.dumps([*(each.getvalue().decode(errors="replace") for each in printed), status])

    trials.serve(lambda: ask)


def run(trials: Trials, module: ModuleType) -> int:
    try:
        trials.exec_module(module)
    except SystemExit as leaving:
        if isinstance(leaving.code, int | None):
            return leaving.code or 0
        print(leaving.code, file=sys.stderr)
        return 1
    except Exception as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr)
        return 1
    return 0


if __name__ == "__main__":
    main()
