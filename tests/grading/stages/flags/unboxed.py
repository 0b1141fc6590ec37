"""Judges the tests' own evaluators in this process, on a part of the users: quick enough for hundreds."""

import random

import msgspec

from grading.packet import load
from grading.report import FORMAT, Report, Verdict
from grading.report.oracle import Blame
from grading.stages.flags.answers import MARKS, Answers, NonBoolean
from grading.stages.flags.case_matrix import CaseMatrix
from grading.stages.flags.dataset import Dataset, parse_data, read_data
from grading.stages.flags.examples import FlagReplayer
from grading.stages.flags.judgement import judge
from grading.stages.flags.probes import make_probes

PACKET = load("flag-engine")
WHOLE = parse_data(PACKET.spec.flags, read_data(PACKET.handout))
USERS = [user for n, user in enumerate(WHOLE.matrix.users) if n < 2000 or user["user_id"] in WHOLE.decisions]
DATASET = Dataset(WHOLE.spec, CaseMatrix(USERS, WHOLE.matrix.flags), WHOLE.decisions)
PROBES = make_probes(DATASET)


def asker(source):
    """Each call starts the evaluator afresh, as a new process would."""
    dice, code = random.Random(0), compile(source, "evaluator.py", "exec")

    def ask(matrices, users_file=None):
        names = {"PUBLISHED": DATASET.decisions}
        exec(code, names)
        names["random"] = dice
        return [answers(names["evaluate_flag"], matrix) for matrix in matrices]

    return ask


def answers(evaluate, matrix):
    non_booleans = {}

    def mark(user, flag):
        try:
            answer = evaluate(user, flag)
        except Exception as error:
            return MARKS[
                non_booleans.setdefault(NonBoolean("error", type(error).__name__), len(non_booleans))
            ]
        if isinstance(answer, bool):
            return "01"[answer]
        return MARKS[non_booleans.setdefault(NonBoolean("value", str(answer)), len(non_booleans))]

    flags = msgspec.json.decode(msgspec.json.encode(matrix.flags))
    rows = [[mark(user, flag) for flag in flags] for user in matrix.users]
    marks = "".join(map("".join, zip(*rows, strict=True)))
    return Answers.from_marks(matrix, marks, list(non_booleans))


def judged(source):
    ask = asker(source)
    report = Report(format=FORMAT, packet="flag-engine", verdict=Verdict.ERROR, summary="", checks=[])
    whole, *probed = ask([DATASET.matrix, *PROBES.values()])
    judge(whole, lambda: dict(zip(PROBES, probed, strict=True)), FlagReplayer(DATASET, ask), report)
    return report


def theirs(report):
    return [cluster for cluster in report.oracle.clusters if cluster.blame != Blame.STALE_ORACLE]
