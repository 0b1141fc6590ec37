"""Grades a program against a packet's own cases."""

import gc
from collections.abc import Iterator
from contextlib import contextmanager

from grading.checks import Check, Status
from grading.errors import PacketError
from grading.job import Job
from grading.launch.attempts import excused
from grading.oracle.cases import Case, Cases, cases_in
from grading.oracle.clusters import Clustering
from grading.oracle.compare import same, shown
from grading.oracle.entry import find_program
from grading.oracle.evidence import OracleEvidence, Tally
from grading.oracle.lending import lenders, loans
from grading.oracle.program import HUNG, Program
from grading.oracle.protocol import Answers, Failure, Trouble
from grading.oracle.spec import PUBLISHED_CASES, OracleSpec
from grading.oracle.symptoms import Mismatch, symptom
from grading.packet import Packet, Sample
from grading.report import FORMAT, Report, Verdict
from grading.sandbox.box import Sandbox
from grading.text import counted


@contextmanager
def _collector_paused() -> Iterator[None]:
    """JSON holds no cycles, and searching 100,000 cases for them again and again is a sixth of a run."""
    gc.disable()
    try:
        yield
    finally:
        gc.enable()


@_collector_paused()
def examine(job: Job, report: Report) -> None:
    spec = _spec(job.packet)
    cases = cases_in(job.packet.folder)
    asked = cases.published if job.practice else cases.published + cases.sealed
    with _sandbox(job) as box:
        if not (found := find_program(job, box, asked, report)):
            return
        program, start = found
        if excused(job, report, _errors(start.answers), wrong=False):
            return
        answered = bool(start.answers) or start.outcome.ok
        if job.practice:
            report.checks.append(_starts(report, answered, start.error))
            report.verdict, report.summary = (
                Verdict.PASS if answered else Verdict.FAIL,
                report.checks[-1].summary,
            )
            return
        answers = program.answer(asked, start)
        answered = answered or any(type(answer) is not Failure for answer in answers.values())
        report.checks.append(_starts(report, answered, start.error))
        report.checks.append(_run_again(program, asked, answers, spec))
    mismatches = mismatches_in(asked, answers, spec)
    if not (mismatches and excused(job, report, _errors(answers), wrong=True)):
        _judge(job.packet, cases, mismatches, report)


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


def _sandbox(job: Job) -> Sandbox:
    handout = job.packet.handed_out()
    names = _spec(job.packet).data
    for name in names:
        if name not in handout or f"handout/{name}" == PUBLISHED_CASES:
            raise PacketError(
                f"packet.toml, oracle.data: {name} must be a file in handout/, and not the cases. Remove it."
            )
    return job.sandbox(files={name: handout[name].read_bytes() for name in names})


def _starts(report: Report, answered: bool, error: str) -> Check:
    command = next(attempt.what for attempt in report.attempts if attempt.chosen)
    if answered:
        return Check("starts", Status.PASS, f"`{command}` starts and reads the cases.")
    return Check("starts", Status.FAIL, f"`{command}` gave no answer. {error.rstrip('.')}.")


def _run_again(program: Program, cases: list[Case], answers: Answers, spec: OracleSpec) -> Check:
    """Marks in `answers` each case on which a second run, in a fresh sandbox, disagrees with the first."""
    finished = [case for case in cases if not _out_of_time(answers[str(case.id)])]
    if all(type(answer) is Failure for answer in answers.values()):
        return Check("stable-answers", Status.INCONCLUSIVE, "There was no answer to compare.")
    program.box.reset()
    second = program.answer(finished)
    unstable = 0
    for case in finished:
        one, other = answers[str(case.id)], second[str(case.id)]
        if not _agree(one, other, case, spec):
            unstable += 1
            message = f"The first run gave {_told(one)} and the second {_told(other)}"
            answers[str(case.id)] = Failure(Trouble.UNSTABLE, message)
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


def _judge(packet: Packet, cases: Cases, mismatches: list[Mismatch], report: Report) -> None:
    asked = cases.published + cases.sealed
    failed_published = sum(mismatch.index < len(cases.published) for mismatch in mismatches)
    published = Tally(len(cases.published) - failed_published, len(cases.published))
    sealed = Tally(len(cases.sealed) - len(mismatches) + failed_published, len(cases.sealed))
    clustering = Clustering(asked, mismatches, _spec(packet))
    nameable = any(one.trouble not in (Trouble.UNSTABLE, Trouble.UNREACHED) for one in mismatches)
    clusters = clustering.clusters(loans(mismatches, list(_wrong_samples(packet, asked))) if nameable else [])
    report.oracle = OracleEvidence(published, sealed, clusters, clustering.rows)
    report.checks += [
        _tally(name, tally) for name, tally in (("published", published), ("sealed", sealed)) if tally.total
    ]
    report.verdict = _verdict(mismatches, sealed, _spec(packet))
    report.summary = _summary(report.oracle)


def _wrong_samples(packet: Packet, cases: list[Case]) -> Iterator[tuple[Sample, list[Mismatch]]]:
    for sample in lenders(packet):
        if not (folder := packet.sample_folder(sample.name)).is_dir():
            continue
        job = Job(packet, folder)
        with _sandbox(job) as box:
            unread = Report(format=FORMAT, packet="", verdict=Verdict.ERROR, summary="", checks=[])
            if found := find_program(job, box, cases, unread):  # `verify` reports one that does not start
                program, start = found
                yield sample, mismatches_in(cases, program.answer(cases, start), _spec(packet))


def _tally(name: str, tally: Tally) -> Check:
    status = Status.PASS if tally.passed == tally.total else Status.FAIL
    return Check(
        f"{name}-cases", status, f"Right on {tally.passed:,} of {counted(tally.total, f'{name} case')}."
    )


def _verdict(mismatches: list[Mismatch], sealed: Tally, spec: OracleSpec) -> Verdict:
    if not mismatches:
        return Verdict.PASS
    return Verdict.PARTIAL if sealed.passed / sealed.total >= spec.partial_share else Verdict.FAIL


def _summary(evidence: OracleEvidence) -> str:
    total = evidence.published.total + evidence.sealed.total
    failed = sum(cluster.count for cluster in evidence.clusters)
    if not failed:
        return f"Right on every one of {counted(total, 'case')}."
    largest = evidence.clusters[0].title.replace("`", "").rstrip(".")  # lists show it as plain text
    which = (
        "all in one cluster"
        if len(evidence.clusters) == 1
        else f"in {len(evidence.clusters)} clusters; the largest"
    )
    mismatches = counted(failed, "mismatch", "mismatches")
    return f"{mismatches} in {counted(total, 'case')}, {which}: {largest[:1].lower()}{largest[1:]}."
