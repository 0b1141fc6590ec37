"""Java, run by the worker's JDK with the standard library alone."""

import os
import re
import shutil
from pathlib import Path, PurePath
from shlex import quote

from grading.languages.base import BUILD_FOLDER, Language, Project

NO_DOWNLOADS = "It is built with {0}, which cannot fetch its plugins and libraries in the sandbox"
BUILD_TOOLS = {"pom.xml": "Maven", "build.gradle": "Gradle", "build.gradle.kts": "Gradle"}


class Java(Language):
    name = "java"
    suffixes = (".java",)
    manifests = ("pom.xml",)

    tools = {"java": "Java", "javac": "Java's compiler", "mvn": "Maven", "gradle": "Gradle"}
    version_argument = "-version"
    version_files = {
        "pom.xml": r"<(?:java\.version|maven\.compiler\.(?:release|source)|release)>(?:1\.)?(\d+)",
        "build.gradle": r"(?:JavaLanguageVersion\.of\(|VERSION_)(\d\d)",
        "build.gradle.kts": r"(?:JavaLanguageVersion\.of\(|VERSION_)(\d\d)",
        ".java-version": r"^(\d+)",
        "Dockerfile": r"^FROM \S*(?:temurin|openjdk|corretto):(\d+)",
    }
    additions = {"21": r"newVirtualThreadPerTaskExecutor|Thread\.ofVirtual", "25": r"^import module \w+"}

    grammar = "tree_sitter_java"
    syntax_error = r"\.java:\d+: error:"
    obstacles = {
        r"m2\.conf|PluginResolutionException|No plugin found for prefix|maven-wrapper|repo\.maven": (
            NO_DOWNLOADS.format("Maven")
        ),
        r"GradleWrapperMain|gradle-wrapper\.jar|services\.gradle\.org": NO_DOWNLOADS.format("Gradle"),
        r"package ([\w.]+) does not exist": "The Java package `{0}` is not installed",
        r"--enable-preview|not supported in -source|release version \d+ not supported|invalid \w+ release"
        r"|UnsupportedClassVersionError|NoSuchMethodError": "It needs a newer Java than {runtime}",
        r"symbol: +(?:method|class|variable) (\w+).*\n +location: (?:variable \w+ of type|interface|class) "
        r"(?:List|ArrayList|Linked\w+|String\w*|Math|Thread|Executors|Stream|Optional|Files|Http\w+)\b": (
            "{runtime} has no `{0}`"
        ),
    }

    compiler = r"javac .+"

    def executable(self) -> Path | None:
        found = shutil.which("java") or shutil.which("java", path=os.defpath)
        return Path(found).resolve() if found else None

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
        # As `java FILE` does, this runs the first class of the file.
        nodes = self.parse(project.read(source)).root_node.named_children
        package = [node.named_children[-1] for node in nodes if node.type == "package_declaration"]
        classes = list(filter(None, (node.child_by_field_name("name") for node in nodes)))
        main = b".".join(node.text or b"" for node in [*package, *classes[:1]]).decode()
        return f"javac -d {BUILD_FOLDER} {file}", f"{java} -cp {BUILD_FOLDER} {quote(main)}{arguments}"
