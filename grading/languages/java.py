"""Java, run by the worker's JDK with the standard library alone."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from shlex import quote

from grading.languages.base import BUILD_FOLDER, Language, Project
from grading.sandbox.contents import Contents

NO_DOWNLOADS = "It is built with {0}, which cannot fetch its plugins and libraries in the sandbox"
BUILD_TOOLS = {"pom.xml": "Maven", "build.gradle": "Gradle", "build.gradle.kts": "Gradle"}


class Java(Language):
    name = "java"
    suffixes = (".java",)
    manifests = ("pom.xml",)

    tools = {"java": "Java", "javac": "Java's compiler", "mvn": "Maven", "gradle": "Gradle"}
    toolchain = "java"
    version_files = {
        "pom.xml": r"<(?:java\.version|maven\.compiler\.(?:release|source)|release)>(?:1\.)?(?P<least>\d+)",
        "build.gradle": r"(?:JavaLanguageVersion\.of\(|VERSION_)(\d\d)",
        "build.gradle.kts": r"(?:JavaLanguageVersion\.of\(|VERSION_)(\d\d)",
        ".java-version": r"^(\d+)",
        "Dockerfile": r"^FROM \S*(?:temurin|openjdk|corretto):(\d+)",
    }
    additions = {"21": r"newVirtualThreadPerTaskExecutor|Thread\.ofVirtual", "25": r"^import module \w+"}

    grammar = "tree_sitter_java"
    nodes = {
        "comment": "line_comment block_comment",
        "string": "string_literal character_literal",
        "function": "method_declaration constructor_declaration",
        "class": "class_declaration",
        "block": "block constructor_body switch_block_statement_group",
        "if": "if_statement",
    }
    syntax_error = r"\.java:\d+: error:"
    obstacles = {
        r"m2\.conf|PluginResolutionException|No plugin found for prefix|maven-wrapper|repo\.maven": (
            NO_DOWNLOADS.format("Maven")
        ),
        r"GradleWrapperMain|gradle-wrapper\.jar|services\.gradle\.org": NO_DOWNLOADS.format("Gradle"),
        r"NoSuchElementException.*\s+at \S*Scanner": "It asks for input, and nobody is there to type it",
        r"package ([\w.]+) does not exist": "The Java package `{0}` is not installed",
        r"--enable-preview|not supported in -source|release version \d+ not supported|invalid \w+ release"
        r"|UnsupportedClassVersionError|NoSuchMethodError": "It needs a newer Java than {runtime}",
        r"symbol: +(?:method|class|variable) (\w+).*\n +location: (?:variable \w+ of type|interface|class) "
        r"(?:List|ArrayList|Linked\w+|String\w*|Math|Thread|Executors|Stream|Optional|Files|Http\w+)\b": (
            "{runtime} has no `{0}`"
        ),
    }

    compiler = r"javac .+"
    interpreter = "java"
    commands = r"mvn (?:\S+ ){0,4}(?:exec:java|spring-boot:run)|gradle (?:run|bootRun)|java \S*[\w./-]"
    main = r"\bvoid\s+main\s*\("
    reads_input = r"System\.in\b"
    serves = r"\b(?:run|serve)\(|HttpServer|ServerSocket"

    def provide(self, contents: Contents, project: Project) -> None:
        # Else the machine is sized by the host.
        contents.environment["JAVA_TOOL_OPTIONS"] = "-XX:MaxRAM=1g -XX:+UseSerialGC -XX:-UsePerfData"
        contents.mount_in_place(*Path("/etc").glob("java*"))
        self.mount(contents, project)

    def run_file(self, project: Project, path: Path) -> Iterator[str]:
        sources = [source for source in project.written_in(self) if source in project.sources]
        if len(sources) > 1 and re.search(self.main, project.read(path)):
            names = " ".join(map(project.argument, sources))
            yield f"javac -d {BUILD_FOLDER} {names} && {self._java(project, path)}"
        yield from super().run_file(project, path)

    def test_commands(self, project: Project, files: list[Path]) -> Iterator[str]:
        """Tests with a `main` of their own. JUnit would need a build tool and its downloads."""
        runs = [
            self._java(project, path, "java -ea")
            for path in files
            if re.search(self.main, project.read(path))
        ]
        if runs:
            yield " && ".join([f"javac -d {BUILD_FOLDER} $(find . -name '*.java')", *runs])

    def unsupported(self, project: Project) -> str | None:
        tool = next((tool for name, tool in BUILD_TOOLS.items() if project.read(name)), None)
        return NO_DOWNLOADS.format(tool) if tool else super().unsupported(project)

    def compile_apart(self, step: str, project: Project) -> tuple[str, str] | None:
        found = re.fullmatch(r"((?:exec )?java(?: -[DXe]\S+)*) ([\w./-]+\.java)( .*)?", step)
        if not found:
            return None
        java, file, arguments = found.groups("")
        named = (path for path in project.written_in(self) if path.name == PurePath(file).name)
        if not (source := next(named, None)):
            return None
        return f"javac -d {BUILD_FOLDER} {file}", f"{self._java(project, source, java)}{arguments}"

    def _java(self, project: Project, path: Path, java: str = "java") -> str:
        return f"{java} -cp {BUILD_FOLDER} {quote(self._class(project, path))}"

    def _class(self, project: Project, path: Path) -> str:
        """The full name of the file's first class that has a `main`."""
        nodes = self.parse(project.read(path)).root_node.named_children
        package = [node.named_children[-1] for node in nodes if node.type == "package_declaration"]
        names = (
            node.child_by_field_name("name")
            for node in nodes
            if re.search(self.main.encode(), node.text or b"")
        )
        return b".".join(node.text or b"" for node in [*package, next(names, None)] if node).decode()
