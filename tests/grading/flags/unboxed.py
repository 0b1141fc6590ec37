"""Judges the tests' own evaluators in this process, on a part of the users: quick enough for hundreds."""

import random

import msgspec

from grading.flags.answers import MARKS, Answers, Oddity
from grading.flags.board import Board
from grading.flags.dataset import Dataset, parse_data, read_data
from grading.flags.judgement import judge
from grading.flags.probes import make_probes
from grading.oracle.evidence import Blame
from grading.packet import load
from grading.report import FORMAT, Report, Verdict

PACKET = load("flag-engine")
WHOLE = parse_data(PACKET.spec.flags, read_data(PACKET.handout))
USERS = [user for n, user in enumerate(WHOLE.board.users) if n < 2000 or user["user_id"] in WHOLE.decisions]
DATASET = Dataset(WHOLE.spec, Board(USERS, WHOLE.board.flags), WHOLE.decisions)
PROBES = make_probes(DATASET)


def asker(source):
    """Each call starts the evaluator afresh, as a new process would."""
    dice, code = random.Random(0), compile(source, "evaluator.py", "exec")

    def ask(boards, roster=None):
        names = {"PUBLISHED": DATASET.decisions}
        exec(code, names)
        names["random"] = dice
        return [answers(names["evaluate_flag"], board) for board in boards]

    return ask


def answers(evaluate, board):
    oddities = {}

    def mark(user, flag):
        try:
            answer = evaluate(user, flag)
        except Exception as error:
            return MARKS[oddities.setdefault(Oddity("error", type(error).__name__), len(oddities))]
        if isinstance(answer, bool):
            return "01"[answer]
        return MARKS[oddities.setdefault(Oddity("value", str(answer)), len(oddities))]

    flags = msgspec.json.decode(msgspec.json.encode(board.flags))
    rows = [[mark(user, flag) for flag in flags] for user in board.users]
    marks = "".join(map("".join, zip(*rows, strict=True)))
    return Answers.from_marks(board, marks, list(oddities))


def judged(source):
    ask = asker(source)
    report = Report(format=FORMAT, packet="flag-engine", verdict=Verdict.ERROR, summary="", checks=[])
    whole, *probed = ask([DATASET.board, *PROBES.values()])
    judge(DATASET, whole, lambda: dict(zip(PROBES, probed, strict=True)), ask, report)
    return report


def theirs(report):
    return [cluster for cluster in report.oracle.clusters if cluster.blame != Blame.STALE_ORACLE]
