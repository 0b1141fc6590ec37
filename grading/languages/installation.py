"""Installs a submission's dependencies: its own tool, in a sandbox of its own, behind the relay."""

import hashlib
import os
import posixpath
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from enum import StrEnum, auto
from pathlib import Path

from grading.languages import registries, store
from grading.languages.project import Project
from grading.sandbox import memory
from grading.sandbox.budget import Budget
from grading.sandbox.contents import SUBMISSION, Contents
from grading.sandbox.outcome import Ending
from grading.text import shortened

SECONDS = 600
LIMITS = memory.INSTALL_LIMITS
ORIGINALS = "/opt/originals"  # where the folders are mounted of which a run gets a copy
COMPLAINT = re.compile(r"(?i)\berr(?:or)?(?:\b|_)|×|\bfail|\bcannot\b|not found")


class Keep(StrEnum):
    """How a run gets a folder that a step made."""

    MOUNT = auto()  # read-only
    COPY = auto()
    LINK = auto()  # writable folders, with a link to each read-only file


@dataclass(frozen=True)
class Layer:
    """What a step left."""

    ok: bool
    log: str
    versions: list[str]
    folders: dict[str, tuple[Path, Keep]]  # by their place in a sandbox. Never follow a link in one

    def add_to(self, contents: Contents) -> None:
        for place, (folder, keep) in self.folders.items():
            if keep is Keep.MOUNT:
                contents.mounts[place] = folder
            else:
                contents.mounts[f"{ORIGINALS}{place}"] = folder
                contents.copies[place] = f"{ORIGINALS}{place}", keep is Keep.LINK

    def read(self, place: str, name: str) -> bytes | None:
        """A plain file at the top of a kept folder."""
        path = self.folders[place][0] / name if place in self.folders else None
        return path.read_bytes() if path and not path.is_symlink() and path.is_file() else None


@dataclass(frozen=True)
class Step:
    """A shell command that may use the registries, with all that it gets to see besides the toolchains."""

    kind: str  # of package, as the report lists them
    runtime: str  # its name and version
    command: str
    keep: Mapping[str, Keep]
    files: Mapping[str, bytes] = field(default_factory=dict)
    env: Mapping[str, str] = field(default_factory=dict)
    cwd: str | None = None  # by default, the project's root
    after: tuple[Layer, ...] = ()
    mounts: Mapping[str, Path] = field(default_factory=dict)
    # Reads what was installed from the kept folders, where that is not all that was downloaded.
    versions: Callable[[list[Path]], list[str]] | None = None


@dataclass
class Installation:
    """One submission's dependencies: what to work them out from, and what has been installed so far."""

    folder: Path  # the submission's
    project: Project
    root: str  # the project's folder in a sandbox
    files: list[Path]  # the project's and those of the folders above it, where a manifest may also sit
    commands: str  # that a person gave
    pinned: dict[str, list[str]]  # the versions of an earlier run, by kind
    notices: list[str]
    toolchains: Callable[[], Contents]
    budget: Budget
    announce: Callable[[str], None]
    versions: dict[str, list[str]] = field(default_factory=dict)
    logs: dict[str, str] = field(default_factory=dict)  # of the steps that failed, by title
    _layers: dict[str, Layer] = field(default_factory=dict)

    def run(self, step: Step) -> Layer:
        """What a step leaves. It is run only if no worker has run the very same one.

        The cache's key covers all that the sandbox holds, so a result is shared only by submissions that
        would have made it themselves. Raises GraderError if a registry fails.
        """
        contents, cwd = self.toolchains(), step.cwd or self.root
        contents.mounts |= step.mounts
        contents.environment |= {**registries.VARIABLES, "FLAGPANEL_INSTALLING": "1", "CI": "1", **step.env}
        for layer in step.after:
            layer.add_to(contents)
        for path, data in step.files.items():
            contents.add_file(path, data)
        key = _digest(os.uname().machine, step.runtime, step.command, cwd, step.keep, contents.fingerprint())
        if key not in self._layers:
            pinned = self.pinned.get(step.kind, [])
            # A regrade on the same worker takes the first run's, unless that has since been made anew.
            entry = store.lookup(key)
            if not entry or (pinned and not set(entry.versions) <= set(pinned)):
                entry = store.made_once(
                    _digest(key, pinned) if pinned else key,
                    lambda folder: self._make(step, contents, cwd, pinned, folder),
                )
            folders = {place: (entry.path(place), step.keep[place]) for place in entry.places}
            self._layers[key] = Layer(entry.ok, entry.log, entry.versions, folders)
        layer = self._layers[key]
        if layer.versions:
            self.versions[step.kind] = sorted({*self.versions.get(step.kind, []), *layer.versions})
        return layer

    def failed(self, what: str, layer: Layer, then: str = "") -> None:
        """Tells the report that a step failed, in its tool's words, and what was done about it."""
        lines = [" ".join(line.split()) for line in layer.log.splitlines() if line.strip()]
        first = next((at for at, line in enumerate(lines) if COMPLAINT.search(line)), len(lines) - 1)
        said = re.sub(r"http://127\.0\.0\.1:\d+|`", "", " ".join(lines[first : first + 3]))
        self.note(f"`{what}` failed{then and f', so {then}'}: `{shortened(said, 300)}`.")
        self.logs[f"Installing with {what}"] = layer.log

    def note(self, notice: str) -> None:
        if notice not in self.notices:
            self.notices.append(notice)

    def place(self, path: Path) -> str:
        """Where a file or folder of theirs is in a sandbox."""
        return posixpath.normpath(f"{SUBMISSION}/{path.relative_to(self.folder)}")

    def named(self, names: str) -> dict[str, bytes]:
        """The files whose names match a pattern, for a step."""
        return {self.place(path): path.read_bytes() for path in self.files if re.fullmatch(names, path.name)}

    def text(self, names: str) -> str:
        """Of all the files whose names match a pattern."""
        return "\n".join(self.project.read(path) for path in self.files if re.fullmatch(names, path.name))

    def scripts(self) -> str:
        return "\n".join([self.commands, self.text(r"Procfile|package\.json|.*\.sh")])

    def unlisted(self, names: list[str]) -> None:
        """Only well-known names may be guessed. Any other may be a typing slip that a stranger owns."""
        self.note(f"Needed but in no manifest, so installed anyway: {', '.join(names)}.")

    def _make(self, step: Step, contents: Contents, cwd: str, pinned: list[str], folder: Path) -> store.Entry:
        # Imported on use: the cache usually answers.
        from grading.languages.relay import Relay
        from grading.sandbox.box import Sandbox

        self.announce("Installing its dependencies")
        with (
            store.turn(memory.most_installs(), self.budget.checkpoint),
            Sandbox(
                contents, root=cwd, limits=LIMITS, budget=Budget(checkpoint=self.budget.checkpoint)
            ) as box,
        ):
            with Relay({name: box.listen(port) for name, port in registries.PORTS.items()}, pinned) as relay:
                outcome = box.run(step.command, timeout=SECONDS)
                relay.check(outcome)
            if outcome.ended_by is not Ending.EXIT:
                return store.Entry(folder, False, f"{outcome.log}\nError: the installer {outcome.ending}.")
            entry = store.Entry(folder, outcome.ok, outcome.log)
            for place in step.keep:
                entry.places += [place] if box.export(place, entry.path(place)) else []
        if entry.places:
            kept = list(map(entry.path, entry.places))
            entry.versions = sorted(step.versions(kept) if step.versions else relay.served)
        return entry


def _digest(*parts: object) -> str:
    return hashlib.sha256(repr(parts).encode(errors="backslashreplace")).hexdigest()
