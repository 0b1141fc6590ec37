"""Gradle: its caches are filled once for a set of build scripts, and every later build is offline."""

import posixpath
import re
import shlex
from pathlib import Path

from grading.languages.base import RESULTS
from grading.languages.installation import Installation, Keep, Step
from grading.languages.project import Project
from grading.languages.registries import ADDRESSES
from grading.runtimes.versions import Version
from grading.sandbox.contents import BIN, Contents

SCRIPTS = ("settings.gradle", "settings.gradle.kts", "build.gradle", "build.gradle.kts")
USER_HOME, SHARED, INIT = "/opt/gradle/home", "/opt/gradle/shared", "/opt/runtime/init.gradle"
VARIABLES = {
    "GRADLE_USER_HOME": USER_HOME,
    "FLAGPANEL_MAVEN": ADDRESSES["maven"],
    "FLAGPANEL_PLUGINS": ADDRESSES["gradle"],
}
OPTIONS = (
    f"--init-script {INIT} --no-daemon --console=plain --no-watch-fs --no-configuration-cache"
    " --no-build-cache --max-workers=1 '-Dorg.gradle.jvmargs=-Xmx400m -XX:TieredStopAtLevel=1'"
    " -Porg.gradle.java.installations.auto-download=false"
)
# Libraries and large generated files go where a run mounts them, so that it copies only the small rest.
SET_APART = f"""mkdir -p {SHARED}; cd {USER_HOME}; rm -rf daemon .tmp native
    mv caches/modules-2 {SHARED}; find . {SHARED} -name '*.lock' -path '*modules-2*' -delete
    find caches -type f -size +1M -name '*.jar' | while read -r file; do
        mkdir -p "{SHARED}/${{file%/*}}" && mv "$file" "{SHARED}/$file" && ln -s "{SHARED}/$file" "$file"
    done"""
SCRIPT = """#!/bin/sh
case " $* " in *" test "*|*":test "*|*" check "*|*" --continue "*) ;; *" build "*) set -- "$@" -x test;; esac
GRADLE_RO_DEP_CACHE={shared} exec {gradle} --offline {options} "$@"
"""
RUNS = r"((?:\w+=\S+ )*)(?:exec )?(?:gradle|\./gradlew) ((?:.* )?(?:[\w:-]*:)?(?:run|bootRun)\b[^<>|]*)(.*)"


def provide(contents: Contents, project: Project, java: Version) -> None:
    # Each Gradle runs on the Java versions of its time.
    wanted = [">=9" if java >= (24,) else ">=8" if java >= (18,) else "<9" if java < (17,) else "*"]
    wanted += re.findall(r"gradle-(\d+)\.", project.read("gradle/wrapper/gradle-wrapper.properties"))
    project.runtimes.mount("gradle", contents, wanted)
    contents.add_file(INIT, Path(__file__).with_name("init.gradle").read_bytes())
    contents.environment |= VARIABLES


def install(installation: Installation, contents: Contents, test_command: str) -> None:
    if not (gradle := installation.project.runtimes.choose("gradle")):
        return
    scripts = installation.named(r".*\.gradle(?:\.kts)?|gradle\.properties|.*\.versions\.toml|.*\.lockfile")
    top = posixpath.dirname(min(installation.named("|".join(SCRIPTS)), key=lambda path: path.count("/")))
    stub = b"public class Stub { public static void main(String[] arguments) {} }"
    builds = installation.named(r"build\.gradle(?:\.kts)?")
    stubs = {f"{posixpath.dirname(build)}/src/main/java/Stub.java": stub for build in builds}
    command = f"""{gradle.executable} {OPTIONS} --continue fetchLibraries assemble; status=$?
        {SET_APART}; exit $status"""
    keep = {USER_HOME: Keep.COPY, SHARED: Keep.MOUNT}
    # With stubs for sources, the same scripts share one result. Some plugins need the real files.
    for files in (scripts | stubs, installation.named(".*")):
        step = Step("java", gradle.label, command, keep, files, cwd=top)
        if (layer := installation.run(step)).ok:
            break
    layer.add_to(contents)
    if not layer.ok and re.search("Could not (?:resolve|find)|was not found in any", layer.log):
        installation.failed("gradle assemble", layer)
    if test_command:
        contents.environment["FLAGPANEL_GRADLE_RESULTS"] = RESULTS
    for path in (f"{BIN}/gradle", f"{top}/gradlew"):
        contents.add_text(path, SCRIPT.format(shared=SHARED, gradle=gradle.executable, options=OPTIONS))


def run_command(project: Project, path: Path, main_class: str) -> str:
    return " && ".join(_halves(project, path, main_class))


def compile_apart(step: str, project: Project, programs: dict[str, Path]) -> tuple[str, str] | None:
    """Has Gradle compile and list the libraries, so that each start is Java's alone.

    `programs` holds the file of each class that has a `main`.
    """
    if not (found := re.fullmatch(RUNS, step)):
        return None
    scripts = "\n".join(project.read(path) for path in project.files if path.name in SCRIPTS)
    named = re.findall(r"""mainClass\w*(?:\.set)?[ =(]+["']([\w.]+)""", scripts)
    boots = [name for name, path in programs.items() if "@SpringBootApplication" in project.read(path)]
    only = list(programs) if len(programs) == 1 else []
    if not (main_class := next((name for name in (*named, *boots, *only) if name in programs), None)):
        return None
    words = shlex.split(re.sub(r"--args +", "--args=", found[2]))
    arguments = [word.removeprefix("--args=") for word in words if word.startswith("--args=")]
    build, run = _halves(project, programs[main_class], main_class)
    return build, " ".join([f"{found[1]}{run}", *arguments, found[3]]).rstrip()


def _halves(project: Project, path: Path, main_class: str) -> tuple[str, str]:
    folders = filter(None, (project.folder_with(name, path) for name in SCRIPTS))
    module = max(folders, key=lambda folder: len(folder.parts), default=project.root)
    classpath = f"$PROJECT_FOLDER/{project.relative(module / 'build/classpath')}"
    return "gradle -q writeClasspath", f'java -cp "$(cat "{classpath}")" {main_class}'
