from __future__ import annotations

import re
from dataclasses import dataclass
from hashlib import sha256

BUCKETS = 100


@dataclass
class Rule:
    name: str
    conditions: list
    value: bool
    percentage: int = 100


def matcher(condition):
    operator, wanted = condition["operator"], condition["value"]
    if operator == "regex":
        try:
            return re.compile(wanted).match
        except re.error:
            return lambda actual: False
    return {
        "eq": lambda actual: actual == wanted,
        "in": lambda actual: actual in set(wanted),
        "~=": lambda actual: wanted.casefold() in actual.casefold(),
    }.get(operator, lambda actual: False)


class Flag:
    def __init__(self, data):
        self.key = data["key"]
        self.default = data["default"]
        self.rules = [Rule(**rule) for rule in data["rules"]] if data["enabled"] else []

    def bucket(self, user):
        seed = ":".join([self.key, user["user_id"]])
        return int.from_bytes(sha256(seed.encode()).digest()[:4], "big") % BUCKETS

    def applies(self, rule, user):
        values = [(user.get(each["attribute"]), matcher(each)) for each in rule.conditions]
        holds = all(value is not None and test(value) for value, test in values)
        return holds and self.bucket(user) < rule.percentage

    def decide(self, user):
        outcomes = [rule.value for rule in self.rules if self.applies(rule, user)]
        if any(outcomes):
            return True
        if list(outcomes):
            return False
        return self.default


def evaluate_all_users(users, flags):
    parsed = [Flag(flag) for flag in flags]
    return {user["user_id"]: {flag.key: flag.decide(user) for flag in parsed} for user in users}
