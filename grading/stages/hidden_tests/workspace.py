"""What the tests run on: the candidate's code, with the exercise's own tests and runner settings."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path, PurePosixPath

from grading.code import layout
from grading.code.setup import FILE_NAME
from grading.intake.entry_filter import Files, folders_of
from grading.languages import language_of, languages_of
from grading.packet import Packet
from grading.packet.tables import HIDDEN_TESTS, HiddenTestsSpec
from grading.report.suite import SetAside
from grading.stages.hidden_tests.settings import restored
from grading.text import decode

TOP = PurePosixPath()


def files_in(folder: Path) -> Files:
    return {PurePosixPath(path.relative_to(folder)): path.read_bytes() for path in layout.files(folder)}


def lines_of(data: bytes) -> list[str] | None:
    """Whatever its encoding and line ends, or None if it holds no text."""
    text = None if b"\0" in data else decode(data)
    return None if text is None else text.splitlines()


def is_same(one: bytes, other: bytes) -> bool:
    """Git and editors change line ends and encodings unasked."""
    return one == other or ((lines := lines_of(one)) is not None and lines == lines_of(other))


def is_lock_file(path: PurePosixPath) -> bool:
    return not language_of(path) and bool(re.search(r"[.-](?:lock(?:file|b)?|shrinkwrap)\b", path.name))


def is_partial(files: Files, starter: Files) -> bool:
    """Whether so much of the starter is missing that it was left out, and not deleted."""
    lacking = [path for path in starter if path not in files]
    return any(path.name in layout.MANIFESTS for path in lacking) or len(lacking) >= len(starter) / 2


def filled_in(theirs: Files, starter: Files) -> Files:
    """A submission of only the files that they changed gets the rest of the starter."""
    has_unchanged = any(is_same(theirs[path], starter[path]) for path in theirs.keys() & starter.keys())
    if has_unchanged or theirs.keys().isdisjoint(starter) or not is_partial(theirs, starter):
        return theirs
    return starter | theirs


@dataclass(frozen=True)
class Exercise:
    spec: HiddenTestsSpec
    starter: Files
    hidden: Files
    root: PurePosixPath  # where in the starter its commands are typed

    @classmethod
    def of(cls, packet: Packet, *, with_hidden: bool = True) -> "Exercise":
        assert packet.spec.hidden_tests
        hidden = files_in(packet.folder / HIDDEN_TESTS) if with_hidden else {}
        root = layout.project_root(packet.handout).relative_to(packet.handout)
        return cls(packet.spec.hidden_tests, files_in(packet.handout), hidden, PurePosixPath(root))


@dataclass(frozen=True)
class Placement:
    """Where a submission lies in the starter, since people send a part of it, or a folder around it."""

    theirs: PurePosixPath = TOP  # this folder of the submission
    ours: PurePosixPath = TOP  # is this one of the starter

    @classmethod
    def of(cls, sent: Iterable[PurePosixPath], starter: Iterable[PurePosixPath]) -> "Placement":
        """The one under which most files have their place in the starter."""
        by_name = defaultdict(list)
        for path in starter:
            by_name[path.name].append(path)
        votes = Counter([cls()])
        for path in sent:
            for known in by_name[path.name]:
                if path.parts[-len(known.parts) :] == known.parts:
                    votes[cls(theirs=PurePosixPath(*path.parts[: -len(known.parts)]))] += 2
                elif known.parts[-len(path.parts) :] == path.parts:
                    votes[cls(ours=PurePosixPath(*known.parts[: -len(path.parts)]))] += 2
        return votes.most_common(1)[0][0]

    def placed(self, sent: Files) -> Files:
        inside = (path for path in sent if path.is_relative_to(self.theirs))
        return {self.ours / path.relative_to(self.theirs): sent[path] for path in inside}

    def shown(self, path: PurePosixPath) -> str:
        """A path in the starter, as the submission has it."""
        return str(self.theirs / path.relative_to(self.ours) if path.is_relative_to(self.ours) else path)


@dataclass
class Workspace:
    files: Files  # from which dependencies are installed
    hidden: Files  # laid over them only where there is no network
    set_aside: list[SetAside] = field(default_factory=list)


class Composer:
    """Decides for each path whether the candidate's file or the exercise's is used."""

    def __init__(self, exercise: Exercise, sent: Files, placement: Placement) -> None:
        self.exercise, self.placement = exercise, placement
        self.theirs = filled_in(placement.placed(sent), exercise.starter)
        self.ours = exercise.starter | exercise.hidden
        self.languages = languages_of(exercise.hidden) or languages_of(
            filter(layout.is_test, exercise.starter)
        )
        self.settings = {
            name: parts for each in self.languages for name, parts in each.runner_settings.items()
        }

    def workspace(self) -> Workspace:
        hidden = {path: data for path, data in self.exercise.hidden.items() if not self._is_manifest(path)}
        made = Workspace({}, hidden)
        for path in sorted(self.ours.keys() | self.theirs.keys()):
            data, what = self._decide(path)
            if data is not None:
                made.files[path] = data
            if what:
                made.set_aside.append(SetAside(self.placement.shown(path), what, path in self.theirs))
        for path in self._in_the_way(made):
            del made.files[path]
        return made

    def is_test(self, path: PurePosixPath) -> bool:
        return any(re.fullmatch(language.test_files, str(path)) for language in self.languages)

    def _decide(self, path: PurePosixPath) -> tuple[bytes | None, str]:
        """The file to put at a path, and what to tell the scorer about theirs."""
        sent, given = self.theirs.get(path), self.exercise.starter.get(path)
        if sent is not None and given is not None and is_same(sent, given):
            return self.ours[path] if self._is_manifest(path) else given, ""
        if self._is_manifest(path):
            return self._manifest(path, sent)
        if path in self.exercise.hidden and given is None:
            return None, "" if sent is None or path.name == "__init__.py" else "has the name of a hidden file"
        if _matches(path, self.exercise.spec.editable):
            return sent, ""
        if self._configures_the_runner(path):
            verb = "was deleted" if sent is None else "was added" if given is None else "was changed"
            return given, f"{verb}, and it bears on how the tests run"
        if path in self.exercise.hidden or (self.is_test(path) and not self._is_imported(path)):
            return given, self._done_to_test(sent, given)
        if sent is None:  # code may be deleted, and a lock file would be stale; data need not be sent back
            return None if language_of(path) or is_lock_file(path) else given, ""
        return None if path.name.lower() == FILE_NAME else sent, ""

    def _is_manifest(self, path: PurePosixPath) -> bool:
        is_known = path.name in {*self.settings, *layout.MANIFESTS} or path.match("requirements*.txt")
        return is_known and path.name != FILE_NAME and not self.is_test(path)

    def _manifest(self, path: PurePosixPath, sent: bytes | None) -> tuple[bytes | None, str]:
        if sent is None or _matches(path, self.exercise.spec.protected):
            return self.ours.get(path), ""
        if path.name not in self.settings or _matches(path, self.exercise.spec.editable):
            return sent, ""
        theirs, parts = _text(sent), self.settings[path.name]
        text, _ = restored(path.name, theirs, _text(self.ours.get(path, b"")), parts)
        # Against the starter's, since they cannot know what a hidden manifest sets.
        _, differed = restored(path.name, theirs, _text(self.exercise.starter.get(path, b"")), parts)
        return sent if text == theirs else text.encode(), "has other settings for the tests" * differed

    def _configures_the_runner(self, path: PurePosixPath) -> bool:
        patterns = (language.runner_files for language in self.languages if language.runner_files)
        is_named = any(re.fullmatch(rf"(?:.*/)?(?:{pattern})", str(path)) for pattern in patterns)
        return is_named or _matches(path, self.exercise.spec.protected)

    def _is_imported(self, path: PurePosixPath) -> bool:
        """True of code that only has a test's name, such as ab_test.py."""
        language = language_of(path)
        if not language or not layout.TEST_FOLDERS.isdisjoint(path.parts[:-1]):
            return False
        pattern = re.compile(language.imports.format(stem=re.escape(path.stem)).encode(), re.MULTILINE)
        code = (each for each in self.theirs if language_of(each) is language and not self.is_test(each))
        return not self._takes_over(self.theirs.get(path)) and any(
            pattern.search(self.theirs[each]) for each in code
        )

    def _takes_over(self, data: bytes | None) -> bool:
        patterns = (language.runner_code for language in self.languages if language.runner_code)
        return any(re.search(pattern.encode(), data or b"") for pattern in patterns)

    def _done_to_test(self, sent: bytes | None, given: bytes | None) -> str:
        """Nothing for tests that they only added, or only formatted anew."""
        if self._takes_over(sent) and not self._takes_over(given):
            return "takes over the running of the tests"
        if not (given or b"").strip():
            return ""
        if sent is None:
            return "is one of the starter's tests, and was deleted"
        remaining = iter(re.findall(rb"\w+", sent))
        is_kept = all(word in remaining for word in re.findall(rb"\w+", given or b""))
        return "" if is_kept else "is one of the starter's tests, and was rewritten"

    def _in_the_way(self, made: Workspace) -> Iterator[PurePosixPath]:
        """Their files where we need a folder, and in a folder where we need a file."""
        needed = {path: b"" for path in self.ours if path in made.files or path in made.hidden}
        folders = folders_of(needed)
        for path in [path for path in made.files if path not in self.ours]:
            if path in folders or not needed.keys().isdisjoint(path.parents):
                yield path


def _matches(path: PurePosixPath, patterns: list[str]) -> bool:
    return any(fnmatchcase(str(path), pattern) for pattern in patterns)


def _text(data: bytes) -> str:
    return (decode(data) or "").replace("\r\n", "\n")
