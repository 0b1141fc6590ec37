"""Small matrices that each isolate one topic.

Each leans on nothing but plain `eq` rules and the topics before it, so a fault shows here even where
another hides it in the real data. Each also holds the inputs on which a fault's look-alikes part from it.
"""

from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import count, islice, product

from grading.stages.flags import topics
from grading.stages.flags.case_matrix import CaseMatrix
from grading.stages.flags.dataset import KEPT, Dataset
from grading.stages.flags.generator import companies
from grading.stages.flags.model import Condition, Flag, Rule, User
from grading.stages.flags.topics import Topic

PRO, FREE = Condition("plan", "eq", "pro"), Condition("plan", "eq", "free")
GERMAN, BASIC = Condition("country", "eq", "DE"), Condition("support_tier", "eq", "basic")
USUAL = {
    "email": "lena.berg@example.com",
    "country": "DE",
    "plan": "pro",
    "support_tier": "basic",
    "company": "Alder Group",
    "app_version": "4.2",
}
OPTIONAL = [attribute for attribute in USUAL if attribute != "email"]
COMPANIES = [*companies("labs", "Alder", "Group"), "labs", "Birch Works"]
FIRST_ID = 100_001  # past every real id, in case a submission caches by it
ROLLOUT_USERS = 300  # enough for several to sit on a boundary, whatever the recipe

Changes = dict[str, str | None]
Draft = tuple[bool, list[Rule]]  # a flag's default and rules


@lru_cache(maxsize=KEPT)
def make_probes(dataset: Dataset) -> dict[Topic, CaseMatrix]:
    """In an order in which each topic depends only on earlier ones."""
    make = ProbeBuilder()
    dirty = _on_if(FREE, _country_in("FR", "JP"), _regex("country", ".+"), _approx("plan", "team"))
    absent = {"user_id": str(FIRST_ID - 1), "email": USUAL["email"]}
    real = rollout_users(dataset, ROLLOUT_USERS)
    return {
        topics.PLAIN: make.matrix(_on_if(PRO), {}, {"plan": "free"}),
        topics.NO_MATCH: make.matrix(_each_way(FREE) + _on_if(PRO), {}),
        topics.CONFLICT: make.matrix(list(_conflicts()), {}),
        topics.DISABLED: CaseMatrix(
            [make.user({})], make.flags(_each_way(PRO) + _each_way(FREE), enabled=False)
        ),
        topics.CONDITIONS: make.matrix(_several_conditions(), *_each_combination()),
        topics.EMPTY: make.matrix([(False, [_rule(True)]), (True, [_rule(False)])], {}),
        topics.EQ: make.matrix(_on_if(PRO), *_each("plan", "pro", "Pro", "pro-annual", "non-pro", "pr")),
        topics.MEMBER: make.matrix(
            _on_if(_country_in("DE", "FR", "JP")), *_each("country", "DE", "FR", "JP", "de", "D", "US")
        ),
        topics.REGEX: make.matrix(
            _on_if(_regex("company", "Al[a-z]+"), _regex("company", "Alder")),
            *_each("company", "Alder", "Alder Group", "New Alder", "New Alder Group", "alder", "Birch"),
        ),
        topics.BROKEN_PATTERN: make.matrix(_on_if(_regex("email", "(lena")), {}),
        topics.UNKNOWN_OPERATOR: make.matrix(
            _on_if(Condition("plan", "in_tier", "pro")), {}, {"plan": "free"}
        ),
        topics.APPROX: make.matrix(
            _on_if(_approx("company", "labs"), _approx("company", "Labs")), *_each("company", *COMPANIES)
        ),
        topics.MISSING: CaseMatrix(
            [make.user({}), absent, make.user(dict.fromkeys(OPTIONAL))], make.flags(dirty)
        ),
        topics.BLANK: make.matrix(dirty, {}, {"country": "", "plan": ""}),
        topics.ROLLOUT: CaseMatrix(
            real, [rollout(f"probe_rollout_{share}", share) for share in (0, 20, 50, 80, 100)]
        ),
        topics.LEFT_OUT: CaseMatrix(
            real[:20], make.flags([(True, [Rule("rule", (PRO,), False, percentage=0)])])
        ),
    }


def rollout_users(dataset: Dataset, most: int) -> list[User]:
    """Real rows that meet a `rollout` rule, since some buckets look a user up in the handout's file."""
    return list(islice((user for user in dataset.ordinary_users() if user["plan"] == PRO.value), most))


def rollout(key: str, percentage: int) -> Flag:
    return Flag(key, enabled=True, default=False, rules=(Rule("ramp", (PRO,), True, percentage),))


class ProbeBuilder:
    """Gives every user, flag and rule a name of its own, in case a submission caches by name."""

    def __init__(self) -> None:
        self._ids, self._keys = count(FIRST_ID), count(1)

    def matrix(self, drafts: Sequence[Draft], *users: Changes) -> CaseMatrix:
        return CaseMatrix([self.user(changes) for changes in users], self.flags(drafts))

    def user(self, changes: Changes) -> User:
        return {"user_id": str(next(self._ids)), **USUAL, **changes}

    def flags(self, drafts: Sequence[Draft], enabled: bool = True) -> list[Flag]:
        return [
            Flag(f"probe_{key}", enabled, default, tuple(_numbered(rule, key) for rule in rules))
            for (default, rules), key in zip(drafts, self._keys, strict=False)
        ]


def _numbered(rule: Rule, number: int) -> Rule:
    return Rule(f"{rule.name}-{number}", rule.conditions, rule.value, rule.percentage)


def _rule(value: bool, *conditions: Condition) -> Rule:
    return Rule("rule", conditions, value)


def _country_in(*countries: str) -> Condition:
    return Condition("country", "in", countries)


def _regex(attribute: str, pattern: str) -> Condition:
    return Condition(attribute, "regex", pattern)


def _approx(attribute: str, wanted: str) -> Condition:
    return Condition(attribute, "~=", wanted)


def _on_if(*conditions: Condition) -> list[Draft]:
    return [(False, [_rule(True, condition)]) for condition in conditions]


def _each_way(condition: Condition) -> list[Draft]:
    return [(default, [_rule(value, condition)]) for default, value in product((False, True), repeat=2)]


def _each(attribute: str, *values: str) -> list[Changes]:
    return [{attribute: value} for value in values]


def _several_conditions() -> list[Draft]:
    return [(False, [_rule(True, PRO, GERMAN)]), (False, [_rule(True, PRO, GERMAN, BASIC)])]


def _each_combination() -> Iterator[Changes]:
    for plan, country, tier in product(("pro", "free"), ("DE", "FR"), ("basic", "gold")):
        yield {"plan": plan, "country": country, "support_tier": tier}


def _conflicts() -> Iterator[Draft]:
    """Rules that say true (T) or false (F), or the same with two conditions (t, f), or do not match (-)."""
    one, two = (PRO,), (PRO, GERMAN)
    kinds = {"T": (one, True), "F": (one, False), "t": (two, True), "f": (two, False), "-": ((FREE,), True)}
    shapes = "F T FT TF FF TT FFT FTF TFF FTT TFT TTF Ft fT Tf tF -T -F T- F- -FT -TF FT- TF- F-T FFFT TTTF"
    for shape, default, names in product(shapes.split(), (False, True), ("abcd", "dcba")):
        yield default, [Rule(name, *kinds[letter]) for name, letter in zip(names, shape, strict=False)]
