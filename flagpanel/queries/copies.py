"""Work that is unusually like other work, for managers."""

from collections.abc import Callable, Iterable, Iterator
from itertools import groupby
from typing import NamedTuple

from django.db.models import Q, QuerySet

from flagpanel import access
from flagpanel.models import Assignment, Match, Submission, User
from flagpanel.queries import sources
from grading.code.copies import FilePair
from grading.languages import notebooks
from grading.text import read

MOST_FILES, MOST_LINES = 10, 400  # on a page, and from one file
AROUND = 2  # lines shown on each side of one in common


class Line(NamedTuple):
    number: int
    text: str
    is_shared: bool


class Excerpt(NamedTuple):
    path: str
    passages: list[list[Line]]


def matches(user: User) -> QuerySet[Match]:
    """Only a manager sees any, since the other side is another candidate's work."""
    seen = Match.objects.filter(submission__in=access.submissions(user))
    seen = seen.select_related("submission__assignment__candidate", "earlier__assignment__candidate")
    return seen if user.is_manager else seen.none()


def of_assignment(user: User, assignment: Assignment) -> list[tuple[Match, Submission | None]]:
    """The newest match with each other candidate and with the samples, and the other's submission."""
    theirs = matches(user).filter(Q(submission__assignment=assignment) | Q(earlier__assignment=assignment))
    newest = {}
    for match in theirs.defer("file_pairs").order_by("submission", "earlier"):
        other = match.earlier if match.submission.assignment_id == assignment.pk else match.submission
        newest[other and other.assignment_id] = (match, other)
    return list(newest.values())


def side_by_side(user: User, match: Match) -> list[tuple[Excerpt, Excerpt]]:
    pairs = [FilePair(*each) for each in match.file_pairs[:MOST_FILES]]
    ours = _excerpts(user, match.submission, [(each.path, each.lines) for each in pairs])
    others = [(each.other_path, each.other_lines) for each in pairs]
    if match.earlier:
        return list(zip(ours, _excerpts(user, match.earlier, others), strict=True))
    sample = match.submission.exercise.packet.sample_folder(match.sample)

    def text_of(path: str) -> str:
        return read(sample / path) if (sample / path).is_file() else ""

    return list(zip(ours, _cut(others, text_of), strict=True))


def _excerpts(user: User, submission: Submission, marked: list[tuple[str, list[int]]]) -> list[Excerpt]:
    with sources.opened(submission, user) as kept:

        def text_of(path: str) -> str:
            return (kept.text(kept.files[path]) if path in kept.files else None) or ""

        return list(_cut([(kept.mask(path), lines) for path, lines in marked], text_of))


def _cut(marked: Iterable[tuple[str, list[int]]], text_of: Callable[[str], str]) -> Iterator[Excerpt]:
    for path, shared in marked:
        text = notebooks.script(text_of(path)) if path.endswith(notebooks.SUFFIX) else text_of(path)
        near = {number + offset for number in shared for offset in range(-AROUND, AROUND + 1)}
        lines = [
            Line(number, line, number in shared)
            for number, line in enumerate(text.removesuffix("\n").split("\n"), 1)
            if number in near
        ]
        runs = groupby(enumerate(lines[:MOST_LINES]), key=lambda each: each[1].number - each[0])
        yield Excerpt(path, [[line for _, line in run] for _, run in runs])
