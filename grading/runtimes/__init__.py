"""Chooses the version of each toolchain for a project, and fetches one that the host lacks."""

import os
import re
import shutil
import subprocess
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from grading.cache import cache_folder, locked
from grading.errors import GraderError, Refused
from grading.runtimes import host
from grading.runtimes.catalogue import TOOLS as TOOLS
from grading.runtimes.catalogue import Tool
from grading.runtimes.versions import Version, dotted, satisfies, version_in
from grading.sandbox.contents import Contents

MOST_SECONDS = 900  # for one download


@dataclass(frozen=True)
class Runtime:
    """One version of a toolchain: the host's own, or one from conda-forge that may not be here yet."""

    tool: Tool
    version: Version
    on_host: Path | None = None  # its command's file

    @property
    def label(self) -> str:
        """Such as "Node 22.22.3"."""
        return f"{self.tool.title} {dotted(self.version)}"

    @property
    def is_hosts(self) -> bool:
        return self.on_host is not None

    @property
    def home(self) -> str:
        """The folder above its `bin`, in a sandbox."""
        return str(self.on_host.parent.parent) if self.on_host else f"/opt/runtimes/{self._name}"

    @property
    def executable(self) -> str:
        """In a sandbox."""
        return str(self.on_host or f"{self.home}/bin/{self.tool.command}")

    @property
    def is_installed(self) -> bool:
        return self.is_hosts or self._folder.is_dir()

    def install(self) -> None:
        """Fetches it unless it is here. It appears whole or not at all. Raises GraderError."""
        if self.is_installed:
            return
        try:
            with locked(self._folder.parent):
                if not self.is_installed:
                    self._fetch()
        except OSError as error:
            raise GraderError(
                f"{self.label} could not be stored ({error.strerror}). "
                "Set FLAGPANEL_CACHE_DIR to a writable folder with room for it."
            ) from error

    def add_to(self, contents: Contents) -> None:
        self.install()
        if self.on_host:
            contents.mount_in_place(*(Path(self.home, part) for part in self.tool.parts))
            if not any(self.on_host.is_relative_to(place) for place in contents.mounts):
                contents.mount_in_place(self.on_host)
        else:
            contents.mounts[self.home] = self._folder
        # A system folder comes last on the PATH anyway. Any earlier, it would hide other toolchains.
        commands = str(Path(self.executable).parent)
        if commands not in (*host.SYSTEM_PATH.split(":"), *contents.path):
            contents.path.append(commands)

    @property
    def _name(self) -> str:
        return f"{self.tool.name}-{dotted(self.version)}"

    @property
    def _folder(self) -> Path:
        return cache_folder() / "runtimes" / os.uname().machine / self._name

    def _fetch(self) -> None:
        scratch = self._folder.with_name("fetching")
        shutil.rmtree(scratch, ignore_errors=True)  # left by a worker that was killed
        channel = os.environ.get("FLAGPANEL_CONDA_FORGE", "").strip() or "conda-forge"
        argv = [sys.executable, "-P", str(Path(__file__).with_name("conda.py")), channel]
        argv += [f"{self.tool.package} =={dotted(self.version)}", str(scratch), self.home]
        try:
            subprocess.run(
                argv + ["alone"] * self.tool.alone,
                capture_output=True,
                check=True,
                timeout=MOST_SECONDS,
                umask=0o022,  # the sandbox's user reads what it writes
            )
            (scratch / "prefix").rename(self._folder)
        except subprocess.TimeoutExpired as error:
            raise self._not_fetched(f"it took over {MOST_SECONDS} seconds") from error
        except subprocess.CalledProcessError as error:
            raise self._not_fetched(
                error.stderr.decode(errors="replace") or "the download crashed"
            ) from error
        finally:
            shutil.rmtree(scratch, ignore_errors=True)

    def _not_fetched(self, cause: str) -> GraderError:
        cause = re.sub(r"\w+://[^\s)]+", "the channel", cause.strip())  # an address can hold a password
        return GraderError(
            f"{self.label} could not be fetched ({cause[-200:]}). "
            "Check that the worker reaches conda-forge, then try again."
        )


def may_fetch() -> bool:
    setting = os.environ.get("FLAGPANEL_RUNTIMES", "").strip().lower() or "fetch"
    if setting not in ("fetch", "host"):
        raise GraderError(f"FLAGPANEL_RUNTIMES must be “fetch” or “host”, not “{setting}”.")
    return setting == "fetch"


def hosts(name: str) -> Runtime | None:
    found = host.find(TOOLS[name])
    return Runtime(TOOLS[name], found[1], found[0]) if found else None


def offered(name: str) -> list[Runtime]:
    """Those that a project may get, best first: the host's, our usual one, newer ones, then older ones."""
    tool, own = TOOLS[name], hosts(name)
    if not may_fetch():
        return [own] if own else []
    newer = [version for version in tool.versions if version >= tool.usual]
    older = [version for version in reversed(tool.versions) if version < tool.usual]
    fitting = [own] if own and own.version >= version_in(tool.oldest) else []
    return fitting + [Runtime(tool, version) for version in newer + older]


def best(name: str, wanted: Sequence[str] = ()) -> Runtime | None:
    """The first on offer that is in each range. Where ranges conflict, the earlier one decides."""
    left, is_narrowed = offered(name), False
    for asked in wanted:
        if fitting := [runtime for runtime in left if satisfies(runtime.version, asked)]:
            left, is_narrowed = fitting, True
        elif not is_narrowed:  # we have no such version, and a newer one is likelier to run their code
            newest = sorted(left, key=lambda runtime: runtime.version)[-1:]
            left = [runtime for runtime in left if runtime.version >= version_in(asked)] or newest
    return next(iter(left), None)


def named(text: str) -> Runtime:
    """The pinned one that a person means by "go" or "node@22". Raises Refused."""
    name, series = re.findall(r"([a-z]*)[@=\s-]*(.*)", text.strip().lower())[0]
    tool = next((tool for tool in TOOLS.values() if name in (tool.name, tool.package, tool.command)), None)
    if not tool:
        raise Refused(f"There is no toolchain called “{text}”. There are: {', '.join(TOOLS)}.")
    fitting = [each for each in tool.versions if f"{dotted(each)}.".startswith(f"{series or tool.default}.")]
    if not fitting:
        raise Refused(f"{tool.title} {series} is not on offer. These are: {', '.join(tool.pins.split())}.")
    if not may_fetch():
        raise Refused("FLAGPANEL_RUNTIMES is “host”, so no fetched toolchain would be used.")
    return Runtime(tool, fitting[-1])


def labels(versions: Mapping[str, str]) -> list[str]:
    """A report's `runtimes`, as people read them."""
    return [f"{TOOLS[name].title if name in TOOLS else name} {version}" for name, version in versions.items()]


class Runtimes:
    """The toolchains of one run. Each is chosen once, so that all of its sandboxes agree."""

    def __init__(self, pins: Iterable[str] = (), on_fetch: Callable[[str], None] = lambda step: None) -> None:
        """`pins` are an earlier run's, as "node 22.22.3". `on_fetch` is told of a download."""
        self._pins = {name: version_in(version) for name, version in map(str.split, pins)}
        self._on_fetch = on_fetch
        self._chosen: dict[str, Runtime | None] = {}
        self._wanted: dict[str, Sequence[str]] = {}
        self._used: dict[str, Runtime] = {}

    @property
    def used(self) -> dict[str, str]:
        """The version of each that a sandbox has held."""
        return {name: dotted(runtime.version) for name, runtime in self._used.items()}

    def choose(self, name: str, wanted: Callable[[], Sequence[str]] = tuple) -> Runtime | None:
        """Fetches nothing. None if the host has none and fetching is switched off."""
        if name not in self._chosen:
            self._wanted[name] = wanted()
            self._chosen[name] = self._pinned(name) or best(name, self._wanted[name])
        return self._chosen[name]

    def mount(self, name: str, contents: Contents, wanted: Sequence[str] = ()) -> Runtime | None:
        """Chooses one, fetches it if need be and adds it to a sandbox. Raises GraderError."""
        if runtime := self.choose(name, lambda: wanted):
            if not runtime.is_installed:
                self._on_fetch(f"Fetching {runtime.label}")
            runtime.add_to(contents)
            self._used[name] = runtime
        return runtime

    def changes(self) -> list[str]:
        """A notice for each toolchain that is not the one that the earlier run had."""
        return [
            f"The earlier run had {runtime.tool.title} {dotted(pin)}, which this worker cannot get, "
            f"so {runtime.label} was used."
            for name, runtime in self._used.items()
            if (pin := self._pins.get(name, runtime.version)) != runtime.version
        ]

    def upgrades(self, complaint: str) -> list[str]:
        """Pins for a second try, if a complaint names a host's old toolchain that nobody asked for."""
        for name, runtime in self._used.items():
            usual = runtime.tool.usual
            is_allowed = may_fetch() and all(satisfies(usual, asked) for asked in self._wanted[name])
            if runtime.is_hosts and runtime.label in complaint and runtime.version < usual and is_allowed:
                return [f"{each} {version}" for each, version in (self.used | {name: dotted(usual)}).items()]
        return []

    def _pinned(self, name: str) -> Runtime | None:
        if not (pin := self._pins.get(name)):
            return None
        if same := [runtime for runtime in offered(name) if runtime.version == pin]:
            return same[0]
        # It was another host's own, or an older flagpanel's. Failing that version, its series will do.
        tool = TOOLS[name]
        if may_fetch() and Runtime(tool, pin).is_installed:
            return Runtime(tool, pin)
        return best(name, [dotted(pin[: len(version_in(tool.default))]), *self._wanted[name]])
