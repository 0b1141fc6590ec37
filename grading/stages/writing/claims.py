"""Sets each claim in a README beside what the other stages saw."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path

from grading.code import layout
from grading.packet.spec import Spec
from grading.packet.writing import CLAIMS_BACKED, Claim
from grading.prose.blocks import Kind
from grading.prose.phrases import Finder
from grading.prose.sentences import Passage, Sentence
from grading.prose.words import Stance, is_word, read_words, spell
from grading.report import Report
from grading.report.checks import Check, Status
from grading.report.own_tests import OwnTest, Result
from grading.report.writing import ClaimFound, Observation, Support
from grading.stages.writing.account import Readme
from grading.stages.writing.document import MOST_CHARACTERS
from grading.text import counted, listed

CONTRAST = re.compile(r"(?=\b(?:but|although|though|however|whereas)\b|;)", re.IGNORECASE)
TITLE_AS_CODE = re.compile(r"`((?:[\w']+ ){2,}[\w']+)`")
NUMBER_WORDS = ("two", "three", "four", "five", "six", "seven", "eight", "nine", "ten", "eleven", "twelve")
NUMBERS = {word: number for number, word in enumerate(NUMBER_WORDS, 2)}
TEST_COUNT = re.compile(
    rf"(?<![\w./-])(\d{{1,3}}|{'|'.join(NUMBERS)}) (?:(?:unit|integration|automated|passing) )?tests\b"
    r"|(?<![\w./-])(\d{1,3}) (?:passed|passing)\b",
    re.IGNORECASE,
)
QUESTIONS = {
    Support.CONTRADICTED: "The README says “{}”, and we saw otherwise. How did you check it?",
    Support.UNTESTED: "The README says “{}”. Can you show the test, or do you withdraw the claim?",
    Support.UNCLEAR: "The README says “{}”. What shows that?",
}
REAL_CODE = Claim("The tests use the real code", ["@claims-real-code"], check="tests-use-real-code")

TEST_NAME = re.compile(r"(?<![\w/.])test_\w+(?![\w/]|\.\w)")
HUMP = re.compile(r"(?<=[a-z])(?=[A-Z])")
NOT_A_STEP = re.compile(r"(?:#|//) .*|^\s*(?:import|from) .*")
REPEATED = re.compile(r"parametri[sz]e|params=|subTest|\.each\b")
SHORTEST_TITLE = 3  # words; a shorter title turns up in prose by chance


class OwnTests:
    """The candidate's tests, looked up as a README refers to them."""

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


def find_claims(spec: Spec, readme: Readme, tests: OwnTests, report: Report) -> list[ClaimFound]:
    """The README's claims that something in the report bears on, those that we contradict first."""
    comparison = _Comparison(readme, tests, report)
    found = [
        *filter(None, map(comparison.of_behaviour, _claims_of(spec))),
        *comparison.of_results(),
        *comparison.of_count(),
    ]
    found += comparison.of_missing_tests(apart_from=found)
    return sorted(found, key=lambda claim: list(Support).index(claim.outcome or Support.UNCLEAR))


def note_admissions(claims: list[Claim], readme: Readme, report: Report) -> None:
    """Says beside a failed check of something beyond the brief that the README owns up to it."""
    for claim in (claim for claim in claims if claim.tested_by):
        about = readme.finder.select(readme.prose, *claim.about)
        admitted = [each for each in about if _admits(each, readme)]
        for check in filter(None, map(report.check, claim.checks)):
            if check.status is Status.FAIL and admitted:
                check.summary += " The README admits this, which is honesty and no fault."
                check.locations = [*check.locations, *readme.document.locate(admitted[:1])]


def claims_check(claims: list[ClaimFound], *, unread: str | None) -> Check:
    """`claims` are in the order of `find_claims`, so the first decides."""
    if unread and all(claim.status is Status.PASS for claim in claims):
        return Check(
            CLAIMS_BACKED, Status.INCONCLUSIVE, f"Claims may have been missed, since {unread}.", True
        )
    if not claims:
        return Check(CLAIMS_BACKED, Status.PASS, "No claim that we can check was found in the README.", True)
    first = claims[0]
    alike = [claim for claim in claims if claim.status is first.status]
    if first.status is Status.PASS:
        summary = f"What we saw agrees with the README: {listed([f'“{each.title}”' for each in alike])}."
    else:
        others = f" Also look at {counted(len(alike) - 1, 'other claim')}." if alike[1:] else ""
        summary = f"The README says “{first.excerpt.quoted}”. {first.seen[0].summary}{others}"
    places = list(dict.fromkeys(claim.excerpt.location for claim in alike))
    return Check(CLAIMS_BACKED, first.status, summary, True, places, first.question)


def _claims_of(spec: Spec) -> Iterator[Claim]:
    """The packet's claims, with those that any packet's checks can settle."""
    scripts = spec.service.checks if spec.service else []
    if restarts := [script.id for script in scripts if script.restarts and not script.advisory]:
        yield Claim("State survives a restart", ["@claims-restart"], check=restarts, fault="amnesia")
    yield from spec.writing.narration.claims if spec.writing and spec.writing.narration else []
    yield REAL_CODE


@dataclass
class _Comparison:
    readme: Readme
    tests: OwnTests
    report: Report

    def of_behaviour(self, claim: Claim) -> ClaimFound | None:
        """A claim about the program, against our own checks of it and then their tests."""
        about = self.readme.finder.select(self.readme.prose, *claim.about)
        made = [each for each in about if self._makes(claim, each)]
        if not made:
            return None
        citing = [each for each in made if self.readme.finder.says(_unnamed(each), "@cites-a-test")]
        ours = self._observed(claim.checks)
        if claim.tested_by:
            theirs, tests = self._tests_on(claim, made, is_cited=bool(citing))
        else:
            theirs, tests = self._tests_under(claim.fault, is_cited=bool(citing))
        seen = [*ours, *theirs]
        if not seen:
            return None
        # Beyond the brief, their own test decides wherever ours could not.
        deciding = [each for each in seen if each in theirs or each.outcome is not Support.UNCLEAR]
        outcome = _worst(deciding if claim.tested_by else seen)
        return self._found(claim.title, (citing or made)[0], seen, tests, outcome)

    def of_results(self) -> Iterator[ClaimFound]:
        """That all the tests pass or, failing that, that one which we saw fail does."""
        finder, seen = self.readme.finder, self._observed(["tests-pass"])
        if (present := self.report.check("tests-present")) and present.status is Status.FAIL:
            seen = self._observed([present.id])
        if not seen:
            return
        failed = self.report.own_tests.failures if self.report.own_tests else []
        last_word = self._since_last_failure()
        said = [each for each in self.readme.answers if self._asserts(each, "@claims-green")]
        said += (each for each in last_word if self._asserts(each, "@ended-green"))
        if said:
            yield self._found("The tests pass", said[0], seen, failed)
        elif seen[0].outcome is Support.CONTRADICTED and not finder.select(self.readme.prose, "@still-red"):
            for sentence in self.readme.prose:
                named = [test for test in self.tests.named_in(sentence.text) if test in failed]
                ending = finder.select([sentence, *sentence.after], "+@went-green")
                if named and ending and not _admits(ending[-1], self.readme, in_story=True):
                    yield self._found(f"{named[0].name} passes", sentence, seen, named)
                    return

    def of_count(self) -> Iterator[ClaimFound]:
        """That there are more tests than there are. Fewer may be only some of them."""
        there_are = self.tests.count()
        for sentence in self.readme.answers if there_are else ():
            numbers = ("".join(match).lower() for match in TEST_COUNT.findall(sentence.text))
            most = max((NUMBERS.get(number) or int(number) for number in numbers), default=0)
            is_history = sentence in self.readme.narration.sentences and not self._asserts(
                sentence, "@claims-green"
            )
            if most > there_are and not is_history and self._asserts(sentence, "tests|passed|passing"):
                summary = f"We found {counted(there_are, 'test')}, and not {most}."
                seen = Observation(Support.CONTRADICTED, summary, "tests-present")
                yield self._found(f"There are {most} tests", sentence, [seen], [])
                return

    def of_missing_tests(self, apart_from: list[ClaimFound]) -> Iterator[ClaimFound]:
        """A test that is given as proof, and is in no file. One that only the story names may be renamed."""
        shown = {(claim.excerpt.line, claim.status) for claim in apart_from}
        for sentence in self.readme.prose if self.report.own_tests else ():
            missing = self.tests.missing_from(sentence.text)
            is_new = (sentence.line, Status.FAIL) not in shown
            if missing and is_new and self._asserts(sentence, "@test-shows"):
                seen = Observation(Support.CONTRADICTED, f"No file has a test called `{missing[0]}`.")
                yield self._found(f"{missing[0]} exists", sentence, [seen], [])

    def _makes(self, claim: Claim, sentence: Sentence) -> bool:
        """A claim beyond the brief is a promise on its subject, or a test of it. Others are their phrases."""
        finder, part = self.readme.finder, self._part_about(claim, sentence)
        if claim.tested_by and self._asserts(part, "@cites-a-test", "@wrote-a-test"):
            stances = {part.words[start].stance for start, _ in finder.matches(part, *claim.about)}
            is_denied = stances == {Stance.NEGATED} or _admits(part, self.readme, in_story=True)
            return not is_denied and not finder.says(part, "@about-the-run")
        if not finder.says(_unnamed(part), *claim.about) or _admits(part, self.readme):
            return False
        return self._asserts(part, *(["@assurance"] if claim.tested_by else claim.about))

    def _part_about(self, claim: Claim, sentence: Sentence) -> Sentence:
        """Leaves out a reservation on another subject: "it survives a restart, but not a crash"."""
        finder = self.readme.finder
        parts = [_reworded(sentence, text) for text in CONTRAST.split(sentence.text)]
        kept = (each for each in parts if finder.says(each, *claim.about) or not finder.says(each, "@hazard"))
        return _reworded(sentence, "".join(each.text for each in kept)) if parts[1:] else sentence

    def _asserts(self, sentence: Sentence, *phrases: str) -> bool:
        """Whether it states one of the phrases as a fact, and not as a wish, a rule or advice."""
        finder, plain = self.readme.finder, _unnamed(sentence)
        ends = [end for _, end in finder.matches(plain, *phrases)]
        if not ends or "[ ]" in sentence.text[:6] or finder.says(plain, "@advice"):
            return False
        is_wished = any(start < min(ends) for start, _ in finder.matches(plain, "@intent"))
        return not is_wished and not finder.select(sentence.under, "@not-facts-heading")

    def _since_last_failure(self) -> list[Sentence]:
        """The end of the story, unless the README owns up to a red test."""
        finder, prose = self.readme.finder, self.readme.prose
        if finder.select(prose, "@still-red"):
            return []
        red = finder.select(self.readme.narration.sentences, "@went-red WITHOUT @went-green")
        return [each for each in prose if not red or each.start > red[-1].start]

    def _observed(self, check_ids: list[str]) -> list[Observation]:
        """The one of these checks that went worst."""
        outcomes = {Status.FAIL: Support.CONTRADICTED, Status.INCONCLUSIVE: Support.UNCLEAR}
        checks = filter(None, map(self.report.check, check_ids))
        seen = [
            Observation(outcomes.get(each.status, Support.CONFIRMED), each.summary, each.id)
            for each in checks
        ]
        return [each for each in seen if each.outcome is _worst(seen)][:1]

    def _tests_on(
        self, claim: Claim, made: list[Sentence], *, is_cited: bool
    ) -> tuple[list[Observation], list[OwnTest]]:
        """Their tests on a claim's subject. One that was not run counts: its result is shown beside it."""
        finder = self.readme.finder
        backing = self.tests.that_say(claim.tested_by, finder)
        tests = backing or self.tests.named_in(" ".join(each.text for each in made))
        if any(test.result in (Result.PASSED, None) and not test.weakness for test in backing):
            seen = Support.TESTED, "They have a test on this subject."
        elif any(test.result is not Result.SKIPPED for test in tests):
            seen = Support.UNCLEAR, "Their test may not show this: read it."
        elif tests:
            seen = Support.UNTESTED, "Their only test of this is skipped."
        elif self.tests.helpers_say(claim.tested_by, finder):
            seen = Support.UNCLEAR, "A helper in their tests touches on this: read the tests that use it."
        elif is_cited or finder.select(map(_unnamed, made), "@wrote-a-test"):
            seen = Support.CONTRADICTED, "No such test was found among theirs."
        else:
            seen = Support.UNTESTED, "No test of theirs on this subject was found."
        return [Observation(*seen)], tests

    def _tests_under(
        self, fault_id: str | None, *, is_cited: bool
    ) -> tuple[list[Observation], list[OwnTest]]:
        """Where the README gives the tests as proof, what they did under the fault that would disprove it."""
        own = self.report.own_tests
        fault = next((each for each in own.faults if each.id == fault_id), None) if own else None
        if not (own and fault and is_cited):
            return [], []
        noticed = [test for test in own.tests if test.under.get(fault.id) is Result.FAILED]
        seen = [each for each in self._observed([fault.check]) if each.outcome is not Support.UNCLEAR]
        if noticed:  # a test can go red under the fault while the service loses its state some other way
            seen = [Observation(Support.TESTED, fault.summary, fault.check)]
        return seen, noticed

    def _found(
        self,
        title: str,
        sentence: Sentence,
        seen: list[Observation],
        tests: list[OwnTest],
        outcome: Support | None = None,
    ) -> ClaimFound:
        outcome = outcome or _worst(seen)
        [excerpt] = self.readme.excerpts(Passage([sentence]))
        question = QUESTIONS[outcome].format(excerpt.quoted) if outcome in QUESTIONS else None
        seen = sorted(seen, key=lambda each: each.outcome is not outcome)
        return ClaimFound(title, excerpt, tests, outcome.status, question, outcome, seen)


def _worst(seen: list[Observation]) -> Support:
    return min((each.outcome for each in seen), key=list(Support).index)


def _admits(sentence: Sentence, readme: Readme, *, in_story: bool = False) -> bool:
    """`in_story` allows for a test that failed on the way."""
    finder = readme.finder
    if finder.says(sentence, "@gap", "@admission WITHOUT @went-red" if in_story else "@admission"):
        return True
    is_a_gap = readme.hole.certain and any(each.start == sentence.start for each in readme.hole.sentences)
    is_listed = is_a_gap or finder.select(sentence.under, "@limits-heading")
    return bool(is_listed) and (in_story or not finder.says(sentence, "@boast"))


def _unnamed(sentence: Sentence) -> Sentence:
    """With each test's name reduced to "test": a name such as test_survives_a_crash claims nothing."""
    text = TITLE_AS_CODE.sub(r'"\1"', TEST_NAME.sub("test", sentence.text))
    return sentence if text == sentence.text or sentence.kind is Kind.CODE else _reworded(sentence, text)


def _reworded(sentence: Sentence, text: str) -> Sentence:
    return replace(sentence, text=text, words=read_words(text, quoted=sentence.text.startswith(">")))


def _is_named(name: str, identifiers: set[str], words: str) -> bool:
    title = _plain(name).removeprefix(" test")
    if re.fullmatch(r"\w+_\w+|test[A-Z]\w+", name) and name in identifiers:
        return True
    return len(title.split()) >= SHORTEST_TITLE and title in words and " " in name


def _plain(text: str) -> str:
    return f" {' '.join(filter(is_word, spell(text)))} "
