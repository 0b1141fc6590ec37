"""Sets each step that a narration tells beside the step that its test was seen to take."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal, NamedTuple

from grading.prose.blocks import Kind
from grading.prose.phrases import Finder
from grading.prose.sentences import Sentence, read_sentences
from grading.report.own_tests import OwnTest
from grading.report.red_green import Step, Story
from grading.report.writing import Excerpt
from grading.stages.writing.claims import HUMP, OwnTests

MOST_STEPS = 40
TEST_WORDS = frozenset({"test", "tests", "spec", "case"})
SHORTEST_WORD = 5  # letters; a shorter word is in a test's name by chance
# These say which test in a row is meant, and nothing of what it is about.
ORDINALS = frozenset({"first", "second", "third", "other", "another", "failing", "passing", "wrote", "added"})


class Match(NamedTuple):
    story: Story
    told: Literal["appeared", "red", "green"]
    seen: Step | None  # that none was seen proves nothing: most test runs are never sent


@dataclass(frozen=True)
class Told:
    excerpt: Excerpt  # one sentence
    matches: list[Match]  # none if we cannot tell which test it means


def told_steps(narration: list[Excerpt], stories: list[Story]) -> list[Told]:
    """The sentences that name a test, or say that one went red or green."""
    finder, found = Finder({}), []
    for excerpt in narration:
        meant: list[Story] = []
        for sentence in read_sentences(excerpt.text):
            if sentence.kind in (Kind.HEADING, Kind.CODE):
                continue
            named = _named(sentence, stories)
            # "It went green" goes on about the last test. "Another test failed" does not.
            goes_on = sentence.before and TEST_WORDS.isdisjoint(word.text for word in sentence.words)
            meant = named or (meant if goes_on else [])
            red, green = finder.says(sentence, "@went-red"), finder.says(sentence, "@went-green")
            if named or red or green:
                matches = [match for story in meant for match in _matches(story, red=red, green=green)]
                found.append(
                    Told(Excerpt(excerpt.path, excerpt.line + sentence.line - 1, sentence.text), matches)
                )
    return found[:MOST_STEPS]


def _matches(story: Story, *, red: bool, green: bool) -> Iterator[Match]:
    if red:
        yield Match(story, "red", story.red)
    if green:
        yield Match(story, "green", story.green)
    if not (red or green):
        yield Match(story, "appeared", story.steps[0])


def _named(sentence: Sentence, stories: list[Story]) -> list[Story]:
    """The tests that it names outright or, failing that, the only one that fits "the boundary test"."""
    tests = OwnTests(Path(), [OwnTest(story.name) for story in stories])
    if names := {test.name for test in tests.named_in(sentence.text)}:
        return [story for story in stories if story.name in names]
    words = [word.text for word in sentence.words]
    beside = {
        word for at, each in enumerate(words) if each in TEST_WORDS for word in words[max(at - 2, 0) : at]
    }
    telling = {word for word in beside - ORDINALS if len(word) >= SHORTEST_WORD}
    fitting = [story for story in stories if telling & _words_of(story.name)]
    return fitting if len(fitting) == 1 else []


def _words_of(name: str) -> set[str]:
    return set(re.findall(r"[^\W_]+", HUMP.sub(" ", name).lower()))
