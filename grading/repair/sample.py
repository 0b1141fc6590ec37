"""The few cases on which edits are tried quickly."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice, zip_longest
from random import Random
from typing import NamedTuple, TypeVar

import msgspec

from grading.code.source import Source
from grading.diagnosis.case_sets import Cases, members
from grading.repair.edits import SmallEdit, can_edit
from grading.repair.subject import Result, Run, Subject
from grading.repair.trials import MOST_STEPS, Reply, Trial, Trials
from grading.report.checks import Location

T = TypeVar("T")

STEPS = 65_000_000  # for a whole search: 15 to 30 seconds of one core
MOST_FILES = 200
DRAWN_WRONG, DRAWN_RIGHT, DRAWN_IN_COMPANY = 60, 160, 8
MOST_WRONG, MOST_RIGHT = 28, 52
LEAST_STEPS, STEP_MARGIN = 2_000, 10  # an edit may take this many times the steps that the question did


class Question(NamedTuple):
    cases: tuple[int, ...]
    text: str
    most_steps: int


class Seen(NamedTuple):
    """How a question went, with the lines that it ran."""

    result: Result
    lines: frozenset[Location]
    last: Location | None


class Tried(NamedTuple):
    edit: SmallEdit
    results: dict[int, Result]  # by question
    answers: int = 0  # a hash, which two edits share if they do the same

    @property
    def is_flawless(self) -> bool:
        return bool(self.results) and not any(result.wrong for result in self.results.values())


@contextmanager
def sample_of(subject: Subject) -> Iterator["Sample | None"]:
    """Runs the code as sent on every case, and draws from those. None if it cannot be tried quickly."""
    if not (run := subject.run({})):
        yield None
        return
    with subject.bench() as bench:
        sources = [each for each in subject.sources if bench and each.language == bench.language][:MOST_FILES]
        if not (bench and sources and can_edit(sources[0])):
            yield None
            return
        places = {source.path: subject.place(source) for source in sources}
        sample = Sample(subject, Trials(bench, places, STEPS - subject.steps_to_run), sources, run)
        sample.draw()
        yield sample


class Sample:
    def __init__(self, subject: Subject, trials: Trials, sources: list[Source], run: Run) -> None:
        """`run` is of the code as sent."""
        self.subject, self.trials, self.sources = subject, trials, sources
        self.run, self.wrong = run, run.wrong
        self.questions: list[Question] = []
        self.as_sent: list[Seen] = []
        self._judged: dict[tuple[tuple[int, ...], str], Result] = {}

    def draw(self) -> None:
        """Takes the cases that the report shows, and some for each path through the code."""
        dice, strata = Random(0), self.subject.strata

        def drawn(among: Cases, count: int) -> list[int]:
            parts = (list(members(stratum & among)) for stratum in strata)
            return list(islice(by_turns(dice.sample(part, min(count, len(part))) for part in parts), count))

        shown = [case for case in by_turns(self.subject.clusters) if self.wrong >> case & 1][:MOST_WRONG]
        wrong = [*shown, *drawn(self.wrong, DRAWN_WRONG)]
        company = [*islice(members(self.wrong), 2), *wrong][:DRAWN_IN_COMPANY]
        found = self._faithful([*wrong, *drawn(~self.wrong, DRAWN_RIGHT)], company)
        failing = _varied([pair for pair in found if pair[1].result.wrong])
        passing = _varied([pair for pair in found if not pair[1].result.wrong])
        self._keep([*failing[:MOST_WRONG], *passing[:MOST_RIGHT]])

    def add(self, cases: list[int]) -> bool:
        """Takes in cases on which an edit proved wrong. Returns whether any of them could be."""
        found = self._faithful(cases, cases[:2])
        self._keep(found)
        return bool(found)

    def trace(self, sources: list[Source], questions: Sequence[Question] | None = None) -> list[Seen]:
        questions = self.questions if questions is None else questions
        return list(map(self._seen, questions, self._replies(sources, questions)))

    def ask(self, sources: list[Source], tried: list[Tried], asked: Sequence[Sequence[int]]) -> list[Tried]:
        """With their results for these questions too. Those that the allowance does not reach are dropped."""
        trials = [
            Trial(one.edit.path, one.edit.splices, list(at)) for one, at in zip(tried, asked, strict=True)
        ]
        questions = [(question.text, question.most_steps) for question in self.questions]
        done = []
        for one, trial, replies in zip(
            tried, trials, self.trials.run(sources, questions, trials), strict=False
        ):
            self.subject.context.budget.checkpoint()
            pairs = zip(trial.questions, replies, strict=True)
            results = {at: self._result(self.questions[at], reply) for at, reply in pairs}
            done.append(Tried(one.edit, one.results | results, hash(tuple(each.answer for each in replies))))
        return done

    def questions_for(self, alone: Iterable[int], in_company: Iterable[int] = ()) -> list[Question]:
        groups = [*((case,) for case in alone), *filter(None, map(self.subject.company, in_company))]
        return [
            Question(cases, msgspec.json.encode(self.subject.question(cases)).decode(), MOST_STEPS)
            for cases in dict.fromkeys(groups)
        ]

    def _faithful(self, alone: list[int], in_company: list[int]) -> list[tuple[Question, Seen]]:
        """New questions, but for those that the harness fails where grading did not."""
        known = {question.cases for question in self.questions}
        questions = [each for each in self.questions_for(alone, in_company) if each.cases not in known]
        replies = self._replies(self.sources, questions)
        ended = [reply.steps for reply in replies if reply.answer is not None]
        found = []
        for question, reply in zip(questions, replies, strict=False):
            seen = self._seen(question, reply)
            is_expected = [self.wrong >> case & 1 for case in seen.result.wrong]
            # State may make other cases of a group fail here than did in grading.
            if all(is_expected) or (any(is_expected) and not seen.result.crashed):
                # One that failed early may need as long as the others, once it is mended.
                steps = reply.steps if reply.answer is not None else 0
                usual = sorted(ended)[len(ended) * 3 // 4] * len(question.cases) if ended else 0
                most = min(LEAST_STEPS + STEP_MARGIN * max(steps, usual), MOST_STEPS)
                found.append((question._replace(most_steps=most), seen))
        return found

    def _keep(self, found: list[tuple[Question, Seen]]) -> None:
        self.questions += (question for question, _ in found)
        self.as_sent += (seen for _, seen in found)

    def _replies(self, sources: list[Source], questions: Sequence[Question]) -> list[Reply]:
        trials = [Trial(sources[0].path, (), [at]) for at in range(len(questions))]
        asked = [(question.text, question.most_steps) for question in questions]
        return [reply for (reply,) in self.trials.run(sources, asked, trials, traced=True)]

    def _seen(self, question: Question, reply: Reply) -> Seen:
        lines = frozenset(filter(None, map(self.trials.location, reply.lines)))
        return Seen(self._result(question, reply), lines, self.trials.location(reply.last))

    def _result(self, question: Question, reply: Reply) -> Result:
        if reply.answer is None:
            return Result(frozenset(question.cases), crashed=True)
        if (key := (question.cases, reply.answer)) not in self._judged:
            self._judged[key] = self.subject.judge(*key)
        return self._judged[key]


def by_turns(lists: Iterable[Iterable[T]]) -> Iterator[T]:
    return (item for item in chain.from_iterable(zip_longest(*lists)) if item is not None)


def _varied(found: list[tuple[Question, Seen]]) -> list[tuple[Question, Seen]]:
    """One for each path through the code, then a second for each, and so on."""
    by_path = defaultdict[object, list[tuple[Question, Seen]]](list)
    for question, seen in found:
        by_path[seen.lines, seen.result.crashed].append((question, seen))
    return list(by_turns(by_path.values()))
