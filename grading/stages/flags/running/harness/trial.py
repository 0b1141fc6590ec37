"""A driver for quick trials of edits. A question is a matrix, and its answer is its marks, as in call.py."""

import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from grading.languages.python.loader import place
    from grading.repair.harness.trials import Trials
    from grading.stages.flags.running.harness.call import LENT, decide, encode, entries
else:
    sys.path.append("/tools")
    from call import LENT, decide, encode, entries
    from flagpanel_loader import place
    from flagpanel_trials import Trials


def main() -> None:
    trials = Trials()
    path, only, chosen = (trials.settings[key] for key in ("path", "name", "chosen"))
    name, _ = place(Path(path))

    def prepare() -> Callable[[Any], str]:
        LENT.clear()
        entry = next(each for each in entries(trials.load(name, path), only) if each.name == chosen)
        return lambda matrix: json.dumps({"marks": encode(decide(entry, **matrix))["marks"]})

    trials.serve(prepare)


if __name__ == "__main__":
    main()
