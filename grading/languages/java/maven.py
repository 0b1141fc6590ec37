"""Maven: its repository is filled once for a set of POMs, and every later build is offline."""

import posixpath
import re
import shlex
from pathlib import Path

from grading.languages.base import reporting
from grading.languages.installation import Installation, Keep, Step
from grading.languages.project import Project
from grading.languages.registries import ADDRESSES
from grading.sandbox.contents import BIN, HOME, Contents

REPOSITORY = "/opt/maven/repository"
SETTINGS = f"""<settings><localRepository>{REPOSITORY}</localRepository><mirrors>
<mirror><id>relay</id><mirrorOf>*</mirrorOf><url>{ADDRESSES["maven"]}</url></mirror>
</mirrors></settings>"""
CLASSPATH = (
    "org.apache.maven.plugins:maven-dependency-plugin:3.8.1:build-classpath"
    " -Dmdep.outputFile=target/classpath -DincludeScope=runtime"
)
# Maven fetches a plugin's parts only as it runs, and a test runner only when it finds a test.
STUBS = {
    "src/main/java/Stub.java": b"public class Stub { public static void main(String[] arguments) {} }",
    "src/test/java/StubTest.java": b"public class StubTest {}",
}
ONLY_THE_STUB = "-Dtest=StubTest -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false -DskipITs"
# Nothing is there to clean, and the repository is read-only. Tests run only where they are asked for.
SCRIPT = """#!/bin/sh
for word; do
  shift
  case "$word" in clean) ;; install) set -- "$@" package;; *) set -- "$@" "$word";; esac
done
case " $* " in *" test "*|*" verify "*|*skipTests*) ;; *) set -- "$@" -Dmaven.test.skip;; esac
export MAVEN_OPTS="-XX:TieredStopAtLevel=1 $MAVEN_OPTS"
exec {maven} --batch-mode --offline "$@"
"""
RUNS = r"((?:\w+=\S+ )*)(?:exec )?(?:mvn|\./mvnw) ((?:.* )?(?:exec:java|spring-boot:run)\b[^<>|]*)(.*)"


def provide(contents: Contents, project: Project) -> None:
    wrapper = re.search(r"apache-maven-(\d+\.\d+)", project.read(".mvn/wrapper/maven-wrapper.properties"))
    project.runtimes.mount("maven", contents, [f">={wrapper[1]}"] if wrapper else [])
    # Debian keeps these there. Its settings.xml stays out, as it may hold a mirror's password.
    contents.mount_in_place(Path("/etc/maven/m2.conf"), Path("/etc/maven/logging"))
    contents.add_text(f"{HOME}/.m2/settings.xml", SETTINGS)


def install(installation: Installation, contents: Contents, test_command: str) -> None:
    if not (maven := installation.project.runtimes.choose("maven")):
        return
    poms = installation.named(r"pom\.xml")
    stubs = {f"{posixpath.dirname(pom)}/{name}": text for pom in poms for name, text in STUBS.items()}
    extra = "assembly:single" * (
        "assembly:single" in installation.scripts() + installation.text("(?i)readme.*")
    )
    online = f"MAVEN_OPTS=-XX:TieredStopAtLevel=1 {maven.executable} --batch-mode --no-transfer-progress"
    command = f"""{online} -q --non-recursive exec:help >/dev/null
        {online} --fail-at-end {ONLY_THE_STUB} test-compile {CLASSPATH} verify {extra}"""
    top = posixpath.dirname(min(poms, key=lambda path: path.count("/")))
    keep = {REPOSITORY: Keep.MOUNT}
    # With stubs for sources, all who have the same POMs share the result. Some plugins need the real files.
    for files in (poms, installation.named(".*")):
        step = Step("java", maven.label, command, keep, files | stubs, cwd=top)
        if (layer := installation.run(step)).ok:
            break
    layer.add_to(contents)
    if not layer.ok and "Could not resolve" in layer.log:
        installation.failed("mvn package", layer)
    program = f"{reporting(contents, 'maven')} {maven.executable}" if test_command else maven.executable
    for path in (f"{BIN}/mvn", f"{top}/mvnw"):
        contents.add_text(path, SCRIPT.format(maven=program))


def run_command(project: Project, path: Path, main_class: str) -> str:
    if "@SpringBootApplication" in project.read(path):
        return f"mvn -q spring-boot:run -Dspring-boot.run.main-class={main_class}"
    return f"mvn -q compile exec:java -Dexec.mainClass={main_class}"


def compile_apart(step: str, project: Project, programs: dict[str, Path]) -> tuple[str, str] | None:
    """Has Maven compile and list the libraries, so that each start is Java's alone.

    `programs` holds the file of each class that has a `main`.
    """
    if not (found := re.fullmatch(RUNS, step)):
        return None
    words = shlex.split(found[2])
    given = {word[2:].partition("=")[0]: word.partition("=")[2] for word in words if word.startswith("-D")}
    poms = "\n".join(project.read(path) for path in project.files if path.name == "pom.xml")
    named = [given.pop("exec.mainClass", ""), given.pop("spring-boot.run.main-class", "")]
    named += re.findall(r"<(?:[\w.]*main-?[cC]lass|start-class)>\s*([\w.]+)", poms)
    boots = [name for name, path in programs.items() if "@SpringBootApplication" in project.read(path)]
    only = list(programs) if len(programs) == 1 else []
    main_class = next((name for name in (*named, *boots, *only) if name in programs), None)
    if not main_class or re.search(r"<(?:arguments|commandlineArgs|systemProperties|jvmArguments)>", poms):
        return None
    arguments = given.pop("exec.args", "") or given.pop("spring-boot.run.arguments", "")
    options = given.pop("spring-boot.run.jvmArguments", "")
    if profiles := given.pop("spring-boot.run.profiles", ""):
        given["spring.profiles.active"] = profiles
    if "spring-boot:run" in words:
        options += " -XX:TieredStopAtLevel=1"  # as the plugin does, to start sooner
    options += "".join(f' "-D{name}={value}"' for name, value in given.items())
    module = project.folder_with("pom.xml", programs[main_class]) or project.root
    target = f"$PROJECT_FOLDER/{project.relative(module / 'target')}"
    build = f"mvn -q compile {CLASSPATH} {shlex.join(word for word in words if word.startswith('-P'))}"
    java = f'java{options and " "}{options.strip()} -cp "{target}/classes:$(cat "{target}/classpath")"'
    return build, f"{found[1]}{java} {main_class} {arguments}{found[3] and ' '}{found[3]}".rstrip()
