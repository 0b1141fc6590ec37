"""Flags and users, as they stand in the handout's files."""

from typing import Any

from msgspec import Struct

FLAGS_FILE, USERS_FILE, PUBLISHED_FILE = "flags.json", "user.json", "expected_decisions.json"
DATA_FILES = (FLAGS_FILE, USERS_FILE, PUBLISHED_FILE)

User = dict[str, Any]  # a user_id and attributes, each a string, null or absent
Decisions = dict[str, dict[str, bool]]  # by user id, then by flag key


class Condition(Struct, frozen=True):
    attribute: str
    operator: str
    value: str | tuple[str, ...]


class Rule(Struct, frozen=True, omit_defaults=True):
    name: str
    conditions: tuple[Condition, ...]
    value: bool
    percentage: int | None = None


class Flag(Struct, frozen=True):
    key: str
    enabled: bool
    default: bool
    rules: tuple[Rule, ...]

    @property
    def conditions(self) -> list[Condition]:
        return [condition for rule in self.rules for condition in rule.conditions]

    @property
    def attributes(self) -> list[str]:
        return list(dict.fromkeys(condition.attribute for condition in self.conditions))

    @property
    def has_rollout(self) -> bool:
        return any(rule.percentage is not None for rule in self.rules)

    def uses(self, operator: str) -> bool:
        return any(condition.operator == operator for condition in self.conditions)
