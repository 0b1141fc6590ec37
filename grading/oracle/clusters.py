"""Puts every mismatch into exactly one cluster, and words each cluster for a reader."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from heapq import nsmallest
from typing import Any

import msgspec
from msgspec import UNSET

from grading.checks import Check
from grading.diagnosis.replay import EXAMPLES, MOST_TRIED, UNCONFIRMED, Replayer, carried_over, word_as_state
from grading.errors import OutOfTime
from grading.oracle.cases import Case
from grading.oracle.compare import same, shown
from grading.oracle.evidence import Blame, Call, Cluster, Difference, Example
from grading.oracle.grouping import MAX_GROUPS, Group, by_symptom, group
from grading.oracle.lending import Loan
from grading.oracle.program import HUNG
from grading.oracle.protocol import Failure, Trouble
from grading.oracle.search import Description
from grading.oracle.spec import OracleSpec
from grading.oracle.symptoms import Mismatch, diff
from grading.text import counted, listed, shortened

MAX_SHOWN_BYTES = 4_000
MOST_HEAT_MAP_ROWS = 12
LEAST_ROOM = 4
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
        return [Call(str(each.id), _bounded(each.input)) for each in self._cases(case, company)]

    def example(self, case: Mismatch, answer: Mismatch) -> Example:
        asked = case.case
        example = Example(str(asked.id), _bounded(asked.expected), input=_bounded(asked.input))
        if isinstance(answer.answer, Failure):
            example.error = answer.answer.message
        else:
            example.actual = _bounded(answer.answer)
            example.diff = [
                Difference(found.path, _bounded(found.expected), _bounded(found.actual))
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


class Clustering:
    def __init__(
        self, cases: list[Case], mismatches: list[Mismatch], spec: OracleSpec, replayer: CaseReplayer
    ) -> None:
        """The mismatches include the cases that were never reached, which go into no cluster."""
        self.cases = cases
        self.mismatches = mismatches
        self.spec = spec
        self.replayer = replayer
        self.state_check: Check | None = None  # set once answers are seen to depend on other calls
        self.tag, self.rows = _heat_map_tag(cases)

    def clusters(self, loans: list[Loan]) -> list[Cluster]:
        named = {mismatch.index for loan in loans for mismatch in loan.mismatches}
        unnamed = [mismatch for mismatch in self.mismatches if mismatch.index not in named]
        clusters = [self._named(loan) for loan in loans]
        if unstable := [mismatch for mismatch in unnamed if mismatch.trouble is Trouble.UNSTABLE]:
            clusters.append(self._unstable(unstable))
        judged = [one for one in unnamed if one.trouble not in (Trouble.UNSTABLE, Trouble.UNREACHED)]
        failing = {mismatch.index for mismatch in self.mismatches}
        passing = [index for index in range(len(self.cases)) if index not in failing]
        groups = group(self.cases, passing, judged, max(MAX_GROUPS - len(clusters), LEAST_ROOM))
        return sorted([*clusters, *self._of_groups(groups)], key=lambda cluster: -cluster.count)

    def _of_groups(self, groups: list[Group]) -> Iterator[Cluster]:
        """What their inputs share means nothing for mismatches that come from other calls."""
        carried, differing = list[Mismatch](), 0
        for found in groups:
            seen, is_whole = carried_over(self.replayer, _smallest(found.mismatches))
            carried += found.mismatches if is_whole else seen
            differing += len(seen)
            if not is_whole:
                yield self._unexplained(
                    replace(found, mismatches=[m for m in found.mismatches if m not in seen])
                )
        if carried:
            early = nsmallest(MOST_TRIED, carried, key=lambda mismatch: mismatch.index)
            examples = self.replayer.sequences(filter(self.replayer.differs_alone, early))
            cluster = self._cluster(carried, "", "", examples=examples)
            self.state_check = word_as_state(cluster, differing)
            yield cluster

    def _named(self, loan: Loan) -> Cluster:
        cause = loan.sample.causes[0]
        shared = (
            f"The sample {loan.sample.name} has this fault and fails {counted(loan.sample_failed, 'case')}. "
            "This submission fails all of them, and these in exactly the same way. "
            + _symptoms(loan.mismatches)
        )
        cluster = self._cluster(loan.mismatches, loan.sample.title, shared, loan.sample_failed)
        cluster.cause = cause
        if notes := self.spec.causes.get(cause):
            cluster.invariant, cluster.question = notes.invariant, notes.question or cluster.question
        return cluster

    def _unstable(self, mismatches: list[Mismatch]) -> Cluster:
        shared = "Two runs on the same input gave different answers. Neither counts, even if one was right."
        # These claim no one answer: each gives what both runs said.
        examples = [self.replayer.example(one, one) for one in _smallest(mismatches)[:EXAMPLES]]
        title = "Unstable: the answer differs between two runs"
        cluster = self._cluster(mismatches, title, shared, examples=examples)
        cluster.invariant = "The same input always gives the same answer."
        cluster.question = "What in your program could differ from one run to the next?"
        return cluster

    def _unexplained(self, found: Group) -> Cluster:
        mismatches, symptom = found.mismatches, found.mismatches[0].symptom
        if found.trait:
            title = f"{'One case' if len(mismatches) == 1 else 'Cases'} where {found.trait}"
            shared = f"Of {counted(found.fitting, 'case')} where {found.trait}, {_fates(found)}."
        elif len(mismatches) == 1:
            return self._alone(mismatches[0], found.rarities)
        else:
            title = _sentence(symptom)[:-1] if len(by_symptom(mismatches)) == 1 else "Other mismatches"
            shared = NOTHING_SHARED if len(self.mismatches) < len(self.cases) else "No case passes."
        return self._cluster(mismatches, title, f"{shared} {_symptoms(mismatches)}", found.fitting)

    def _alone(self, mismatch: Mismatch, rarities: Sequence[Description]) -> Cluster:
        title = f"Only case {shortened(str(mismatch.case.id), 60)}"
        shared = "It fits no pattern with other failures."
        if rarities:
            title += f" ({', '.join(rare.value for rare in rarities)})"
            hints = (f"{rare.text} ({_passes(rare.passed)})" for rare in rarities)
            shared += f" What is rarest in it: {'; '.join(hints)}."
        return self._cluster([mismatch], f"{title}: {mismatch.symptom}", shared, out_of=1)

    def _cluster(
        self,
        mismatches: list[Mismatch],
        title: str,
        shared: str,
        out_of: int = 0,
        examples: list[Example] | None = None,
    ) -> Cluster:
        if examples is None:
            examples = self.replayer.examples(_smallest(mismatches))
        smallest = next(iter(examples), None)
        rows = Counter(_tag(mismatch.case, self.tag) for mismatch in mismatches) if self.tag else Counter()
        return Cluster(
            cause=None,
            blame=Blame.EVALUATOR,
            count=len(mismatches),
            title=title,
            shared=shared,
            invariant="",
            experiment=_experiment(smallest) if smallest else UNCONFIRMED,
            examples=examples,
            smallest=smallest,
            question=f"What does your program do with the input of case {smallest.id}, step by step?"
            if smallest
            else None,
            out_of=out_of or len(self.cases),
            by_group=dict(rows),
        )


def _smallest(mismatches: list[Mismatch]) -> list[Mismatch]:
    return nsmallest(MOST_TRIED, mismatches, key=lambda one: len(msgspec.json.encode(one.case.input)))


def _passes(count: int) -> str:
    return (
        f"as in {counted(count, 'case that passes', 'cases that pass')}"
        if count
        else "in no case that passes"
    )


def _fates(found: Group) -> str:
    count = len(found.mismatches)
    parts = [f"{count:,} {'fails' if count == 1 else 'fail'}"]
    if elsewhere := found.fitting - found.passed - count:
        parts.append(f"{elsewhere:,} more {'is' if elsewhere == 1 else 'are'} in another cluster")
    parts.append(
        f"{found.passed:,} {'passes' if found.passed == 1 else 'pass'}" if found.passed else "none passes"
    )
    return listed(parts)


def _symptoms(mismatches: list[Mismatch]) -> str:
    groups = by_symptom(mismatches)
    if len(groups) == 1:
        return _sentence(("in each, " if len(mismatches) > 1 else "") + mismatches[0].symptom)
    parts = [f"in {len(alike):,}, {alike[0].symptom}" for alike in groups[:3]]
    if others := sum(map(len, groups[3:])):
        parts.append(f"{others:,} more differ in other ways")
    return _sentence("; ".join(parts))


def _experiment(example: Example) -> str:
    given = f"Given `{shown(example.input, 300)}`, the answer should be `{shown(example.expected, 200)}`."
    if example.sequence:
        return f"{given} {example.history}"
    if example.error:
        return f"{given} {_sentence(example.error)}"
    return f"{given} The program answers `{shown(example.actual, 200)}`."


def _sentence(text: str) -> str:
    return f"{text[:1].upper()}{text[1:].rstrip('.')}."


def _bounded(value: Any) -> Any:
    if value is UNSET or len(msgspec.json.encode(value)) <= MAX_SHOWN_BYTES:
        return value
    return shown(value, MAX_SHOWN_BYTES)


def _heat_map_tag(cases: list[Case]) -> tuple[str | None, list[str]]:
    """The first case's first tag with few enough values to be the heat map's rows."""
    for name in cases[0].tags if isinstance(cases[0].tags, dict) else ():
        if 1 < len(values := dict.fromkeys(_tag(case, name) for case in cases)) <= MOST_HEAT_MAP_ROWS:
            return name, list(values)
    return None, []


def _tag(case: Case, name: str) -> str:
    return str(case.tags.get(name, "none")) if isinstance(case.tags, dict) else "none"
