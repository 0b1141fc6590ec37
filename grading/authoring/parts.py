"""Finds the starter, the hidden tests, the solution and the cases among what a manager has dropped.

All that was dropped forms one tree. A folder, an archive or a repository is a folder at its top.
"""

import re
from collections import Counter
from collections.abc import Collection, Iterator, Mapping
from pathlib import Path, PurePosixPath

from msgspec.structs import replace

from grading.authoring.plan import Plan, Role
from grading.code.layout import TEST_FOLDERS, is_test
from grading.errors import Refused
from grading.intake import refuse_oversize
from grading.intake.entries import folder_entries, tar_entries, zip_entries
from grading.intake.entry_filter import INSTALLED, JUNK, EntryFilter, Files, over_limit
from grading.intake.formats import Form, form_of
from grading.intake.limits import MAX_KEPT_BYTES, megabytes
from grading.intake.names import CODE_FOLDERS, words_in
from grading.text import counted, decode, shortened

Paths = Collection[PurePosixPath]
Places = Mapping[Role, str]  # a path in the tree, one of the next two, or "" for nothing

LOOSE = "."  # the files that were dropped by themselves
IN_SOLUTION = ".."  # the test files that the solution adds to the starter, or changes

DEEPEST = 4  # of the folders that can be picked
MOST_PLACES = 300
MOST_READMES, LONGEST_README = 10, 100_000
README = re.compile(r"(readme|brief)(\.(md|markdown|txt|rst))?", re.IGNORECASE)
ARCHIVE_SUFFIX = re.compile(r"(\.tar)?\.(zip|tar|tgz|gz|bz2|xz)$", re.IGNORECASE)
CASES_SUFFIXES = (".jsonl", ".ndjson")
STARTER_WORDS = {
    "starter",
    "start",
    "skeleton",
    "template",
    "boilerplate",
    "scaffold",
    "handout",
    "candidate",
}
SOLUTION_WORDS = {"solution", "solutions", "solved", "reference", "answer", "answers", "exemplar"}
# A whole name, since an exercise may itself be about an id_generator.py.
GENERATOR_NAME = re.compile(
    r"(?i)generator|gen|(gen|generate|make)[_-]?(cases|inputs)|(cases?|inputs?)[_-]?generator"
)
SECRET_WORDS = {"hidden", "private", "secret", "grading", "grader"}
TEST_WORDS = {"test", "tests", "spec", "specs"}


def read_drop(path: Path, name: str) -> tuple[Files, list[str]]:
    """A folder, an archive or a lone file as its branch of the tree, with a notice of what was left out."""
    name = re.sub(r"[^\w.@+ -]+", "-", name).strip(". ")[-60:] or "files"
    if not path.is_dir():
        refuse_oversize(path.stat().st_size)
        if form_of(path) is Form.FILE:
            if path.stat().st_size > MAX_KEPT_BYTES:
                raise over_limit(megabytes(MAX_KEPT_BYTES))
            return {PurePosixPath(name): path.read_bytes()}, []
        name = ARCHIVE_SUFFIX.sub("", name).strip(". ") or "files"
    kept = _kept(path)
    if not kept.files:
        raise Refused(f"{name} holds no files.")
    notices = [
        f"Left out of {name}: {counted(len(paths), 'entry', 'entries')}, such as "
        f"{shortened(str(paths[0]), 80)}, as {reason}."
        for reason, paths in kept.dropped.items()
        if paths
    ]
    skip = int(not path.is_dir() and _is_wrapped(kept.files, name))
    return {PurePosixPath(name, *each.parts[skip:]): data for each, data in kept.files.items()}, notices


def _kept(path: Path) -> EntryFilter:
    match form_of(path):
        case Form.FOLDER:
            return EntryFilter().take(folder_entries(path, unopened=INSTALLED | JUNK | {".git"}))
        case Form.ZIP:
            return EntryFilter().take(zip_entries(path))
        case Form.TAR:
            return EntryFilter().take(tar_entries(path))
    raise Refused("This is a git bundle. Drop the repository's folder, or give its link.")


def _is_wrapped(paths: Paths, name: str) -> bool:
    """Whether an archive's one top folder merely holds the rest. Tests need theirs, to keep their paths."""
    top, *others = {path.parts[0] if len(path.parts) > 1 else None for path in paths}
    if others or top is None:
        return False
    is_code = top in CODE_FOLDERS | TEST_FOLDERS or PurePosixPath(top, "__init__.py") in paths
    return top == name or not is_code


def places_for(role: Role, paths: Paths) -> list[str]:
    """What can be picked for the role, in the order of a listing."""
    loose = [path for path in paths if len(path.parts) == 1]
    if role is Role.CASES:
        found = [path for path in paths if path.suffix.lower() in CASES_SUFFIXES or path in loose]
    else:
        found = [*_folders(paths), *loose]
    shown = sorted(sorted(found, key=lambda path: len(path.parts))[:MOST_PLACES])
    special = [IN_SOLUTION] * (role is Role.TESTS) + [LOOSE] * (role is not Role.CASES and bool(loose))
    return [*special, *map(str, shown)]


def _folders(paths: Paths) -> list[PurePosixPath]:
    """The shallowest first."""
    deepest = {path.parts[:-1][:DEEPEST] for path in paths}
    found = {parts[:depth] for parts in deepest for depth in range(1, len(parts) + 1)}
    return [PurePosixPath(*parts) for parts in sorted(found, key=lambda parts: (len(parts), parts))]


def places(plan: Plan, paths: Paths) -> dict[Role, str]:
    """Where each role's files are: as the manager picked, or else as their names suggest."""
    picked = {role: at for role, at in plan.picked.items() if not at or at in places_for(role, paths)}
    return {role: picked.get(role, at) for role, at in guessed(plan.recipe.roles, paths).items()}


def guessed(roles: Collection[Role], paths: Paths) -> dict[Role, str]:
    folders = _folders(paths)
    loose = sorted(path for path in paths if len(path.parts) == 1)
    near = [folder for folder in folders if len(folder.parts) <= 2]
    starter = _named(near, STARTER_WORDS)
    # A starter often has a solution.py to fill in.
    beside = [] if Role.TESTS in roles else sorted(path for path in paths if len(path.parts) == 2)
    files = [*loose, *(path for path in beside if path.parent != starter)]
    generators = [each for each in [*near, *files] if GENERATOR_NAME.fullmatch(each.stem)]
    found = {
        Role.CASES: _cases(paths, [*set(loose) - set(generators)]) if Role.CASES in roles else None,
        Role.GENERATOR: next(iter(generators), None) if Role.GENERATOR in roles else None,
        Role.SOLUTION: _named([*near, *files], SOLUTION_WORDS),
        Role.STARTER: starter,
    }
    if Role.TESTS in roles:
        found[Role.TESTS] = _tests([*folders, *filter(is_test, loose)], starter)
    unused = (top for top in folders if len(top.parts) == 1 and not _overlaps(top, found))
    if not starter:
        # A repository that holds its solution and tests in folders is the starter without them.
        holders = (top for top in folders if len(top.parts) == 1 and top not in found.values())
        has_loose = set(loose).difference(found.values())
        found[Role.STARTER] = next(holders, PurePosixPath(LOOSE) if has_loose else None)
    found[Role.SOLUTION] = found[Role.SOLUTION] or next(unused, None)
    if Role.TESTS in roles and found[Role.SOLUTION] and not found[Role.TESTS]:
        found[Role.TESTS] = PurePosixPath(IN_SOLUTION)
    return {role: str(found[role] or "") for role in roles}


def _overlaps(top: PurePosixPath, found: Mapping[Role, PurePosixPath | None]) -> bool:
    return any(place and place.is_relative_to(top) for place in found.values())


def _named(candidates: list[PurePosixPath], words: set[str]) -> PurePosixPath | None:
    named = (each for each in candidates if words_in(each.name) & words)
    return next((each for each in named if not words_in(each.name) & TEST_WORDS), None)


def _cases(paths: Paths, loose: list[PurePosixPath]) -> PurePosixPath | None:
    files = [path for path in paths if path.suffix.lower() in CASES_SUFFIXES]
    files = files or [path for path in loose if "cases" in words_in(path.name)]
    return min(
        files, key=lambda path: (not words_in(str(path)) & SECRET_WORDS, len(path.parts), path), default=None
    )


def _tests(candidates: list[PurePosixPath], starter: PurePosixPath | None) -> PurePosixPath | None:
    """A folder that is called hidden, or else tests that lie beside the starter and not in it."""
    for each in candidates:
        words = words_in(each.name)
        if "hidden" in words or (words & SECRET_WORDS and words_in(str(each)) & TEST_WORDS):
            return each
    beside = {PurePosixPath(), *([starter.parent] if starter else [])}
    named = (each for each in candidates if each.parent in beside and each != starter)
    tests = (each for each in named if words_in(each.name) <= TEST_WORDS or each.suffix)
    return next((each for each in tests if words_in(each.name) & TEST_WORDS), None)


def readmes_in(tree: Files) -> dict[str, str]:
    """The text that could be the brief, for each folder that could be the starter."""
    found = sorted(
        (path for path in tree if len(path.parts) <= DEEPEST and README.fullmatch(path.name)),
        key=lambda path: (len(path.parts), path.stem.lower() == "readme", path),
    )
    texts = ((str(path.parent), decode(tree[path][:LONGEST_README]) or "") for path in found[:MOST_READMES])
    return {folder: text.replace("\r\n", "\n").replace("\0", "") for folder, text in reversed(list(texts))}


def with_readme(plan: Plan, paths: Paths, readmes: Mapping[str, str]) -> Plan:
    """Until the manager writes a brief, the starter's README is the brief and gives the title."""
    starter = places(plan, paths)[Role.STARTER]
    brief = plan.brief or readmes.get(starter, "")
    heading = re.search(r"^# +(\S.{0,199})", brief, re.MULTILINE)
    title = heading[1].strip() if heading else starter.partition("/")[0].strip(".")
    return replace(plan, brief=brief, title=plan.title or title)


def paths_of(role: Role, at: Places, paths: Paths) -> dict[PurePosixPath, PurePosixPath]:
    """The role's files: each one's path in the tree, by its path in the role.

    What another role has inside it is left out. That keeps a solution, tests and cases from candidates.
    """
    if at.get(role, "") in ("", IN_SOLUTION):
        return {}
    place = PurePosixPath(at[role])
    others = [PurePosixPath(other) for other in at.values() if other not in ("", LOOSE, at[role])]
    others += _superseded(at, paths) if role is Role.STARTER and at[role] != LOOSE else []
    inner = [other for other in others if other.is_relative_to(place)]
    if at[role] == LOOSE:
        own = [path for path in paths if len(path.parts) == 1]
    else:
        own = [path for path in paths if path.is_relative_to(place)]
    return {
        PurePosixPath(path.name) if path == place else path.relative_to(place): path
        for path in own
        if not any(map(path.is_relative_to, inner))
    }


def _superseded(at: Places, paths: Paths) -> Iterator[PurePosixPath]:
    """The answers inside the starter whose place a later drop has taken. They are no less secret for that."""
    starter, solution = PurePosixPath(at[Role.STARTER]), PurePosixPath(at[Role.SOLUTION])
    for role, found in guessed(at, [path for path in paths if path.is_relative_to(starter)]).items():
        place = PurePosixPath(found)
        if role is Role.STARTER or not at[role] or starter not in place.parents:
            continue
        if role is Role.CASES:
            is_own = place.name != PurePosixPath(at[role]).name or at[role].startswith(f"{starter.parts[0]}/")
        else:  # a package may be called solution
            twin = solution / place.relative_to(starter)
            is_own = role is Role.SOLUTION and any(twin in path.parents for path in paths)
        if not is_own:
            yield place


def files_of(plan: Plan, tree: Files) -> dict[Role, Files]:
    """Each role's files, at their paths in a candidate's repository."""
    at = places(plan, tree)
    found = {role: {own: tree[path] for own, path in paths_of(role, at, tree).items()} for role in Role}
    starter, solution = found[Role.STARTER], found[Role.SOLUTION]
    if at.get(Role.TESTS) == IN_SOLUTION:
        changed = {path: data for path, data in solution.items() if starter.get(path) != data}
        found[Role.TESTS] = {path: data for path, data in changed.items() if is_test(path)}
    elif tests := found[Role.TESTS]:
        folder = plan.tests_at or _folder_for(tests, starter, at)
        found[Role.TESTS] = {folder / path: data for path, data in tests.items()}
    return found


def _folder_for(tests: Files, starter: Files, at: Places) -> PurePosixPath:
    """Where hidden tests go in the repository, for those who keep them somewhere else."""
    place, top = PurePosixPath(at[Role.TESTS]), PurePosixPath()
    folders = {path.parts[0] for path in starter if len(path.parts) > 1}
    holders = [PurePosixPath(at[role]) for role in (Role.STARTER, Role.SOLUTION) if at[role]]
    within = next((place.relative_to(each) for each in holders if each in place.parents), top)
    is_folder = tests.keys() != {PurePosixPath(place.name)}
    if len(within.parts) > 1 and is_folder:  # such as tests/hidden, where they run as they are
        return within
    if any(path.parts[0] in folders | TEST_FOLDERS for path in tests if len(path.parts) > 1):
        return top
    if place.name in folders:
        return PurePosixPath(place.name)
    if usual := Counter(path.parent for path in starter if is_test(path)).most_common(1):
        return usual[0][0]
    suffixes = {path.suffix for path in tests}
    if ".java" in suffixes:
        return PurePosixPath("src/test/java")
    if ".rs" in suffixes or any(b"../" in data for data in tests.values()):
        return PurePosixPath(place.name if place.name in TEST_FOLDERS else "tests")
    return top
