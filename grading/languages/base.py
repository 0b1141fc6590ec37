"""What flagpanel needs to know about a language."""

import re
import shutil
from collections.abc import Iterator
from enum import IntEnum, auto
from importlib import import_module
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from grading.languages import needs
from grading.languages.installation import Installation
from grading.languages.project import Project
from grading.runtimes import Runtime, hosts
from grading.runtimes.host import SYSTEM_PATH
from grading.runtimes.versions import Version
from grading.sandbox.contents import BIN, Contents

if TYPE_CHECKING:
    from tree_sitter import Tree

BUILD_FOLDER = "/opt/build"
RESULTS = "/opt/runtime/results.xml"  # where a test run writes JUnit XML
SERVER_SCRIPTS = ("start", "serve", "server", "run", "dev")
# People put their set-up in the run command. It has been done, and there is no network to do it again.
INSTALLED = "The dependencies are already installed."
SKIP_INSTALL = f'case "$FLAGPANEL_INSTALLING$1" in install|i|ci|sync) echo "{INSTALLED}" >&2; exit;; esac\n'


class Standing(IntEnum):
    """How likely a start command is to be the one that they meant, the likeliest first."""

    DECLARED = auto()  # in a manifest
    INSTRUCTION = auto()
    MENTION = auto()
    FORGETFUL = auto()  # such as --reset, which would pass for a lost count
    USUAL = auto()  # for such a project
    GUESS = auto()  # tried after the source files


class Language:
    """A subclass sets what applies to its language.

    Patterns are plain strings, since compiling every language's would slow each run.
    """

    kinds: ClassVar[list[type["Language"]]] = []

    name: str  # as Pygments knows it
    suffixes: tuple[str, ...]
    is_source = True  # false where its files wrap the code in something else
    manifests: tuple[str, ...] = ()  # files that mark the root of a project

    # The toolchain
    tools: dict[str, str] = {}  # each command with its name for people, the runtime's first
    toolchain = ""  # its name in grading/runtimes/catalogue.py, if it can be fetched
    # A pattern that finds the versions asked for, by file name. A group named `least` allows later ones too.
    version_files: dict[str, str] = {}
    additions: dict[str, str] = {}  # a pattern for the syntax and library calls that each version brought

    # Syntax and errors
    grammar = ""  # the module that holds its tree-sitter grammar, then ":function" if not `language`
    nodes: dict[str, str] = {}  # the grammar's node types for each role that grading/code asks about
    syntax_error = ""  # how its toolchain rejects source
    undefined_name = ""  # how its runtime reports a name that nothing defines, with that name as a group
    obstacles: dict[str, str] = {}  # errors that the sandbox causes, each with a reason that its groups fill

    # Building and running
    compiler = ""  # a step of a command that builds the program
    interpreter = ""  # the command that runs one file
    test_runner = ""  # the same for a file of tests
    commands = ""  # how a start command looks in a README
    notation: dict[str, str] = {}  # what a README may write there, with what the sandbox needs in its place
    main = ""  # what a file must hold to be a program
    imports = r"\b{stem}\b"  # how a file refers to the module `stem`
    reads_input = r"(?i)stdin"
    serves = r"\b(?:run|serve)\("

    # What a candidate cannot change under hidden tests
    test_files = r"(?:.*/)?(?:tests?|spec|t)/.*"  # the paths of tests, and of what only they use
    runner_files = ""  # the names of files that configure the test runner, or would be loaded in its place
    runner_code = ""  # what makes a file of tests take over the runner
    # The parts of each manifest that configure the runner. In JSON and TOML these are dotted keys, which may
    # hold a *; from a table named with a final +, only missing entries are put back. Elsewhere, patterns.
    runner_settings: dict[str, tuple[str, ...]] = {}

    def __init_subclass__(cls) -> None:
        Language.kinds.append(cls)

    @property
    def runtime_name(self) -> str:
        return next(iter(self.tools.values()), self.name)

    def runtime(self, project: Project) -> Runtime | None:
        """The version of its toolchain that a project gets. Nothing is fetched yet."""
        if not self.toolchain:
            return None
        return project.runtimes.choose(self.toolchain, lambda: self._wanted(project))

    def version(self, project: Project) -> Version:
        """Of `runtime`, or empty if there is none."""
        return runtime.version if (runtime := self.runtime(project)) else ()

    def label(self, project: Project) -> str:
        """Such as "Node 20.11.0"."""
        return runtime.label if (runtime := self.runtime(project)) else self.runtime_name

    def mount(self, contents: Contents, project: Project) -> Runtime | None:
        """Adds its toolchain to a sandbox. A project with no code for it gets only the host's, if any."""
        if any(map(project.written_in, self._kin())):
            return self.runtime(project) and project.runtimes.mount(self.toolchain, contents)
        if runtime := hosts(self.toolchain):
            runtime.add_to(contents)
        return runtime

    def _kin(self) -> list["Language"]:
        return [kind() for kind in self.kinds if kind.toolchain == self.toolchain]

    def _wanted(self, project: Project) -> list[str]:
        own = hosts(self.toolchain)
        ranges = [wanted for _, wanted in needs.declared(project, self)]
        for language in self._kin():
            features = needs.features(project, language, after=own.version if own else ())
            ranges += (f">={since}" for _, since, _, _ in features)
        return ranges

    def provide(self, contents: Contents, project: Project) -> None:
        """Adds the toolchain to a sandbox, where the system's folders are not enough."""

    def install(self, installation: Installation, contents: Contents, test_command: str) -> None:
        """Adds a project's dependencies to a sandbox, and what `test_command` needs to write `RESULTS`.

        It is called for every sandbox. `installation.run` runs an installer, once.
        """

    def parse(self, text: str) -> "Tree":
        import tree_sitter  # on use: most runs parse nothing

        module, _, function = self.grammar.partition(":")
        grammar = tree_sitter.Language(getattr(import_module(module), function or "language")())
        return tree_sitter.Parser(grammar).parse(text.encode(errors="replace"))

    def rejects(self, text: str, error: str) -> bool:
        """Whether source that gave a syntax error here would give one on the newest version too."""
        return bool(self.grammar) and self.parse(text).root_node.has_error

    def obstacle(self, error: str, project: Project) -> str | None:
        """Why an error may come from the sandbox and not from their logic, if it may."""
        for pattern, reason in self.obstacles.items():
            if found := re.search(pattern, error):
                return reason.format(*found.groups(), runtime=self.label(project))
        return None

    def unsupported(self, project: Project) -> str | None:
        """Why a project in this language cannot start here, where no attempt is needed to see that."""
        command = next(iter(self.tools), None)
        if command and not (self.runtime(project) or shutil.which(command, path=SYSTEM_PATH)):
            return f"{self.runtime_name} is not installed in the sandbox"
        return None

    def compile_apart(self, step: str, project: Project) -> tuple[str, str] | None:
        """For a step that compiles each time that it runs: one that only builds, and one that only runs."""
        return None

    def run_file(self, project: Project, path: Path) -> Iterator[str]:
        """The commands that run a file as a program, likeliest first."""
        if self.interpreter and re.search(self.main, project.read(path)):
            yield f"{self.interpreter} {project.argument(path)}"

    def signs_of_a_program(self, project: Project, path: Path) -> int:
        """How much a file looks like the one to start."""
        return 1

    def framework_commands(self, project: Project, path: Path) -> Iterator[str]:
        """For a file that defines a server and leaves it to its framework to start it."""
        yield from ()

    def start_commands(self, project: Project) -> Iterator[tuple[Standing, str, str]]:
        """Those that a manifest gives or implies, each after its standing and the manifest's name."""
        yield from ()

    def programs(self, project: Project) -> Iterator[tuple[Standing, str, str]]:
        """As `start_commands`, for a language whose `main` is often far from the code that serves."""
        for path in filter(project.sources.__contains__, project.written_in(self)):
            for command in islice(self.run_file(project, path), 1):
                yield Standing.GUESS, "the source", command

    def simplified(self, command: str, project: Project) -> str:
        """A server's command without wrappers that would get in the way of a restart."""
        return command

    def declared_tests(self, project: Project) -> str | None:
        """The test command that a manifest gives."""
        return None

    def test_commands(self, project: Project, files: list[Path]) -> Iterator[str]:
        if self.test_runner:
            yield " && ".join(f"{self.test_runner} {project.argument(path)}" for path in files)

    def with_results(self, command: str, project: Project) -> str:
        """A test command, made to report each test and to run one file at a time."""
        return command

    def test_variables(self, project: Project, files: list[Path], root: str) -> dict[str, str]:
        """For a command that we chose: they allow for whichever folder the tests were run from."""
        return {}


def reporting(contents: Contents, tool: str) -> str:
    """Adds reporter.py to a sandbox. Gives the words that, before a tool's test command, fill `RESULTS`."""
    contents.add_file(
        place := "/opt/runtime/reporter.py", Path(__file__).with_name("reporter.py").read_bytes()
    )
    return f"{BIN}/python -IS {place} {RESULTS} {tool}"
