"""Splits mismatches into groups by what they share, and makes each group a cluster of the report."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from dataclasses import dataclass
from typing import Any, Generic

from grading.diagnosis.case_sets import Cases, members, set_of
from grading.diagnosis.replay import EXAMPLES, C, Replayer
from grading.diagnosis.search import Description, Search
from grading.report.checks import Check, Status
from grading.report.oracle import Blame, Cluster, Example

KEPT_FOR_LEFTOVERS = 2  # groups, for the mismatches that fit no description
LEADING_SYMPTOMS = 3
INDEPENDENT = "independent-answers"
UNCONFIRMED = "No example is shown, as none was confirmed in a fresh process."


@dataclass(frozen=True)
class Group:
    cases: Cases
    description: Description | None = None  # true of every one of them


def group(search: Search, symptoms: dict[int, str], room: int) -> list[Group]:
    """Splits failing cases into at most `room` groups: by description first, and what is left by symptom.

    `symptoms` says how each case went wrong, by its index.
    """
    rest, described = dict(symptoms), dict[str, Group]()
    most_described = room - KEPT_FOR_LEFTOVERS
    while rest and len(described) < most_described:
        parts = list(map(set, _by_symptom(rest)[:LEADING_SYMPTOMS]))
        is_last = len(described) == most_described - 1
        if not (description := search.best(set(rest), parts if len(parts) > 1 else (), is_last=is_last)):
            break
        inside = _described_by(description, rest, search.passing.bit_count())
        earlier = described.get(description.text, Group(0, description))
        described[description.text] = Group(earlier.cases | set_of(inside), earlier.description)
        for index in inside:
            del rest[index]
    left, last = _by_symptom(rest), room - len(described) - 1
    if len(left) > last:
        left[last:] = [[index for alike in left[last:] for index in alike]]
    return [*described.values(), *(Group(set_of(alike)) for alike in left)]


def _by_symptom(symptoms: dict[int, str]) -> list[list[int]]:
    """The indexes that have each symptom, the commonest first."""
    alike = defaultdict(list)
    for index, symptom in symptoms.items():
        alike[symptom].append(index)
    return sorted(alike.values(), key=len, reverse=True)


def _described_by(description: Description, symptoms: dict[int, str], passing: int) -> list[int]:
    """The failures that fit, less those whose symptom is about as common elsewhere: that is another bug."""
    fitting = list(members(description.cases & set_of(symptoms)))
    if not description.passed:
        return fitting
    inside = Counter(map(symptoms.__getitem__, fitting))
    outside = Counter(symptoms.values()) - inside
    within = description.failed + description.passed
    beyond = len(symptoms) + passing - within
    own = {symptom for symptom, count in inside.items() if count * beyond > 2 * outside[symptom] * within}
    own.add(inside.most_common(1)[0][0])
    return [index for index in fitting if symptoms[index] in own]


class Clustering(ABC, Generic[C]):
    """Gives clusters their confirmed examples. A stage adds its proven causes and its own words."""

    def __init__(self, replayer: Replayer[C, Any, Any]) -> None:
        self.replayer = replayer
        self.state_check: Check | None = None  # set once answers are seen to depend on other calls

    @abstractmethod
    def case(self, index: int) -> C: ...

    @abstractmethod
    def likely_examples(self, cases: Cases) -> list[int]:
        """A few of the cases, the clearest to a reader first."""

    @abstractmethod
    def earliest(self, cases: Cases) -> list[int]:
        """The few of the cases before which the program had been asked least."""

    @abstractmethod
    def told(self, example: Example) -> str:
        """The input, and the expected and actual answers, in sentences."""

    @abstractmethod
    def by_group(self, cases: Cases) -> dict[str, int]:
        """How many of the cases fall in each row of the heat map."""

    def cluster(
        self, cases: Cases, title: str, shared: str, examples: list[Example] | None = None
    ) -> Cluster:
        """A cluster with no cause. Its examples are found and confirmed here, unless they are given."""
        if examples is None:
            examples = self.replayer.examples(map(self.case, self.likely_examples(cases)))
        smallest = next(iter(examples), None)
        return Cluster(
            cause=None,
            blame=Blame.EVALUATOR,
            count=cases.bit_count(),
            title=title,
            shared=shared,
            invariant="",
            experiment=self.told(smallest) if smallest else UNCONFIRMED,
            examples=examples,
            smallest=smallest,
            question="What does your code do with this example, step by step?" if smallest else None,
            by_group=self.by_group(cases),
        )

    def set_state_apart(self, groups: list[Cases]) -> tuple[Cases, list[Cluster]]:
        """Finds the mismatches that get another answer when asked alone. Returns them, and their cluster.

        A few of each group are asked. If none of those reproduces, they speak for the whole group.
        """
        carried, differing = 0, list[int]()
        for cases in groups:
            tried = self.likely_examples(cases)[:EXAMPLES]
            seen = [index for index in tried if self.replayer.differs_alone(self.case(index))]
            is_whole = seen and not any(self.replayer.confirmed(self.case(index)) for index in tried)
            carried |= cases if is_whole else set_of(seen)
            differing += seen
        return carried, [self._state_cluster(carried, differing)] if carried else []

    def _state_cluster(self, cases: Cases, differing: list[int]) -> Cluster:
        early = map(self.case, dict.fromkeys([*self.earliest(cases), *differing]))
        examples = self.replayer.sequences(filter(self.replayer.differs_alone, early))
        shared = f"Asked alone in a fresh process, {len(differing)} of them got another answer."
        cluster = self.cluster(cases, "The answer depends on earlier calls", shared, examples)
        cluster.invariant = "An answer follows from its own input, whatever was asked before."
        cluster.question = "What does your code keep from one call to the next, and what is that keyed on?"
        if examples:
            summary = f"{cluster.title}. {examples[0].history}"
            self.state_check = Check(INDEPENDENT, Status.FAIL, summary, question=cluster.question)
        else:
            cluster.title = "Unexplained: the answer differs when the case is asked alone"
            cluster.experiment = (
                "No short sequence of calls was found that gives the wrong answer every time."
            )
            self.state_check = Check(INDEPENDENT, Status.INCONCLUSIVE, f"{shared} {cluster.experiment}")
        return cluster
