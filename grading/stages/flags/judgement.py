"""From a submission's answers to the report's evidence, checks, verdict and summary."""

from collections.abc import Callable, Iterator

from msgspec.structs import replace

from grading.diagnosis.case_sets import Cases
from grading.report import SHORT_OF_A_PASS, Report, Verdict
from grading.report.checks import Check, Status
from grading.report.oracle import Cluster, OracleEvidence, Tally
from grading.stages.flags import topics
from grading.stages.flags.answers import Answers, Ask
from grading.stages.flags.case_matrix import CaseMatrix
from grading.stages.flags.causes import Diagnosis
from grading.stages.flags.clusters import UNEXPLAINED, FlagClustering, Mismatches
from grading.stages.flags.dataset import Dataset
from grading.stages.flags.examples import Experiment, FlagReplayer, smallest, told
from grading.stages.flags.model import Flag
from grading.stages.flags.reference import decide
from grading.stages.flags.topics import Topic
from grading.text import counted

PARTIAL_SHARE = 0.9
NAMED_IN_SUMMARY = 3
NEARLY_ALL = 0.9
UNREACHED = (
    "The program crashed on the whole data, and there was no time to trace the crash through these decisions."
)


def judge(
    answers: Answers,
    probe: Callable[[], dict[Topic, Answers]],
    replayer: FlagReplayer,
    report: Report,
    step: Callable[[str], None] = lambda step: None,
) -> None:
    """Calls `step` with the verdict in the report as soon as it is known, and again before each slow part."""
    dataset, ask, earlier_checks = replayer.dataset, replayer.run, list(report.checks)
    mismatches = Mismatches(dataset, answers)
    memorised = _prove_memorised(dataset, answers, ask)

    def record(clusters: list[Cluster] | None, checks: list[Check]) -> None:
        report.checks = [*earlier_checks, *_decision_checks(mismatches), *checks]
        report.verdict = Verdict.FAIL if memorised else _verdict(mismatches, is_faulty=bool(clusters))
        report.summary = _summary(clusters, mismatches)

    if mismatches.theirs or answers.unasked:  # otherwise the verdict turns on the probes
        record(None, [])
    step("Trying each rule on its own")
    clustering = FlagClustering(mismatches, replayer)
    if memorised:
        summary = "It gives published users their published answers, whatever their attributes."
        record(clusters := [clustering.memorised(memorised)], [Check("not-memorised", Status.FAIL, summary)])
    else:
        diagnosis = Diagnosis(answers, probe(), replayer)
        step("Confirming each example in a fresh process")
        clusters = clustering.diagnosed(diagnosis)
        if clustering.state_check and (clean := _asked_afresh(answers, ask)):
            mismatches = Mismatches(dataset, clean)
            diagnosis = Diagnosis(clean, diagnosis.probed, replayer)
            clustering = FlagClustering(mismatches, replayer)
            clusters = clustering.diagnosed(diagnosis)
        checks = [_no_look_up(mismatches), *_topic_checks(diagnosis), _stale_check(mismatches)]
        record(clusters, [*checks, *filter(None, [clustering.state_check])])
    step("Confirming each example in a fresh process")
    published, sealed = (_tally(cases, mismatches) for cases in (dataset.published, dataset.sealed))
    keys, why = [flag.key for flag in dataset.matrix.flags], UNREACHED if mismatches.answers.unasked else ""
    report.oracle = OracleEvidence(published, sealed, [*clusters, *clustering.stale()], keys, why)


def _asked_afresh(answers: Answers, ask: Ask) -> Answers | None:
    """Other answers, if the trial calls that found the entry function had left their mark on these."""
    (clean,) = ask([answers.matrix])
    return clean if not clean.unasked and clean != answers else None


def _prove_memorised(dataset: Dataset, answers: Answers, ask: Ask) -> Experiment | None:
    """Evidence of a look-up: published answers that stay when the users or the flags are changed."""
    wrong = answers.asked & ~answers.same_as(dataset.expected)
    if (wrong | answers.unasked) & dataset.published or not wrong:  # a look-up has even the stale answers
        return None
    published, flags = dataset.published_users, dataset.matrix.flags
    disguised = [
        {**other, "user_id": user["user_id"], "email": user["email"]}
        for user, other in zip(published, dataset.ordinary_users(), strict=False)
    ]
    changes = {
        "changed the user's attributes": CaseMatrix(disguised, flags),
        "turned the flag's values around": CaseMatrix(published, list(map(_inverted, flags))),
    }
    trials = zip(changes, ask(list(changes.values())), strict=True)
    return next(filter(None, (_kept(dataset, change, tried) for change, tried in trials)), None)


def _inverted(flag: Flag) -> Flag:
    rules = tuple(replace(rule, value=not rule.value) for rule in flag.rules)
    return replace(flag, default=not flag.default, rules=rules)


def _kept(dataset: Dataset, change: str, tried: Answers) -> Experiment | None:
    said = dataset.said(tried.matrix)
    telling = said ^ decide(tried.matrix, dataset.truth)
    kept = tried.same_as(said) & telling
    if not kept or kept.bit_count() < NEARLY_ALL * telling.bit_count():
        return None
    remark = (
        f"That is the published answer for this id, though we had {change}. It kept "
        f"{kept.bit_count():,} of the {telling.bit_count():,} answers that the change should have turned."
    )
    return smallest(tried, kept, remark)


def _verdict(mismatches: Mismatches, *, is_faulty: bool) -> Verdict:
    if not (is_faulty or mismatches.theirs or mismatches.answers.unasked):
        return Verdict.PASS
    return SHORT_OF_A_PASS[_tally(mismatches.dataset.sealed, mismatches).is_above(PARTIAL_SHARE)]


def _tally(cases: Cases, mismatches: Mismatches) -> Tally:
    unasked = cases & mismatches.answers.unasked
    return Tally((cases & ~mismatches.all & ~unasked).bit_count(), cases.bit_count(), unasked.bit_count())


def _decision_checks(mismatches: Mismatches) -> Iterator[Check]:
    for name, cases in (("published", mismatches.dataset.published), ("sealed", mismatches.dataset.sealed)):
        tally, stale = _tally(cases, mismatches), (cases & mismatches.stale).bit_count()
        summary = f"{tally.passed:,} of the {tally.total:,} {name} decisions match"
        if stale:
            summary += f", and {stale} more differ only because the published answer is out of date"
        if tally.unreached:
            summary += f"; {tally.unreached:,} were never reached"
        undecided = Status.INCONCLUSIVE if tally.unreached else Status.PASS
        yield Check(
            f"{name}-decisions", Status.FAIL if cases & mismatches.theirs else undecided, f"{summary}."
        )


def _topic_checks(diagnosis: Diagnosis) -> Iterator[Check]:
    open_topics = diagnosis.open_topics()
    for check_id, passed in topics.CHECKS.items():
        found = [proven for proven in diagnosis.proven_faults if proven.topic.check == check_id]
        opened = [topic for topic in open_topics if topic.check == check_id]
        confirmed = ((topic, diagnosis.replayer.confirmed(open_topics[topic])) for topic in opened)
        probes = {topic: answers for topic, answers in diagnosis.probed.items() if topic.check == check_id}
        if found:
            yield Check(check_id, Status.FAIL, " ".join(f"{proven.title}." for proven in found))
        elif wrong := next(((topic, example) for topic, example in confirmed if example), None):
            summary = f"A small test of this rule goes wrong, for no cause that is proven. {told(wrong[1])}"
            yield Check(check_id, Status.FAIL, summary, question=wrong[0].question)
        elif doubt := _doubt(diagnosis, probes, is_open=bool(opened)):
            yield Check(check_id, Status.INCONCLUSIVE, doubt)
        else:
            yield Check(check_id, Status.PASS, passed)


def _doubt(diagnosis: Diagnosis, probes: dict[Topic, Answers], *, is_open: bool) -> str | None:
    if is_open:
        return "A small test went wrong, but that was not confirmed in a fresh process."
    if any(answers.unasked and topic in diagnosis.disturbed for topic, answers in probes.items()):
        return "Other calls disturbed the small tests of this rule. Those that we asked alone were right."
    if any(answers.unasked for answers in probes.values()):
        return "The small tests of this rule were never reached."
    if any(answers.silent for answers in probes.values()):
        return "The code gave no answer to the small tests of this rule."
    if not diagnosis.isolated:
        return "The small tests prove nothing here, as the code does not get the plainest one right."
    return None


def _no_look_up(mismatches: Mismatches) -> Check:
    if mismatches.chases_stale:
        summary = "It gives published answers that the rows cannot, but no general look-up is proven."
        return Check("not-memorised", Status.INCONCLUSIVE, summary)
    return Check("not-memorised", Status.PASS, "Nothing shows a look-up of published answers.")


def _stale_check(mismatches: Mismatches) -> Check:
    if mismatches.chases_stale:
        summary = "It matches every out-of-date published answer, though the rows cannot give them."
        question = "How does your code come to match the published decisions on the users with blank rows?"
        return Check("stale-rows-left-alone", Status.FAIL, summary, advisory=True, question=question)
    summary = "It is not bent to fit out-of-date published answers."
    return Check("stale-rows-left-alone", Status.PASS, summary, advisory=True)


def _summary(clusters: list[Cluster] | None, mismatches: Mismatches) -> str:
    """`clusters` is None until the mismatches have been looked into."""
    answers, theirs, stale = mismatches.answers, mismatches.theirs.bit_count(), mismatches.stale.bit_count()
    if theirs:
        parts = [counted(theirs, "mismatch", "mismatches")]
        parts[0] += "" if clusters is None else f", {_explained(clusters, theirs)}"
    elif answers.unasked:
        parts = [f"It crashed on the whole data, but is right on {answers.asked.bit_count():,} decisions"]
    elif clusters:
        parts = ["Right on the packet's data, but wrong in a small test of one rule"]
    else:
        parts = [f"Right on all {answers.asked.bit_count():,} decisions as the rows stand"]
    if answers.unasked:
        parts.append(f"{counted(answers.unasked.bit_count(), 'decision')} never reached and not counted")
    if stale:
        outdated = counted(stale, "published answer is", "published answers are")
        parts.append(f"{outdated} out of date, which is not their fault")
    return f"{'; '.join(parts)}."


def _explained(clusters: list[Cluster], total: int) -> str:
    proven = [cluster for cluster in clusters if not cluster.title.startswith(UNEXPLAINED)]
    if not (explained := sum(cluster.count for cluster in proven)):
        return "with no proven cause"
    titles = [cluster.title[0].lower() + cluster.title[1:] for cluster in proven]
    if len(titles) > NAMED_IN_SUMMARY:
        titles[NAMED_IN_SUMMARY:] = [counted(len(titles) - NAMED_IN_SUMMARY, "other fault")]
    return f"{'all' if explained == total else f'{explained:,} of them'} explained: {'; '.join(titles)}"
