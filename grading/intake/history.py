"""Searches a repository for secrets. Workers see only the kept files, so this is done on arrival."""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from grading.intake import git
from grading.intake.sieve import INSTALLED, Files, Sieve
from grading.received import HistorySearch, HistorySecret
from grading.repository.secrets import secrets_in
from grading.text import decode

MOST_VALUES, MOST_REPORTED = 200, 20
SETTINGS = ".git/config"  # where the address of a remote may hold a token


def search(repository: Path, sieve: Sieve) -> HistorySearch:
    """The secrets that only the history holds. One that is still in a file is left to the check on files."""
    found: dict[str, HistorySecret] = {}
    is_whole = not (sieve.history_too_large or sieve.has_several_repositories)
    try:
        for place, data in _contents(repository, sieve.git_settings):
            for secret in secrets_in(place, decode(data) or ""):
                if len(found) == MOST_VALUES:
                    raise git.Unread
                name = PurePosixPath(place).name if place != SETTINGS else place
                found.setdefault(secret.value, HistorySecret(name, secret.kind, secret.sure and bool(place)))
    except git.Unread:
        is_whole = False
    kept = sieve.files.values()
    gone = [secret for value, secret in found.items() if not any(value.encode() in data for data in kept)]
    return HistorySearch(
        sorted(dict.fromkeys(gone), key=lambda each: not each.sure)[:MOST_REPORTED], is_whole
    )


def _contents(repository: Path, settings: Files) -> Iterator[tuple[str, bytes]]:
    """Other branches, stashes and amended commits too. A file that no commit names has an empty path."""
    yield from ((SETTINGS, data) for data in settings.values())
    if not (repository / "HEAD").exists():
        return
    paths = git.paths_of_objects(repository)
    for name, kind, data in git.objects(repository):
        place = paths.get(name, "") if kind == "blob" else "a commit message"
        if kind != "tree" and INSTALLED.isdisjoint(PurePosixPath(place).parts):
            yield place, data
