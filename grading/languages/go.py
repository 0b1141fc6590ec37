"""Go."""

import re
from collections.abc import Iterator
from pathlib import Path

from grading.languages.base import BUILD_FOLDER, Language, Project
from grading.sandbox.contents import Contents


class Go(Language):
    name = "go"
    suffixes = (".go",)
    manifests = ("go.mod",)

    tools = {"go": "Go"}
    toolchain = "go"
    version_files = {"go.mod": r"^go (?P<least>\d+\.[\d.]+)"}

    grammar = "tree_sitter_go"
    nodes = {
        "comment": "comment",
        "string": "interpreted_string_literal raw_string_literal",
        "function": "function_declaration method_declaration",
    }

    obstacles = {
        r"requires [Gg]o ?(?:>= ?)?([\d.]*\d)": "It needs Go {0}, and the sandbox has {runtime}",
        r"missing go\.sum entry|no required module provides|go: downloading": (
            "It needs Go modules, which cannot be fetched in the sandbox"
        ),
    }

    compiler = r"go build\b.*"
    interpreter = "go run"
    commands = r"go run \S*[\w./-]"
    main = r"\bfunc main\("
    serves = r"\b(?:run|serve)\(|ListenAndServe"

    def provide(self, contents: Contents, project: Project) -> None:
        if project.written_in(self):
            self.mount(contents, project)

    def run_file(self, project: Project, path: Path) -> Iterator[str]:
        if project.read("go.mod") and re.search(self.main, project.read(path)):
            yield f"go run ./{project.argument(path.parent)}".removesuffix("/.")
        yield from super().run_file(project, path)

    def test_commands(self, project: Project, files: list[Path]) -> Iterator[str]:
        yield "go test ./..."

    def compile_apart(self, step: str, project: Project) -> tuple[str, str] | None:
        found = re.fullmatch(r"(?:exec )?go run ((?:\S+\.go ?)+|\.\S* ?)(.*)", step)
        program = f"{BUILD_FOLDER}/program"
        return (f"go build -o {program} {found[1]}", f"{program} {found[2]}") if found else None
