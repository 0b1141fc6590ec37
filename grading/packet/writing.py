"""The `[writing]` table of a packet."""

from collections.abc import Iterator
from typing import Annotated, Any, Literal

from msgspec import Meta

from grading.packet.strict import InnerPath, Strict
from grading.packet.tables import FaultId
from grading.prose.phrases import check_phrases
from grading.report.checks import Status

Phrases = Annotated[list[str], Meta(min_length=1)]
Positive = Annotated[int, Meta(ge=1)]

CITES_FILES, WITHIN_WORD_CAP, CLAIMS_BACKED = "cites-files", "within-word-cap", "claims-backed"
NARRATION_CHECKS = ("narration-present", "narration-own-reasons", "hole-named", CLAIMS_BACKED)
SEARCHES = {
    CITES_FILES: "The files' names",
    "narration-present": "An account from red to green",
    "narration-own-reasons": "Their own reasons",
    "hole-named": "A case that the tests miss",
    CLAIMS_BACKED: "Claims",
}


class Rule(Strict):
    status: Status
    summary: str
    find: Phrases
    within: Literal["prose", "code", "opening-or-close"] = "prose"
    at_least: Positive = 1  # sentences of prose, or lines of code
    unless_passed: list[str] = []  # earlier topics
    unless_failed: list[str] = []
    unless_found: list[str] = []  # phrases, anywhere in the prose
    question: str | None = None


class Topic(Strict):
    """One check. The first rule that finds something decides it."""

    id: str
    rules: Annotated[list[Rule], Meta(min_length=1)]
    not_found: str
    title: str | None = None  # what is looked for, as pages name it
    otherwise: Status = Status.FAIL
    question: str | None = None  # asked when nothing is found


class File(Strict):
    name: str
    required: bool = False
    described_as: list[str] = []


class Proof(Strict):
    """A command that `verify` runs on a copy of the handout. It must exit 0."""

    id: str
    title: str
    run: str
    only: list[str] = []  # leaves the handout's other files out
    overlay: str | None = None  # a folder in private/ whose files replace the handout's
    prints: dict[str, Any] | None = None  # as JSON


class Claim(Strict):
    """With `tested_by`, a subject on which a promise needs a test. Without, `about` is the whole claim."""

    title: str
    about: Phrases
    tested_by: list[str] = []
    check: str | list[str] = []  # our checks that try the same thing
    fault: FaultId | None = None  # which their tests must notice, if the README gives them as proof

    @property
    def checks(self) -> list[str]:
        return [self.check] if isinstance(self.check, str) else self.check


class Narration(Strict):
    required: bool = True
    reasons: list[str] = []
    claims: list[Claim] = []


class WritingSpec(Strict):
    """With `narration` it reads a README; without, a review."""

    rules_file: InnerPath | None = None  # holds more keys of this table; `load` merges them in
    word_cap: Positive | None = None
    decision: str | None = None  # the topic that finds the writer's decision
    files: list[File] = []
    topics: list[Topic] = []
    proofs: list[Proof] = []
    terms: dict[str, Phrases] = {}
    narration: Narration | None = None

    def __post_init__(self) -> None:
        if self.rules_file:
            return
        if self.narration and (self.word_cap or self.files or self.topics):
            raise ValueError("narration reads a README, so it cannot go with word_cap, files or topics")
        self._check_topics()
        check_phrases(self._phrases(), self.terms)

    @property
    def check_ids(self) -> list[str]:
        if self.narration:
            return list(NARRATION_CHECKS) if self.narration.required else []
        built_in = {CITES_FILES: any(file.required for file in self.files), WITHIN_WORD_CAP: self.word_cap}
        return [topic.id for topic in self.topics] + [check_id for check_id, on in built_in.items() if on]

    @property
    def searches(self) -> dict[str, str]:
        """What each check looks for, by id, leaving out the one that only counts."""
        titles = SEARCHES | {
            topic.id: topic.title or topic.id.replace("-", " ").capitalize() for topic in self.topics
        }
        return {check_id: titles[check_id] for check_id in self.check_ids if check_id in titles}

    def _check_topics(self) -> None:
        earlier: set[str] = set()
        for topic in self.topics:
            if topic.id in (*earlier, CITES_FILES, WITHIN_WORD_CAP):
                raise ValueError(f"two checks have the id {topic.id}")
            for key in ("unless_passed", "unless_failed"):
                if unknown := {each for rule in topic.rules for each in getattr(rule, key)} - earlier:
                    raise ValueError(f"{key} in {topic.id} must name earlier topics, not {min(unknown)}")
            earlier.add(topic.id)
        if self.decision and self.decision not in earlier:
            raise ValueError(f"decision must name a topic, not {self.decision}")

    def _phrases(self) -> Iterator[str]:
        yield from (phrase for file in self.files for phrase in file.described_as)
        for rule in (rule for topic in self.topics for rule in topic.rules):
            yield from rule.find + rule.unless_found
        if self.narration:
            yield from self.narration.reasons
            yield from (phrase for claim in self.narration.claims for phrase in claim.about + claim.tested_by)
