"""Some users by some flags. A set of their cases holds one run of user bits for each flag in turn.

A reading of the rules then costs a few dozen bitwise operations rather than 70,000 evaluations, which is
what lets a diagnosis try hundreds of them.
"""

from collections.abc import Callable, Hashable, Iterable, Sequence
from functools import cached_property
from typing import Any

from grading.diagnosis.case_sets import Cases, as_bits, union
from grading.stages.flags.buckets import buckets
from grading.stages.flags.model import Flag, User

Users = int  # bit n stands for the matrix's user n


class CaseMatrix:
    def __init__(self, users: Sequence[User], flags: Sequence[Flag]) -> None:
        self.users, self.flags = users, flags
        self.user_ids: list[str] = [user["user_id"] for user in users]
        self.everyone: Users = (1 << len(users)) - 1
        self.cases: Cases = (1 << len(users) * len(flags)) - 1
        self._columns: dict[str, list[str | None]] = {}
        self._having: dict[Hashable, Users] = {}
        self._buckets: dict[tuple[str, str], list[int]] = {}
        self._below: dict[tuple[str, str, int], Users] = {}

    def case(self, index: int) -> tuple[User, Flag]:
        flag, user = divmod(index, len(self.users))
        return self.users[user], self.flags[flag]

    def stack(self, columns: Iterable[Users]) -> Cases:
        """The cases made of one set of users for each flag."""
        return union(users << index * len(self.users) for index, users in enumerate(columns))

    def columns(self, cases: Cases) -> list[Users]:
        return [cases >> index * len(self.users) & self.everyone for index in range(len(self.flags))]

    def of_users(self, users: Users) -> Cases:
        return self.stack(users for _ in self.flags)

    def of_flags(self, wanted: Callable[[Flag], object]) -> Cases:
        return self.stack(self.everyone if wanted(flag) else 0 for flag in self.flags)

    def having(self, attribute: str, test: Callable[..., object], *arguments: Hashable) -> Users:
        """The users who have a value for the attribute, and one that passes `test(value, *arguments)`."""
        key = (attribute, test, arguments)
        if key not in self._having:
            values = self._values(attribute)
            passing = {value for value in set(values) - {None} if test(value, *arguments)}
            self._having[key] = as_bits(map(passing.__contains__, values))
        return self._having[key]

    def lacking(self, attribute: str) -> Users:
        return self.everyone & ~self.having(attribute, _anything)

    def blank(self, attribute: str) -> Users:
        return self.having(attribute, str.__eq__, "")

    def below(self, bucket: str, flag_key: str, limit: int) -> Users:
        """The users whose bucket for the flag is under the limit."""
        if not 0 < limit < 100:
            return self.everyone if limit > 0 else 0
        if (bucket, flag_key) not in self._buckets:
            self._buckets[bucket, flag_key] = buckets(bucket, flag_key, self.user_ids)
        if (bucket, flag_key, limit) not in self._below:
            self._below[bucket, flag_key, limit] = as_bits(map(limit.__gt__, self._buckets[bucket, flag_key]))
        return self._below[bucket, flag_key, limit]

    @cached_property
    def attributes(self) -> list[str]:
        return sorted({"user_id"}.union(*self.users) - {"user_id"})

    @cached_property
    def incomplete(self) -> Cases:
        """The cases of users with an attribute that is absent or null."""
        return self.of_users(union(map(self.lacking, self.attributes)))

    @cached_property
    def blanked(self) -> Cases:
        return self.of_users(union(map(self.blank, self.attributes)))

    @property
    def dirty(self) -> Cases:
        return self.incomplete | self.blanked

    def _values(self, attribute: str) -> list[str | None]:
        if attribute not in self._columns:
            self._columns[attribute] = [user.get(attribute) for user in self.users]
        return self._columns[attribute]


def _anything(_: Any) -> bool:
    return True
