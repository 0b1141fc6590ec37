"""Puts every mismatch into exactly one cluster, and words each cluster for a reader."""

from collections import Counter
from collections.abc import Callable, Iterator
from heapq import nsmallest
from itertools import islice
from typing import Any

import msgspec
from msgspec import UNSET

from grading.diagnosis.case_sets import Cases, members, set_of
from grading.diagnosis.clusters import Clustering, Group, group
from grading.diagnosis.replay import EXAMPLES, MOST_TRIED, Replayer
from grading.diagnosis.search import Description, Search
from grading.errors import OutOfTime
from grading.packet.tables import OracleSpec
from grading.report.oracle import Call, Cluster, Difference, Example
from grading.stages.oracle.cases import Case
from grading.stages.oracle.compare import same, shown
from grading.stages.oracle.known_faults import KnownFault
from grading.stages.oracle.program import HUNG
from grading.stages.oracle.protocol import Failure, Trouble
from grading.stages.oracle.symptoms import Mismatch, diff
from grading.stages.oracle.terms import search_among
from grading.text import counted, listed, shortened

MAX_SHOWN_BYTES = 4_000
MOST_HEAT_MAP_ROWS = 12
MOST_CLUSTERS, LEAST_ROOM = 10, 4
FEW = 3  # failures with nothing in common, which are then shown one by one
NOTHING_SHARED = "Nothing found in their tags or inputs tells them from the cases that pass."


class CaseReplayer(Replayer[Mismatch, Mismatch, int]):
    """An answer comes in a copy of its mismatch, as null is an answer. Company is places in a batch."""

    def __init__(
        self,
        answer_afresh: Callable[[list[Case], Case], Any],
        batches: dict[str, list[Case]],
        spec: OracleSpec,
    ) -> None:
        super().__init__()
        self._answer_afresh, self._batches, self._spec = answer_afresh, batches, spec

    def ask(self, case: Mismatch, company: list[int]) -> Mismatch | None:
        if case.answer == HUNG and not company:  # it was only called that after it had hung alone
            return case
        try:
            answer = self._answer_afresh(self._cases(case, company), case.case)
        except OutOfTime:
            return None
        return msgspec.structs.replace(case, answer=answer)

    def key(self, case: Mismatch) -> int:
        return case.index

    def is_as_seen(self, case: Mismatch, answer: Mismatch) -> bool:
        if case.trouble or answer.trouble:
            return case.trouble is answer.trouble and (case.answer == HUNG) == (answer.answer == HUNG)
        is_right = same(case.case.expected, answer.answer, self._spec.tolerance)
        return not is_right and same(case.answer, answer.answer, self._spec.tolerance)

    def is_value(self, answer: Mismatch) -> bool:
        return not answer.trouble

    def companies(self, case: Mismatch) -> Iterator[list[int]]:
        batch, place = self._place(case)
        yield from (list(range(place)), [other for other in range(len(batch)) if other != place])

    def calls(self, case: Mismatch, company: list[int]) -> list[Call]:
        return [Call(str(each.id), bounded(each.input)) for each in self._cases(case, company)]

    def example(self, case: Mismatch, answer: Mismatch) -> Example:
        asked = case.case
        example = Example(str(asked.id), bounded(asked.expected), input=bounded(asked.input))
        if isinstance(answer.answer, Failure):
            example.error = answer.answer.message
        else:
            example.actual = bounded(answer.answer)
            example.diff = [
                Difference(found.path, bounded(found.expected), bounded(found.actual))
                for found in diff(asked.expected, answer.answer, self._spec.tolerance)
            ]
        return example

    def _place(self, case: Mismatch) -> tuple[list[Case], int]:
        batch = self._batches[str(case.case.id)]
        return batch, next(place for place, other in enumerate(batch) if other is case.case)

    def _cases(self, case: Mismatch, company: list[int]) -> list[Case]:
        if not company:
            return [case.case]
        batch, place = self._place(case)
        return [batch[at] for at in sorted([place, *company])]


class OracleClustering(Clustering[Mismatch]):
    def __init__(
        self, cases: list[Case], mismatches: list[Mismatch], spec: OracleSpec, replayer: CaseReplayer
    ) -> None:
        """The mismatches include the cases that were never reached, which go into no cluster."""
        super().__init__(replayer)
        self.cases, self.spec = cases, spec
        self.mismatches = {mismatch.index: mismatch for mismatch in mismatches}
        self.tag, self.rows = heat_map_tag(cases)

    def clusters(self, faults: list[KnownFault]) -> list[Cluster]:
        """Largest first."""
        named = {mismatch.index for fault in faults for mismatch in fault.mismatches}
        unnamed = [mismatch for index, mismatch in self.mismatches.items() if index not in named]
        clusters = list(map(self._named, faults))
        if unstable := [one.index for one in unnamed if one.trouble is Trouble.UNSTABLE]:
            clusters.append(self._unstable(set_of(unstable)))
        if symptoms := {one.index: one.symptom for one in unnamed if one.is_comparable}:
            clusters += self._unexplained(symptoms, max(MOST_CLUSTERS - len(clusters), LEAST_ROOM))
        for cluster in clusters:
            cluster.out_of = cluster.out_of or len(self.cases)
        return sorted(clusters, key=lambda cluster: -cluster.count)

    def case(self, index: int) -> Mismatch:
        return self.mismatches[index]

    def likely_examples(self, cases: Cases) -> list[int]:
        return nsmallest(
            MOST_TRIED, members(cases), key=lambda at: len(msgspec.json.encode(self.cases[at].input))
        )

    def earliest(self, cases: Cases) -> list[int]:
        return list(islice(members(cases), MOST_TRIED))

    def told(self, example: Example) -> str:
        given = f"Given `{shown(example.input, 300)}`, the answer should be `{shown(example.expected, 200)}`."
        outcome = example.error or f"the program answers `{shown(example.actual, 200)}`"
        return f"{given} {example.history or _sentence(outcome)}"

    def by_group(self, cases: Cases) -> dict[str, int]:
        return heat_map_column(self.cases, self.tag, cases)

    def _named(self, fault: KnownFault) -> Cluster:
        cases = set_of([mismatch.index for mismatch in fault.mismatches])
        failed = counted(fault.sample_failed, "case")
        shared = (
            f"The sample {fault.sample.name} has this fault and fails {failed}. "
            f"This submission fails all of them, and these in exactly the same way. {self._symptoms(cases)}"
        )
        cluster = self.cluster(cases, fault.sample.title, shared)
        cluster.cause, cluster.out_of = fault.sample.causes[0], fault.sample_failed
        if notes := self.spec.causes.get(cluster.cause):
            cluster.invariant, cluster.question = notes.invariant, notes.question or cluster.question
        return cluster

    def _unstable(self, cases: Cases) -> Cluster:
        shared = "Two runs on the same input gave different answers. Neither counts, even if one was right."
        # These claim no one answer: each gives what both runs said.
        examples = [self.replayer.example(one, one) for one in map(self.case, self.likely_examples(cases))]
        cluster = self.cluster(
            cases, "Unstable: the answer differs between two runs", shared, examples[:EXAMPLES]
        )
        cluster.invariant = "The same input always gives the same answer."
        cluster.question = "What in your program could differ from one run to the next?"
        return cluster

    def _unexplained(self, symptoms: dict[int, str], room: int) -> list[Cluster]:
        passing = [index for index in range(len(self.cases)) if index not in self.mismatches]
        search = search_among(self.cases, passing, set(symptoms))
        groups = list(self._few_apart(group(search, symptoms, room), room))
        carried, clusters = self.set_state_apart([found.cases for found in groups])
        rest = (
            Group(found.cases & ~carried, found.description) for found in groups if found.cases & ~carried
        )
        return [*(self._described(found, search) for found in rest), *clusters]

    def _few_apart(self, groups: list[Group], room: int) -> Iterator[Group]:
        """A few wrong answers with no description make no pattern, so each stands alone if there is room."""
        spare = room - len(groups)
        for found in groups:
            size, first = found.cases.bit_count(), self.case(next(members(found.cases)))
            if found.description or first.trouble or size > min(FEW, spare + 1):
                yield found
            else:
                spare -= size - 1
                yield from (Group(1 << index) for index in members(found.cases))

    def _described(self, found: Group, search: Search) -> Cluster:
        count, first = found.cases.bit_count(), self.case(next(members(found.cases)))
        symptoms, out_of = self._symptoms(found.cases), 0
        if description := found.description:
            out_of = description.cases.bit_count()
            title = f"{'One case' if count == 1 else 'Cases'} where {description.text}"
            fates = _fates(count, description)
            shared = f"Of {counted(out_of, 'case')} where {description.text}, {fates}. {symptoms}"
        elif count == 1:
            out_of, (title, shared) = 1, _lone_failure(first, search.rarities(first.index))
        else:
            is_alike = all(self.case(index).symptom == first.symptom for index in members(found.cases))
            title = _sentence(first.symptom)[:-1] if is_alike else "Other mismatches"
            shared = f"{NOTHING_SHARED if search.passing else 'No case passes.'} {symptoms}"
        return msgspec.structs.replace(self.cluster(found.cases, title, shared), out_of=out_of)

    def _symptoms(self, cases: Cases) -> str:
        counts = Counter(self.case(index).symptom for index in members(cases)).most_common()
        if len(counts) == 1:
            return _sentence(("in each, " if cases.bit_count() > 1 else "") + counts[0][0])
        parts = [f"in {count:,}, {symptom}" for symptom, count in counts[:3]]
        if others := sum(count for _, count in counts[3:]):
            parts.append(f"{others:,} more differ in other ways")
        return _sentence("; ".join(parts))


def _lone_failure(mismatch: Mismatch, rarities: list[Description]) -> tuple[str, str]:
    """A title, and a sentence on what is rare in the case."""
    title, shared = (
        f"Only case {shortened(str(mismatch.case.id), 60)}",
        "It fits no pattern with other failures.",
    )
    if rarities:
        title += f" ({', '.join(rare.value for rare in rarities)})"
        hints = (f"{rare.text} (as in {counted(rare.passed, 'passing case')})" for rare in rarities)
        shared += f" What is rarest in it: {'; '.join(hints)}."
    return f"{title}: {mismatch.symptom}", shared


def _fates(count: int, description: Description) -> str:
    parts, passed = [counted(count, "fails", "fail")], description.passed
    if elsewhere := description.cases.bit_count() - passed - count:
        parts.append(f"{counted(elsewhere, 'more is', 'more are')} in another cluster")
    return listed([*parts, counted(passed, "passes", "pass") if passed else "none passes"])


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."


def bounded(value: Any) -> Any:
    if value is UNSET or len(msgspec.json.encode(value)) <= MAX_SHOWN_BYTES:
        return value
    return shown(value, MAX_SHOWN_BYTES)


def heat_map_tag(cases: list[Case]) -> tuple[str | None, list[str]]:
    """The first case's first tag with few enough values to be the heat map's rows."""
    for name in cases[0].tags if isinstance(cases[0].tags, dict) else ():
        if 1 < len(values := dict.fromkeys(_tag(case, name) for case in cases)) <= MOST_HEAT_MAP_ROWS:
            return name, list(values)
    return None, []


def heat_map_column(cases: list[Case], tag: str | None, chosen: Cases) -> dict[str, int]:
    return dict(Counter(_tag(cases[index], tag) for index in members(chosen))) if tag else {}


def _tag(case: Case, name: str) -> str:
    return str(case.tags.get(name, "none")) if isinstance(case.tags, dict) else "none"
