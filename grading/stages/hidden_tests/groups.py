"""Groups the tests that did not pass by what they share: an error, a word in their names, or a parent."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from grading.report.suite import Group, HiddenTest, TestStatus
from grading.text import counted, shortened

VALUES = re.compile(r"""(["'`]).*?\1|-?\d+(?:\.\d+)?""")
ERROR = re.compile(r"(?!.*(?:Assertion|Comparison|expect\())(?:[\w.$]*(?:Error|Exception)\b|panic)")
# Ends before the parameters, or the last step of a path of names.
PARENT = re.compile(r"(.+?)(?:\[.*\]|\(.*\)\[\d+\])|(.+) > .+|(.+::Test\w*(?:/.+)?)/.+|(.+)::.+")
SMALL_WORDS = {
    "test",
    "tests",
    "that",
    "with",
    "when",
    "then",
    "should",
    "does",
    "from",
    "into",
    "gives",
    "than",
}

Sharing = Callable[[HiddenTest], Iterable[str]]  # the title of each group that a test could be in


def groups_of(tests: list[HiddenTest]) -> list[Group]:
    """Each test that did not pass is in one group. The kinds of group that say most get first pick."""
    left = {at for at, test in enumerate(tests) if test.status is not TestStatus.PASS}
    passing = {word for test in tests if test.status is TestStatus.PASS for word in _words(test)}
    siblings = _members(tests, range(len(tests)), _parent)

    def by_word(test: HiddenTest) -> Iterator[str]:
        if passing:  # else every word would seem to matter
            yield from (
                f"“{word}” is in their names, and in no passing test's"
                for word in sorted(_words(test) - passing)
            )

    groups: list[Group] = []
    for sharing, fewest in ((_not_run, 1), (_error, 2), (by_word, 2), (_parent, 2)):
        while found := _members(tests, sorted(left), sharing):
            title, positions = max(found.items(), key=lambda each: len(each[1]))
            if len(positions) < fewest:
                break
            if sharing is _parent:
                title = f"{len(positions)} of the {counted(len(siblings[title]), 'test')} in `{title}`"
            groups.append(Group(title, positions))
            left -= set(positions)
    groups.sort(key=lambda group: -len(group.positions))
    if left:
        alone = "One test by itself" if len(left) == 1 else "Tests with nothing in common"
        groups.append(Group(alone, sorted(left)))
    return groups


def _members(tests: list[HiddenTest], among: Iterable[int], sharing: Sharing) -> dict[str, list[int]]:
    found = defaultdict(list)
    for at in among:
        for title in sharing(tests[at]):
            found[title].append(at)
    return found


def _not_run(test: HiddenTest) -> Iterator[str]:
    if test.status is TestStatus.SKIPPED:
        yield "Skipped, which is not a pass"
    elif test.status is TestStatus.NOT_RUN:
        yield f"Never ran: {_quoted(test.message)}"


def _error(test: HiddenTest) -> Iterator[str]:
    """The very same error, or else the same but for the values in it. Failed assertions all look alike."""
    if ERROR.match(test.message):
        line = test.message.partition("\n")[0]
        yield f"The same error: {_quoted(line)}"
        yield f"The same kind of error: {_quoted(VALUES.sub('…', line))}"


def _parent(test: HiddenTest) -> Iterator[str]:
    if found := PARENT.fullmatch(test.id):
        yield next(filter(None, found.groups()))


def _words(test: HiddenTest) -> set[str]:
    name = re.split("::| > ", test.id)[-1]
    return {word.lower() for word in re.findall(r"[A-Z]?[a-z]{3,}", name) if len(word) > 3} - SMALL_WORDS


def _quoted(message: str) -> str:
    return f"`{shortened(' '.join(message.replace('`', '').split()), 160)}`"
