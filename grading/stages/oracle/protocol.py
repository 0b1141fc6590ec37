"""The lines that a program reads and prints. Expected values and tags never enter them."""

import re
from collections.abc import Iterable
from enum import Enum, auto
from typing import Any

import msgspec

from grading.stages.oracle.cases import Case
from grading.stages.oracle.compare import is_too_deep, same, shown
from grading.text import shortened

ANSWER_START = re.compile(r'\{\s{0,9}"id"\s{0,9}:\s{0,9}"?([^",}]{0,200})')


class Trouble(Enum):
    ERROR = auto()  # it crashed, hung or reported an error on this case
    SILENT = auto()  # it ended well and never answered
    UNSTABLE = auto()
    UNREACHED = auto()  # a limit ended the run first


class Failure(msgspec.Struct, frozen=True):
    """Stands where an answer should be. An answer is plain JSON, so the two cannot be confused."""

    trouble: Trouble
    message: str
    raised: bool = False  # a function refused its arguments, which a case may expect


Answers = dict[str, Any]  # by the case's id, as text


def question(case: Case) -> bytes:
    return msgspec.json.encode({"id": case.id, "input": case.input}) + b"\n"


def answers_in(stdout: bytes, ids: Iterable[str]) -> tuple[Answers, list[str]]:
    """The answers to these ids, and the other lines, which are harmless."""
    asked = set(ids)
    answers: Answers = {}
    chatter = []
    for line in stdout.decode(errors="replace").split("\n"):
        case_id, answer = _answer(line)
        if case_id not in asked:
            chatter.append(line)
        elif case_id in answers and not same(answers[case_id], answer, 0):
            answers[case_id] = Failure(Trouble.ERROR, "It gave this case two different answers in one run")
        else:
            answers[case_id] = answer
    return answers, chatter


def _answer(line: str) -> tuple[str | None, Any]:
    if "{" not in line:
        return None, None
    try:
        row = msgspec.json.decode(line)
    except (msgspec.DecodeError, RecursionError):
        return _salvage(line)
    if type(row) is not dict or type(row.get("id")) not in (str, int):
        return None, None
    if is_too_deep(row, line):
        return str(row["id"]), Failure(Trouble.ERROR, "Its answer is nested too deeply")
    if row.get("error") and row.get("output") is None:
        error = row["error"] if type(row["error"]) is str else shown(row["error"], 200)
        return str(row["id"]), Failure(Trouble.ERROR, shortened(error, 200), row.get("raised") is True)
    return (str(row["id"]), row["output"]) if "output" in row else (None, None)


def _salvage(line: str) -> tuple[str | None, Any]:
    """A debug print with no line end runs into the answer, and Python prints NaN, which is not JSON."""
    start = ANSWER_START.search(line)
    if not start or '"output"' not in line:
        return None, None
    if start.start():
        return _answer(line[start.start() :])
    if not line.rstrip().endswith("}"):  # cut short by a crash, which may be another case's
        return None, None
    return start[1], Failure(Trouble.ERROR, "Its answer is not valid JSON")
