"""What a manager says of an exercise in forms. `assembly` turns it, and their files, into a packet."""

import tomllib
from enum import StrEnum
from typing import NamedTuple

import msgspec
from msgspec import Struct

from grading.authoring.starting import STARTERS
from grading.packet.rubric import Rubric
from grading.packet.service import STARTS, Script, ServiceSpec, Step
from grading.packet.spec import Rules
from grading.packet.writing import CITES_FILES, WITHIN_WORD_CAP, Topic


class Role(StrEnum):
    """What some of the manager's files are for."""

    STARTER = "starter"
    TESTS = "tests"
    SOLUTION = "solution"
    CASES = "cases"
    GENERATOR = "generator"  # of inputs, which the solution answers


class Recipe(NamedTuple):
    """One kind of exercise, as a manager thinks of it."""

    title: str
    about: str
    starter: str  # its folder among the starters
    roles: dict[Role, bool]  # whether each is required
    checks: dict[str, str]  # a title for each that every report of it has


_WORK = {Role.STARTER: False, Role.SOLUTION: False}
_CASES = {Role.CASES: True, **_WORK, Role.GENERATOR: False}
_ANSWERS = {"sealed-cases": "Sealed cases", "stable-answers": "The same answers twice"}
_CLEAN = {"no-secrets": "No secrets", "no-transcript": "No chat transcript"}

RECIPES = {
    "hidden-tests": Recipe(
        "A repository with hidden tests",
        "They finish a starter, and tests that they have not seen are run on their work.",
        "hidden-tests",
        {Role.STARTER: True, Role.TESTS: True, Role.SOLUTION: True},
        {
            "hidden-tests": "Hidden tests",
            "starter-tests": "The starter's tests",
            "tests-untouched": "Tests left as they were",
            **_CLEAN,
        },
    ),
    "function": Recipe(
        "A function", "Their function is called with each case in your file.", "function", _CASES, _ANSWERS
    ),
    "command-line": Recipe(
        "A command-line program",
        "Their program is run with each case's arguments and input.",
        "command-line",
        _CASES,
        _ANSWERS,
    ),
    "line-protocol": Recipe(
        "A program that answers lines of JSON",
        "One process reads all your cases, in any language.",
        "cases",
        _CASES,
        _ANSWERS,
    ),
    "service": Recipe(
        "A REST API",
        "Their server is started, and sent your requests.",
        "service",
        _WORK,
        {STARTS: "Starts", **_CLEAN},
    ),
    "project": Recipe(
        "Code and a rubric alone",
        "For front-end and design work. People judge it, and their own tests are run.",
        "project",
        _WORK,
        {"tests-present": "Has tests", "tests-pass": "Their tests pass", **_CLEAN},
    ),
    "review": Recipe(
        "A written review", "They write about your files, and people read it.", "review", _WORK, {}
    ),
}


class Plan(Struct, frozen=True, omit_defaults=True):
    kind: str  # a key of RECIPES
    rules: Rules
    rubric: Rubric
    title: str = ""
    summary: str = ""
    minutes: int = 120
    brief: str = ""
    guide: str = ""
    picked: dict[Role, str] = {}  # where the manager has overruled a guess; "" for no files

    command: str = ""  # that runs the hidden tests
    tests_at: str = ""  # their folder in the repository
    call: str = ""
    examples: int = 3  # how many of the cases candidates see

    probe: str = "GET /"
    headers: dict[str, str] = {}
    cookies: bool = False
    setup: list[Step] = []
    scripts: list[Script] = []

    word_cap: int | None = None
    cited: list[str] = []
    topics: list[Topic] = []

    @property
    def recipe(self) -> Recipe:
        return RECIPES[self.kind]

    @property
    def own_checks(self) -> dict[str, str]:
        """The checks that come of what the manager wrote: a title for each id."""
        counts = {WITHIN_WORD_CAP: "Within the word cap"} if self.word_cap else {}
        return {
            **{script.id: script.claim for script in self.scripts},
            **{topic.id: topic.title or topic.id for topic in self.topics},
            **({CITES_FILES: "Names the files"} if self.cited else {}),
            **counts,
        }

    def service(self) -> ServiceSpec | None:
        """None while no check decides the verdict. Raises ValueError if the checks do not fit together."""
        if all(script.advisory for script in self.scripts):
            return None
        probe = Step(send=self.probe)
        return ServiceSpec(probe, self.scripts, headers=self.headers, cookies=self.cookies, setup=self.setup)

    @property
    def checks(self) -> dict[str, str]:
        return self.recipe.checks | self.own_checks


def first_plan(kind: str) -> Plan:
    """A plan with the usual rules, and a rubric that fits any exercise of the kind."""
    general = tomllib.loads((STARTERS / "rubrics.toml").read_text(encoding="utf-8"))
    starter = "cases" if Role.CASES in RECIPES[kind].roles else RECIPES[kind].starter
    table = tomllib.loads((STARTERS / starter / "packet.toml").read_text(encoding="utf-8"))
    rubric = general.get(kind) or table["rubric"]
    return msgspec.convert({"kind": kind, "rules": table["rules"], "rubric": rubric}, Plan)


def with_evidence(before: Plan, plan: Plan) -> Plan:
    """Shows each new check beside the rubric's first row, and takes removed ones out of every row."""
    new = [check for check in plan.own_checks if check not in before.own_checks]
    gone = before.own_checks.keys() - plan.own_checks.keys()
    rows = [
        msgspec.structs.replace(
            row, checks=[check for check in (*row.checks, *(() if index else new)) if check not in gone]
        )
        for index, row in enumerate(plan.rubric.rows)
    ]
    return msgspec.structs.replace(plan, rubric=msgspec.structs.replace(plan.rubric, rows=rows))
