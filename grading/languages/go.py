"""Go, where the worker has it in a system folder."""

import re

from grading.languages.base import BUILD_FOLDER, Language, Project


class Go(Language):
    name = "go"
    suffixes = (".go",)
    manifests = ("go.mod",)

    tools = {"go": "Go"}
    version_argument = "version"
    version_files = {"go.mod": r"^go (\d+\.\d+)"}

    obstacles = {
        r"requires [Gg]o ?(?:>= ?)?([\d.]*\d)": "It needs Go {0}, and the sandbox has {runtime}",
        r"missing go\.sum entry|no required module provides|go: downloading": (
            "It needs Go modules, which cannot be fetched in the sandbox"
        ),
    }

    compiler = r"go build\b.*"

    def compile_apart(self, step: str, project: Project) -> tuple[str, str] | None:
        found = re.fullmatch(r"(?:exec )?go run ((?:\S+\.go ?)+|\.\S* ?)(.*)", step)
        program = f"{BUILD_FOLDER}/program"
        return (f"go build -o {program} {found[1]}", f"{program} {found[2]}") if found else None
