"""The commits that came with an upload, each as a folder of plain files."""

from pathlib import Path, PurePosixPath

from grading.code import layout
from grading.intake import git
from grading.intake.entry_filter import EntryFilter, write_files
from grading.intake.names import unwrap
from grading.intake.upload import recoded
from grading.report import Commit


def most_telling(repository: Path, commits: list[Commit], most: int) -> list[Commit]:
    """At most so many, still oldest first.

    Those that change a test come first, with the commit after each, as that is where red turns to green.
    """
    if len(commits) <= most:
        return commits
    changing = {at for at, commit in enumerate(commits) if _changes_a_test(repository, commit)}
    ranked = sorted(
        range(len(commits)), key=lambda at: (at in changing or at - 1 in changing, at), reverse=True
    )
    return [commits[at] for at in sorted(ranked[:most])]


def _changes_a_test(repository: Path, commit: Commit) -> bool:
    names = git.read(
        repository, "diff-tree", "-r", "-z", "--root", "--name-only", "--no-commit-id", commit.id
    )
    return any(layout.is_test(PurePosixPath(name)) for name in names.split("\0") if name)


def check_out(repository: Path, commit: Commit, into: Path) -> None:
    """Within the limits of an upload. Raises Refused past them, or if the commit is damaged."""
    files, _ = unwrap(EntryFilter().take(git.exported_entries(repository, commit.id)).files)
    write_files({path: recoded(path, data) for path, data in files.items()}, into)
