"""Cuts an unexplained mismatch down to the smallest flag on which the submission still gets it wrong."""

from collections.abc import Iterator
from itertools import combinations, product

from msgspec.structs import replace

from grading.flags.answers import Answers, Oddity
from grading.flags.board import Board, Cases, members
from grading.flags.diagnosis import Diagnosis
from grading.flags.experiment import Experiment, smallest
from grading.flags.model import Flag, Rule


def shrink(diagnosis: Diagnosis, groups: list[Cases]) -> list[Experiment]:
    """One experiment for each group, from a single further run."""
    firsts = [next(members(cases)) for cases in groups]
    cases = map(diagnosis.answers.board.case, firsts)
    boards = [Board([user], _parts(flag, group)) for group, (user, flag) in enumerate(cases)]
    tried = diagnosis.replayer.run(boards) if boards else []
    return [_best(diagnosis, *pair) for pair in zip(firsts, tried, strict=True)]


def _best(diagnosis: Diagnosis, index: int, tried: Answers) -> Experiment:
    truth, answer = diagnosis.dataset.truth, diagnosis.answers.at(index)
    alike = tried.of_kind(answer.kind) if isinstance(answer, Oddity) else tried.booleans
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
