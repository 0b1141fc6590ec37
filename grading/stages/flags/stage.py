"""Grades a flag evaluator."""

import re
from functools import partial

from grading.context import Context
from grading.launch.attempts import Command, Failed, Started, excused, start
from grading.launch.build import built
from grading.packet import Packet
from grading.report import Report, Verdict
from grading.report.checks import Check, Location, Status
from grading.sandbox.outcome import Ending
from grading.stages.flags.answers import Answers
from grading.stages.flags.case_matrix import CaseMatrix
from grading.stages.flags.clusters import Mismatches
from grading.stages.flags.dataset import parse_data, read_data
from grading.stages.flags.examples import FlagReplayer
from grading.stages.flags.judgement import judge
from grading.stages.flags.probes import make_probes
from grading.stages.flags.reference import decide
from grading.stages.flags.running.entry_points import entry_points
from grading.stages.flags.running.evaluator_sandbox import Evaluator, EvaluatorSandbox, open_sandbox
from grading.stages.flags.running.functions import Functions
from grading.stages.flags.topics import Topic

# The innermost line of theirs in the stack that the Python harness dumps shortly before the time limit.
LAST_SEEN = re.compile(r'^Timeout \(.*\n(?:.*\n){0,50}?  File "/submission/([^"\n]+)", line (\d{1,7})', re.M)
NONE_FOUND = "No evaluator was found: no entry function, no script that reads `flags.json`, no `run` command."


def examine(context: Context, report: Report) -> None:
    assert context.packet.spec.flags
    with open_sandbox(context, context.packet.spec.flags) as sandbox:
        probes = {} if context.practice else make_probes(sandbox.dataset)
        run = find_evaluator(sandbox, list(probes.values()), report)
        if not run or (run.answers and _excused(sandbox, run.answers, report)):
            return
        if run.outcome.cut:
            report.notices.append(
                "The program printed a great deal, so its log is cut. That costs it nothing."
            )
        report.checks += [
            Check("starts", Status.PASS, f"Started {run.what}."),
            _finishes(run, sandbox.seconds),
        ]
        if not run.answers:
            report.verdict, report.summary = Verdict.FAIL, report.checks[-1].summary
        elif context.practice:
            report.verdict, report.summary = Verdict.PASS, f"We found {run.what}, and it runs."
        else:
            replayer = FlagReplayer(sandbox.dataset, run.ask, run.ask_apart)
            judge(run.answers, partial(_probe, run, probes), replayer, report, context.step)
    if report.oracle and report.verdict is not Verdict.PASS:  # the probes may be the first to show it
        errors = [each.error for cluster in report.oracle.clusters for each in cluster.examples if each.error]
        excused(context, report, errors, wrong=True)


def find_evaluator(sandbox: EvaluatorSandbox, probes: list[CaseMatrix], report: Report) -> Evaluator | None:
    """The first that starts, with its answers. If none does, the report says why."""
    context = sandbox.context
    return start(context, report, entry_points(context), partial(_attempt, sandbox, probes), NONE_FOUND)


def warm(packet: Packet) -> None:
    """Works out what is the same for every submission, for a process that will fork to grade them."""
    assert packet.spec.flags
    dataset = parse_data(packet.spec.flags, read_data(packet.handout))
    dataset.prepare()
    for matrix in make_probes(dataset).values():
        decide(matrix, dataset.truth)


def _attempt(
    sandbox: EvaluatorSandbox, probes: list[CaseMatrix], command: Command
) -> Started[Evaluator] | Failed:
    what = f"`{command.text}`"
    if command.module:
        run = Functions(sandbox, command.module, command.function).start(what, probes)
    else:
        from grading.stages.flags.running import (
            command as by_command,
        )  # on use: most submissions need no command

        sandbox.lay_handout()
        run = by_command.Command(sandbox, built(sandbox.context, sandbox.box, command.text)).start(
            what, probes
        )
    if isinstance(run, Failed):
        return run
    run.entry = command
    return Started(run, run.outcome.log, what=run.what.replace("`", ""))


def _probe(run: Evaluator, probes: dict[Topic, CaseMatrix]) -> dict[Topic, Answers]:
    return dict(zip(probes, run.probed(), strict=True))


def _excused(sandbox: EvaluatorSandbox, answers: Answers, report: Report) -> bool:
    errors = [other.text for other in answers.odd if other.kind == "error"]
    wrong = not sandbox.context.practice and bool(Mismatches(sandbox.dataset, answers).theirs)
    return excused(sandbox.context, report, errors, wrong=wrong)


def _finishes(run: Evaluator, seconds: int) -> Check:
    if run.answers:
        return Check("finishes", Status.PASS, "It got through all the users within the time limit.")
    limit = f" of {seconds} seconds" if run.outcome.ended_by is Ending.TIMEOUT else ""
    summary = f"The program {run.outcome.ending}{limit} before it had decided every flag for every user."
    check = Check(
        "finishes", Status.FAIL, summary, question="Did you run it over all the users? What happened?"
    )
    if seen := LAST_SEEN.search(run.outcome.log):
        check.summary += f" It was last seen at `{seen[1]}:{seen[2]}`."
        check.locations.append(Location(seen[1], int(seen[2])))
    return check
