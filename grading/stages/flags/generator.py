"""Draws a variant: its hidden semantics, flags and users, and the published decisions that settle them."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import islice, product
from pathlib import Path
from random import Random
from typing import NamedTuple, Self, TypeVar

import msgspec

from grading.diagnosis.case_sets import Cases, members, union
from grading.packet.tables import Approx, FlagsSpec
from grading.stages.flags.buckets import HASH_NAMES, Recipe
from grading.stages.flags.case_matrix import CaseMatrix, Users
from grading.stages.flags.dataset import Dataset
from grading.stages.flags.faults import faults_of, truth_of, with_faults
from grading.stages.flags.model import (
    FLAGS_FILE,
    PUBLISHED_FILE,
    USERS_FILE,
    Condition,
    Decisions,
    Flag,
    Rule,
    User,
)
from grading.stages.flags.reference import decide

T = TypeVar("T")

PUBLISHED = 200
STALE, BLANK_BUT_UNCHANGED, INCOMPLETE = 9, 3, 10  # among the published users
BLANK_SHARE = 0.02
WITNESSES = 3  # published decisions against each fault, on each flag where it can show
# Neither holds what the bundled packet uses, so a solution to that passes no variant.
MEANINGS: list[Approx] = ["prefix", "suffix", "word"]
TEXTS = ["USER_ID:FLAG_KEY", "FLAG_KEY.USER_ID", "FLAG_KEY/USER_ID", "USER_ID-FLAG_KEY"]
KINDS = ["new", "beta", "smart", "bulk", "live", "shared", "instant", "guided", "offline", "custom"]
FEATURES = "dashboard checkout search export billing inbox reports editor alerts sync"
USERS = 10_000
COUNTRIES = ["US", "GB", "DE", "FR", "IN", "BR", "CA", "AU", "JP", "NL", "ES", "SE", "MX", "PL", "KR", "ZA"]
PLANS = {"free": 45, "pro": 25, "team": 18, "enterprise": 12}
GIVEN_NAMES = "aiko amara bruno chen dara elif farid greta hugo imani jonas kofi lena mateo noor olga priya"
FAMILY_NAMES = (
    "adeyemi berg costa dubois eze fischer garcia haddad ito jansen kim lopez meyer novak okafor rao"
)
STEMS = "Alder Birch Cobalt Dune Ember Fjord Harbor Juniper Kestrel Lumen Orchid"
TAILS = ["Group", "Partners", "Studio", "Works", "Supply", "Trading"]
# A staff prefix, and a given name that ends with it and so tells a search from a match.
STAFF = [("dev", "mahadev"), ("ops", "pelops"), ("qa", "tariqa"), ("it", "amit"), ("eng", "cheng")]


class Dice:
    """Draws from `Random.random` alone, the one method whose results Python promises never to change."""

    def __init__(self, seed: int | None, purpose: str) -> None:
        self._next = Random(f"{purpose}/{seed}").random

    def chance(self, share: float) -> bool:
        return self._next() < share

    def pick(self, items: Sequence[T]) -> T:
        return items[int(self._next() * len(items))]

    def weighted(self, weights: Mapping[T, int]) -> T:
        mark = int(self._next() * sum(weights.values()))
        return next(item for item, weight in weights.items() if (mark := mark - weight) < 0)

    def shuffled(self, items: Iterable[T]) -> list[T]:
        return sorted(items, key=lambda _: self._next())


class Vocabulary(NamedTuple):
    """The words that a variant's users and flags share."""

    countries: list[str]  # the commonest first
    trade: str  # found in companies' names
    tier: str
    other_tiers: list[str]
    staff: str
    staff_lookalike: str
    version: int

    @classmethod
    def draw(cls, dice: Dice) -> Self:
        tier, *others = dice.shuffled(["gold", "silver", "bronze", "premium", "priority"])
        trade = dice.pick(["labs", "tech", "soft", "data", "cloud", "media", "logic"])
        staff, lookalike = dice.pick(STAFF)
        return cls(
            dice.shuffled(COUNTRIES)[:12], trade, tier, others[:2], staff, lookalike, dice.pick(range(3, 9))
        )


def reseed(spec: FlagsSpec, seed: int) -> FlagsSpec:
    dice = Dice(seed, "semantics")
    true, *others = dice.shuffled(Recipe(*parts) for parts in product(HASH_NAMES, TEXTS, [":8", "-8:"]))
    recipes = sorted(map(str, [true, true.user_only, *others[:4]]))
    return msgspec.structs.replace(
        spec, seed=seed, approx=dice.pick(MEANINGS), bucket=str(true), recipes=recipes
    )


def generate(spec: FlagsSpec) -> Dataset:
    dice = Dice(spec.seed, "data")
    words = Vocabulary.draw(dice)
    flags, before = _make_flags(dice, words), _make_users(dice, words)
    after = [_blanked(user) if _complete(user) and dice.chance(BLANK_SHARE) else user for user in before]
    matrix, truth = CaseMatrix(after, flags), truth_of(spec)
    decided = decide(CaseMatrix(before, flags), truth)
    published = _choose_published(spec, matrix, stale=union(matrix.columns(decided ^ decide(matrix, truth))))
    return Dataset(spec, matrix, _decisions(matrix, decided, published))


def write_data(dataset: Dataset, handout: Path) -> None:
    users = (json.dumps(user) for user in dataset.matrix.users)
    decisions = (f'"{user_id}": {json.dumps(row)}' for user_id, row in dataset.decisions.items())
    texts = {
        FLAGS_FILE: json.dumps(msgspec.to_builtins(dataset.matrix.flags), indent=2),
        USERS_FILE: "[\n" + ",\n".join(users) + "\n]",
        PUBLISHED_FILE: "{\n" + ",\n".join(decisions) + "\n}",
    }
    for name, text in texts.items():
        (handout / name).write_bytes(text.encode() + b"\n")


def _complete(user: User) -> bool:
    return None not in user.values() and {"country", "plan", "support_tier", "company", "app_version"} < set(
        user
    )


def _blanked(user: User) -> User:
    return {**user, "country": "", "plan": ""}


def _choose_published(spec: FlagsSpec, matrix: CaseMatrix, stale: Users) -> Users:
    """Some dirty rows, witnesses against every fault, and then anyone. The users are in random order."""
    blank, incomplete = matrix.blanked & matrix.everyone, matrix.incomplete & matrix.everyone
    chosen = (
        _first(stale, STALE) | _first(blank & ~stale, BLANK_BUT_UNCHANGED) | _first(incomplete, INCOMPLETE)
    )
    for witnesses in _witnesses(spec, matrix):
        chosen |= _first(witnesses & ~chosen, WITNESSES - (witnesses & chosen).bit_count())
    return chosen | _first(matrix.everyone & ~chosen & ~blank, PUBLISHED - chosen.bit_count())


def _witnesses(spec: FlagsSpec, matrix: CaseMatrix) -> Iterator[Users]:
    truth = truth_of(spec)
    right = decide(matrix, truth)
    # A fault added to the list must not change what a seed gives, and any data shows these two.
    for fault in (fault for fault in faults_of(spec) if fault.cause or fault.setting != "never"):
        yield from matrix.columns((decide(matrix, with_faults(truth, [fault])) ^ right) & ~matrix.blanked)


def _first(users: Users, count: int) -> Users:
    return union(1 << index for index in islice(members(users), max(count, 0)))


def _decisions(matrix: CaseMatrix, decided: Cases, published: Users) -> Decisions:
    columns = list(zip(matrix.flags, matrix.columns(decided), strict=True))
    return {
        matrix.user_ids[index]: {flag.key: bool(column >> index & 1) for flag, column in columns}
        for index in sorted(members(published), key=matrix.user_ids.__getitem__)
    }


def _make_flags(dice: Dice, words: Vocabulary) -> list[Flag]:
    """Seven flags that expose every fault. A seed changes their words and numbers, not their roles."""
    roles = [_disabled, _conflicting, _several_conditions, _approximate, _catch_all, _rollout, _holdback]
    keys = [
        f"{kind}_{feature}"
        for kind, feature in zip(*map(dice.shuffled, (KINDS, FEATURES.split())), strict=True)
    ]
    return [role(key, dice, words) for role, key in zip(dice.shuffled(roles), keys, strict=False)]


def _plan(*plans: str) -> Condition:
    return Condition("plan", "in", plans) if len(plans) > 1 else Condition("plan", "eq", plans[0])


def _countries(dice: Dice, words: Vocabulary, count: int) -> Condition:
    return Condition("country", "in", tuple(dice.shuffled(words.countries[:8])[:count]))


def _staff(words: Vocabulary) -> Condition:
    return Condition("email", "regex", f"{words.staff}[._]")


def _disabled(key: str, dice: Dice, words: Vocabulary) -> Flag:
    rules = (Rule("paused-regions", (_countries(dice, words, 3),), False),)
    return Flag(key, enabled=False, default=True, rules=rules)


def _conflicting(key: str, dice: Dice, words: Vocabulary) -> Flag:
    """True and false rules overlap in both orders, and their names sort in a third."""
    rules = (
        Rule("regional-hold", (_countries(dice, words, 3),), False),
        Rule("contracted", (_plan(dice.pick(["team", "enterprise"])),), True),
        Rule("basic-support", (Condition("support_tier", "eq", "basic"),), False),
        Rule("staff", (_staff(words),), True),
    )
    return Flag(key, enabled=True, default=True, rules=rules)


def _several_conditions(key: str, dice: Dice, words: Vocabulary) -> Flag:
    current = Condition("app_version", "regex", f"{words.version}\\.[0-9]+")
    rules = (
        Rule("free-plan", (_plan("free"),), False),
        Rule(
            "launch-markets", (_plan("pro", "team", "enterprise"), _countries(dice, words, 4), current), True
        ),
        Rule("staff", (_staff(words),), True),
        Rule("partners", (Condition("email", dice.pick(["in_segment", "in_cohort"]), "partners"),), True),
    )
    return Flag(key, enabled=True, default=False, rules=rules)


def _approximate(key: str, dice: Dice, words: Vocabulary) -> Flag:
    rules = (
        Rule("design-partners", (Condition("company", "~=", words.trade.title()),), True),
        Rule("top-support", (Condition("support_tier", "~=", words.tier), _plan("pro", "enterprise")), True),
    )
    return Flag(key, enabled=True, default=False, rules=rules)


def _catch_all(key: str, dice: Dice, words: Vocabulary) -> Flag:
    rules = (
        Rule("home-market", (Condition("country", "eq", words.countries[0]),), True, percentage=100),
        Rule("paying", (_plan(*dice.shuffled(["pro", "team", "enterprise"])[:2]),), True),
        Rule("everyone-else", (), False),
    )
    return Flag(key, enabled=True, default=True, rules=rules)


def _rollout(key: str, dice: Dice, words: Vocabulary) -> Flag:
    rules = (
        Rule("ramp", (_plan("pro", "team", "enterprise"),), True, percentage=dice.pick(range(25, 65, 5))),
        Rule("next-wave", (_plan("free"),), True, percentage=0),
    )
    return Flag(key, enabled=True, default=False, rules=rules)


def _holdback(key: str, dice: Dice, words: Vocabulary) -> Flag:
    rules = (
        Rule("control-group", (_countries(dice, words, 5),), False, percentage=dice.pick(range(15, 45, 5))),
        Rule("old-test-accounts", (Condition("email", "regex", f"({words.staff}|test"),), False),
    )
    return Flag(key, enabled=True, default=True, rules=rules)


def _make_users(dice: Dice, words: Vocabulary) -> list[User]:
    """Synthetic users, with values on both sides of every line that the flags draw."""
    ids = dice.shuffled(range(10_000, 100_000))[:USERS]
    return [_spoil(dice, _user(dice, words, str(user_id))) for user_id in ids]


def _user(dice: Dice, words: Vocabulary, user_id: str) -> User:
    country = dice.weighted({country: 16 - rank for rank, country in enumerate(words.countries)})
    plan = dice.weighted(PLANS)
    return {
        "user_id": user_id,
        "email": _email(dice, words),
        "country": country.lower() if dice.chance(0.02) else country,
        "plan": plan.title() if dice.chance(0.02) else plan,
        "support_tier": _tier(dice, words),
        "company": _company(dice, words),
        "app_version": _version(dice, words),
    }


def _email(dice: Dice, words: Vocabulary) -> str:
    given = dice.pick(GIVEN_NAMES.split())
    start = dice.weighted({given: 85, words.staff: 8, words.staff_lookalike: 5, words.staff.upper(): 2})
    family, number = dice.pick(FAMILY_NAMES.split()), dice.pick(range(1, 1000))
    return f"{start}.{family}{number}@example.{dice.pick(['com', 'org', 'net'])}"


def _tier(dice: Dice, words: Vocabulary) -> str:
    tier = words.tier
    odd = {tier.title(): 4, tier.upper(): 2, f"{tier}-plus": 4, f"legacy-{tier}": 4}
    return dice.weighted({"basic": 40, words.other_tiers[0]: 20, words.other_tiers[1]: 14, tier: 12, **odd})


def _company(dice: Dice, words: Vocabulary) -> str:
    stem, tail = dice.pick(STEMS.split()), dice.pick(TAILS)
    if dice.chance(0.75):
        return f"{stem} {tail}"
    return dice.pick(companies(words.trade, stem, tail))


def companies(trade: str, stem: str, tail: str) -> list[str]:
    """Names that hold a word in each way that tells one reading of `~=` from another."""
    word = trade.title()
    spaced = [word, f"{word} {tail}", f"{stem} {word}", f"{stem} {word} {tail}", f"{stem}-{word}"]
    joined = [f"{word}{tail.lower()}", f"{stem}{trade}", f"{stem}{word}{tail}"]
    return [*spaced, *joined, word.upper(), f"{stem} {word}".upper(), f"{trade} {tail}", word[:-1]]


def _version(dice: Dice, words: Vocabulary) -> str:
    major = words.version + dice.weighted({-2: 15, -1: 45, 0: 32, 10: 8})
    patch = f".{dice.pick(range(10))}" if dice.chance(0.4) else ""
    return f"{major}.{dice.pick(range(20))}{patch}"


def _spoil(dice: Dice, user: User) -> User:
    """Drops or nulls one attribute of a few users, as real exports do."""
    if dice.chance(0.05):
        attribute = dice.pick(["country", "plan", "support_tier", "company", "app_version"])
        if dice.chance(0.5):
            del user[attribute]
        else:
            user[attribute] = None
    return user
