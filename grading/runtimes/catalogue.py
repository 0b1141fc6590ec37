"""The toolchains that flagpanel can fetch, each at exact versions that conda-forge has."""

from dataclasses import dataclass

from grading.runtimes.versions import Version, version_in


@dataclass(frozen=True)
class Tool:
    name: str
    title: str
    command: str
    package: str  # on conda-forge
    pins: str
    default: str  # the series for a project that the host's own does not fit
    oldest: str  # the host's own never serves below this
    marker: str = ""  # a file in the folder above its `bin`, which tells an installation from a shim
    parts: tuple[str, ...] = (".",)  # what a sandbox needs of that folder
    version_argument: str = "--version"
    alone: bool = False  # it runs on the project's Java, so its package's own is left out

    @property
    def versions(self) -> list[Version]:
        return [version_in(pin) for pin in self.pins.split()]

    @property
    def usual(self) -> Version:
        return version_in(next(pin for pin in self.pins.split() if pin.startswith(f"{self.default}.")))


TOOLS = {
    tool.name: tool
    for tool in (
        Tool(
            *("python", "Python", "python", "python"),
            pins="3.10.22 3.11.17 3.12.15 3.13.16 3.14.8",
            default="3.13",
            oldest="3.11",
            parts=("lib", "lib64", "include"),
        ),
        Tool(
            *("node", "Node", "node", "nodejs"),
            pins="18.20.5 20.20.2 22.22.3 24.16.0 26.10.0",
            default="24",
            oldest="18",
            parts=("lib/node_modules/npm", "include/node"),
        ),
        Tool(
            *("go", "Go", "go", "go-nocgo"),
            pins="1.24.13 1.25.10 1.26.3",
            default="1.26",
            oldest="1.22",
            marker="pkg/tool",
            version_argument="version",
        ),
        Tool(
            *("rust", "Rust", "rustc", "rust"),
            pins="1.85.1 1.88.0 1.90.0 1.93.1 1.96.0",
            default="1.96",
            oldest="1.85",
            marker="bin/cargo",
            parts=("bin", "lib", "libexec"),
        ),
        Tool(
            *("java", "Java", "javac", "openjdk"),
            pins="11.0.30 17.0.18 21.0.10 25.0.2",
            default="21",
            oldest="17",
            marker="release",
        ),
        Tool(
            *("maven", "Maven", "mvn", "maven"),
            pins="3.9.16",
            default="3.9",
            oldest="3.9",  # before it, the default plugins know neither JUnit 5 nor `release`
            marker="bin/m2.conf",
            parts=("bin", "boot", "lib", "conf/logging"),  # its settings may hold a password
            alone=True,
        ),
        Tool(
            *("gradle", "Gradle", "gradle", "gradle"),
            pins="7.4.2 8.11.1 9.3.1",
            default="8",
            oldest="8",
            marker="lib/plugins",
            parts=("bin", "lib"),
            alone=True,
        ),
    )
}
