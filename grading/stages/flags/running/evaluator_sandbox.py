"""The sandbox in which a submission is asked, with the data files that it finds there."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from grading.code import layout
from grading.context import Context
from grading.launch import functions
from grading.launch.attempts import Command
from grading.packet.tables import FlagsSpec
from grading.sandbox.box import Sandbox
from grading.sandbox.contents import SUBMISSION
from grading.sandbox.outcome import Outcome
from grading.stages.flags.answers import Answers, Ask, AskApart
from grading.stages.flags.dataset import Dataset, parse_data, read_data
from grading.stages.flags.model import DATA_FILES, FLAGS_FILE, PUBLISHED_FILE, USERS_FILE, Flag, User

HARNESS = Path(__file__).parent / "harness"


@dataclass
class Evaluator:
    """A submission that has started."""

    what: str
    outcome: Outcome
    answers: Answers | None  # for the whole handout, or None if it never finished
    probed: Callable[[], list[Answers]]
    ask: Ask
    ask_apart: AskApart = lambda matrices: []
    function: str | None = None  # the one that is called, if it is no command
    entry: Command | None = None


class EvaluatorSandbox:
    def __init__(self, context: Context, box: Sandbox, dataset: Dataset, copies: dict[str, str]) -> None:
        self.context, self.box, self.dataset, self.copies = context, box, dataset, copies
        self.seconds = dataset.spec.seconds
        self._as_handed_out = True

    def lay_handout(self) -> None:
        if not self._as_handed_out:
            self.box.reset()
        self._as_handed_out = True
        self.refresh()

    def refresh(self) -> bool:
        """Takes away whatever an earlier process wrote, as it may hold state. True if it wrote nothing."""
        return self.box.refresh(ignoring=self.copies)

    def lay_users(self, users: Sequence[User]) -> None:
        self._lay({USERS_FILE: users})

    def lay_matrix(self, users: Sequence[User], flags: Sequence[Flag]) -> None:
        self._lay(data_for(self.dataset, users, flags))

    def _lay(self, contents: dict[str, object]) -> None:
        self._as_handed_out = False
        for path, name in self.copies.items():
            if name in contents:
                self.box.write(path, msgspec.json.encode(contents[name]))


def data_for(dataset: Dataset, users: Sequence[User], flags: Sequence[Flag]) -> dict[str, object]:
    """The data files for other users and flags, with no answer that the handout lacks.

    Programs often compare themselves with the published decisions, and may not survive an empty or
    ill-fitting set. So one published user is always there, with the default for any flag of our own.
    """
    published = dataset.decisions
    if not any(user["user_id"] in published for user in users):
        users = [*users, dataset.published_user]
    decisions = {
        user["user_id"]: {flag.key: row.get(flag.key, flag.default) for flag in flags}
        for user in users
        if (row := published.get(user["user_id"]))
    }
    return {USERS_FILE: users, FLAGS_FILE: flags, PUBLISHED_FILE: decisions}


@contextmanager
def open_sandbox(context: Context, spec: FlagsSpec) -> Iterator[EvaluatorSandbox]:
    """The handout's files lie in the working directory, and replace every copy that the submission has."""
    theirs = (path for path in layout.files(context.folder) if path.name.lower() in DATA_FILES)
    copies = {name: name for name in DATA_FILES}
    copies |= {f"{SUBMISSION}/{context.relative(path)}": path.name.lower() for path in theirs}
    data = read_data(context.packet.handout)
    tools = functions.tools(HARNESS)
    with context.sandbox(files={path: data[name] for path, name in copies.items()}, tools=tools) as box:
        yield EvaluatorSandbox(context, box, parse_data(spec, data), copies)
