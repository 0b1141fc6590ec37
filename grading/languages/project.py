"""A submission's files, as a language sees them."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from shlex import quote
from typing import Protocol

from grading.languages import notebooks
from grading.runtimes import Runtimes
from grading.text import read


class FileType(Protocol):
    """What a project needs of a language to find its files."""

    @property
    def suffixes(self) -> tuple[str, ...]: ...


@dataclass
class Project:
    root: Path  # where the candidate would type commands
    files: list[Path]  # shallowest first
    sources: list[Path]  # the code that is not tests
    runtimes: Runtimes = field(default_factory=Runtimes)

    def __post_init__(self) -> None:
        self._texts: dict[Path, str] = {}

    def read(self, name: str | Path) -> str:
        """The text of a file, or a notebook's code, named from the root. Empty if there is no such file."""
        path = self.root / name
        if path not in self._texts:
            text = read(path) if path.is_file() else ""
            self._texts[path] = notebooks.script(text) if path.suffix == notebooks.SUFFIX else text
        return self._texts[path]

    def relative(self, path: Path) -> str:
        return os.path.relpath(path, self.root)

    def argument(self, path: Path) -> str:
        """A file's name as a shell command takes it."""
        return quote(re.sub("^-", "./-", self.relative(path)))

    def place(self, path: Path, offset: int) -> str:
        """Such as "`app.py:12`"."""
        line = self.read(path).count("\n", 0, offset) + 1
        return f"`{self.relative(path)}:{line}`"

    def written_in(self, language: FileType) -> list[Path]:
        """Its files in a language, tests included."""
        return [path for path in self.files if path.suffix.lower() in language.suffixes]

    def folder_with(self, name: str, path: Path) -> Path | None:
        """The nearest folder above a file, up to the root, that holds a file of this name."""
        within = (folder for folder in path.parents if folder.is_relative_to(self.root))
        return next((folder for folder in within if (folder / name).is_file()), None)

    def code(self, language: FileType) -> str:
        return "\n".join(map(self.read, self.written_in(language)))
