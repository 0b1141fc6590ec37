"""The sandbox in which a submission is asked, with the data files that it finds there."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import msgspec

from grading import layout
from grading.flags.answers import Answers, Ask
from grading.flags.dataset import Dataset, parse_data, read_data
from grading.flags.model import DATA_FILES, FLAGS_FILE, PUBLISHED_FILE, USERS_FILE, Flag, User
from grading.flags.spec import FlagsSpec
from grading.job import Job
from grading.sandbox.box import Sandbox
from grading.sandbox.contents import SUBMISSION
from grading.sandbox.outcome import Outcome

HARNESS = Path(__file__).parent / "harness"


@dataclass
class Evaluator:
    """A submission that has started."""

    what: str
    outcome: Outcome
    answers: Answers | None  # for the whole handout, or None if it never finished
    probed: Callable[[], list[Answers]]
    ask: Ask


class EvaluatorSandbox:
    def __init__(self, job: Job, box: Sandbox, dataset: Dataset, copies: dict[str, str]) -> None:
        self.job, self.box, self.dataset, self._copies = job, box, dataset, copies
        self.seconds = dataset.spec.seconds
        self._as_handed_out = True

    def lay_handout(self) -> None:
        if not self._as_handed_out:
            self.box.reset()
        self._as_handed_out = True
        self.refresh()

    def refresh(self) -> None:
        """Takes away whatever an earlier process wrote, which could carry its state to the next."""
        self.box.refresh(ignoring=self._copies)

    def lay_users(self, users: Sequence[User]) -> None:
        self._lay({USERS_FILE: users})

    def lay_matrix(self, users: Sequence[User], flags: Sequence[Flag]) -> None:
        """Puts other users and flags in the data files, with no answer that the handout lacks.

        Programs often compare themselves with the published decisions, and may not survive an empty or
        ill-fitting set. So one published user is always there, with the default for any flag of our own.
        """
        published = self.dataset.decisions
        if not any(user["user_id"] in published for user in users):
            users = [*users, self.dataset.published_user]
        decisions = {
            user["user_id"]: {flag.key: row.get(flag.key, flag.default) for flag in flags}
            for user in users
            if (row := published.get(user["user_id"]))
        }
        self._lay({USERS_FILE: users, FLAGS_FILE: flags, PUBLISHED_FILE: decisions})

    def _lay(self, contents: dict[str, object]) -> None:
        self._as_handed_out = False
        for path, name in self._copies.items():
            if name in contents:
                self.box.write(path, msgspec.json.encode(contents[name]))


@contextmanager
def open_sandbox(job: Job, spec: FlagsSpec) -> Iterator[EvaluatorSandbox]:
    """The handout's files lie in the working directory, and replace every copy that the submission has."""
    theirs = (path for path in layout.files(job.folder) if path.name.lower() in DATA_FILES)
    copies = {name: name for name in DATA_FILES}
    copies |= {f"{SUBMISSION}/{job.relative(path)}": path.name.lower() for path in theirs}
    data = read_data(job.packet.handout)
    tools = {name: (HARNESS / name).read_bytes() for name in ("call.py", "call.mjs")}
    with job.sandbox(files={path: data[name] for path, name in copies.items()}, tools=tools) as box:
        yield EvaluatorSandbox(job, box, parse_data(spec, data), copies)
