"""Finds the smallest set of faults with which the reference reproduces a submission's answers.

A fault is kept only if the reference, given it, reproduces every answer to its topic's probes, and the
real data does not speak against it. Topics are settled in turn, each on top of the faults found so far.
A wrong probe counts only if it is also wrong in a process of its own.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial

from grading.flags import operators, topics
from grading.flags.answers import Answers
from grading.flags.board import Cases, members, union
from grading.flags.experiment import Experiment, FlagReplayer, smallest
from grading.flags.faults import (
    CRASH_ON_MISSING,
    EXTREMES,
    UNIMPLEMENTED,
    Fault,
    combinations,
    faults_of,
    with_faults,
)
from grading.flags.model import Flag
from grading.flags.reference import INPUT_ORDER, OPAQUE, UNSTABLE, Reading, rolled_out
from grading.flags.rollouts import observe_rollout
from grading.flags.topics import Topic

SMALL_PROBE, MOST_ASKED_ALONE = 24, 6
MOST_CONTRARY = 0.1


@dataclass(frozen=True)
class Finding:
    """A proven way of being wrong: either settings of the reference, or a kind of crash."""

    topic: Topic
    cause: str | None
    title: str
    experiment: Experiment
    faults: tuple[Fault, ...] = ()
    crashes: Callable[[Answers], Cases] = lambda answers: 0

    @property
    def bucket(self) -> str | None:
        return next((fault.setting for fault in self.faults if fault.switch == "bucket"), None)


class Diagnosis:
    def __init__(self, answers: Answers, probed: dict[Topic, Answers], replayer: FlagReplayer) -> None:
        self.dataset, self.answers, self.probed, self.replayer = (
            replayer.dataset,
            answers,
            dict(probed),
            replayer,
        )
        self.findings: list[Finding] = []
        self.disturbed: set[Topic] = set()
        self._observe_rollout = cache(partial(observe_rollout, self.dataset, replayer.run))
        self._fit_all()
        while disturbed := self._newly_disturbed():
            self.disturbed.update(disturbed)
            self.probed |= {topic: self._ask_alone(topic) for topic in disturbed}
            self._fit_all()
        self.findings = [finding for finding in self.findings if self._is_proven(finding)]

    @property
    def reading(self) -> Reading:
        return self.reading_of(self.findings)

    def reading_of(self, findings: list[Finding]) -> Reading:
        return with_faults(self.dataset.truth, (fault for finding in findings for fault in finding.faults))

    def without(self, finding: Finding) -> Reading:
        return self.reading_of([other for other in self.findings if other is not finding])

    def unexplained(self, answers: Answers, reading: Reading | None = None) -> Cases:
        """The cases, right or wrong, where the findings predict something else."""
        crashes = union(finding.crashes(answers) for finding in self.findings)
        return answers.at_odds_with(reading or self.reading) & ~crashes

    def open_topics(self) -> dict[Topic, Experiment]:
        """Each topic with a wrong probe that no finding explains, and the simplest such probe."""
        if not self.probed[topics.PLAIN].booleans:
            return {}  # it takes no flags but the handout's, so the probes say nothing about it
        truth = self.dataset.truth
        return {
            topic: smallest(answers, wrong)
            for topic, answers in self.probed.items()
            if (self.isolated or topic is topics.PLAIN)
            and not answers.silent
            and (wrong := self._misfits(topic, self.reading) & answers.at_odds_with(truth))
        }

    def turning_on(self, topic: Topic) -> Cases:
        """The handout's cases in which some other reading of this one rule gives the submission's answer."""
        board = self.answers.board
        if topic is topics.PLAIN:
            return board.cases
        if topic is topics.ROLLOUT:
            return rolled_out(board, self.reading)
        if topic is topics.BROKEN_PATTERN:
            return board.of_flags(_has_broken_pattern)
        faults = (
            fault for fault in (*faults_of(self.dataset.spec), *EXTREMES) if fault.switch in topic.switches
        )
        return union(self.answers.reproduced_by(with_faults(self.reading, [fault])) for fault in faults)

    def _fit_all(self) -> None:
        plain, self.findings = self.probed[topics.PLAIN], []
        # Every other probe is built on the plain one, so without it they prove nothing.
        self.isolated = plain.reproduced_by(self.dataset.truth) == plain.board.cases
        if self.isolated:
            self.findings += self._crashes()
            for topic in self.probed:
                self._add(self._fit(topic))
            # Another bug can mask a fault on many cases. With no sign of one, few may speak against it.
            share = 1 if self.disturbed or self.open_topics() else MOST_CONTRARY
            self.findings = [finding for finding in self.findings if not self._refuted(finding, share)]

    def _newly_disturbed(self) -> list[Topic]:
        """The topics whose evidence is gone when it is asked alone, as other calls had brought it about."""
        shown = [
            (finding.topic, finding.experiment) for finding in self.findings if not self._varies(finding)
        ]
        shown += self.open_topics().items()
        disturbed = (
            topic
            for topic, case in shown
            if topic not in self.disturbed and self.replayer.differs_alone(case)
        )
        return list(dict.fromkeys(disturbed))

    def _ask_alone(self, topic: Topic) -> Answers:
        """Each case of a small probe in its own process. Of a large one, a few that were wrong."""
        answers = self.probed[topic]
        is_small = answers.board.cases.bit_count() <= SMALL_PROBE
        doubted = list(members(answers.board.cases if is_small else answers.at_odds_with(self.dataset.truth)))
        asked = doubted if is_small else doubted[:: len(doubted) // MOST_ASKED_ALONE + 1]
        alone = {at: self.replayer.alone(Experiment(answers, at)) for at in asked}
        return answers.replacing(dict.fromkeys(doubted) | alone)

    def _varies(self, finding: Finding) -> bool:
        """Whether the finding is about a bucket that has been shown to differ from one process to another."""
        return finding.topic is topics.ROLLOUT and self.reading.bucket in (UNSTABLE, INPUT_ORDER)

    def _is_proven(self, finding: Finding) -> bool:
        """If its experiment could not be asked alone, a computable fault must explain every real answer."""
        if self._varies(finding) or self.replayer.confirmed(finding.experiment):
            return True
        return finding.bucket not in OPAQUE and not self.unexplained(self.answers)

    def _misfits(self, topic: Topic, reading: Reading) -> Cases:
        """A flag that already goes wrong for the clean first user says nothing about dirty ones."""
        board, wrong = self.probed[topic].board, self.unexplained(self.probed[topic], reading)
        if topic not in topics.DIRT:
            return wrong
        return board.stack(0 if users & 1 else users for users in board.columns(wrong))

    def _crashes(self) -> Iterator[Finding]:
        approx, missing = self.probed[topics.APPROX], self.probed[topics.MISSING]
        if approx.of_kind("error") == approx.board.cases:
            experiment = smallest(approx, approx.board.cases)
            yield Finding(
                topics.APPROX, UNIMPLEMENTED, "`~=` raises an error", experiment, crashes=_on_approx
            )
        answered = missing.board.stack(
            missing.board.everyone * (users & 1) for users in missing.board.columns(missing.asked)
        )
        if errors := _on_incomplete(missing) & answered:
            experiment = smallest(missing, errors, "A user with every attribute raised nothing.")
            title = "A missing attribute crashes it"
            yield Finding(topics.MISSING, CRASH_ON_MISSING, title, experiment, crashes=_on_incomplete)

    def _fit(self, topic: Topic) -> list[Finding]:
        answers, known = self.probed[topic], self.reading
        if answers.unasked:  # a look-alike may differ only there
            return []
        if topic is topics.LEFT_OUT and self._misfits(topics.ROLLOUT, known):
            return []  # whom it leaves out is not known
        for faults in combinations(faults_of(self.dataset.spec), topic.switches):
            reading = with_faults(known, faults)
            if not self._misfits(topic, reading):
                return [_finding(topic, fault, self._show(answers, fault, reading)) for fault in faults]
        if topic is topics.ROLLOUT and not answers.odd and topic not in self.disturbed:
            return [_finding(topic, *observed) for observed in self._observe_rollout()]
        return []

    def _show(self, answers: Answers, fault: Fault, reading: Reading) -> Experiment:
        """The simplest wrong probe, and if possible one that mending this fault alone would change."""
        truth = self.dataset.truth
        wrong = answers.at_odds_with(truth) & answers.booleans
        mended = reading._replace(**{fault.switch: getattr(truth, fault.switch)})
        changed = answers.at_odds_with(mended) & answers.booleans
        return smallest(answers, wrong & changed or wrong or changed)

    def _add(self, findings: list[Finding]) -> None:
        # `any([])` is false, so one slip of any for all has both effects.
        either = next((finding for finding in self.findings if finding.cause == "conditions-or"), None)
        if either and findings and findings[0].topic is topics.EMPTY:
            title = f"{either.title}, so one with none matches nobody"
            self.findings[self.findings.index(either)] = replace(
                either, title=title, faults=either.faults + findings[0].faults
            )
        else:
            self.findings += findings

    def _refuted(self, finding: Finding, share: float) -> bool:
        """Whether the real answers against it are more than this share of those for it."""
        given, without = (self.answers.reproduced_by(each) for each in (self.reading, self.without(finding)))
        return (without & ~given).bit_count() > share * (given & ~without).bit_count()


def _finding(topic: Topic, fault: Fault, experiment: Experiment) -> Finding:
    return Finding(topic, fault.cause, fault.title, experiment, faults=(fault,))


def _has_broken_pattern(flag: Flag) -> bool:
    return any(
        each.operator == "regex" and not operators.compiles(str(each.value)) for each in flag.conditions
    )


def _on_approx(answers: Answers) -> Cases:
    return answers.of_kind("error") & answers.board.of_flags(lambda flag: flag.uses("~="))


def _on_incomplete(answers: Answers) -> Cases:
    """The errors on incomplete rows, unless complete rows raise the same for the same flag."""
    board, errors = answers.board, (cases for oddity, cases in answers.odd.items() if oddity.kind == "error")
    complete = board.everyone & ~board.incomplete
    return union(
        board.stack(0 if users & complete else users for users in board.columns(cases)) for cases in errors
    )
