"""How to start a submission, where a person has said so."""

from pathlib import Path
from typing import Annotated

from msgspec import Meta
from msgspec.structs import asdict, replace

from grading.code import layout
from grading.packet.strict import Strict

FILE_NAME = "flagpanel.toml"
COMMANDS = ("run", "test")
EXAMPLE = 'run = "python app.py"'


class Lines(Strict):
    path: str
    first: int
    last: int


class Setup(Strict):
    """Staff's entries outrank the submission's flagpanel.toml, which outranks anything detected."""

    root: str | None = None
    entry: str | None = None
    run: str | None = None
    test: str | None = None
    port: Annotated[int, Meta(ge=1, le=65535)] | None = None
    narration: Lines | None = None
    hole: Lines | None = None

    def over(self, declared: "Setup") -> "Setup":
        if self.entry:  # an entry point and a command are two answers to one question
            declared = replace(declared, run=None)
        return replace(declared, **{name: value for name, value in asdict(self).items() if value})


def declared_in(*folders: Path) -> tuple[Setup, list[str]]:
    """The commands in the first flagpanel.toml among the folders, and a notice for each thing wrong in it."""
    paths = (path for folder in folders for path in sorted(folder.iterdir()))
    path = next((path for path in paths if path.name.lower() == FILE_NAME and path.is_file()), None)
    if not path:
        return Setup(), []
    import tomllib  # on use: most submissions have no such file

    try:
        table = {key.lower(): value for key, value in tomllib.loads(layout.read(path)).items()}
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        return Setup(), [f"{FILE_NAME} was not used: {error}. Its lines look like this: {EXAMPLE}"]
    commands = {
        key: value.strip() for key, value in table.items() if key in COMMANDS and isinstance(value, str)
    }
    notices = [_why_unused(key) for key in table if key not in commands]
    return Setup(run=commands.get("run") or None, test=commands.get("test") or None), notices


def _why_unused(key: str) -> str:
    reason = (
        f"it must be one quoted command, as in {EXAMPLE}" if key in COMMANDS else "the keys are run and test"
    )
    return f"“{key}” in {FILE_NAME} was not used: {reason}."
