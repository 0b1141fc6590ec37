"""Removes the wrapper folder, and with it the names that could tell a scorer whose work this is."""

import re
from collections.abc import Iterable
from pathlib import PurePosixPath

from grading.intake.entry_filter import Files

# Words that say what a file or folder is for, and nothing about who made it.
PLAIN_WORDS = frozenset(
    """
    answer api app application assignment attempt backend bin bundle challenge client cmd code copy data
    docs draft engine eval evaluate evaluator exercise feature features file files final flag flags git
    handout home index interview lib main master my new notes package packet pasted program project readme
    repo review run script server service solution source src submission take takehome tar task test tests
    text upload v work zip python node js javascript
    """.split()  # noqa: SIM905
)
CODE_FOLDERS = frozenset({"src", "lib", "app", "bin", "cmd", "test", "tests"})
PROJECT_FILES = re.compile(r"readme.*|flagpanel\.toml|package\.json|pyproject\.toml|requirements\.txt", re.I)
NEUTRAL = "submission"
MOST_RENAMES = 20  # each one searches every file


def words_in(name: str) -> set[str]:
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name)
    return set(re.findall(r"[^\W\d_]{2,}", spaced.casefold()))


def unwrap(files: Files) -> tuple[Files, list[str]]:
    """The files without the folders that merely hold them all, and those folders' names."""
    wrappers = []
    while wrapper := _wrapper(files):
        wrappers.append(wrapper)
        files = {PurePosixPath(*path.parts[1:]): data for path, data in files.items()}
    return files, wrappers


def _wrapper(files: Files) -> str | None:
    tops = {path.parts[0] if len(path.parts) > 1 else None for path in files}
    if len(tops) != 1 or (top := tops.pop()) is None:
        return None
    inside = [path.name for path in files if len(path.parts) == 2]
    if top.isidentifier() and ("__init__.py" in inside or _is_imported(top, files)):
        return None
    return None if top in CODE_FOLDERS and not any(map(PROJECT_FILES.fullmatch, inside)) else top


def _is_imported(folder: str, files: Files) -> bool:
    statement = re.compile(rf"^(from|import) {folder}\.\w".encode(), re.M)
    return any(statement.search(data) for path, data in files.items() if path.suffix == ".py")


class Telling:
    """The words in an upload's name and its wrappers' names that may be the sender's own."""

    def __init__(self, names: Iterable[str], exercise: str) -> None:
        plain = PLAIN_WORDS | words_in(exercise)
        self.names = [words for name in names if (words := words_in(_stem(name)) - plain)]

    def tells(self, name: str) -> bool:
        """One word out of several is chance: first-last.zip may well hold first_draft.py."""
        words = words_in(_stem(name))
        return any(len(words & telling) >= min(2, len(telling)) for telling in self.names)

    def hide(self, files: Files) -> Files:
        """Renames what carries those words, unless the work refers to it by name and would break."""
        telling = sorted({part for path in files for part in path.parts if self.tells(part)})
        taken = {part for path in files for part in path.parts}
        renames = {}
        for part in telling[:MOST_RENAMES]:
            if not _is_referred_to(part, files):
                renames[part] = unused(_neutral(part), taken)
                taken.add(renames[part])
        return {PurePosixPath(*(renames.get(p, p) for p in path.parts)): data for path, data in files.items()}


def _neutral(name: str) -> str:
    stem = _stem(name)
    kept = [word for word in re.split(r"[\W_]+", stem) if word.casefold() in PLAIN_WORDS]
    return "_".join(kept if set(kept) - {"test"} else [*kept, NEUTRAL]) + name[len(stem) :]


def _stem(name: str) -> str:
    return re.sub(r"(\.(test|spec|tar))?\.(\w{1,4}|bundle)$", "", name)


def _is_referred_to(name: str, files: Files) -> bool:
    stem = re.escape(_stem(name))
    reference = re.compile(rf"(?:import |from |class |package |[\"'/.]){stem}\b|{stem}[./:]\w".encode())
    plain = _stem(name).encode()
    return any(plain in data and reference.search(data) for data in files.values())


def unused(name: str, taken: set[str]) -> str:
    stem, dot, rest = name.partition(".")
    numbered = (f"{stem}_{number}{dot}{rest}" for number in range(2, len(taken) + 3))
    return name if name not in taken else next(other for other in numbered if other not in taken)
