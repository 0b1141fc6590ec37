"""Finds the smallest set of faults with which the reference reproduces a submission's answers.

A fault is kept only if the reference, given it, reproduces every answer to its topic's probes, and the
real data does not speak against it. Topics are settled in turn, each on top of the faults found so far.
A wrong probe counts only if it is also wrong in a process of its own.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import cache, partial
from itertools import pairwise

from grading.diagnosis.case_sets import Cases, as_bits, members, union
from grading.stages.flags import topics
from grading.stages.flags.answers import Answers, Ask
from grading.stages.flags.case_matrix import CaseMatrix
from grading.stages.flags.dataset import Dataset
from grading.stages.flags.examples import Experiment, FlagReplayer, smallest
from grading.stages.flags.faults import (
    CRASH_ON_MISSING,
    EXTREMES,
    INCLUSIVE,
    OPAQUE_BUCKETS,
    UNIMPLEMENTED,
    ZERO_MEANS_ALL,
    Fault,
    combinations,
    faults_of,
    with_faults,
)
from grading.stages.flags.model import Flag, User
from grading.stages.flags.probes import rollout, rollout_users
from grading.stages.flags.reference import (
    INPUT_ORDER,
    OPAQUE,
    UNKNOWN,
    UNSTABLE,
    Reading,
    compiles,
    rolled_out,
)
from grading.stages.flags.topics import Topic

SMALL_PROBE, MOST_ASKED_ALONE = 24, 6
MOST_CONTRARY = 0.1
RUNGS = (0, 25, 50, 75, 100)
LADDER_USERS = 1500  # so that each of the 100 buckets all but surely holds somebody
ONE_BUCKET_AT_MOST = 0.03
LEAST_SPLIT = 0.1  # of the users, on each side of a rollout of 50%


@dataclass(frozen=True)
class ProvenFault:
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
    """The proven faults of one submission, from its answers to the handout and to each topic's probes."""

    def __init__(self, answers: Answers, probed: dict[Topic, Answers], replayer: FlagReplayer) -> None:
        self.dataset, self.answers, self.replayer = replayer.dataset, answers, replayer
        self.probed = dict(probed)
        self.proven_faults: list[ProvenFault] = []
        self.disturbed: set[Topic] = set()  # their probes were answered otherwise when asked alone
        self._observe_rollout = cache(partial(_observe_rollout, self.dataset, replayer.run))
        self._fit_all()
        while disturbed := self._newly_disturbed():
            self.disturbed.update(disturbed)
            self.probed |= {topic: self._ask_alone(topic) for topic in disturbed}
            self._fit_all()
        self.proven_faults = [proven for proven in self.proven_faults if self._is_proven(proven)]

    @property
    def reading(self) -> Reading:
        return self.reading_of(self.proven_faults)

    def reading_of(self, proven_faults: list[ProvenFault]) -> Reading:
        return with_faults(self.dataset.truth, (fault for proven in proven_faults for fault in proven.faults))

    def without(self, proven: ProvenFault) -> Reading:
        return self.reading_of([other for other in self.proven_faults if other is not proven])

    def unexplained(self, answers: Answers, reading: Reading | None = None) -> Cases:
        """The cases, right or wrong, where the proven faults predict something else."""
        crashes = union(proven.crashes(answers) for proven in self.proven_faults)
        return answers.at_odds_with(reading or self.reading) & ~crashes

    def open_topics(self) -> dict[Topic, Experiment]:
        """Each topic with a wrong probe that no proven fault explains, and the simplest such probe."""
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
        matrix = self.answers.matrix
        if topic is topics.PLAIN:
            return matrix.cases
        if topic is topics.ROLLOUT:
            return rolled_out(matrix, self.reading)
        if topic is topics.BROKEN_PATTERN:
            return matrix.of_flags(_has_broken_pattern)
        faults = (
            fault for fault in (*faults_of(self.dataset.spec), *EXTREMES) if fault.switch in topic.switches
        )
        return union(self.answers.reproduced_by(with_faults(self.reading, [fault])) for fault in faults)

    def _fit_all(self) -> None:
        plain, self.proven_faults = self.probed[topics.PLAIN], []
        # Every other probe is built on the plain one, so without it they prove nothing.
        self.isolated = plain.reproduced_by(self.dataset.truth) == plain.matrix.cases
        if self.isolated:
            self.proven_faults += self._crashes()
            for topic in self.probed:
                self._add(self._fit(topic))
            # Another bug can mask a fault on many cases. With no sign of one, few may speak against it.
            share = 1 if self.disturbed or self.open_topics() else MOST_CONTRARY
            self.proven_faults = [proven for proven in self.proven_faults if not self._refuted(proven, share)]

    def _newly_disturbed(self) -> list[Topic]:
        """The topics whose evidence is gone when it is asked alone, as other calls had brought it about."""
        shown = [(each.topic, each.experiment) for each in self.proven_faults if not self._varies(each)]
        shown += self.open_topics().items()
        self.replayer.prepare(case for _, case in shown)
        topics_shown = (topic for topic, case in shown if self.replayer.differs_alone(case))
        return [topic for topic in dict.fromkeys(topics_shown) if topic not in self.disturbed]

    def _ask_alone(self, topic: Topic) -> Answers:
        """Each case of a small probe in its own process. Of a large one, a few that were wrong."""
        answers = self.probed[topic]
        is_small = answers.matrix.cases.bit_count() <= SMALL_PROBE
        doubted = list(
            members(answers.matrix.cases if is_small else answers.at_odds_with(self.dataset.truth))
        )
        asked = doubted if is_small else doubted[:: len(doubted) // MOST_ASKED_ALONE + 1]
        self.replayer.prepare(Experiment(answers, at) for at in asked)
        alone = {at: self.replayer.alone(Experiment(answers, at)) for at in asked}
        return answers.replacing(dict.fromkeys(doubted) | alone)

    def _varies(self, proven: ProvenFault) -> bool:
        """Whether the fault is of a bucket that has been shown to differ from one process to another."""
        return proven.topic is topics.ROLLOUT and self.reading.bucket in (UNSTABLE, INPUT_ORDER)

    def _is_proven(self, proven: ProvenFault) -> bool:
        """If its experiment could not be asked alone, a computable fault must explain every real answer."""
        if self._varies(proven) or self.replayer.confirmed(proven.experiment):
            return True
        return proven.bucket not in OPAQUE and not self.unexplained(self.answers)

    def _misfits(self, topic: Topic, reading: Reading) -> Cases:
        """A flag that already goes wrong for the clean first user says nothing about dirty ones."""
        matrix, wrong = self.probed[topic].matrix, self.unexplained(self.probed[topic], reading)
        if topic not in topics.DIRT:
            return wrong
        return matrix.stack(0 if users & 1 else users for users in matrix.columns(wrong))

    def _crashes(self) -> Iterator[ProvenFault]:
        approx, missing = self.probed[topics.APPROX], self.probed[topics.MISSING]
        if approx.of_kind("error") == approx.matrix.cases:
            experiment = smallest(approx, approx.matrix.cases)
            yield ProvenFault(
                topics.APPROX, UNIMPLEMENTED, "`~=` raises an error", experiment, crashes=_on_approx
            )
        if errors := _on_incomplete(missing):
            experiment = smallest(missing, errors, "A user with every attribute raised nothing.")
            title = "A missing attribute crashes it"
            yield ProvenFault(topics.MISSING, CRASH_ON_MISSING, title, experiment, crashes=_on_incomplete)

    def _fit(self, topic: Topic) -> list[ProvenFault]:
        answers, known = self.probed[topic], self.reading
        if answers.unasked:  # a look-alike may differ only there
            return []
        if topic is topics.LEFT_OUT and self._misfits(topics.ROLLOUT, known):
            return []  # whom it leaves out is not known
        for faults in combinations(faults_of(self.dataset.spec), topic.switches):
            reading = with_faults(known, faults)
            if not self._misfits(topic, reading):
                return [_proven_fault(topic, fault, self._show(answers, fault, reading)) for fault in faults]
        if topic is topics.ROLLOUT and not answers.odd and topic not in self.disturbed:
            return self._observe_rollout()
        return []

    def _show(self, answers: Answers, fault: Fault, reading: Reading) -> Experiment:
        """The simplest wrong probe, and if possible one that mending this fault alone would change."""
        truth = self.dataset.truth
        wrong = answers.at_odds_with(truth) & answers.booleans
        mended = reading._replace(**{fault.switch: getattr(truth, fault.switch)})
        changed = answers.at_odds_with(mended) & answers.booleans
        return smallest(answers, wrong & changed or wrong or changed)

    def _add(self, proven_faults: list[ProvenFault]) -> None:
        # `any([])` is false, so one slip of any for all has both effects.
        either = next((proven for proven in self.proven_faults if proven.cause == "conditions-or"), None)
        if either and proven_faults and proven_faults[0].topic is topics.EMPTY:
            title = f"{either.title}, so one with none matches nobody"
            self.proven_faults[self.proven_faults.index(either)] = replace(
                either, title=title, faults=either.faults + proven_faults[0].faults
            )
        else:
            self.proven_faults += proven_faults

    def _refuted(self, proven: ProvenFault, share: float) -> bool:
        """Whether the real answers against it are more than this share of those for it."""
        given, without = (self.answers.reproduced_by(each) for each in (self.reading, self.without(proven)))
        return (without & ~given).bit_count() > share * (given & ~without).bit_count()


def _proven_fault(topic: Topic, fault: Fault, experiment: Experiment) -> ProvenFault:
    return ProvenFault(topic, fault.cause, fault.title, experiment, faults=(fault,))


def _has_broken_pattern(flag: Flag) -> bool:
    return any(each.operator == "regex" and not compiles(str(each.value)) for each in flag.conditions)


def _on_approx(answers: Answers) -> Cases:
    return answers.of_kind("error") & answers.matrix.of_flags(lambda flag: flag.uses("~="))


def _on_incomplete(answers: Answers) -> Cases:
    """The errors on incomplete rows, where complete rows were asked too and did not raise the same."""
    matrix = answers.matrix
    complete = matrix.everyone & ~matrix.incomplete
    asked = matrix.columns(answers.asked)
    errors = (matrix.columns(cases) for other, cases in answers.odd.items() if other.kind == "error")
    return union(
        matrix.stack(
            users if known & complete and not users & complete else 0
            for users, known in zip(raised, asked, strict=True)
        )
        for raised in errors
    )


def _observe_rollout(dataset: Dataset, ask: Ask) -> list[ProvenFault]:
    """The faults of a rollout that no computable bucket reproduces.

    Asks about rising percentages, then with the users reversed and, if that matters, the same again.
    """
    users = rollout_users(dataset, LADDER_USERS)
    first = _ask_ladder(dataset, users, ask)
    if not first or not (backwards := _ask_ladder(dataset, users[::-1], ask)):
        return []
    if not (moved := first.true ^ _by_user(backwards)):
        bucket = _unknown(dataset, first)
    elif backwards.true == first.true and LEAST_SPLIT < _shares(first)[RUNGS.index(50)] < 1 - LEAST_SPLIT:
        # A cache that leaks also changes with the order, but only here does the place alone decide.
        remark = "With the users in reverse order, each place in the list kept its answer."
        bucket = _observed(dataset, first, moved, INPUT_ORDER, remark)
    elif (again := _ask_ladder(dataset, users, ask)) and (changed := first.true ^ again.true):
        remark = f"Two fresh processes, given the same input, disagreed on {changed.bit_count():,} decisions."
        bucket = _observed(dataset, first, changed, UNSTABLE, remark)
    else:
        return []
    return [*bucket, *_at_zero(first)] if bucket else []


def _ask_ladder(dataset: Dataset, users: list[User], ask: Ask) -> Answers | None:
    """The users also lead the handout's file, as a bucket may be a user's place there."""
    ids = {user["user_id"] for user in users}
    users_file = users + [user for user in dataset.matrix.users if user["user_id"] not in ids]
    ladder = [rollout(f"probe_ladder_{rung}", rung) for rung in RUNGS]
    (answers,) = ask([CaseMatrix(users, ladder)], users_file)
    return answers if answers.booleans == answers.matrix.cases else None


def _by_user(backwards: Answers) -> Cases:
    """The true cases, with the users put back in their first order."""
    matrix = backwards.matrix
    places = range(len(matrix.users))[::-1]
    return matrix.stack(
        as_bits(bool(users >> at & 1) for at in places) for users in matrix.columns(backwards.true)
    )


def _shares(answers: Answers) -> list[float]:
    return [users.bit_count() / len(answers.matrix.users) for users in answers.matrix.columns(answers.true)]


def _observed(dataset: Dataset, first: Answers, cases: Cases, bucket: str, remark: str) -> list[ProvenFault]:
    wrong = cases & first.at_odds_with(dataset.truth)
    admitted = wrong & first.true & ~first.matrix.everyone  # above the rung of 0, where other faults show
    if not wrong:
        return []
    return [_proven_fault(topics.ROLLOUT, OPAQUE_BUCKETS[bucket], smallest(first, admitted or wrong, remark))]


def _unknown(dataset: Dataset, first: Answers) -> list[ProvenFault]:
    """Their own bucket admits more users at each rung. The true one, wrongly compared, is another bug."""
    matrix = first.matrix
    if any(lower > higher + ONE_BUCKET_AT_MOST for lower, higher in pairwise(_shares(first)[1:])):
        return []
    for flag, users in list(zip(matrix.flags, matrix.columns(first.true), strict=True))[1:]:
        if users not in (matrix.below(dataset.truth.bucket, flag.key, limit) for limit in range(101)):
            remark = "A second process, with the users in reverse order, gave the same answer."
            return _observed(dataset, first, matrix.of_flags(flag.__eq__), UNKNOWN, remark)
    return []


def _at_zero(first: Answers) -> list[ProvenFault]:
    share = _shares(first)[0]
    if share == 1 or 0 < share <= ONE_BUCKET_AT_MOST:
        fault = ZERO_MEANS_ALL if share == 1 else INCLUSIVE
        return [_proven_fault(topics.ROLLOUT, fault, smallest(first, first.true & first.matrix.everyone))]
    return []
