"""Puts every mismatch in exactly one cluster."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain, combinations, islice, product, zip_longest
from typing import NamedTuple

from msgspec.structs import replace

from grading.diagnosis.case_sets import Cases, members
from grading.diagnosis.clusters import Clustering, group
from grading.diagnosis.replay import EXAMPLES, MOST_TRIED
from grading.diagnosis.search import Description
from grading.report.oracle import Blame, Cluster, Example
from grading.stages.flags import topics
from grading.stages.flags.answers import Answers, NonBoolean
from grading.stages.flags.case_matrix import CaseMatrix
from grading.stages.flags.causes import Diagnosis, ProvenFault
from grading.stages.flags.dataset import Dataset
from grading.stages.flags.examples import Experiment, FlagReplayer, cut_to_what_is_read, smallest, told
from grading.stages.flags.faults import MEMORISED, with_faults
from grading.stages.flags.model import Flag, Rule
from grading.stages.flags.reference import UNSTABLE, Reading, decide
from grading.stages.flags.terms import FlagTerms
from grading.stages.flags.topics import Topic

MOST_ERRORS = 4  # kinds of error that get a cluster of their own
MOST_GROUPS = 6  # of wrong answers that turn on no one rule
UNEXPLAINED = "Unexplained"
ONLY_PROBED = (
    "No decision in the data shows it, or another fault hides it there. A small test of this rule does."
)
UNPROVEN = "Unknown, as no cause is proven. The example shows what should have happened."


class Mismatches:
    def __init__(self, dataset: Dataset, answers: Answers) -> None:
        self.dataset, self.answers = dataset, answers
        self.all = answers.asked & ~answers.same_as(dataset.expected)
        self.stale = self.all & answers.same_as(dataset.right)
        self.theirs = self.all & ~self.stale

    @property
    def chases_stale(self) -> bool:
        """A wrong rule matches some stale answers by chance. Matching all of them takes aim."""
        return bool(self.dataset.stale) and not self.dataset.stale & (self.all | self.answers.unasked)


class Unexplained(NamedTuple):
    """Mismatches that no proven fault explains, and that go wrong alike."""

    symptom: str
    cases: Cases
    description: Description | None = None  # where the search that grouped them found one
    topic: Topic | None = None  # the rule that they turn on, where a probe of it goes wrong too


class FlagClustering(Clustering[Experiment]):
    def __init__(self, mismatches: Mismatches, replayer: FlagReplayer) -> None:
        super().__init__(replayer)
        self.mismatches, self.dataset, self.answers = mismatches, mismatches.dataset, mismatches.answers
        self.matrix = self.dataset.matrix
        self._random: Reading | None = None  # their reading, if its rollouts differ in each process

    def case(self, index: int) -> Experiment:
        return Experiment(self.answers, index)

    def likely_examples(self, cases: Cases) -> list[int]:
        """Published ones first, as the candidate could have seen those, and from different flags."""
        cases &= self._steady(self.answers)
        by_turns = (
            chain(*zip_longest(*self._firsts(cases & part)))
            for part in (self.dataset.published, self.dataset.sealed)
        )
        return list(islice((at for at in chain.from_iterable(by_turns) if at is not None), MOST_TRIED))

    def earliest(self, cases: Cases) -> list[int]:
        return sorted(chain(*self._firsts(cases)), key=lambda at: at % len(self.matrix.users))[:MOST_TRIED]

    def told(self, example: Example) -> str:
        return told(example)

    def by_group(self, cases: Cases) -> dict[str, int]:
        columns = zip(self.matrix.flags, self.matrix.columns(cases), strict=True)
        return {flag.key: users.bit_count() for flag, users in columns if users}

    def cluster(
        self, cases: Cases, title: str, shared: str, examples: list[Example] | None = None
    ) -> Cluster:
        cluster = super().cluster(cases, title, shared, examples)
        return replace(cluster, invariant=UNPROVEN, examples=list(map(cut_to_what_is_read, cluster.examples)))

    def stale(self) -> list[Cluster]:
        if not self.mismatches.stale:
            return []
        shared = "Each user's country and plan were blanked after the published decisions were made."
        cluster = self.cluster(self.mismatches.stale, "Out-of-date published answers", shared)
        cluster.blame = Blame.STALE_ORACLE
        cluster.invariant = "None. The answers are right for the rows as they stand."
        cluster.question = "Some published decisions still differ. How did you tell them from a bug of yours?"
        if shown := cluster.smallest:
            user_id, _, key = shown.id.partition("/")
            cluster.experiment = (
                f"The published answer for user {user_id} on `{key}` is {str(shown.expected).lower()}. "
                f"On the row as it stands, the code and our reference both give {str(shown.actual).lower()}."
            )
        return [cluster]

    def memorised(self, experiment: Experiment) -> Cluster:
        cluster = self._showing(experiment, self.mismatches.theirs, "The published decisions are looked up")
        cluster.cause = MEMORISED
        cluster.shared = "Each is for a user who is not in the published decisions."
        cluster.invariant = "An answer follows from the flag's rules and the user's attributes."
        cluster.question = "Where does your answer come from for a user who signed up today?"
        return cluster

    def diagnosed(self, diagnosis: Diagnosis) -> list[Cluster]:
        """Largest first."""
        self._random = diagnosis.reading if diagnosis.reading.bucket == UNSTABLE else None
        shares, left = self._share_out(diagnosis)
        likely = (self.likely_examples(cases)[:EXAMPLES] for cases in (*shares, self.mismatches.stale))
        diagnosis.replayer.prepare(map(self.case, chain.from_iterable(likely)))
        clusters = self._unexplained(left, diagnosis) if left else self._only_probed(diagnosis)
        named = [self._proven(*pair) for pair in zip(diagnosis.proven_faults, shares, strict=True)]
        return sorted(named + clusters, key=lambda cluster: -cluster.count)

    @cached_property
    def _terms(self) -> FlagTerms:
        """The cases of other clusters, and those with an out-of-date answer, say nothing either way."""
        return FlagTerms(self.dataset, self.answers.asked & ~self.mismatches.all & ~self.dataset.stale)

    def _share_out(self, diagnosis: Diagnosis) -> tuple[list[Cases], Cases]:
        """A mismatch goes to a proven fault that causes it alone, or else to one that it depends on."""
        answers, proven_faults = self.answers, diagnosis.proven_faults
        explained = self.mismatches.theirs & ~diagnosis.unexplained(answers)
        alone = [
            answers.reproduced_by(diagnosis.reading_of([each])) | each.crashes(answers)
            for each in proven_faults
        ]
        needed = [answers.at_odds_with(diagnosis.without(each)) & answers.booleans for each in proven_faults]
        in_turn = [
            answers.reproduced_by(diagnosis.reading_of(proven_faults[: n + 1]))
            for n in range(len(proven_faults))
        ]
        shares, left = [0] * len(proven_faults), explained
        for claims in (map(int.__and__, alone, needed), alone, needed, in_turn):
            for index, claim in enumerate(claims):
                shares[index] |= left & claim
                left &= ~claim
        return shares, self.mismatches.theirs & ~explained

    def _proven(self, proven: ProvenFault, cases: Cases) -> Cluster:
        cluster = self._showing(proven.experiment, cases, proven.title, proven.topic)
        cluster.cause = proven.cause
        if proven.bucket == UNSTABLE:
            cluster.experiment = f"{proven.experiment.remark} No one input gives the same answer each time."
        if cases:
            self._describe(
                cluster, self._terms.shared_by(cases, with_faults(self.dataset.truth, proven.faults))
            )
        return cluster

    def _unexplained(self, cases: Cases, diagnosis: Diagnosis) -> list[Cluster]:
        groups = list(self._groups(cases, diagnosis))
        carried, clusters = self.set_state_apart([found.cases for found in groups])
        if carried:
            groups = list(self._groups(cases & ~carried, diagnosis))
        for found, experiment in zip(groups, _shrink(diagnosis, groups), strict=True):
            cluster = self._showing(experiment, found.cases, f"{UNEXPLAINED}: {found.symptom}", found.topic)
            if not found.cases & ~self.matrix.dirty:
                cluster.blame = Blame.DIRTY_DATA
            self._describe(cluster, found.description or self._terms.shared_by(found.cases))
            clusters.append(cluster)
        return clusters

    def _groups(self, cases: Cases, diagnosis: Diagnosis) -> Iterator[Unexplained]:
        """By error, then by the rule that decides, then by whatever the search finds."""
        yield from (Unexplained(symptom, alike) for symptom, alike in self._odd_symptoms(cases) if alike)
        wrong, opened = cases & self.answers.booleans, diagnosis.open_topics()
        while wrong and (deciding := self._deciding_topic(wrong, diagnosis)):
            topic, alike = deciding
            yield Unexplained(
                f"wrong where {topic.subject} decides", alike, None, topic if topic in opened else None
            )
            wrong &= ~alike
        if wrong:
            for found in group(self._terms.search(wrong), dict.fromkeys(members(wrong), ""), MOST_GROUPS):
                yield Unexplained(self._direction(found.cases), found.cases, found.description)

    def _deciding_topic(self, wrong: Cases, diagnosis: Diagnosis) -> tuple[Topic, Cases] | None:
        """One slip shows on many flags. This finds the rule that most of the mismatches turn on.

        It must be a rule whose probe goes wrong, or an operator on which every one of them turns.
        """
        shares = {topic: wrong & diagnosis.turning_on(topic) for topic in diagnosis.open_topics()}
        if not any(shares.values()) and len(self.by_group(wrong)) > 1:
            shares = {topic: wrong for topic in topics.OPERATORS if not wrong & ~diagnosis.turning_on(topic)}
        found = (pair for pair in shares.items() if pair[1])
        return max(found, key=lambda pair: pair[1].bit_count(), default=None)

    def _odd_symptoms(self, cases: Cases) -> Iterator[tuple[str, Cases]]:
        answers = self.answers
        errors = [(odd.text, cases & some) for odd, some in answers.odd.items() if odd.kind == "error"]
        errors.sort(key=lambda error: -error[1].bit_count())
        yield from ((f"it raises `{text}`", some) for text, some in errors[:MOST_ERRORS])
        yield "it raises other errors", sum(some for _, some in errors[MOST_ERRORS:])
        yield "the answer is not a boolean", cases & answers.of_kind("value")
        yield "no answer came", cases & answers.of_kind("missing")

    def _direction(self, cases: Cases) -> str:
        keys = list(self.by_group(cases))
        where = f" on `{keys[0]}`" if len(keys) == 1 else ""
        if cases & self.answers.true and cases & self.answers.false:
            return f"wrong both ways{where}"
        return f"wrongly {'true' if cases & self.answers.true else 'false'}{where}"

    def _only_probed(self, diagnosis: Diagnosis) -> list[Cluster]:
        wrong = [pair for pair in diagnosis.open_topics().items() if self.replayer.confirmed(pair[1])]
        return [
            self._showing(experiment, 0, f"{UNEXPLAINED}: wrong in a small test of {topic.subject}", topic)
            for topic, experiment in wrong[:MOST_ERRORS]
        ]

    def _showing(
        self, experiment: Experiment, cases: Cases, title: str, topic: Topic | None = None
    ) -> Cluster:
        """A cluster that leads with the experiment if that reproduces, or else with one of its cases."""
        is_steady = self._steady(experiment.answers) >> experiment.at & 1
        shown = self.replayer.confirmed(experiment) if is_steady else None
        cluster = self.cluster(cases, title, ONLY_PROBED)
        if shown:
            cluster.smallest, cluster.experiment = shown, f"{told(shown)} {experiment.remark}".strip()
        if topic:
            cluster.invariant, cluster.question = topic.invariant(self.dataset.spec), topic.question
        if topic in topics.DIRT:
            cluster.blame = Blame.DIRTY_DATA
        return cluster

    def _describe(self, cluster: Cluster, description: Description | None) -> None:
        passed = description.passed if description else self._terms.passing.bit_count()
        cluster.out_of = cluster.count + passed
        if description:
            share = f"They are {cluster.count:,} of the {cluster.out_of:,} such cases."
            cluster.shared = (
                f"In each, {description.text}. {share if passed else 'It gets every such case wrong.'}"
            )
        else:
            cluster.shared = (
                "Nothing simple sets them apart from the others." if passed else "No case is right."
            )

    def _steady(self, answers: Answers) -> Cases:
        """All cases but those that a random rollout decides: a second run may agree on them by chance."""
        matrix, random = answers.matrix, self._random
        return matrix.cases & ~(
            decide(matrix, random) ^ decide(matrix, random, admit_all=True) if random else 0
        )

    def _firsts(self, cases: Cases) -> list[Iterator[int]]:
        """For each flag, the first few of the cases that are its own."""
        return [
            islice(members(cases & self.matrix.of_flags(flag.__eq__)), MOST_TRIED)
            for flag in self.matrix.flags
        ]


def _shrink(diagnosis: Diagnosis, groups: list[Unexplained]) -> list[Experiment]:
    """For each group, the smallest flag on which its first case still goes wrong. It takes one more run."""
    firsts = [next(members(found.cases)) for found in groups]
    cases = map(diagnosis.answers.matrix.case, firsts)
    matrices = [CaseMatrix([user], _parts(flag, group)) for group, (user, flag) in enumerate(cases)]
    tried = diagnosis.replayer.run(matrices) if matrices else []
    return [_smallest_part(diagnosis, *pair) for pair in zip(firsts, tried, strict=True)]


def _smallest_part(diagnosis: Diagnosis, index: int, tried: Answers) -> Experiment:
    truth, answer = diagnosis.dataset.truth, diagnosis.answers.at(index)
    alike = tried.of_kind(answer.kind) if isinstance(answer, NonBoolean) else tried.booleans
    if wrong := alike & diagnosis.unexplained(tried) & tried.at_odds_with(truth):
        return smallest(tried, wrong)
    return Experiment(
        diagnosis.answers, index, "" if tried.silent else "No smaller flag that we tried goes wrong alike."
    )


def _parts(flag: Flag, group: int) -> list[Flag]:
    """The flag with one or two of its rules, each with some of its conditions."""
    chosen = (rules for size in (1, 2) for rules in combinations(flag.rules, size))
    parts = (part for rules in chosen for part in product(*map(_trimmed, rules)))
    return [
        replace(flag, key=f"{flag.key}_part_{group}_{number}", rules=rules)
        for number, rules in enumerate(parts)
    ]


def _trimmed(rule: Rule) -> Iterator[Rule]:
    for size in range(min(1, len(rule.conditions)), len(rule.conditions) + 1):
        yield from (replace(rule, conditions=kept) for kept in combinations(rule.conditions, size))
