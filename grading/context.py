"""What every stage is given."""

import posixpath
import threading
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from grading.code import layout
from grading.code.setup import Setup, declared_in
from grading.intake.received import HistorySearch
from grading.languages import LANGUAGES, toolchains
from grading.languages.installation import Installation
from grading.languages.project import Project
from grading.packet import Packet
from grading.report import RUNTIMES, Resolved
from grading.runtimes import Runtimes
from grading.sandbox.budget import MULTIPLE, Budget
from grading.sandbox.contents import SUBMISSION, Contents

if TYPE_CHECKING:
    from grading.sandbox.box import Sandbox
    from grading.sandbox.outcome import Limits


class Context:
    def __init__(
        self,
        packet: Packet,
        folder: Path,
        setup: Setup | None = None,
        pinned: Resolved | None = None,
        practice: bool = False,
        history_search: HistorySearch | None = None,
    ) -> None:
        self.packet = packet
        self.folder = folder.absolute()  # the submission's root
        self.pinned = pinned
        self.history_search = history_search or HistorySearch()
        self.practice = practice  # only show that it starts, on handout data alone
        self.budget = Budget(MULTIPLE * packet.spec.time_limit)
        # Shows the report as it stands, with what is being done next, such as "Running their tests".
        self.step: Callable[[str], None] = lambda step: None
        self.runtimes = Runtimes((pinned or {}).get(RUNTIMES, ()), lambda step: self.step(step))
        self.thread = threading.current_thread()  # the only one that may call `step`
        self.notices: list[str] = []  # about flagpanel.toml and the dependencies, for the report
        self.entered = setup or Setup()  # staff's entries alone
        self.project = self._find_project()  # where commands run: `folder`, or a folder nested in it
        declared, problems = declared_in(self.project, self.folder)
        self.setup = self.entered.over(declared)
        self.notices += problems
        self._derived: list[Context] = []

    def over(self, folder: Path, setup: Setup) -> "Context":
        """The same run, on a folder that a stage has made from the submission."""
        derived = Context(self.packet, folder, setup, self.pinned, self.practice)
        derived.budget, derived.notices, derived.runtimes = self.budget, self.notices, self.runtimes
        derived.step = self.step
        self._derived.append(derived)
        return derived

    @property
    def dependencies(self) -> Resolved | None:
        """What has been installed so far, for the report."""
        return {kind: found for each in self._installed for kind, found in each.versions.items()} or None

    @property
    def installer_logs(self) -> dict[str, str]:
        """The output of each installer that failed, by a title."""
        return {title: log for each in self._installed for title, log in each.logs.items()}

    @property
    def _installed(self) -> list[Installation]:
        return [each._installation for each in (self, *self._derived) if "_installation" in vars(each)]

    @cached_property
    def code(self) -> Project:
        """The files under `project`."""
        return Project(self.project, layout.files(self.project), layout.programs(self.project), self.runtimes)

    def relative(self, path: Path) -> str:
        """A file's path as reports give it."""
        return path.relative_to(self.folder).as_posix()

    def sandbox(
        self,
        *,
        files: Mapping[str, bytes] | None = None,
        tools: Mapping[str, bytes] | None = None,
        limits: "Limits | None" = None,
        test_command: str = "",
    ) -> "Sandbox":
        """A sandbox, to be used in `with`, that holds the submission and its dependencies.

        `files` are laid over the project's own, by relative or absolute path, and come back with each reset.
        `tools` appear read-only as /tools/NAME. With `test_command`, what that needs is supplied too.
        """
        # Imported on use: a review runs no code.
        from grading.sandbox.box import Sandbox

        root, contents = self._installation.root, self._toolchains()
        for path in layout.files(self.folder):
            contents.add_file(f"{SUBMISSION}/{self.relative(path)}", path.read_bytes())
        contents.folders += (f"{SUBMISSION}/{self.relative(path)}" for path in layout.folders(self.folder))
        for name, data in (files or {}).items():
            contents.add_file(posixpath.normpath(posixpath.join(root, name)), data)
        for language in LANGUAGES.values():
            language.install(self._installation, contents, test_command)
        return Sandbox(contents, root=root, tools=tools, limits=limits, budget=self.budget)

    def _toolchains(self) -> Contents:
        contents = toolchains(self.code)
        contents.hidden.append(self.packet.folder)
        return contents

    @cached_property
    def _installation(self) -> Installation:
        above = [path for path in layout.files(self.folder) if path.parent in self.project.parents]
        return Installation(
            self.folder,
            self.code,
            root=posixpath.normpath(f"{SUBMISSION}/{self.relative(self.project)}"),
            files=self.code.files + above,
            commands=f"{self.setup.run or ''}\n{self.setup.test or ''}",
            pinned=self.pinned or {},
            notices=self.notices,
            toolchains=self._toolchains,
            budget=self.budget,
            announce=lambda step: self.step(step),
        )

    def _find_project(self) -> Path:
        if self.entered.root:
            root = self.folder / posixpath.normpath(self.entered.root.replace("\\", "/").strip("/") or ".")
            if ".." not in root.parts[len(self.folder.parts) :] and root.is_dir():
                return root
            self.notices.append(
                f"The submission has no folder “{self.entered.root}”, so that root was not used."
            )
        return layout.project_root(self.folder)
