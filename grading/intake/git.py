"""Reads bundles and commit history. Git sees only a repository that we made, with no settings of theirs."""

import os
import re
import shutil
from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from grading.code.secrets import Secrets, secrets_in
from grading.errors import Refused
from grading.intake.entries import Entry, tar_stream_entries
from grading.intake.entry_filter import INSTALLED, EntryFilter, Files, folders_of, write_files
from grading.intake.limits import MAX_COMMITS, MAX_SEARCHED_BYTES, bounded, output_of
from grading.intake.received import HistorySearch, HistorySecret
from grading.report import Commit
from grading.text import decode

ENVIRONMENT = {
    "PATH": os.environ.get("PATH", os.defpath),
    "GIT_CONFIG_NOSYSTEM": "1",
    "GIT_CONFIG_GLOBAL": os.devnull,
    "GIT_NO_REPLACE_OBJECTS": "1",
    "GIT_ALLOW_PROTOCOL": "file",
}
# Outranks their .gitattributes, which could hide files from the export or write authors into them.
ATTRIBUTES = "* -export-ignore -export-subst -ident -filter -text -working-tree-encoding\n"
LOG_FORMAT = "%x00".join(["%h", "%aI", "%<(200,trunc)%p", "%<(100,trunc)%an", "%<(200,trunc)%s"])


class Unread(Exception):
    """Part of a repository is damaged, or past a limit."""


def clone_bundle(bundle: Path, repository: Path) -> str:
    """Returns the commit to grade."""
    if not shutil.which("git"):
        raise Refused("This server cannot read git bundles. Send a zip instead.")
    clone = ["git", "-c", "pack.threads=1", "clone", "--quiet", "--mirror", "--template="]
    cloned = output_of(*clone, "--", bundle.resolve(), repository, env=ENVIRONMENT) is not None
    if not (cloned and (tip := _tip(repository))):
        raise Refused(
            "The git bundle is damaged or holds only part of the history. "
            "Make it with `git bundle create work.bundle --all`, or send a zip."
        )
    return tip


def export_everything(repository: Path) -> None:
    (repository / "info").mkdir(exist_ok=True)
    (repository / "info" / "attributes").write_text(ATTRIBUTES)


def exported_entries(repository: Path, commit: str) -> Iterator[Entry]:
    export_everything(repository)
    with bounded("git", "--git-dir", repository, "archive", commit, env=ENVIRONMENT) as process:
        assert process.stdout
        yield from tar_stream_entries(process.stdout)


def history_in(git_files: Files, repository: Path) -> list[Commit]:
    """The history of the outermost .git folder among these files."""
    heads = [path for path in git_files if path.parts[-2:] == (".git", "HEAD")]
    if not heads:
        return []
    root = min(heads, key=lambda path: (len(path.parts), path)).parent
    files = {path.relative_to(root): data for path, data in git_files.items() if path.is_relative_to(root)}
    for clash in folders_of(files) & files.keys():
        del files[clash]
    write_files(files, repository)
    for needed in ("objects", "refs"):
        (repository / needed).mkdir(exist_ok=True)
    tip = _tip(repository)
    return history(repository, tip) if tip else []


def history(repository: Path, commit: str) -> list[Commit]:
    log = read(repository, "log", "--reverse", f"--max-count={MAX_COMMITS}", f"--format={LOG_FORMAT}", commit)
    rows = [[part.strip() for part in line.split("\0")] for line in log.split("\n") if line.count("\0") == 4]
    authors = sorted({word for row in rows for word in re.findall(r"[^\W\d_]{3,}", row[3])})
    secrets = Secrets(secret for row in rows for secret in secrets_in("", row[4]))
    return [
        # A merge's stock subject names the account that it came from.
        Commit(short_id, "Merge" if " " in parents else _without(authors, secrets.mask(subject)), time)
        for short_id, time, parents, _, subject in rows
    ]


def paths_of_objects(repository: Path) -> dict[str, str]:
    lines = read(repository, "rev-list", "--objects", "--all", "--ignore-missing").splitlines()
    return {name: path for name, _, path in (line.partition(" ") for line in lines)}


def objects(repository: Path) -> Iterator[tuple[str, str, bytes]]:
    """The id, type and content of every object, whether or not a branch leads to it."""
    room = MAX_SEARCHED_BYTES
    command: list[str | Path] = ["git", "--git-dir", repository, "cat-file", "--batch-all-objects", "--batch"]
    with bounded(*command, env=ENVIRONMENT) as process:
        assert process.stdout
        while header := process.stdout.readline().decode(errors="replace").split():
            if len(header) != 3 or (room := room - int(header[2])) < 0:
                raise Unread
            yield header[0], header[1], process.stdout.read(int(header[2]) + 1)[:-1]
        if process.wait():
            raise Unread


def _without(names: list[str], subject: str) -> str:
    return re.sub(rf"\b({'|'.join(names)})\b", "[name]", subject) if names else subject


def _tip(repository: Path) -> str:
    """HEAD, or the newest branch where a bundle was made without one."""
    newest = ["for-each-ref", "--count=1", "--sort=-committerdate", "--format=%(objectname)"]
    head = read(repository, "rev-parse", "--verify", "--quiet", "HEAD^{commit}")
    return head or read(repository, *newest, "refs/heads") or read(repository, *newest)


def read(repository: Path, *arguments: str) -> str:
    """What git prints, or nothing if it fails."""
    output = output_of("git", "--git-dir", repository, *arguments, env=ENVIRONMENT)
    return (output or b"").decode(errors="replace").strip("\n")


MOST_VALUES, MOST_REPORTED = 200, 20
SETTINGS = ".git/config"  # where the address of a remote may hold a token


def search(repository: Path, kept: EntryFilter) -> HistorySearch:
    """The secrets that only the history holds. One that is still in a file is left to the check on files.

    Workers see only the kept files, so this is done on arrival.
    """
    found: dict[str, HistorySecret] = {}
    is_whole = not (kept.history_too_large or kept.has_several_repositories)
    try:
        for place, data in _contents(repository, kept.git_settings):
            for secret in secrets_in(place, decode(data) or ""):
                if len(found) == MOST_VALUES:
                    raise Unread
                name = PurePosixPath(place).name if place != SETTINGS else place
                found.setdefault(secret.value, HistorySecret(name, secret.kind, secret.sure and bool(place)))
    except Unread:
        is_whole = False
    files = kept.files.values()
    gone = [secret for value, secret in found.items() if not any(value.encode() in data for data in files)]
    return HistorySearch(
        sorted(dict.fromkeys(gone), key=lambda each: not each.sure)[:MOST_REPORTED], is_whole
    )


def _contents(repository: Path, settings: Files) -> Iterator[tuple[str, bytes]]:
    """Other branches, stashes and amended commits too. A file that no commit names has an empty path."""
    yield from ((SETTINGS, data) for data in settings.values())
    if not (repository / "HEAD").exists():
        return
    paths = paths_of_objects(repository)
    for name, kind, data in objects(repository):
        place = paths.get(name, "") if kind == "blob" else "a commit message"
        if kind != "tree" and INSTALLED.isdisjoint(PurePosixPath(place).parts):
            yield place, data
