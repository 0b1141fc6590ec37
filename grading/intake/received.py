"""A submission after intake: plain files in a folder, and what is worth knowing about how they came."""

from pathlib import Path

from msgspec import Struct

from grading.report import Commit


class HistorySecret(Struct, frozen=True):
    """Where a secret lies in a git history, and never its value."""

    place: str  # a file's name, "a commit message", or empty where it is not known
    kind: str
    sure: bool


class HistorySearch(Struct, frozen=True):
    secrets: list[HistorySecret] = []
    is_whole: bool = True

    @property
    def is_clear(self) -> bool:
        return self.is_whole and not self.secrets


class Received(Struct, frozen=True):
    folder: Path
    notices: list[str] = []
    history: list[Commit] = []  # oldest first
    history_search: HistorySearch = HistorySearch()
