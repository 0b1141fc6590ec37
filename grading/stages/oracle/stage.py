"""Grades a program against a packet's own cases."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from grading.context import Context
from grading.errors import OutOfTime, PacketError
from grading.launch.attempts import excused
from grading.packet import Packet
from grading.packet.spec import Sample
from grading.packet.tables import OracleSpec
from grading.report import SHORT_OF_A_PASS, Report, Verdict
from grading.report.checks import Check, Status
from grading.report.oracle import Cluster, OracleEvidence, Tally
from grading.stages.oracle.cases import Case, Cases, cases_in
from grading.stages.oracle.clusters import CaseReplayer, OracleClustering
from grading.stages.oracle.compare import same, shown
from grading.stages.oracle.interfaces import CASE_SHARE, find_program, sandbox_for
from grading.stages.oracle.known_faults import known_faults, mistakes_of_samples
from grading.stages.oracle.program import HUNG, TIMED_OUT, Program, Results
from grading.stages.oracle.protocol import Answers, Failure, Trouble
from grading.stages.oracle.reference import reference_folder, reference_of
from grading.stages.oracle.shrinking import Shrinker
from grading.stages.oracle.symptoms import Mismatch, symptom
from grading.text import counted

SHARE = 0.6  # of the time left, for a step that others must follow
SHRINKING, MOST_SHRUNK = 0.1, 3  # of the time left, and of the clusters


@contextmanager
def _collector_paused() -> Iterator[None]:
    """JSON holds no cycles, and searching 100,000 cases for them again and again is a sixth of a run."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@_collector_paused()
def examine(context: Context, report: Report) -> None:
    spec = _spec(context.packet)
    cases = cases_in(context.packet.folder, spec)
    asked = cases.published if context.practice else cases.published + cases.sealed
    with sandbox_for(context) as box:
        if not (found := find_program(context, box, asked, report)):
            return
        program, start = found
        if excused(context, report, _errors(start.answers), wrong=False):
            return
        answered = bool(start.answers) or start.outcome.ok
        if context.practice:
            report.checks.append(_starts(report, answered, start.error))
            report.verdict, report.summary = (
                Verdict.PASS if answered else Verdict.FAIL,
                report.checks[-1].summary,
            )
            return
        with context.budget.portion(SHARE):
            results = program.answer(asked, start)
        answers = results.answers
        answered = answered or any(type(answer) is not Failure for answer in answers.values())
        report.checks.append(_starts(report, answered, start.error))
        context.step("Running it again, to see that the answers hold")
        with context.budget.portion(SHARE):
            report.checks.append(_run_again(program, asked, results, spec))
        mismatches = mismatches_in(asked, answers, spec)
        if not (mismatches and excused(context, report, _errors(answers), wrong=True)):
            evidence = _give_verdict(cases, mismatches, spec, report)
            replayer = CaseReplayer(program.answer_afresh, results.batches, spec)
            clustering = OracleClustering(asked, mismatches, spec, replayer)
            _explain(context, clustering, evidence, report)
            _shrink(context, program, clustering, evidence.clusters)


def _errors(answers: Answers) -> list[str]:
    return [answer.message for answer in answers.values() if type(answer) is Failure]


def mismatches_in(cases: list[Case], answers: Answers, spec: OracleSpec) -> list[Mismatch]:
    return [
        Mismatch(index, case, answer, symptom(case.expected, answer, spec.tolerance))
        for index, case in enumerate(cases)
        if not same(case.expected, answer := answers[str(case.id)], spec.tolerance)
    ]


def _spec(packet: Packet) -> OracleSpec:
    assert packet.spec.oracle
    return packet.spec.oracle


def _starts(report: Report, answered: bool, error: str) -> Check:
    command = next(attempt.what for attempt in report.attempts if attempt.chosen)
    if answered:
        return Check("starts", Status.PASS, f"`{command}` starts and reads the cases.")
    return Check("starts", Status.FAIL, f"`{command}` gave no answer. {error.rstrip('.')}.")


def _run_again(program: Program, cases: list[Case], first: Results, spec: OracleSpec) -> Check:
    """Marks in the first answers each case on which a second run, in a fresh sandbox, disagrees."""
    answers = first.answers
    finished = [case for case in cases if not _out_of_time(answers[str(case.id)])]
    if all(type(answer) is Failure for answer in answers.values()):
        return Check("stable-answers", Status.INCONCLUSIVE, "There was no answer to compare.")
    program.box.refresh()
    second = program.answer(finished)
    if all(map(_out_of_time, second.answers.values())):
        return Check("stable-answers", Status.INCONCLUSIVE, "There was no time for a second run.")
    unstable = 0
    for case in finished:
        one, other = answers[name := str(case.id)], second.answers[name]
        # After other calls, another answer may come from state and not from chance.
        if not _agree(one, other, case, spec) and first.batches[name][0] is second.batches[name][0]:
            unstable += 1
            message = f"The first run gave {_told(one)} and the second {_told(other)}"
            answers[name] = Failure(Trouble.UNSTABLE, message)
    if unstable:
        return Check("stable-answers", Status.FAIL, f"Two runs disagree on {counted(unstable, 'case')}.")
    return Check("stable-answers", Status.PASS, "A second run gave the same answers.")


def _out_of_time(answer: object) -> bool:
    return isinstance(answer, Failure) and (answer.trouble is Trouble.UNREACHED or answer == HUNG)


def _agree(one: object, other: object, case: Case, spec: OracleSpec) -> bool:
    if same(one, other, 0) or _out_of_time(other) or type(one) is type(other) is Failure:
        return True
    right = {same(case.expected, answer, spec.tolerance) for answer in (one, other)}
    return right == {True} or (right == {False} and same(one, other, spec.tolerance))


def _told(answer: object) -> str:
    return f"no answer ({answer.message})" if isinstance(answer, Failure) else shown(answer)


def _give_verdict(
    cases: Cases, mismatches: list[Mismatch], spec: OracleSpec, report: Report
) -> OracleEvidence:
    """Returns the evidence so far, which has no clusters."""
    published = _tally(cases.published, [one for one in mismatches if one.index < len(cases.published)])
    sealed = _tally(cases.sealed, [one for one in mismatches if one.index >= len(cases.published)])
    reasons = dict.fromkeys(one.answer for one in mismatches if one.trouble is Trouble.UNREACHED)
    evidence = OracleEvidence(
        published, sealed, [], why_unreached=" ".join(f"{why.message}." for why in reasons)
    )
    enough = sealed.is_above(spec.partial_share)
    if TIMED_OUT in reasons:  # the limit is the packet's, so missing it is theirs
        summary = f"It ran past the time limit of {spec.seconds:g} seconds before it had answered every case."
        if spec.command_line:
            summary = f"It kept running past {spec.seconds * CASE_SHARE:g} seconds, the limit for one case."
        report.checks.append(Check("finishes", Status.FAIL, summary))
        enough = bool(enough)
    tallies = {"published": published, "sealed": sealed}
    report.checks += [_tally_check(name, tally) for name, tally in tallies.items() if tally.total]
    report.verdict = SHORT_OF_A_PASS[enough] if mismatches else Verdict.PASS
    report.summary = _summary(evidence, is_late=TIMED_OUT in reasons)
    return evidence


def _explain(
    context: Context, clustering: OracleClustering, evidence: OracleEvidence, report: Report
) -> None:
    mismatches, known = list(clustering.mismatches.values()), list[tuple[Sample, list[Mismatch]]]()
    if any(one.is_comparable for one in mismatches):
        context.step("Comparing its mistakes with known faults")
        with suppress(OutOfTime), context.budget.portion(SHARE):
            known.extend(mistakes_of_samples(context, clustering.cases))
        context.step("Confirming each example in a fresh process")
    evidence.clusters, evidence.groups = clustering.clusters(known_faults(mismatches, known)), clustering.rows
    report.checks += filter(None, [clustering.state_check])
    report.oracle, report.summary = evidence, _summary(evidence, is_late=bool(report.check("finishes")))


def _shrink(
    context: Context, program: Program, clustering: OracleClustering, clusters: list[Cluster]
) -> None:
    """Gives the first example of each large cluster a smaller input, confirmed in a fresh process."""
    spec, by_id = clustering.spec, {str(one.case.id): one for one in clustering.mismatches.values()}
    examples = [
        cluster.smallest for cluster in clusters if cluster.smallest and not cluster.smallest.sequence
    ]
    examples = [each for each in examples if by_id[each.id].is_comparable and by_id[each.id].answer != HUNG]
    if not (examples and reference_folder(context.packet)):
        return
    context.step("Looking for smaller inputs that fail")
    # `verify` reports a reference solution that does not start.
    with (
        suppress(OutOfTime, PacketError),
        context.budget.portion(SHRINKING),
        reference_of(context) as reference,
    ):
        shrinker = Shrinker(program, reference, clustering.cases, spec)
        for example in examples[:MOST_SHRUNK]:
            if smaller := shrinker.shrunk(by_id[example.id]):
                example.shrunk = CaseReplayer(program.answer_afresh, {}, spec).confirmed(smaller)


def _tally(cases: list[Case], mismatches: list[Mismatch]) -> Tally:
    unreached = sum(one.trouble is Trouble.UNREACHED for one in mismatches)
    return Tally(len(cases) - len(mismatches), len(cases), unreached)


def _tally_check(name: str, tally: Tally) -> Check:
    status = Status.FAIL if tally.failed else Status.INCONCLUSIVE if tally.unreached else Status.PASS
    summary = f"Right on {tally.passed:,} of {counted(tally.total, f'{name} case')}"
    summary += f"; {tally.unreached:,} never reached." if tally.unreached else "."
    return Check(f"{name}-cases", status, summary)


def _summary(evidence: OracleEvidence, *, is_late: bool) -> str:
    reached = evidence.published.total + evidence.sealed.total - evidence.unreached
    failed, clusters = evidence.published.failed + evidence.sealed.failed, evidence.clusters
    text = f"{counted(failed, 'mismatch', 'mismatches')} in {counted(reached, 'case')}"
    if not failed:
        text = f"Right on every one of {counted(reached, 'case')}" if reached else "No case was answered"
    elif clusters:
        largest = clusters[0].title.replace("`", "").rstrip(".")  # lists show it as plain text
        which = "all in one cluster" if len(clusters) == 1 else f"in {len(clusters)} clusters; the largest"
        text += f", {which}: {largest[:1].lower()}{largest[1:]}"
    if evidence.unreached:
        text += f"; {counted(evidence.unreached, 'case')} never reached and not counted"
    return f"It ran past the time limit. {text}." if is_late else f"{text}."
