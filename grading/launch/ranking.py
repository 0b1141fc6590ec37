"""Reads what a submission says about its own files, to tell the real solution from an abandoned one."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path

from grading.code import layout
from grading.context import Context
from grading.languages import LANGUAGES, language_of
from grading.languages.base import Language

SET_ASIDE_NAME = re.compile(
    r"(?<![a-z])(attempts?|scratch(pad)?|drafts?|old|bak|backup|wip|te?mp|legacy|unused|deprecated|abandoned"
    r"|broken|archived?|try|copy|orig(inal)?|naive|prototype|experiments?|spike|starter|examples?|first"
    r"|playground|explor\w+|sketch|rough|prev(ious)?|v1(?!\d))(?![a-z])"
)
SET_ASIDE_WORDS = re.compile(
    r"(?<![\w-])(scratch (file|work|pad|code)|abandoned|superseded|obsolete|deprecated|unused|not used"
    r"|no longer (used|needed)|gave up|dead end|(do not|don't) (use|grade)|(please ignore|ignore (it|this))"
    r"|nothing imports|(first|early|earlier|old|previous|initial) (attempt|draft|try|version|pass|go))"
    r"(?![\w-])",
    re.IGNORECASE,
)
# What follows these words is about another file.
OF_ANOTHER = re.compile(r"\b(replaces|supersedes|rewrite of|instead of|unlike|better than)\b.*", re.I | re.S)
ENDORSEMENT = re.compile(r"\b(solution|final|submission|entry ?point|real one|main|exports?)\b", re.I)
LIKELY_NAME = re.compile(r"final|solution|evaluat|main|index|engine|^(app|cli)$")
SUFFIXES = "|".join(suffix[1:] for each in LANGUAGES.values() if each.interpreter for suffix in each.suffixes)
FILE_NAME = re.compile(rf"[\w./-]{{1,200}}\.(?:{SUFFIXES})\b")
OPENING_COMMENT = re.compile(r'\s*((?:(?:#|//).*\s*)+|/\*(?s:.*?)(?:\*/|\Z)|"""(?s:.*?)(?:"""|\Z))')
OPENING = 300
MOST_RANKED = 40  # the shallowest: ranking reads every file for each
MOST_NOTES = 50_000  # characters


class Ranking:
    def __init__(self, context: Context) -> None:
        self._project, self._handout = context.project, context.packet.handout
        self._texts = texts = {
            path: context.code.read(path) for path in context.code.files if language_of(path)
        }
        notes = [*layout.readmes(context.folder)[:1], *context.project.glob("package.json")]
        self._said: dict[Path, list[str]] = defaultdict(list)
        for name, remark in _remarks("\n\n".join(layout.read(path)[:MOST_NOTES] for path in notes)):
            # A bare name stands for the shallowest file that has it.
            if named := next((path for path in texts if str(path).endswith(f"/{name}")), None):
                self._said[named].append(remark)

    def sort(self, scopes: dict[Path, int]) -> list[Path]:
        """The likeliest first. A lower scope is a file that decides more at once."""
        if len(scopes) == 1:
            return list(scopes)
        scopes = dict(list(scopes.items())[:MOST_RANKED])
        live = {path for path in scopes if not self.set_aside(path)}
        return sorted(scopes, key=lambda path: self._doubts(path, scopes[path], live))

    def set_aside(self, path: Path) -> bool:
        return self._signs(path) > 0

    def _signs(self, path: Path) -> int:
        """How strongly its name, its opening comment, the README or being an untouched starter disown it."""
        said = self._said[path]
        disowned = any(map(_disowns, said))
        endorsed = any(ENDORSEMENT.search(remark) and not _disowns(remark) for remark in said)
        relative = path.relative_to(self._project)
        starter = self._handout / relative
        is_untouched = starter.is_file() and layout.read(starter) == self._texts[path]
        named = is_untouched or SET_ASIDE_NAME.search(relative.as_posix().lower())
        comment = OPENING_COMMENT.match(self._texts[path][:OPENING])
        return 2 * bool(named) + bool(comment and _disowns(comment[1])) + 2 * disowned - endorsed

    def _doubts(self, path: Path, scope: int, rivals: set[Path]) -> tuple[int, ...]:
        language = language_of(path)
        assert language
        importers = self._importers(path, language)
        version = re.findall(r"\d{1,4}", path.stem)
        return (
            max(self._signs(path), 0),
            bool(importers & rivals),  # it is a layer of another candidate
            self._signs(path),
            not self._said[path],
            all(map(self.set_aside, importers)),
            scope,
            not any(re.search(rf"\b{language.interpreter}3? ", remark) for remark in self._said[path]),
            not LIKELY_NAME.search(path.stem.lower()),
            -int(version[-1]) if version else 0,
            -len(self._texts[path]),
        )

    def _importers(self, path: Path, language: Language) -> set[Path]:
        stem = re.escape(path.parent.name if path.stem == "__init__" else path.stem)
        statement = re.compile(language.imports.format(stem=stem), re.MULTILINE)
        return {other for other, text in self._texts.items() if other != path and statement.search(text)}


def _disowns(words: str) -> bool:
    return bool(SET_ASIDE_WORDS.search(OF_ANOTHER.sub("", words)))


def _remarks(notes: str) -> Iterator[tuple[str, str]]:
    """Each file name, with its sentence, or with its clause where the sentence names several."""
    for sentence in re.split(r"[.;!]\s|\n\s*[-*|\n\"]", notes):
        several = len(set(FILE_NAME.findall(sentence))) > 1
        for clause in re.split(r",\s|\s\(|\s(?:and|but|while)\s|\n", sentence) if several else [sentence]:
            for name in FILE_NAME.findall(clause)[:1]:
                yield name.removeprefix("./"), clause.replace(name, "")
