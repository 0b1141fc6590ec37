"""The terms in which flag decisions are described, such as "no rule matches"."""

import json
from collections.abc import Callable, Iterator
from functools import partial
from itertools import islice

from grading.diagnosis.case_sets import Cases, members, union
from grading.diagnosis.search import Description, Search
from grading.stages.flags.case_matrix import Users
from grading.stages.flags.dataset import Dataset
from grading.stages.flags.examples import in_words
from grading.stages.flags.model import Condition, Flag, User
from grading.stages.flags.reference import Reading, decide, holds, matches, meets, rolled_out, saying
from grading.text import listed

# Among thousands of cases any small lean is evidence, so a term must also rule out about 5% of the rest.
LEAST_COST, COST_PER_CASE = 1.0, 0.05
USERS_PER_FLAG = 3  # whose values become terms

Term = tuple[str, Cases]


class FlagTerms:
    def __init__(self, dataset: Dataset, passing: Cases) -> None:
        self.dataset, self.matrix, self.truth, self.passing = dataset, dataset.matrix, dataset.truth, passing
        self._general = list(self._general_terms())

    def shared_by(self, cases: Cases, fault: Reading | None = None) -> Description | None:
        """What all the cases have in common. `fault` is the reading that is proven to be behind them."""
        # A shared term holds of the first case, so only that case's flag and values need be considered.
        return self._search(cases, [next(members(cases))], fault).shared_by(cases)

    def search(self, cases: Cases) -> Search:
        """A search that can describe any part of the cases."""
        columns = (cases & self.matrix.of_flags(flag.__eq__) for flag in self.matrix.flags)
        return self._search(
            cases, [at for column in columns for at in islice(members(column), USERS_PER_FLAG)]
        )

    def _search(self, cases: Cases, sample: list[int], fault: Reading | None = None) -> Search:
        terms = dict([*self._general, *(self._misjudged(fault) if fault else self._operators())])
        for user, flag in map(self.matrix.case, sample):
            terms |= [*self._flag_terms(flag), *self._user_terms(user)]
        cost = max(LEAST_COST, COST_PER_CASE * cases.bit_count())
        made = (Description(text, true & self.matrix.cases, cost) for text, true in terms.items())
        return Search(made, self.passing)

    def _general_terms(self) -> Iterator[Term]:
        matrix, right = self.matrix, self.dataset.right
        found = [matches(matrix, flag, self.truth) for flag in matrix.flags]
        on, off = (matrix.stack(saying(value, each) for each in found) for value in (True, False))
        enabled = matrix.of_flags(lambda flag: flag.enabled)
        default = matrix.of_flags(lambda flag: flag.default)
        yield "the flag is disabled", ~enabled
        yield "the right answer is true", right
        yield "the right answer is false", ~right
        yield "the right answer is not the default", right ^ default
        yield "the default is true", default
        yield "no rule matches", enabled & ~on & ~off
        yield "a true rule and a false rule both match", enabled & on & off
        yield "only false rules match", enabled & off & ~on
        yield "the user's answers were not published", self.dataset.sealed
        yield "the user's answers were published", self.dataset.published
        yield "the user has a blank attribute", matrix.blanked
        yield "the user lacks an attribute that the flag reads", self._each(self._lacking)
        yield "the user has an absent or null attribute", matrix.incomplete
        yield "the user meets the conditions of a rule with a percentage", rolled_out(matrix, self.truth)
        yield "the user's bucket equals a rule's percentage", self._each(self._on_boundary)
        yield "some of a rule's conditions hold, but not all", self._each(self._partly_met)
        yield "the flag has a rule with no conditions", matrix.of_flags(_has_catch_all)
        for end in ("first", "last"):
            says = decide(matrix, self.truth._replace(conflict=end))
            yield f"the {end} of the matching rules says false", enabled & (on | off) & ~says

    def _misjudged(self, reading: Reading) -> Iterator[Term]:
        def turned(condition: Condition) -> Users:
            return holds(self.matrix, condition, reading) ^ holds(self.matrix, condition, self.truth)

        conditions = dict.fromkeys(each for flag in self.matrix.flags for each in flag.conditions)
        if words := [in_words(condition) for condition in conditions if turned(condition)]:
            cases = self._each(lambda flag: union(map(turned, flag.conditions)))
            yield f"it misjudges {listed(words, 'or') if len(words) <= 2 else 'a condition'}", cases

    def _operators(self) -> Iterator[Term]:
        matrix = self.matrix
        for operator in dict.fromkeys(each.operator for flag in matrix.flags for each in flag.conditions):
            yield f"the flag uses `{operator}`", matrix.of_flags(partial(Flag.uses, operator=operator))

    def _flag_terms(self, flag: Flag) -> Iterator[Term]:
        matrix, column = self.matrix, self.matrix.of_flags(flag.__eq__)
        yield f"the flag is `{flag.key}`", column
        for rule, users in matches(matrix, flag, self.truth):
            yield f"the rule `{rule.name}` of `{flag.key}` matches", column & matrix.of_users(users)
            yield f"the rule `{rule.name}` of `{flag.key}` does not match", column & ~matrix.of_users(users)
        for condition in flag.conditions:
            held = matrix.of_users(holds(matrix, condition, self.truth))
            yield f"{in_words(condition)} holds", held
            yield f"{in_words(condition)} does not hold", ~held

    def _user_terms(self, user: User) -> Iterator[Term]:
        for attribute in self.matrix.attributes:
            value = user.get(attribute)
            users = (
                self.matrix.lacking(attribute)
                if value is None
                else self.matrix.having(attribute, str.__eq__, value)
            )
            if users.bit_count() > 1:
                words = "absent or null" if value is None else f"`{json.dumps(value)}`"
                yield f"the user's {attribute} is {words}", self.matrix.of_users(users)

    def _each(self, users_of: Callable[[Flag], Users]) -> Cases:
        return self.matrix.stack(map(users_of, self.matrix.flags))

    def _lacking(self, flag: Flag) -> Users:
        return union(map(self.matrix.lacking, flag.attributes))

    def _partly_met(self, flag: Flag) -> Users:
        either = self.truth._replace(conditions="any")
        return union(
            meets(self.matrix, rule, either) & ~meets(self.matrix, rule, self.truth) for rule in flag.rules
        )

    def _on_boundary(self, flag: Flag) -> Users:
        inclusive = self.truth._replace(boundary="inclusive")
        pairs = zip(
            matches(self.matrix, flag, inclusive), matches(self.matrix, flag, self.truth), strict=True
        )
        return union(wider.users & ~exact.users for wider, exact in pairs)


def _has_catch_all(flag: Flag) -> bool:
    return not all(rule.conditions for rule in flag.rules)
