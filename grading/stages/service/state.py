"""Watches the files across a restart, to show what changed and, where that proves it, how state was lost."""

import re
from collections.abc import Collection, Iterator
from itertools import pairwise
from typing import NamedTuple

from grading.report.service import PERIODS, FileChange, Loss, StateLoss
from grading.sandbox.outcome import FileState
from grading.stages.service.labels import steady_path, without_times
from grading.stages.service.server import Server
from grading.stages.service.trial import Trial

Snapshot = dict[str, FileState]
BEGAN, SERVED, STOPPED, RESTARTED, ENDED = range(5)  # the moments around the four PERIODS
MOST_FILES, MOST_BYTES = 200, 1 << 20
MOST_SHOWN = 40
LOSSES = {
    Loss.NEVER_WRITTEN: (
        "never written before the stop",
        "No request changed any file but a log, and neither did the stop: the state was only in memory.",
    ),
    Loss.WRITTEN_EMPTY: ("written empty", "The service wrote {file}, but put no key or number in it."),
    Loss.NEVER_READ: (
        "written but never read",
        "The key that was lost is in {file}, and the new process did not read that file.",
    ),
    Loss.NOT_RESTORED: (
        "read but not restored",
        "The key that was lost is in {file}, and the new process read that file, yet it answered otherwise. "
        "The fault may be in the value that is saved, or in how it is loaded.",
    ),
    Loss.PARTLY_WRITTEN: (
        "only partly saved",
        "The service saved keys to {file}, but the one that was lost is missing or has the wrong number.",
    ),
    Loss.WIPED_AT_START: (
        "wiped at start",
        "The key that was lost was in {file}, until the new process emptied or removed it as it started.",
    ),
    Loss.WIPED_AT_STOP: (
        "wiped at the stop",
        "The key that was lost was in {file}, until the old process emptied or removed it as it stopped.",
    ),
    Loss.MOVED_AT_START: (
        "moved at start",
        "The old process wrote {file}. The new one did not read it, and wrote the like under a new name.",
    ),
    Loss.CLEAN_EXIT_ONLY: (
        "saved only on a clean exit",
        "Nothing reached the disk until it handled SIGTERM, so a crash or a power cut loses what it held.",
    ),
    Loss.WRITTEN_LATE: ("written late", "Requests were answered before their effect had reached the disk."),
}


class Content(NamedTuple):
    text: str
    keys: set[str]  # in the text or in the file's name


class Watch:
    """The files at five moments of one restart."""

    def __init__(self, server: Server, written_words: Collection[str]) -> None:
        self._server = server
        self._words = written_words
        self._moments: list[Snapshot] = []
        self._contents: list[dict[str, Content]] = []  # at each moment, of the files changed since the first
        self._seen_whole = True  # without it, a key's absence proves nothing
        self._watched: set[str] = set()
        self._read: set[str] = set()  # by the new process
        self._consulted: set[str] = set()  # files named like logs that the old process read

    def look(self) -> None:
        box, moment = self._server.box, len(self._moments)
        self._moments.append(box.snapshot())
        changed = sorted(self._changed(BEGAN, moment) & self._moments[moment].keys())
        self._contents.append({path: self._content(path) for path in changed[:MOST_FILES]})
        if len(changed) > MOST_FILES or any(
            self._moments[moment][path].size > MOST_BYTES for path in changed
        ):
            self._seen_whole = False
        if moment == BEGAN:
            box.watch_reads([path for path in self._moments[BEGAN] if path.endswith(".log")][:MOST_FILES])
        elif moment == STOPPED:
            self._consulted = box.files_read()
            self._watched = box.watch_reads(changed[:MOST_FILES])
        elif moment == ENDED:
            self._read = box.files_read()

    @property
    def complete(self) -> bool:
        return len(self._moments) > ENDED

    def changes(self) -> list[FileChange]:
        found = {
            (period, self._shown(path), change): None
            for period, (before, after) in zip(PERIODS, pairwise(self._moments), strict=False)
            for path, change in _changes(before, after)
        }
        ordered = sorted(found, key=lambda item: (PERIODS.index(item[0]), *item[1:]))
        return [FileChange(path, period, change) for period, path, change in ordered[:MOST_SHOWN]]

    def loss(self, failed: Trial) -> StateLoss | None:
        """How the state that `failed` asked for was lost, or None where the files do not prove it."""
        if not self._seen_whole or not failed.lost_keys:
            return None
        holders = self._holders(failed.lost_keys, STOPPED)
        if not holders:
            return self._loss_before_the_start(failed)
        if all(path.endswith(".log") for path in holders) and not holders & (self._read | self._consulted):
            return None  # a store that is never replayed looks just like a log
        if self._holds_wrong_number(failed):
            return self._named(Loss.PARTLY_WRITTEN, holders)
        if self._is_wiped_at_start(failed.lost_keys):
            return self._named(Loss.WIPED_AT_START, holders)
        if holders & self._read:
            return self._named(Loss.NOT_RESTORED, holders & self._read)
        if not holders <= self._watched:
            return None
        return self._named(Loss.MOVED_AT_START if self._has_moved(holders) else Loss.NEVER_READ, holders)

    def loss_on_kill(self, failed: Trial, clean: "Watch") -> StateLoss | None:
        """How state was lost to SIGKILL, given that it outlived the `clean` restart, by SIGTERM."""
        if not (self._seen_whole and clean._seen_whole and failed.lost_keys):
            return None
        saved_cleanly = clean._saved(STOPPED)
        if saved_cleanly and not clean._saved(SERVED) and not self._saved(STOPPED):
            return self._named(Loss.CLEAN_EXIT_ONLY)
        shows_keys = any(content.keys for content in saved_cleanly.values())
        is_missing = shows_keys and not self._holders(failed.lost_keys, STOPPED)
        return self._named(Loss.WRITTEN_LATE) if is_missing or self._holds_wrong_number(failed) else None

    def _loss_before_the_start(self, failed: Trial) -> StateLoss | None:
        if holders := self._holders(failed.lost_keys, SERVED):
            # It may have been rewritten in a form that hides the keys, such as gzip.
            is_wiped = all(self._is_blank(path, STOPPED) for path in holders | self._saved(STOPPED).keys())
            return self._named(Loss.WIPED_AT_STOP, holders) if is_wiped else None
        saved = self._saved(SERVED) | self._saved(STOPPED)
        if not saved:
            return self._named(Loss.NEVER_WRITTEN)
        if all(self._is_blank(path, moment) for path in saved for moment in (SERVED, STOPPED)):
            return self._named(Loss.WRITTEN_EMPTY, saved)
        with_keys = [path for path, content in saved.items() if content.keys]
        return self._named(Loss.PARTLY_WRITTEN, with_keys) if with_keys else None

    def _is_wiped_at_start(self, keys: set[str]) -> bool:
        """A store that is compacted into another of its files, as SQLite's log is, has lost nothing."""
        return self._holders(keys, RESTARTED).isdisjoint(self._moments[STOPPED])

    def _has_moved(self, holders: set[str]) -> bool:
        """Whether the new process made a file whose path differs from an old one's only in a made-up part."""
        if self._changed(STOPPED, ENDED) & self._saved(STOPPED).keys():
            return False
        made = self._moments[ENDED].keys() - self._moments[STOPPED].keys()
        old = {self._shown(path): self._server.keys.labelled(path, "") for path in holders}
        return any(
            self._shown(path) in old and old[self._shown(path)] != self._server.keys.labelled(path, "")
            for path in made
        )

    def _holds_wrong_number(self, failed: Trial) -> bool:
        """Whether the key's one record on disk has the very number that wrongly came back."""
        text = "\n".join(content.text for content in self._saved(STOPPED).values())
        numbers = re.findall(rf"(?:{'|'.join(failed.lost_keys)})(?:\W{{1,4}}(\d+))?", text)
        return len(numbers) == 1 and numbers[0] in map(str, failed.wrong_numbers)

    def _holders(self, keys: set[str], moment: int) -> set[str]:
        return {path for path, content in self._saved(moment).items() if content.keys & keys}

    def _saved(self, moment: int) -> dict[str, Content]:
        """The changed files that may hold state. One that the new process read is no log."""
        route = str(self._server.spec.probe.send).split()[1].partition("{")[0]

        def is_bookkeeping(path: str, content: Content) -> bool:
            if not content.keys and path.endswith((".pid", ".lock", ".log")):
                return True
            quotes_requests = " HTTP/1." in content.text or ("?" in route and f" {route}" in content.text)
            return quotes_requests and path not in self._read

        return {path: each for path, each in self._contents[moment].items() if not is_bookkeeping(path, each)}

    def _is_blank(self, path: str, moment: int) -> bool:
        """Whether a file is gone, or holds only punctuation, times and words from the source."""
        if not (content := self._contents[moment].get(path)):
            return True
        text = without_times(content.text).replace("[time]", "")
        words = set(re.findall(r"[^\s\"'{}\[\]():,=]+", text))
        is_named_for_data = content.keys or "*" in self._shown(path)
        return not is_named_for_data and all(word in self._words and not word.isdigit() for word in words)

    def _content(self, path: str) -> Content:
        text = (self._server.box.read(path, MOST_BYTES) or b"").decode(errors="replace")
        return Content(text, self._server.keys.stored_in(f"{path} {text}"))

    def _named(self, how: Loss, files: Collection[str] = ()) -> StateLoss:
        title, detail = LOSSES[how]
        return StateLoss(how, title, detail.format(file=min(map(self._shown, files), default="")))

    def _changed(self, earlier: int, later: int) -> set[str]:
        return {path for path, _ in _changes(self._moments[earlier], self._moments[later])}

    def _shown(self, path: str) -> str:
        parts = self._server.keys.labelled(path, "\0").split("\0")
        steadied = "{key}".join(steady_path(part, self._words) for part in parts)
        return steadied.removeprefix(f"{steady_path(self._server.box.root, self._words)}/")


def _changes(before: Snapshot, after: Snapshot) -> Iterator[tuple[str, str]]:
    for path in before.keys() | after.keys():
        if before.get(path) != after.get(path):
            yield path, "created" if path not in before else "removed" if path not in after else "changed"
