"""Explains a mistake in a TOML file by its line, its key and the fix."""

import re
import tomllib
from bisect import bisect_left
from collections.abc import Sequence
from typing import Any

from msgspec import ValidationError, inspect

from grading.text import listed, shortened, suggestion

KeyPath = Sequence[str | int]

STATEMENT = re.compile(r"""^[ \t]*(\[|[\w"'.-]{1,200}[ \t]*=)""", re.M)
MOST_STEPS_BACK = 8
TYPE_NAMES = {
    "str": "text in quotes",
    "int": "a whole number without quotes",
    "float": "a number without quotes",
    "bool": "true or false, without quotes",
    "array": "a list in [brackets], or tables under [[double brackets]]",
    "object": "a table",
}
SYNTAX_FIXES = {
    "Invalid value": 'Put text in straight "quotes", and write true and false in lower case.',
    "Cannot overwrite": "This key was already given. Remove one of the two.",
    "Cannot declare": "This table was already given. Merge the two, or use [[double brackets]] for a list.",
    "Unescaped": "Write a backslash twice, or put the text in 'single quotes'.",
    "Illegal character": 'Close the quotes, or use """triple quotes""" for text of several lines.',
    "Expected '='": "Write each line as key = value.",
}


def explain_syntax(name: str, text: str, error: tomllib.TOMLDecodeError) -> str:
    problem, _, place = str(error).rpartition(" (at ")
    fixes = (fix for start, fix in SYNTAX_FIXES.items() if problem.startswith(start))
    fix = next(fixes, "Look for a missing quote, comma or bracket there or just before.")
    if (at := re.match(r"line (\d+), column (\d+)", place)) and _is_odd_space(text, *map(int, at.groups())):
        fix = "A no-break or other special space is there, as pasting leaves. Type a plain one."
    return f"{name}, {place.rstrip(')')}: {shortened(problem, 200)}. {fix}"


def _is_odd_space(text: str, line: int, column: int) -> bool:
    character = text.split("\n")[line - 1][column - 1 : column]
    return character.isspace() and not character.isascii()


def explain_value(name: str, text: str, model: type, error: ValidationError) -> str:
    problem, _, place = str(error).partition(" - at `")
    steps = re.findall(r"\.(\w+)|\[(\d+|\.\.\.)\]", place)
    path: list[str | int] = [key or (int(index) if index.isdigit() else "*") for key, index in steps]
    wanted = _type_at(model, path)
    if unknown := re.fullmatch(r"Object contains unknown field `(.*)`", problem, re.S):
        return explain(name, text, [*path, unknown[1]], _unknown_key(unknown[1], wanted))
    return explain(name, text, path, _advice(problem, wanted))


def explain(name: str, text: str, path: KeyPath, problem: str) -> str:
    line = _line_of(text, path[: path.index("*")] if "*" in path else path)
    key = "".join(f"[{step + 1}]" if isinstance(step, int) else f".{step}" for step in path)[1:]
    place = [name, *([f"line {line}"] if line else []), *([shortened(key, 120)] if key else [])]
    return f"{', '.join(place)}: {problem}"


def _unknown_key(key: str, table: inspect.Type) -> str:
    known = [field.encode_name for field in getattr(_bare(table), "fields", ())]
    return f"There is no such key.{suggestion(key, known) or f' The keys here are {listed(known)}.'}"


def _advice(problem: str, wanted: inspect.Type) -> str:
    if missing := re.fullmatch(r"Object missing required field `(\w+)`", problem):
        return f"The key {missing[1]} is missing. Add it as {_described(_step(wanted, missing[1]))}."
    if invalid := re.fullmatch(r"Invalid enum value '?(.*?)'?", problem, re.S):
        hint = suggestion(invalid[1], _choices(wanted))
        return f"It must be {_described(wanted)}, not {shortened(invalid[1], 40)}.{hint}"
    if mistyped := re.match(r"Expected `(\w+)[^`]*`, got ", problem):
        return f"It must be {TYPE_NAMES.get(mistyped[1], mistyped[1])}."
    if description := _description(wanted):
        return f"It must be {description}."
    plain = re.sub(r"^Expected `(\w+)`", r"It must be \1", problem)
    for code, word in (
        ("int", "a whole number"),
        ("float", "a number"),
        ("str", "text"),
        ("array", "a list"),
    ):
        plain = plain.replace(f"must be {code} ", f"must be {word} ")
    return f"{plain[:1].upper()}{shortened(plain[1:], 400).rstrip('.')}."


def _described(wanted: inspect.Type) -> str:
    if choices := _choices(wanted):
        return listed(choices, "or")
    kind = type(_bare(wanted)).__name__.removesuffix("Type").lower()
    return _description(wanted) or TYPE_NAMES.get({"list": "array"}.get(kind, kind), "a table")


def _description(wanted: inspect.Type) -> str | None:
    if isinstance(wanted, inspect.UnionType):
        wanted = wanted.types[0]
    return (getattr(wanted, "extra_json_schema", None) or {}).get("description")


def _choices(wanted: inspect.Type) -> list[str]:
    bare = _bare(wanted)
    values = bare.cls if isinstance(bare, inspect.EnumType) else getattr(bare, "values", ())
    return [str(value) for value in values]


def _type_at(model: type, path: KeyPath) -> inspect.Type:
    found = inspect.type_info(model)
    for step in path:
        found = _step(found, step)
    return found


def _step(found: inspect.Type, step: str | int) -> inspect.Type:
    match _bare(found):
        case inspect.StructType(fields=fields):
            return next((field.type for field in fields if field.encode_name == step), inspect.AnyType())
        case inspect.ListType(item_type=inner) | inspect.DictType(value_type=inner):
            return inner
    return inspect.AnyType()


def _bare(found: inspect.Type) -> inspect.Type:
    """Without its annotations, and without the None that makes it optional."""
    if isinstance(found, inspect.UnionType):
        return _bare(found.types[0])
    return _bare(found.type) if isinstance(found, inspect.Metadata) else found


def _line_of(text: str, path: KeyPath) -> int | None:
    """tomllib keeps no positions, so this looks for the first statement after which the key exists."""
    starts = [*(match.start() for match in STATEMENT.finditer(text)), len(text)]

    def exists_before(index: int) -> bool:
        for start in starts[index::-1][:MOST_STEPS_BACK]:
            try:
                return _has(tomllib.loads(text[:start]), path)
            except tomllib.TOMLDecodeError:  # the cut fell inside a list or a long string
                continue
        return False

    found = bisect_left(range(len(starts)), True, key=exists_before)
    return text.count("\n", 0, starts[found - 1]) + 1 if 0 < found < len(starts) else None


def _has(value: Any, path: KeyPath) -> bool:
    try:
        for step in path:
            value = value[step]
    except (LookupError, TypeError):
        return False
    return True
