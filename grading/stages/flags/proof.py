"""Shows that a packet is fair: its published decisions settle what is graded, and every cause shows."""

from collections.abc import Iterator, Sequence

from grading.diagnosis.case_sets import Cases, as_bits, union
from grading.packet import Packet
from grading.report.checks import Check, Status
from grading.stages.flags import topics
from grading.stages.flags.answers import Answers
from grading.stages.flags.buckets import Recipe
from grading.stages.flags.case_matrix import CaseMatrix
from grading.stages.flags.causes import Diagnosis
from grading.stages.flags.dataset import Dataset, parse_data, read_data
from grading.stages.flags.examples import FlagReplayer
from grading.stages.flags.faults import (
    CRASH_ON_MISSING,
    MEMORISED,
    OPAQUE_BUCKETS,
    Fault,
    combinations,
    faults_of,
    with_faults,
)
from grading.stages.flags.model import User
from grading.stages.flags.probes import make_probes
from grading.stages.flags.reference import Reading, decide
from grading.text import counted, listed

LEFT_OPEN = (topics.APPROX, topics.EMPTY, topics.ROLLOUT, topics.LEFT_OUT)


def prove(packet: Packet) -> list[Check]:
    assert packet.spec.flags
    dataset = parse_data(packet.spec.flags, read_data(packet.handout))
    return [
        _brief_lists_recipes(dataset, packet.brief),
        _published_are_right(dataset),
        _rivals_ruled_out(dataset),
        _causes_exposed(dataset),
        _causes_told_apart(dataset),
    ]


def _check(check_id: str, problem: str | None, otherwise: str) -> Check:
    return Check(check_id, Status.FAIL, problem) if problem else Check(check_id, Status.PASS, otherwise)


def _brief_lists_recipes(dataset: Dataset, brief: str) -> Check:
    spec = dataset.spec
    recipes = (Recipe.parse(recipe).in_words for recipe in dict.fromkeys([spec.bucket, *spec.recipes]))
    absent = [words for words in recipes if words not in brief]
    return _check(
        "recipe-is-listed",
        f"A hash cannot be guessed, and brief.md does not list {listed(absent)}." if absent else None,
        f"The brief lists {counted(len(spec.recipes), 'recipe')}, the true one among them.",
    )


def _published_are_right(dataset: Dataset) -> Check:
    wrong, stale = (dataset.stale & ~dataset.matrix.blanked).bit_count(), dataset.stale.bit_count()
    return _check(
        "published-are-right",
        f"The [flags] table contradicts {counted(wrong, 'published decision')} on full rows."
        if wrong
        else None,
        f"The published decisions are right, but for {stale} on blanked rows.",
    )


def _rivals_ruled_out(dataset: Dataset) -> Check:
    """Tries every combination of the open readings. Blank rows are left out, as they may be stale."""
    matrix = CaseMatrix(
        [user for user in dataset.published_users if "" not in user.values()], dataset.matrix.flags
    )
    said = dataset.said(matrix)
    _, *rivals = combinations(
        faults_of(dataset.spec), [name for topic in LEFT_OPEN for name in topic.switches]
    )
    against = {
        rival: (decide(matrix, with_faults(dataset.truth, rival)) ^ said).bit_count() for rival in rivals
    }
    closest = min(rivals, key=against.__getitem__)
    reading = "; ".join(fault.title for fault in closest)
    return _check(
        "rivals-ruled-out",
        None if against[closest] else f"No published decision rules out this reading: {reading}.",
        f"The published decisions rule out all {len(rivals):,} rival readings of what the brief leaves open, "
        f"each by {against[closest]} or more.",
    )


def _causes_exposed(dataset: Dataset) -> Check:
    exposed = list(_exposure(dataset))
    hidden = sorted(
        {cause for cause, cases in exposed if not cases & dataset.sealed}
        | {cause for cause, cases in exposed if not cases & dataset.published and cause != MEMORISED}
    )
    return _check(
        "causes-exposed",
        f"The published or the sealed decisions cannot show {listed(hidden)}." if hidden else None,
        f"The data exposes each of the {len(dict(exposed))} causes.",
    )


def _exposure(dataset: Dataset) -> Iterator[tuple[str, Cases]]:
    """Each way of having a cause, with the cases that it can get wrong."""
    matrix, truth = dataset.matrix, dataset.truth
    for fault in (*faults_of(dataset.spec), *OPAQUE_BUCKETS.values()):
        if fault.cause:
            yield fault.cause, decide(matrix, with_faults(truth, [fault])) ^ dataset.right
    for gap in (_absent, _null):
        reads = (
            union(as_bits(gap(user, name) for user in matrix.users) for name in flag.attributes)
            for flag in matrix.flags
        )
        yield CRASH_ON_MISSING, matrix.stack(reads) & matrix.of_flags(lambda flag: flag.enabled)
    yield MEMORISED, dataset.right ^ matrix.of_flags(lambda flag: flag.default)


def _absent(user: User, name: str) -> bool:
    return name not in user


def _null(user: User, name: str) -> bool:
    return user.get(name, "") is None


def _causes_told_apart(dataset: Dataset) -> Check:
    """Diagnoses the reference with each fault in turn."""
    probes, faults = make_probes(dataset), faults_of(dataset.spec)

    def named(fault: Fault) -> list[str | None]:
        reading = with_faults(dataset.truth, [fault])

        def ask(matrices: Sequence[CaseMatrix], users_file: Sequence[User] | None = None) -> list[Answers]:
            return [_answers(matrix, reading) for matrix in matrices]

        answers, *probed = ask([dataset.matrix, *probes.values()])
        diagnosis = Diagnosis(answers, dict(zip(probes, probed, strict=True)), FlagReplayer(dataset, ask))
        return [proven.cause for proven in diagnosis.proven_faults]

    mistaken = [fault.title for fault in faults if named(fault) != [fault.cause]]
    return _check(
        "causes-told-apart",
        f"The probes do not single out these faults: {'; '.join(mistaken)}." if mistaken else None,
        f"The probes single out each of {len(faults)} faults and look-alikes.",
    )


def _answers(matrix: CaseMatrix, reading: Reading) -> Answers:
    true = decide(matrix, reading)
    return Answers(matrix, true, matrix.cases & ~true, {})
