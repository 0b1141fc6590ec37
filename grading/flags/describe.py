"""Says what a set of cases has in common, in the fewest terms that pin it down."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations
from typing import NamedTuple

from grading.flags.board import Cases, Users, members, union
from grading.flags.dataset import Dataset
from grading.flags.experiment import in_words
from grading.flags.model import Condition, Flag, User
from grading.flags.reference import Reading, decide, holds, matches, meets, rolled_out, saying
from grading.text import listed

MOST_TERMS = 4
WORTH_A_TERM = 0.95  # a term must rule out more than chance would, unless it makes the description exact
WORTH_A_SPLIT = 0.8


class Term(NamedTuple):
    words: str
    cases: Cases


class Description(NamedTuple):
    cases: Cases
    terms: list[str]
    fitting: Cases  # all the cases, wrong or right, of which the terms hold

    @property
    def exact(self) -> bool:
        return self.cases == self.fitting

    @property
    def words(self) -> str:
        if not self.terms:
            return (
                "They are all the cases." if self.exact else "Nothing simple sets them apart from the others."
            )
        share = f"They are {self.cases.bit_count():,} of the {self.fitting.bit_count():,} such cases."
        return f"In each, {listed(self.terms)}. {'Every such case is here.' if self.exact else share}"


class Describer:
    def __init__(self, dataset: Dataset) -> None:
        self.dataset, self.board, self.truth = dataset, dataset.board, dataset.truth
        self._general = list(self._general_terms())

    def describe(self, cases: Cases, among: Cases, reading: Reading | None = None) -> Description:
        """`reading` is the fault that is known to be behind the cases, if one is."""
        # A shared term holds of the first case, so only that case's flag and values need be considered.
        user, flag = self.board.case(next(members(cases)))
        particular = self._misjudged(reading) if reading else self._operators()
        terms = [*self._general, *particular, *self._flag_terms(flag), *self._user_terms(user)]
        shared = [term for term in terms if not cases & ~term.cases]
        chosen, fitting = list[Term](), among
        while shared and len(chosen) < MOST_TERMS and fitting != cases:
            best = min(shared, key=lambda term: (term.cases & fitting).bit_count())
            narrowed = best.cases & fitting
            if narrowed != cases and narrowed.bit_count() > WORTH_A_TERM * fitting.bit_count():
                break
            chosen, fitting = [*chosen, best], narrowed
        return Description(cases, [term.words for term in _fewest(chosen, among, fitting)], fitting)

    def group(self, cases: Cases, among: Cases) -> list[Description]:
        """One description, or one a flag or a direction where that says much more."""
        whole = self.describe(cases, among)
        by_flag = [self.board.of_flags(flag.__eq__) for flag in self.board.flags]
        for sides in (by_flag, [self.dataset.right, ~self.dataset.right]):
            parts = [cases & side for side in sides if cases & side]
            if whole.exact or len(parts) == 1:
                continue
            groups = [group for part in parts for group in self.group(part, among)]
            if (
                sum(group.fitting.bit_count() for group in groups)
                <= WORTH_A_SPLIT * whole.fitting.bit_count()
            ):
                return groups
        return [whole]

    def _general_terms(self) -> Iterator[Term]:
        board, right = self.board, self.dataset.right
        found = [matches(board, flag, self.truth) for flag in board.flags]
        on, off = (board.stack(saying(value, each) for each in found) for value in (True, False))
        enabled, default = (
            board.of_flags(lambda flag: flag.enabled),
            board.of_flags(lambda flag: flag.default),
        )
        yield Term("the flag is disabled", ~enabled)
        yield Term("the right answer is true", right)
        yield Term("the right answer is false", ~right)
        yield Term("the right answer is not the default", right ^ default)
        yield Term("the default is true", default)
        yield Term("no rule matches", enabled & ~on & ~off)
        yield Term("a true rule and a false rule both match", enabled & on & off)
        yield Term("only false rules match", enabled & off & ~on)
        yield Term("the user is unpublished", self.dataset.sealed)
        yield Term("the user is published", self.dataset.published)
        yield Term("the user has a blank attribute", board.blanked)
        yield Term("the user lacks an attribute that the flag reads", self._each(self._lacking))
        yield Term("the user has an absent or null attribute", board.incomplete)
        yield Term("the user meets the conditions of a rule with a percentage", rolled_out(board, self.truth))
        yield Term("the user's bucket equals a rule's percentage", self._each(self._on_boundary))
        yield Term("some of a rule's conditions hold, but not all", self._each(self._partly_met))
        yield Term("the flag has a rule with no conditions", board.of_flags(_has_catch_all))
        for end in ("first", "last"):
            says = decide(board, self.truth._replace(conflict=end))
            yield Term(f"the {end} of the matching rules says false", enabled & (on | off) & ~says)

    def _misjudged(self, reading: Reading) -> Iterator[Term]:
        def turned(condition: Condition) -> Users:
            return holds(self.board, condition, reading) ^ holds(self.board, condition, self.truth)

        conditions = dict.fromkeys(each for flag in self.board.flags for each in flag.conditions)
        if words := [in_words(condition) for condition in conditions if turned(condition)]:
            cases = self._each(lambda flag: union(map(turned, flag.conditions)))
            yield Term(f"it misjudges {listed(words, 'or') if len(words) <= 2 else 'a condition'}", cases)

    def _operators(self) -> Iterator[Term]:
        board = self.board
        for operator in dict.fromkeys(each.operator for flag in board.flags for each in flag.conditions):
            yield Term(f"the flag uses `{operator}`", board.of_flags(partial(Flag.uses, operator=operator)))

    def _flag_terms(self, flag: Flag) -> Iterator[Term]:
        board, column = self.board, self.board.of_flags(flag.__eq__)
        yield Term(f"the flag is `{flag.key}`", column)
        for rule, users in matches(board, flag, self.truth):
            yield Term(f"the rule `{rule.name}` of `{flag.key}` matches", column & board.of_users(users))
            yield Term(f"the rule `{rule.name}` does not match", column & ~board.of_users(users))
        for condition in flag.conditions:
            held = board.of_users(holds(board, condition, self.truth))
            yield Term(f"{in_words(condition)} holds", held)
            yield Term(f"{in_words(condition)} does not hold", ~held)

    def _user_terms(self, user: User) -> Iterator[Term]:
        for attribute in self.board.attributes:
            value = user.get(attribute)
            users = (
                self.board.lacking(attribute)
                if value is None
                else self.board.having(attribute, str.__eq__, value)
            )
            if users.bit_count() > 1:
                words = "absent or null" if value is None else f"`{json.dumps(value)}`"
                yield Term(f"the user's {attribute} is {words}", self.board.of_users(users))

    def _each(self, users_of: Callable[[Flag], Users]) -> Cases:
        return self.board.stack(map(users_of, self.board.flags))

    def _lacking(self, flag: Flag) -> Users:
        return union(map(self.board.lacking, flag.attributes))

    def _partly_met(self, flag: Flag) -> Users:
        either = self.truth._replace(conditions="any")
        return union(
            meets(self.board, rule, either) & ~meets(self.board, rule, self.truth) for rule in flag.rules
        )

    def _on_boundary(self, flag: Flag) -> Users:
        inclusive = self.truth._replace(boundary="inclusive")
        pairs = zip(matches(self.board, flag, inclusive), matches(self.board, flag, self.truth), strict=True)
        return union(wider.users & ~exact.users for wider, exact in pairs)


def _has_catch_all(flag: Flag) -> bool:
    return not all(rule.conditions for rule in flag.rules)


def _fewest(terms: list[Term], among: Cases, fitting: Cases) -> tuple[Term, ...]:
    """Later terms can make an earlier one needless."""
    subsets = (subset for size in range(len(terms) + 1) for subset in combinations(terms, size))
    return next(subset for subset in subsets if among & ~union(~term.cases for term in subset) == fitting)
