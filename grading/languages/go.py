"""Go, with its modules."""

import re
import shutil
import time
from collections.abc import Iterator
from pathlib import Path
from shlex import join

from grading.languages.base import BUILD_FOLDER, Language, Standing, reporting
from grading.languages.installation import Installation, Keep, Step
from grading.languages.project import Project
from grading.runtimes.host import SYSTEM_PATH
from grading.runtimes.versions import dotted
from grading.sandbox.contents import BIN, HOME, Contents

CACHE, MODULES, RESOLVED = "/opt/go/cache", "/opt/go/modules", "/opt/go/resolved"
FLAGS = "-buildvcs=false -vet=off -modcacherw"
# Go compiles its own library on first use, which takes half a minute. These parts are compiled once for all.
BASICS = "bufio crypto/sha256 encoding/json log os/exec regexp testing testing/internal/testdeps"
NETWORK = "database/sql log/slog net/http/httptest os/signal"
IMPORTS = r'(?ms)^import\s*(?:\(.*?^\)|\([^\n]*\)|[\w. ]*"[^"]+")'


class Go(Language):
    name = "go"
    suffixes = (".go",)
    manifests = ("go.mod", "go.work")

    tools = {"go": "Go"}
    toolchain = "go"
    version_files = {
        "go.work": r"^go (?P<least>\d+\.[\d.]+)",
        "go.mod": r"^go (?P<least>\d+\.[\d.]+)",
        ".go-version": r"^(?P<least>\d+\.\d+)",
        ".tool-versions": r"^go(?:lang)? (?P<least>\d+\.\d+)",
    }

    grammar = "tree_sitter_go"
    nodes = {
        "comment": "comment",
        "string": "interpreted_string_literal raw_string_literal",
        "function": "function_declaration method_declaration func_literal",
        "block": "block statement_list",
        "if": "if_statement",
    }
    syntax_error = r"\.go:\d+:\d+: syntax error"
    obstacles = {
        r"requires [Gg]o ?(?:>= ?)?([\d.]*\d)": "It needs Go {0}, and the sandbox has {runtime}",
        r"missing go\.sum entry|no required module provides|module lookup disabled": (
            "A Go module that it needs could not be installed"
        ),
    }

    compiler = r"(?:\w+=\S+ )*go (?:build|generate)\b.*"
    interpreter = "go run"
    commands = r"go run \S*[\w./-]"
    main = r"\bfunc main\("
    serves = r"\b(?:run|serve)\(|ListenAndServe|\.(?:Run|Start|Listen|Serve)\("

    test_files = r".*_test\.go|(?:.*/)?testdata/.*"
    runner_code = r"\bfunc TestMain\("

    def provide(self, contents: Contents, project: Project) -> None:
        if not (project.written_in(self) and self.mount(contents, project)):
            return
        contents.environment |= {"GOCACHE": CACHE, "GOMODCACHE": MODULES, "GOFLAGS": FLAGS, "GOPROXY": "off"}
        contents.environment |= {"GOTOOLCHAIN": "local", "GOSUMDB": "off", "GOMAXPROCS": "4", "CC": "cc"}
        contents.environment["CGO_ENABLED"] = "1" if shutil.which("cc", path=SYSTEM_PATH) else "0"
        contents.add_text(f"{HOME}/.config/go/telemetry/mode", "off")

    def install(self, installation: Installation, contents: Contents, test_command: str) -> None:
        project = installation.project
        if not (project.written_in(self) and (go := self.runtime(project))):
            return
        manifests = installation.named(r"go\.(?:mod|sum|work|work\.sum)")
        blocks = "\n".join(re.findall(IMPORTS, project.code(self)))
        imported = sorted(set(re.findall(r'"(\w[\w.~/-]*)"', blocks)))
        own = tuple(
            f"{name}/" for name in re.findall(r'(?m)^module\s+"?([^\s"]+)', installation.text(r"go\.mod"))
        )
        theirs = [name for name in imported if "." in name.split("/")[0] and not f"{name}/".startswith(own)]
        if not manifests:
            manifests = {
                f"{installation.root}/go.mod": f"module submission\ngo {dotted(go.version)}\n".encode()
            }
            contents.files = {path: (data, 0o644) for path, data in manifests.items()} | contents.files
        library = f"go build {BASICS} {NETWORK if 'net/http' in blocks else ''}"
        has_modules = theirs or re.search(r"(?m)^require\b", installation.text(r"go\.mod"))
        if has_modules and not project.read("vendor/modules.txt"):
            self._install_modules(installation, contents, manifests, theirs, library)
        else:
            installation.run(Step("go", go.label, library, {CACHE: Keep.LINK}, cwd="/tmp")).add_to(contents)
        # Else Go would drop from its cache whatever was compiled over five days ago.
        contents.add_text(f"{CACHE}/trim.txt", str(int(time.time())))
        # People put these before their command. It has been done, and there is no network to do it again.
        script = '#!/bin/sh\ncase "$1 $2" in "mod tidy"|"mod download"|"get "*) exit;; esac\n'
        if test_command:
            script += f'[ "$1" = test ] && exec {reporting(contents, "go")} {go.executable} "$@"\n'
        contents.add_text(f"{BIN}/go", f'{script}exec {go.executable} "$@"\n')

    def _install_modules(
        self,
        installation: Installation,
        contents: Contents,
        manifests: dict[str, bytes],
        packages: list[str],
        library: str,
    ) -> None:
        """Fetches and compiles what they import. go.mod and go.sum gain only what they lack."""
        top = min(manifests, key=lambda path: path.count("/")).rpartition("/")[0]
        mode = "" if f"{top}/go.work" in manifests else "-mod=mod"
        command = f"""(cd /tmp && {library})
            go mod download && go build {mode} {join(packages or ["errors"])} && go mod download; status=$?
            mkdir -p {RESOLVED} && cp go.* {RESOLVED}; exit $status"""
        keep = {CACHE: Keep.LINK, MODULES: Keep.MOUNT, RESOLVED: Keep.MOUNT}
        layer = installation.run(
            Step("go", self.label(installation.project), command, keep, manifests, cwd=top)
        )
        layer.add_to(contents)
        if not layer.ok:
            installation.failed("go mod download", layer)
        for name in ("go.mod", "go.sum", "go.work.sum"):
            if resolved := layer.read(RESOLVED, name):
                contents.add_file(f"{top}/{name}", resolved)

    def run_file(self, project: Project, path: Path) -> Iterator[str]:
        if not re.search(self.main, project.read(path)):
            return
        module = _module(project, path)
        if not project.read(module / "go.mod") and len(project.written_in(self)) == 1:
            yield from super().run_file(project, path)
            return
        move = (
            "" if module == project.root or project.read("go.work") else f"cd {project.argument(module)} && "
        )
        start = module if move else project.root
        yield f"{move}go run {join([f'./{path.parent.relative_to(start)}'])}".removesuffix("/.")
        yield from super().run_file(project, path)

    def start_commands(self, project: Project) -> Iterator[tuple[Standing, str, str]]:
        return self.programs(project)

    def test_commands(self, project: Project, files: list[Path]) -> Iterator[str]:
        modules = sorted({_module(project, path) for path in files}) or [project.root]
        if modules == [project.root] or project.read("go.work"):
            folders = ("." if each == project.root else f"./{project.relative(each)}" for each in modules)
            yield f"go test {join(f'{folder}/...' for folder in folders)}"
        else:
            yield "; ".join(f"(cd {project.argument(module)} && go test ./...)" for module in modules)

    def compile_apart(self, step: str, project: Project) -> tuple[str, str] | None:
        found = re.fullmatch(
            r"((?:\w+=\S+ )*)(?:exec )?go run ((?:-\S+ )*(?:(?:\S+\.go ?)+|[\w.]\S* ?))(.*)", step
        )
        program = f"{BUILD_FOLDER}/program"
        return found and (f"{found[1]}go build -o {program} {found[2]}", f"{found[1]}{program} {found[3]}")


def _module(project: Project, path: Path) -> Path:
    return project.folder_with("go.mod", path) or project.root
