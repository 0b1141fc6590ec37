"""Puts every mismatch in exactly one cluster."""

from collections.abc import Iterator
from functools import cached_property
from itertools import chain, islice, zip_longest
from typing import NamedTuple

from grading.checks import Check
from grading.diagnosis.replay import MOST_TRIED, UNCONFIRMED, carried_over, word_as_state
from grading.flags import topics
from grading.flags.answers import Answers
from grading.flags.board import Cases, members, union
from grading.flags.dataset import Dataset
from grading.flags.describe import Describer, Description
from grading.flags.diagnosis import Diagnosis, Finding
from grading.flags.experiment import Experiment, FlagReplayer, cut_to_what_is_read, told
from grading.flags.faults import MEMORISED, with_faults
from grading.flags.reference import UNSTABLE, Reading, decide
from grading.flags.shrink import shrink
from grading.flags.topics import Topic
from grading.oracle.evidence import Blame, Cluster, Example

MOST_ERRORS = 4  # kinds of error that get a cluster of their own
UNEXPLAINED = "Unexplained"
ONLY_PROBED = "No decision in the data shows it, or another fault hides it there. A probe does."
UNPROVEN = "Unknown, as no cause is proven. The experiment shows what should have happened."
WALK_THROUGH = "Here is an input that your code gets wrong. What does it do with it, line by line?"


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


class Group(NamedTuple):
    """Mismatches that no proven fault explains, and that go wrong alike."""

    symptom: str
    description: Description
    topic: Topic | None = None  # the rule that they turn on, where a probe of it goes wrong too


class Clustering:
    def __init__(self, mismatches: Mismatches, replayer: FlagReplayer) -> None:
        self.mismatches, self.replayer = mismatches, replayer
        self.dataset, self.answers, self.board = (
            mismatches.dataset,
            mismatches.answers,
            mismatches.dataset.board,
        )
        self.state_check: Check | None = None  # set once answers are seen to depend on other calls
        self._random: Reading | None = None  # their reading, if its rollouts differ in each process

    def stale(self) -> list[Cluster]:
        if not self.mismatches.stale:
            return []
        cluster = self._cluster(self.mismatches.stale, None, "Out-of-date published answers")
        cluster.blame = Blame.STALE_ORACLE
        cluster.shared = "Each user's country and plan were blanked after the published decisions were made."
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
        title = "The published decisions are looked up"
        cluster = self._cluster(self.mismatches.theirs, MEMORISED, title, experiment)
        cluster.shared = "Each is for a user who is not in the published decisions."
        cluster.invariant = "An answer follows from the flag's rules and the user's attributes."
        cluster.question = "Where does your answer come from for a user who signed up today?"
        return cluster

    def diagnosed(self, diagnosis: Diagnosis) -> list[Cluster]:
        """Largest first."""
        self._random = diagnosis.reading if diagnosis.reading.bucket == UNSTABLE else None
        shares, left = self._share_out(diagnosis)
        clusters = self._unexplained(left, diagnosis) if left else self._only_probed(diagnosis)
        proven = [self._proven(*pair) for pair in zip(diagnosis.findings, shares, strict=True)]
        return sorted(proven + clusters, key=lambda cluster: -cluster.count)

    @cached_property
    def _describer(self) -> Describer:
        return Describer(self.dataset)

    def _share_out(self, diagnosis: Diagnosis) -> tuple[list[Cases], Cases]:
        """A mismatch goes to a finding that causes it alone, or else to one that it depends on."""
        answers, findings = self.answers, diagnosis.findings
        explained = self.mismatches.theirs & ~diagnosis.unexplained(answers)
        alone = [
            answers.reproduced_by(diagnosis.reading_of([each])) | each.crashes(answers) for each in findings
        ]
        needed = [answers.at_odds_with(diagnosis.without(each)) & answers.booleans for each in findings]
        in_turn = [
            answers.reproduced_by(diagnosis.reading_of(findings[: n + 1])) for n in range(len(findings))
        ]
        shares, left = [0] * len(findings), explained
        for claims in (map(int.__and__, alone, needed), alone, needed, in_turn):
            for index, claim in enumerate(claims):
                shares[index] |= left & claim
                left &= ~claim
        return shares, self.mismatches.theirs & ~explained

    def _proven(self, finding: Finding, cases: Cases) -> Cluster:
        cluster = self._cluster(cases, finding.cause, finding.title, finding.experiment)
        if finding.bucket == UNSTABLE:
            cluster.experiment = f"{finding.experiment.remark} No one input gives the same answer each time."
        self._relate(cluster, finding.topic)
        if cases:
            reading = with_faults(self.dataset.truth, finding.faults)
            _describe(cluster, self._describer.describe(cases, self._among(cases), reading))
        return cluster

    def _unexplained(self, cases: Cases, diagnosis: Diagnosis) -> list[Cluster]:
        groups = list(self._groups(cases, diagnosis))
        carried, differing = 0, list[Experiment]()
        for group in groups:
            seen, is_whole = carried_over(self.replayer, self._candidates(group.description.cases))
            carried |= group.description.cases if is_whole else union(1 << case.at for case in seen)
            differing += seen
        clusters = [self._carried_over(carried, differing)] if carried else []
        if carried:
            groups = list(self._groups(cases & ~carried, diagnosis))
        experiments = shrink(diagnosis, [group.description.cases for group in groups])
        for (symptom, description, topic), experiment in zip(groups, experiments, strict=True):
            cluster = self._cluster(description.cases, None, f"{UNEXPLAINED}: {symptom}", experiment)
            if topic:
                self._relate(cluster, topic)
            if not description.cases & ~self.board.dirty:
                cluster.blame = Blame.DIRTY_DATA
            _describe(cluster, description)
            clusters.append(cluster)
        return clusters

    def _carried_over(self, cases: Cases, differing: list[Experiment]) -> Cluster:
        """The earliest users make the best examples, as the least was asked before them."""
        columns = enumerate(self.board.columns(cases))
        early = sorted((user, flag) for flag, users in columns for user in islice(members(users), MOST_TRIED))
        tried = (Experiment(self.answers, flag * len(self.board.users) + user) for user, flag in early)
        examples = self.replayer.sequences(
            filter(self.replayer.differs_alone, chain(islice(tried, MOST_TRIED), differing))
        )
        cluster = self._showing(cases, None, "", examples, next(iter(examples), None))
        self.state_check = word_as_state(cluster, len(differing))
        if examples:
            cluster.experiment = told(examples[0])
        return cluster

    def _groups(self, cases: Cases, diagnosis: Diagnosis) -> Iterator[Group]:
        for symptom, alike in self._odd_symptoms(cases):
            if alike:
                yield Group(symptom, self._describer.describe(alike, self._among(alike)))
        wrong, opened = cases & self.answers.booleans, diagnosis.open_topics()
        while wrong and (found := self._deciding_topic(wrong, diagnosis)):
            topic, alike = found
            description = self._describer.describe(alike, self._among(alike))
            yield Group(
                f"wrong where {topic.subject} decides", description, topic if topic in opened else None
            )
            wrong &= ~alike
        for description in self._describer.group(wrong, self._among(wrong)) if wrong else []:
            yield Group(self._direction(description.cases), description)

    def _deciding_topic(self, wrong: Cases, diagnosis: Diagnosis) -> tuple[Topic, Cases] | None:
        """One slip shows on many flags. This finds the rule that most of the mismatches turn on.

        It must be a rule whose probe goes wrong, or an operator on which every one of them turns.
        """
        shares = {topic: wrong & diagnosis.turning_on(topic) for topic in diagnosis.open_topics()}
        if not any(shares.values()) and len(self._by_flag(wrong)) > 1:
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
        keys = list(self._by_flag(cases))
        where = f" on `{keys[0]}`" if len(keys) == 1 else ""
        if cases & self.answers.true and cases & self.answers.false:
            return f"wrong both ways{where}"
        return f"wrongly {'true' if cases & self.answers.true else 'false'}{where}"

    def _only_probed(self, diagnosis: Diagnosis) -> list[Cluster]:
        clusters = []
        for topic, experiment in diagnosis.open_topics().items():
            if self.replayer.confirmed(experiment):
                clusters.append(self._cluster(0, None, f"{UNEXPLAINED}: a probe goes wrong", experiment))
                self._relate(clusters[-1], topic)
        return clusters[:MOST_ERRORS]

    def _among(self, cases: Cases) -> Cases:
        """What a description must set the cases apart from. Other clusters say nothing either way."""
        return cases | self.answers.asked & ~self.mismatches.all & ~self.dataset.stale

    def _relate(self, cluster: Cluster, topic: Topic) -> None:
        cluster.invariant, cluster.question = topic.invariant(self.dataset.spec), topic.question
        if topic in topics.DIRT:
            cluster.blame = Blame.DIRTY_DATA

    def _cluster(
        self, cases: Cases, cause: str | None, title: str, experiment: Experiment | None = None
    ) -> Cluster:
        """Shows the experiment if it reproduces, and otherwise one of the cases that does."""
        is_steady = experiment and self._steady(experiment.answers) >> experiment.at & 1
        shown = self.replayer.confirmed(experiment) if experiment and is_steady else None
        examples = self.replayer.examples(self._candidates(cases))
        cluster = self._showing(cases, cause, title, examples, shown or next(iter(examples), None))
        if shown and experiment:
            cluster.experiment = f"{cluster.experiment} {experiment.remark}".strip()
        return cluster

    def _showing(
        self, cases: Cases, cause: str | None, title: str, examples: list[Example], smallest: Example | None
    ) -> Cluster:
        return Cluster(
            cause=cause,
            blame=Blame.EVALUATOR,
            count=cases.bit_count(),
            title=title,
            shared=ONLY_PROBED,
            invariant=UNPROVEN,
            experiment=told(smallest) if smallest else UNCONFIRMED,
            examples=list(map(cut_to_what_is_read, examples)),
            smallest=smallest,
            question=WALK_THROUGH if smallest else None,
            by_group=self._by_flag(cases),
        )

    def _steady(self, answers: Answers) -> Cases:
        """All cases but those that a random rollout decides: a second run may agree on them by chance."""
        board = answers.board
        left_to_chance = self._random and decide(board, self._random) ^ decide(
            board, self._random, lucky=True
        )
        return board.cases & ~(left_to_chance or 0)

    def _candidates(self, cases: Cases) -> list[Experiment]:
        """Published ones first, as the candidate could have seen those, and from different flags."""
        cases &= self._steady(self.answers)
        columns = [self.board.of_flags(flag.__eq__) for flag in self.board.flags]
        by_turns = (
            chain(*zip_longest(*(islice(members(cases & part & column), MOST_TRIED) for column in columns)))
            for part in (self.dataset.published, self.dataset.sealed)
        )
        indexes = (at for at in chain.from_iterable(by_turns) if at is not None)
        return [Experiment(self.answers, at) for at in islice(indexes, MOST_TRIED)]

    def _by_flag(self, cases: Cases) -> dict[str, int]:
        columns = zip(self.board.flags, self.board.columns(cases), strict=True)
        return {flag.key: users.bit_count() for flag, users in columns if users}


def _describe(cluster: Cluster, description: Description) -> None:
    cluster.shared, cluster.out_of = description.words, description.fitting.bit_count()
