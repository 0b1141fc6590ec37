"""Proves a packet. A failed check is the packet's fault; an inconclusive one is ours, and proves nothing."""

from collections.abc import Callable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

from grading.engine import grade
from grading.errors import GraderError, PacketError, Refused
from grading.intake import unpack
from grading.packet import Packet
from grading.packet.spec import Sample
from grading.report import Report, Verdict
from grading.report.checks import Check, Status
from grading.stages import stages_of
from grading.text import counted, listed, suggestion

OnSample = Callable[[Sample, Report], None]


def verify(packet: Packet, on_sample: OnSample | None = None) -> list[Check]:
    """`on_sample` is given each sample's report as soon as it is made."""
    reports: list[Report] = []

    def keep(sample: Sample, report: Report) -> None:
        reports.append(report)
        if on_sample:
            on_sample(sample, report)

    checks = [_check_sample(packet, sample, keep) for sample in packet.spec.samples]
    if packet.spec.samples:
        checks += [_check_keys(packet), _check_evidence(packet, reports)]
    return [*checks, *_proofs(packet)]


def status_of(checks: list[Check]) -> Status:
    """What the checks come to. An advisory one is a hint to the packet's author, and decides nothing."""
    statuses = {check.status for check in checks if not check.advisory}
    return next((status for status in (Status.FAIL, Status.INCONCLUSIVE) if status in statuses), Status.PASS)


def grade_sample(packet: Packet, name: str) -> Report:
    with TemporaryDirectory(prefix="flagpanel-sample-") as scratch:
        return grade(packet, unpack(packet.sample_folder(name), Path(scratch) / "sample", packet=packet))


def _check_sample(packet: Packet, sample: Sample, on_sample: OnSample) -> Check:
    check_id, subject = f"sample-{sample.name}", f"The sample {sample.name}"
    if not packet.sample_folder(sample.name).is_dir():
        return Check(
            check_id, Status.FAIL, f"samples/{sample.name} is missing. Add it, or unlist the sample."
        )
    try:
        report = grade_sample(packet, sample.name)
    except (Refused, PacketError) as problem:
        return Check(check_id, Status.FAIL, f"{subject} cannot be graded. {problem}")
    if report.verdict is Verdict.ERROR:
        return Check(
            check_id, Status.INCONCLUSIVE, f"{subject} was not graded, by our fault. {report.summary}"
        )
    on_sample(sample, report)
    if surprises := list(_surprises(sample, report)):
        return Check(check_id, Status.FAIL, " ".join([f"{subject} gets another result.", *surprises]))
    return Check(check_id, Status.PASS, f"{subject} gets {report.verdict}, as expected.")


def _surprises(sample: Sample, report: Report) -> Iterator[str]:
    if report.verdict != sample.verdict:
        yield f"Expected {sample.verdict}, got {report.verdict}: {report.summary}"
    for check_id, status in sample.checks.items():
        if (check := report.check(check_id)) is None:
            yield f"There is no check {check_id}.{suggestion(check_id, [made.id for made in report.checks])}"
        elif (check_id, status, report.verdict) == ("starts", Status.FAIL, Verdict.NEEDS_SETUP):
            continue  # frozen packets say "did not start" in this way, and cannot be edited
        elif check.status != status:
            yield f"Expected {check_id} to be {status}, got {check.status}: {check.summary}"
    if set(report.causes) != set(sample.causes):
        yield f"Expected the causes {_causes(sample.causes)}, got {_causes(report.causes)}."


def _causes(causes: list[str]) -> str:
    return f"[{', '.join(sorted(causes))}]"


def _check_keys(packet: Packet) -> Check:
    problems = [problem for sample in packet.spec.samples for problem in _key_problems(packet, sample)]
    if problems:
        return Check("calibration-keys", Status.FAIL, " ".join(problems))
    keyed = counted(sum(1 for sample in packet.spec.samples if sample.key), "calibration key")
    return Check(
        "calibration-keys", Status.PASS, f"{keyed}, each with points that the rubric allows on every row."
    )


def _key_problems(packet: Packet, sample: Sample) -> Iterator[str]:
    rows = {row.id: row for row in packet.spec.rubric.rows}
    subject = f"The key of the sample {sample.name}"
    for row_id, key in sample.key.items():
        if row_id not in rows:
            yield f"{subject} names the row {row_id}, which the rubric lacks.{suggestion(row_id, rows)}"
        elif not 0 <= key.points <= rows[row_id].points:
            yield f"{subject} gives {key.points} on {row_id}, which goes from 0 to {rows[row_id].points}."
    if sample.key and (missing := [row_id for row_id in rows if row_id not in sample.key]):
        yield f"{subject} lacks {listed(missing)}."


def _check_evidence(packet: Packet, reports: list[Report]) -> Check:
    """A misspelt check id would leave a rubric row without its evidence, and nobody would notice."""
    rubric = packet.spec.rubric
    named = {check_id for row in rubric.rows for check_id in (*row.checks, *row.needs)}
    named |= {check_id for miss in rubric.misses for check_id in miss.checks}
    made = {check.id for report in reports for check in report.checks}
    if not (unknown := sorted(named - made)):
        return Check("rubric-evidence", Status.PASS, "Every check that the rubric names is really made.")
    if len(reports) < len(packet.spec.samples):
        return Check(
            "rubric-evidence", Status.INCONCLUSIVE, "Not every sample was graded, so this is unknown."
        )
    problems = (
        f"The rubric names {name}, which no sample's report has.{suggestion(name, made)}" for name in unknown
    )
    return Check("rubric-evidence", Status.FAIL, " ".join(problems))


def _proofs(packet: Packet) -> Iterator[Check]:
    for stage in stages_of(packet):
        try:
            yield from stage.load().prove(packet)
        except PacketError as problem:
            yield Check(f"{stage.table}-proof", Status.FAIL, str(problem))
        except GraderError as problem:
            yield Check(f"{stage.table}-proof", Status.INCONCLUSIVE, f"Not proven, by our fault. {problem}")
