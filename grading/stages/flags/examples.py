"""Cases that were really run on a submission: asking them again, and saying how they went."""

import json
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import msgspec

from grading.diagnosis.case_sets import Cases, members
from grading.diagnosis.replay import Replayer
from grading.report.oracle import Call, Example
from grading.stages.flags.answers import Answer, Answers, Ask, AskApart, NonBoolean
from grading.stages.flags.case_matrix import CaseMatrix
from grading.stages.flags.dataset import Dataset
from grading.stages.flags.model import Condition, Flag, Rule, User
from grading.stages.flags.reference import decide
from grading.text import listed


class Experiment(NamedTuple):
    """One case among a submission's answers."""

    answers: Answers
    at: int
    remark: str = ""

    @property
    def case(self) -> tuple[User, Flag]:
        return self.answers.matrix.case(self.at)


class Other(NamedTuple):
    """Another user or flag of the same matrix, by its place there."""

    is_user: bool
    place: int


class FlagReplayer(Replayer[Experiment, Answer, Other]):
    def __init__(self, dataset: Dataset, ask: Ask, ask_apart: AskApart = lambda matrices: []) -> None:
        super().__init__()
        self.dataset, self.run = dataset, ask
        self._ask_apart = ask_apart

    def prepare(self, cases: Iterable[Experiment]) -> None:
        """Asks each of the cases alone now, where that is quicker than doing so one at a time later."""
        new = {key: case for case in cases if (key := self.key(case)) not in self._alone}
        answered = self._ask_apart([_matrix(case, [])[0] for case in new.values()])
        self._alone |= {key: answers.at(0) for key, answers in zip(new, answered, strict=False)}

    def ask(self, case: Experiment, company: list[Other]) -> Answer | None:
        matrix, at = _matrix(case, company)
        return self.run([matrix])[0].at(at)

    def key(self, case: Experiment) -> bytes:
        return msgspec.json.encode(case.case)

    def is_as_seen(self, case: Experiment, answer: Answer) -> bool:
        seen = case.answers.at(case.at)
        if isinstance(seen, NonBoolean) and isinstance(answer, NonBoolean) and seen.kind == "error":
            return answer.kind == "error"  # the first message from a line stood for all its others
        return seen == answer

    def is_value(self, answer: Answer) -> bool:
        return isinstance(answer, bool)

    def companies(self, case: Experiment) -> Iterator[list[Other]]:
        matrix = case.answers.matrix
        flag, user = divmod(case.at, len(matrix.users))
        flags = [Other(False, place) for place in range(len(matrix.flags)) if place != flag]
        users = [Other(True, place) for place in range(len(matrix.users)) if place != user]
        yield from (users[:user], flags, flags + users[:user], flags + users)

    def calls(self, case: Experiment, company: list[Other]) -> list[Call]:
        matrix, _ = _matrix(case, company)
        return [Call(_id(user, flag), _input(user, flag)) for user in matrix.users for flag in matrix.flags]

    def example(self, case: Experiment, answer: Answer) -> Example:
        (user, flag), dataset = case.case, self.dataset
        if case.answers.matrix is dataset.matrix:
            expected = dataset.expected >> case.at & 1
        else:
            expected = decide(CaseMatrix([user], [flag]), dataset.truth)
        example = Example(_id(user, flag), bool(expected), input=_input(user, flag))
        if isinstance(answer, bool):
            example.actual = answer
        elif answer.kind == "value":
            example.actual = _value(answer.text)
        elif answer.kind == "error":
            example.error = answer.text
        return example


def smallest(answers: Answers, cases: Cases, remark: str = "") -> Experiment:
    """The case with the simplest flag."""
    matrix = answers.matrix
    firsts = matrix.stack(users & -users for users in matrix.columns(cases))
    return Experiment(answers, min(members(firsts), key=lambda at: _size(matrix.case(at)[1])), remark)


def told(example: Example) -> str:
    """The flag, the user, and what was expected and given, in sentences."""
    assert isinstance(example.input, dict)
    user, flag = example.input["user"], msgspec.convert(example.input["flag"], Flag)
    outcome = f"Expected {json.dumps(example.expected)}; {_outcome(example)}."
    return f"{_flag(flag)} {_user(user, flag)} {outcome} {example.history}".strip()


def cut_to_what_is_read(example: Example) -> Example:
    """For a case of the handout, whose id names the user and the flag."""
    assert isinstance(example.input, dict)
    user, flag = example.input["user"], msgspec.convert(example.input["flag"], Flag)
    return msgspec.structs.replace(
        example, input={name: user[name] for name in flag.attributes if name in user}
    )


def in_words(condition: Condition) -> str:
    return f"`{condition.attribute} {condition.operator} {json.dumps(condition.value)}`"


def _matrix(case: Experiment, company: list[Other]) -> tuple[CaseMatrix, int]:
    """The case and its company in their first order, and the case's index among them."""
    whole = case.answers.matrix
    flag, user = divmod(case.at, len(whole.users))
    users = sorted([user, *(other.place for other in company if other.is_user)])
    flags = sorted([flag, *(other.place for other in company if not other.is_user)])
    matrix = CaseMatrix([whole.users[place] for place in users], [whole.flags[place] for place in flags])
    return matrix, flags.index(flag) * len(users) + users.index(user)


def _id(user: User, flag: Flag) -> str:
    return f"{user['user_id']}/{flag.key}"


def _input(user: User, flag: Flag) -> dict[str, object]:
    return {"user": user, "flag": msgspec.to_builtins(flag)}


def _value(text: str) -> object:
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        return text


def _size(flag: Flag) -> tuple[int, int]:
    return len(flag.rules), len(flag.conditions)


def _flag(flag: Flag) -> str:
    subject = f"{'A flag' if flag.enabled else 'A disabled flag'} defaults to {json.dumps(flag.default)}"
    if len(flag.rules) <= 1:
        return f"{subject}, and " + (
            f"its one rule {_rule(flag.rules[0])}." if flag.rules else "has no rules."
        )
    return f"{subject}. Its rule {'; then '.join(f'`{rule.name}` {_rule(rule)}' for rule in flag.rules)}."


def _rule(rule: Rule) -> str:
    share = "" if rule.percentage is None else f" for {rule.percentage}%"
    when = (
        f" if {listed(list(map(in_words, rule.conditions)))}" if rule.conditions else ", with no conditions"
    )
    return f"says {json.dumps(rule.value)}{share}{when}"


def _user(user: User, flag: Flag) -> str:
    facts = [
        f"{name} `{json.dumps(user[name])}`" if name in user else f"no {name}" for name in flag.attributes
    ]
    return f"User {user['user_id']} has {listed(facts)}." if facts else f"Take user {user['user_id']}."


def _outcome(made: Example) -> str:
    if made.error:
        return f"the code raised `{made.error}`"
    return (
        "the code gave no answer"
        if made.actual is msgspec.UNSET
        else f"the code gave {json.dumps(made.actual)}"
    )
