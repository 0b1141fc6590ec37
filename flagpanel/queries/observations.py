"""What staff wrote down outside their scorecards: signs and notes in a live interview, and line comments."""

from collections import Counter
from dataclasses import dataclass

from flagpanel.models import Comment, Observation
from grading.packet import Live, Sign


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
