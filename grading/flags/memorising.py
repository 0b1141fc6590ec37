"""Tells a look-up of the published decisions from an evaluator that is right on them."""

from msgspec.structs import replace

from grading.flags.answers import Answers, Ask
from grading.flags.board import Board
from grading.flags.dataset import Dataset
from grading.flags.experiment import Experiment, smallest
from grading.flags.model import Flag
from grading.flags.reference import decide

NEARLY_ALL = 0.9


def prove_memorised(dataset: Dataset, answers: Answers, ask: Ask) -> Experiment | None:
    """Changes what the published answers follow from. Only a look-up keeps them."""
    wrong = answers.asked & ~answers.same_as(dataset.expected)
    if (wrong | answers.unasked) & dataset.published or not wrong:  # a look-up has even the stale answers
        return None
    published, flags = dataset.published_users, dataset.board.flags
    disguised = [
        {**other, "user_id": user["user_id"], "email": user["email"]}
        for user, other in zip(published, dataset.ordinary_users(), strict=False)
    ]
    changes = {
        "changed the user's attributes": Board(disguised, flags),
        "turned the flag's values around": Board(published, list(map(_inverted, flags))),
    }
    trials = zip(changes, ask(list(changes.values())), strict=True)
    return next(filter(None, (_kept(dataset, change, tried) for change, tried in trials)), None)


def _inverted(flag: Flag) -> Flag:
    rules = tuple(replace(rule, value=not rule.value) for rule in flag.rules)
    return replace(flag, default=not flag.default, rules=rules)


def _kept(dataset: Dataset, change: str, tried: Answers) -> Experiment | None:
    said = dataset.said(tried.board)
    telling = said ^ decide(tried.board, dataset.truth)
    kept = tried.same_as(said) & telling
    if not kept or kept.bit_count() < NEARLY_ALL * telling.bit_count():
        return None
    remark = (
        f"That is the published answer for this id, though we had {change}. It kept "
        f"{kept.bit_count():,} of the {telling.bit_count():,} answers that the change should have turned."
    )
    return smallest(tried, kept, remark)
