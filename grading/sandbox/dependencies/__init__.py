"""Installs what a submission depends on, without running any of its code or obeying its configuration."""

import re
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

from grading import layout
from grading.sandbox.dependencies import guess
from grading.sandbox.resolved import Resolved
from grading.sandbox.runtimes import BIN, SITE_PACKAGES, VENV, Contents
from grading.setup import Setup

PYTHON_MANIFEST = re.compile(
    r"(?i:(.*[-_.])?requirements?([-_.].*)?\.(txt|in))|pyproject\.toml|Pipfile|setup\.(cfg|py)"
)


@dataclass
class Dependencies:
    """One submission's. Most have none, so the code that installs them is imported on use."""

    folder: Path
    project: Path
    setup: Setup
    pinned: Resolved
    notices: list[str]

    def __post_init__(self) -> None:
        self._installed: dict[str, list[str]] = {}

    @property
    def resolved(self) -> Resolved | None:
        return Resolved(**self._installed) if any(self._installed.values()) else None

    def add_to(self, contents: Contents, root: str, *, pytest: bool) -> None:
        folders = [self._python, self._pytest if pytest else None]
        places = {f"/opt/packages{number or ''}": folder for number, folder in enumerate(folders) if folder}
        contents.mounts |= places
        for place, folder in places.items():
            for command in folder.glob("bin/*"):
                contents.links.setdefault(f"{BIN}/{command.name}", f"{place}/bin/{command.name}")
        for name in guess.environments(self._files, self._commands):  # left out of the upload, as is usual
            if not (self.project / name).exists():
                contents.links[f"{root}/{name}"] = VENV
        import_path = [*self._as_if_installed(contents, root), *places]
        contents.add_text(f"{SITE_PACKAGES}/submission.pth", "\n".join(import_path))
        if self._node:
            # At the top, every file's imports find it, as CommonJS or ESM. The links serve typed paths.
            contents.mounts["/node_modules"] = self._node
            contents.path.append("/node_modules/.bin")
            names = (entry.name for entry in self._node.iterdir())
            contents.links |= {f"{root}/node_modules/{name}": f"/node_modules/{name}" for name in names}

    def _as_if_installed(self, contents: Contents, root: str) -> list[str]:
        """What `pip install -e .` would have given: the project's packages and its commands."""
        if not any((self.project / name).is_file() for name in ("pyproject.toml", "setup.py", "setup.cfg")):
            return []
        from grading.sandbox.dependencies import python_manifests

        for path, script in python_manifests.scripts(self.project / "pyproject.toml").items():
            contents.add_text(path, script)
        return [f"{root}/src", root]

    @cached_property
    def _files(self) -> list[Path]:
        """The project's files and those of the folders above it, where a manifest may also sit."""
        files = layout.files(self.folder)
        inside = [path for path in files if path.is_relative_to(self.project)]
        return inside + [path for path in files if path.parent in self.project.parents]

    @cached_property
    def _commands(self) -> str:
        return f"{self.setup.run or ''}\n{self.setup.test or ''}"

    @cached_property
    def _python(self) -> Path | None:
        manifests = [path for path in self._files if _is_python_manifest(path)]
        guessed = guess.python(self._files, self._commands)
        if not manifests and not guessed:
            return None
        from grading.sandbox.dependencies import python_manifests, python_packages

        wanted = python_manifests.read(manifests, self.folder, self.notices)
        wanted = self._with_guesses(wanted, guessed)
        folder, self._installed["python"] = python_packages.install(wanted, self.pinned.python, self.notices)
        self._compare_locks(("uv.lock", "poetry.lock", "Pipfile.lock", "pdm.lock"), wanted, "python", "==")
        return folder

    @cached_property
    def _pytest(self) -> Path | None:
        """Kept apart, so that a verdict never waits on the registry for a tool that only the tests need."""
        if self._python and (self._python / "pytest").is_dir():
            return None
        from grading.sandbox.dependencies import python_packages

        folder, self._installed["pytest"] = python_packages.install({"pytest": ""}, self.pinned.pytest, [])
        return folder

    @cached_property
    def _node(self) -> Path | None:
        manifests = [path for path in self._files if path.name == "package.json"]
        guessed = guess.node(self._files, self._commands)
        if not manifests and not guessed:
            return None
        from grading.sandbox.dependencies import node_packages

        wanted = self._with_guesses(node_packages.read(manifests, self.notices), guessed)
        folder, self._installed["node"] = node_packages.install(wanted, self.pinned.node, self.notices)
        self._compare_locks(("package-lock.json", "yarn.lock", "pnpm-lock.yaml"), wanted, "node", "@")
        return folder

    def _compare_locks(self, names: tuple[str, ...], wanted: dict[str, str], kind: str, sign: str) -> None:
        """Lock files are not obeyed, so a notice names each package that came at another version."""
        installed = dict(pin.rsplit(sign, 1) for pin in self._installed[kind])
        for path in (path for path in self._files if path.name in names):
            text = layout.read(path)
            # Every format gives a package's version shortly after its name.
            others = [
                f"{name} {version}"
                for name, version in installed.items()
                if name in wanted
                and not re.search(rf"(?is){re.escape(name)}\W.{{0,400}}?\b{re.escape(version)}\b", text)
            ]
            if others:
                self.notices.append(
                    f"{path.name} was not followed, and these were used: {', '.join(others)}."
                )

    def _with_guesses(self, wanted: dict[str, str], guessed: list[str]) -> dict[str, str]:
        if unlisted := [name for name in guessed if name not in wanted]:
            self.notices.append(f"Needed but in no manifest, so installed anyway: {', '.join(unlisted)}.")
        return wanted | dict.fromkeys(unlisted, "")


def _is_python_manifest(path: Path) -> bool:
    in_folder_of_them = path.parent.name == "requirements" and path.suffix == ".txt"
    return in_folder_of_them or bool(PYTHON_MANIFEST.fullmatch(path.name))
