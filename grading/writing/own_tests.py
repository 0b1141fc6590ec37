"""The candidate's tests, as a README refers to them."""

import re
from collections.abc import Iterator
from functools import cache, cached_property
from pathlib import Path

from grading import layout
from grading.own_tests.evidence import OwnTest
from grading.writing.blocks import Kind
from grading.writing.document import MOST_CHARACTERS
from grading.writing.finder import Finder
from grading.writing.prose import Sentence
from grading.writing.stance import is_word, read_words, spell

TEST_NAME = re.compile(r"(?<![\w/.])test_\w+(?![\w/]|\.\w)")
HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
NOT_A_STEP = re.compile(r"(?:#|//) .*|^\s*(?:import|from) .*")
REPEATED = re.compile(r"parametri[sz]e|params=|subTest|\.each\b")
SHORTEST_TITLE = 3  # words; a shorter title turns up in prose by chance


class OwnTests:
    def __init__(self, folder: Path, tests: list[OwnTest]) -> None:
        self._folder, self._tests = folder, tests
        self._read = cache(lambda path: layout.read(folder / path)[:MOST_CHARACTERS])

    def named_in(self, text: str) -> list[OwnTest]:
        identifiers, words = set(re.findall(r"\w+", text)), _plain(text)
        return [test for test in self._tests if _is_named(test.name, identifiers, words)]

    def missing_from(self, text: str) -> list[str]:
        """Names that look like a test's, and are in no test file."""
        return [name for name in dict.fromkeys(TEST_NAME.findall(text)) if name not in self._identifiers]

    def count(self) -> int:
        """How many tests there are, or 0 where a runner or a reader could count them otherwise."""
        is_plain = all(test.last_line and test.result for test in self._tests)
        is_repeated = any(REPEATED.search(self._read(path)) for path in self._files())
        return len(self._tests) if is_plain and not is_repeated else 0

    def that_say(self, phrases: list[str], finder: Finder) -> list[OwnTest]:
        """Tests whose name or source has one of the phrases. A whole file stands in where none is listed."""
        tests = self._tests or [OwnTest(path, path) for path in self._files()]
        return [test for test in tests if finder.select(self._lines(test), *phrases)]

    def helpers_say(self, phrases: list[str], finder: Finder) -> bool:
        """Whether a test file has one of the phrases anywhere, as in a helper that the tests share."""
        return any(finder.select(self._lines(OwnTest("", path)), *phrases) for path in self._files())

    @cached_property
    def _identifiers(self) -> set[str]:
        paths = [path.relative_to(self._folder).as_posix() for path in layout.files(self._folder)]
        texts = (self._read(path) for path in paths if layout.language(Path(path)))
        return {word for text in (*paths, *texts) for word in re.findall(r"\w+", text)}

    def _files(self) -> list[str]:
        return [path.relative_to(self._folder).as_posix() for path in layout.test_files(self._folder)]

    def _lines(self, test: OwnTest) -> Iterator[Sentence]:
        source = self._read(test.path).split("\n")[(test.line or 1) - 1 : test.last_line] if test.path else []
        for line in [test.name, *source]:
            words = read_words(HUMP.sub(" ", NOT_A_STEP.sub("", line[:200])))
            yield Sentence(line, 0, 0, Kind.CODE, 0, words)


def _is_named(name: str, identifiers: set[str], words: str) -> bool:
    title = _plain(name).removeprefix(" test")
    if re.fullmatch(r"\w+_\w+|test[A-Z]\w+", name) and name in identifiers:
        return True
    return len(title.split()) >= SHORTEST_TITLE and title in words and " " in name


def _plain(text: str) -> str:
    return f" {' '.join(filter(is_word, spell(text)))} "
