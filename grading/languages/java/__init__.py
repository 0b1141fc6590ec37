"""Java, built by Maven, by Gradle or by its compiler alone."""

import re
from collections.abc import Iterator
from pathlib import Path, PurePath
from shlex import quote

from grading.languages.base import BUILD_FOLDER, Language, Standing
from grading.languages.installation import Installation
from grading.languages.java import gradle, maven
from grading.languages.project import Project
from grading.sandbox.contents import Contents

BLOCK = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]*\})*\})*\}"
GRADLE_TESTS = (
    r"(?m)^(?:test|testing|sourceSets|tasks\.(?:test|named\S*['\"]test['\"]\)|withType\W+Test\b[^{\n]*))\s*"
    + BLOCK,
    r"(?m)^(?:tasks\.)?test\.\w+.*",
)
# A toolchain is one version exactly. Any later compiler can build for a compatibility level.
IN_GRADLE = (
    r"(?s)\A.*?JavaLanguageVersion\.of\(\W?(\d+)"
    r"|Compatibility *=? *(?:JavaVersion\.VERSION_|\W)?(?:1[._])?(?P<least>\d+)"
)


class Java(Language):
    name = "java"
    suffixes = (".java",)
    manifests = ("pom.xml", *gradle.SCRIPTS)

    tools = {"java": "Java", "javac": "Java's compiler", "mvn": "Maven", "gradle": "Gradle"}
    toolchain = "java"
    version_files = {
        "pom.xml": r"<(?:java\.version|maven\.compiler\.\w+|release|source)>(?:1\.)?(?P<least>\d+)",
        **{f"{folder}build.gradle{kind}": IN_GRADLE for folder in ("", "app/") for kind in ("", ".kts")},
        ".sdkmanrc": r"^java=(\d+)",
        ".tool-versions": r"^java \D*(\d+)",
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
    syntax_error = r"\.java:(?:\d+: error:|\[\d+,\d+\] )"
    obstacles = {
        r"in offline mode|No plugin found for prefix|available for offline mode|was not found in any of": (
            "A library or plugin that its build needs could not be installed"
        ),
        r"Cannot find a Java installation|No matching toolchains": "It needs another Java than {runtime}",
        r"NoSuchElementException.*\s+at \S*Scanner": "It asks for input, and nobody is there to type it",
        r"package ([\w.]+) does not exist": "The Java package `{0}` is not installed",
        r"--enable-preview|not supported in -source|release version \d+ not supported|invalid \w+ release"
        r"|UnsupportedClassVersionError|NoSuchMethodError": "It needs a newer Java than {runtime}",
        r"symbol: +(?:method|class|variable) (\w+).*\n +location: (?:variable \w+ of type|interface|class) "
        r"(?:List|ArrayList|Linked\w+|String\w*|Math|Thread|Executors|Stream|Optional|Files|Http\w+)\b": (
            "{runtime} has no `{0}`"
        ),
    }

    compiler = (
        r"javac .+|(?:mvn|\./mvnw) (?!.*(?:exec:|:run|\btest\b)).*\b(?:compile|package|install)\b.*"
        r"|(?:gradle|\./gradlew) (?!.*(?:[rR]un|--continue)\b)"
        r".*\b(?:build|assemble|\w*[jJ]ar|installDist|writeClasspath)\b.*"
    )
    interpreter = "java"
    commands = (
        r"mvn (?:\S+ ){0,4}(?:exec:java|spring-boot:run)|gradle (?:\S+ ){0,3}(?:[\w:-]*:)?(?:run|bootRun)"
        r"|java \S*[\w./-]"
    )
    notation = {r"(?:\./)?\b(mvn|gradle)w(?:\.cmd|\.bat)?(?= )": r"\1"}
    main = r"\bvoid\s+main\s*\("
    reads_input = r"System\.in\b"
    serves = r"\b(?:run|serve)\(|HttpServer|ServerSocket|Javalin|Vertx|spark\.Spark|jetty|Undertow"

    test_files = r"(?:.*/)?src/test/.*|tests?/.*"
    runner_files = (
        r"junit-platform\.properties|testng\.xml|\.mvn/(?:\w+\.config|extensions\.xml)|mvnw|gradlew"
        r"|META-INF/services/org\.(?:junit|testng)\..*|java/org/(?:junit|testng|assertj|hamcrest)/.*"
    )
    runner_code = r"\b(?:System\.exit|halt)\(0\)"
    runner_settings = {
        "pom.xml": (
            r"(?s)<plugin>(?:(?!</plugin>).)*?maven-surefire-plugin.*?</plugin>",
            r"<(test(?:Source|Output)Directory|skipTests|test|(?:maven\.test|surefire)\.[\w.]+)>[^<]*</\1>",
        ),
        "build.gradle": GRADLE_TESTS,
        "build.gradle.kts": GRADLE_TESTS,
    }

    def provide(self, contents: Contents, project: Project) -> None:
        # Else the machine is sized by the host.
        contents.environment["JAVA_TOOL_OPTIONS"] = "-XX:MaxRAM=1g -XX:+UseSerialGC -XX:-UsePerfData"
        contents.mount_in_place(*Path("/etc").glob("java*"))
        if (java := self.mount(contents, project)) and project.written_in(self):
            contents.environment["JAVA_HOME"] = java.home if java.is_hosts else f"{java.home}/lib/jvm"
            if project.read("pom.xml"):
                maven.provide(contents, project)
            if _has_gradle(project):
                gradle.provide(contents, project, java.version)

    def install(self, installation: Installation, contents: Contents, test_command: str) -> None:
        project = installation.project
        if not (project.written_in(self) and self.runtime(project)):
            return
        contents.environment["PROJECT_FOLDER"] = installation.root  # a command may have changed folder
        if project.read("pom.xml"):
            maven.install(installation, contents, test_command)
        if _has_gradle(project):
            gradle.install(installation, contents, test_command)

    def run_file(self, project: Project, path: Path) -> Iterator[str]:
        sources = [source for source in project.written_in(self) if source in project.sources]
        if not re.search(self.main, project.read(path)):
            return
        if "src/main/" in project.relative(path) and (project.read("pom.xml") or _has_gradle(project)):
            tool = maven if project.read("pom.xml") else gradle
            yield tool.run_command(project, path, self._class(project, path))
            return
        if len(sources) > 1:
            names = " ".join(map(project.argument, sources))
            yield f"javac -d {BUILD_FOLDER} {names} && {self._java(project, path)}"
        yield from super().run_file(project, path)

    def start_commands(self, project: Project) -> Iterator[tuple[Standing, str, str]]:
        return self.programs(project) if project.read("pom.xml") or _has_gradle(project) else iter(())

    def test_commands(self, project: Project, files: list[Path]) -> Iterator[str]:
        if project.read("pom.xml"):
            yield "mvn test"
        elif _has_gradle(project):
            yield "gradle test"
        runs = [  # tests with a `main` of their own
            self._java(project, path, "java -ea")
            for path in files
            if re.search(self.main, project.read(path))
        ]
        if runs:
            yield " && ".join([f"javac -d {BUILD_FOLDER} $(find . -name '*.java')", *runs])

    def with_results(self, command: str, project: Project) -> str:
        """A build skips the tests, unless it has these options."""
        command = re.sub(r"(?<![\w.-])mvnw?(?= )", r"\g<0> -DskipTests=false", command)
        return re.sub(r"(?<![\w.-])gradlew?(?= )(?!.*--continue)", r"\g<0> --continue", command)

    def compile_apart(self, step: str, project: Project) -> tuple[str, str] | None:
        if re.search(r"\b(?:mvn|gradle)w? ", step):
            paths = (path for path in project.written_in(self) if path in project.sources)
            mains = (path for path in paths if re.search(self.main, project.read(path)))
            programs = {self._class(project, path): path for path in mains}
            return maven.compile_apart(step, project, programs) or gradle.compile_apart(
                step, project, programs
            )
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


def _has_gradle(project: Project) -> bool:
    """Beside a POM, Gradle's scripts count only if they come with its wrapper."""
    return any(map(project.read, gradle.SCRIPTS)) and bool(
        project.read("gradlew") or not project.read("pom.xml")
    )
