"""What staff wrote down outside their scorecards: signs and notes in a live interview, and line comments."""

from collections import Counter
from dataclasses import dataclass

from flagpanel import access
from flagpanel.models import Assignment, Comment, Observation, User
from flagpanel.queries.sources import secrets_of
from grading.packet.spec import Live, Sign


def signs_seen(live: Live | None, observations: list[Observation]) -> list[tuple[Sign, int]]:
    """Each sign that was marked, and how often, in the packet's order."""
    counts = Counter(each.sign for each in observations)
    return [(sign, counts[sign.id]) for sign in (live.signs if live else []) if counts[sign.id]]


@dataclass
class Observed:
    """What staff wrote down outside their scorecards: in the live interview, and on lines of the work."""

    signs: dict[str, Sign]  # the packet's, by id
    signs_seen: list[tuple[Sign, int]]
    log: list[Observation]
    comments: list[Comment]

    @property
    def notes(self) -> list[Observation]:
        return [each for each in self.log if each.text]


def of(user: User, assignment: Assignment) -> Observed:
    """What the user may read of it, with any secret that a comment quotes masked."""
    live = assignment.exercise.spec.live
    comments = access.comments_on(user, assignment).select_related("submission")
    comments = comments.order_by("-submission", "path", "line", "pk")
    for comment in comments:
        comment.text = secrets_of(comment.submission.files.name).mask(comment.text)
    signs = {sign.id: sign for sign in live.signs} if live else {}
    log = list(access.observations(user, assignment))
    return Observed(signs, signs_seen(live, log), log, list(comments))
