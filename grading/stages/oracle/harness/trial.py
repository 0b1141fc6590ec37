"""A driver for quick trials of edits. A question is a list of cases, and its answer is call.py's lines."""

import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from grading.languages.python.loader import place
    from grading.repair.harness.trials import Trials
    from grading.stages.oracle.harness.call import answer, find
else:
    sys.path.append("/tools")
    from call import answer, find
    from flagpanel_loader import place
    from flagpanel_trials import Trials


def main() -> None:
    trials = Trials()
    path, names = trials.settings["path"], trials.settings["names"]
    name, _ = place(Path(path))

    def prepare() -> Callable[[Any], str]:
        function = find(trials.load(name, path), names)
        assert function
        return lambda cases: "\n".join(answer(function, case) for case in cases)

    trials.serve(prepare)


if __name__ == "__main__":
    main()
