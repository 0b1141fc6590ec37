"""Experiments on a rollout that no computable bucket reproduces."""

from itertools import pairwise
from typing import NamedTuple

from grading.flags.answers import Answers, Ask
from grading.flags.board import Board, Cases, as_bits
from grading.flags.dataset import Dataset
from grading.flags.experiment import Experiment, smallest
from grading.flags.faults import INCLUSIVE, OPAQUE_BUCKETS, ZERO_MEANS_ALL, Fault
from grading.flags.model import User
from grading.flags.probes import rollout, rollout_users
from grading.flags.reference import INPUT_ORDER, UNKNOWN, UNSTABLE

RUNGS = (0, 25, 50, 75, 100)
USERS = 1500  # one bucket in a hundred then holds somebody, but for a chance of 3 in ten million
ONE_BUCKET_AT_MOST = 0.03
LEAST_SPLIT = 0.1  # of the users, on each side of a rollout of 50%


class Observed(NamedTuple):
    fault: Fault
    experiment: Experiment


def observe_rollout(dataset: Dataset, ask: Ask) -> list[Observed]:
    """Asks about rising percentages, then with the users reversed and, if that matters, the same again."""
    users = rollout_users(dataset, USERS)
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
    roster = users + [user for user in dataset.board.users if user["user_id"] not in ids]
    (answers,) = ask([Board(users, [rollout(f"probe_ladder_{rung}", rung) for rung in RUNGS])], roster)
    return answers if answers.booleans == answers.board.cases else None


def _by_user(backwards: Answers) -> Cases:
    """The true cases, with the users put back in their first order."""
    board = backwards.board
    places = range(len(board.users))[::-1]
    return board.stack(
        as_bits(bool(users >> at & 1) for at in places) for users in board.columns(backwards.true)
    )


def _shares(answers: Answers) -> list[float]:
    return [users.bit_count() / len(answers.board.users) for users in answers.board.columns(answers.true)]


def _observed(dataset: Dataset, first: Answers, cases: Cases, bucket: str, remark: str) -> list[Observed]:
    wrong = cases & first.at_odds_with(dataset.truth)
    admitted = wrong & first.true & ~first.board.everyone  # above the rung of 0, where other faults show
    return [Observed(OPAQUE_BUCKETS[bucket], smallest(first, admitted or wrong, remark))] if wrong else []


def _unknown(dataset: Dataset, first: Answers) -> list[Observed]:
    """Their own bucket admits more users at each rung. The true one, wrongly compared, is another bug."""
    board = first.board
    if any(lower > higher + ONE_BUCKET_AT_MOST for lower, higher in pairwise(_shares(first)[1:])):
        return []
    for flag, users in list(zip(board.flags, board.columns(first.true), strict=True))[1:]:
        if users not in (board.below(dataset.truth.bucket, flag.key, limit) for limit in range(101)):
            remark = "A second process, with the users in reverse order, gave the same answer."
            return _observed(dataset, first, board.of_flags(flag.__eq__), UNKNOWN, remark)
    return []


def _at_zero(first: Answers) -> list[Observed]:
    share = _shares(first)[0]
    if share == 1 or 0 < share <= ONE_BUCKET_AT_MOST:
        fault = ZERO_MEANS_ALL if share == 1 else INCLUSIVE
        return [Observed(fault, smallest(first, first.true & first.board.everyone))]
    return []
