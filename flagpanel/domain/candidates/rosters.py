"""A roster is a manager's list of candidates. Reads its rows into names and addresses, and adds them.

A row that cannot be read says why; nothing is guessed.
"""

import re
from collections import Counter
from collections.abc import Iterable
from math import inf
from typing import NamedTuple

from django.core.exceptions import ValidationError
from django.core.validators import validate_email
from django.db import transaction
from django.utils.text import slugify

from flagpanel import access
from flagpanel.domain import candidates
from flagpanel.domain.candidates.tables import MOST_ROWS, TOO_MANY, Row
from flagpanel.domain.guards import NotAllowed, lock
from flagpanel.models import Candidate, Cycle, Exercise, User
from flagpanel.queries import lists
from grading.errors import Refused
from grading.text import counted, shortened

LONGEST_NAME, LONGEST_EMAIL = 200, 254

# Matched against a heading without its case, accents, spaces and marks. An earlier pattern wins.
WHOSE = "(?:candidates?|applicants?)?"
HEADINGS = {
    "email": [rf"{WHOSE}(?:e?mail|courriel|correo)(?:address|adresse|electronico)?", r"\w*email\w*"],
    "first": [rf"{WHOSE}(?:(?:first|given|fore)names?|first|vorname|prenom|voornaam)"],
    "last": [rf"{WHOSE}(?:(?:last|family|sur)names?|last|nachname|achternaam|apellidos?|cognome)"],
    "name": [rf"{WHOSE}(?:(?:full)?names?|nom|nome|nombre|naam)", "candidates?|applicants?|person"],
}
SUFFIX = re.compile(r"jr|sr|ii|iii|iv|phd|md|[bm]sc|[bmcp]eng|mba|esq|pmp|cpa|cfa|cissp", re.IGNORECASE)
LETTERS_AFTER_A_NAME = re.compile(r"[A-Z][A-Z0-9®/ -]{1,15}")
BRACKETED = re.compile(r"<([^<>]*+)>")
BULLET = re.compile(r"^(?:[*•]|\d+[.)]?)(?: |$)")
ADD_HEADINGS = "Put a row of headings on top, such as Name and Email, or First name, Last name and Email."


class Person(NamedTuple):
    row: int
    name: str
    email: str
    problem: str = ""
    duplicate: str = ""  # of whom
    namesake: bool = False

    @property
    def is_new(self) -> bool:
        return not (self.problem or self.duplicate)


class Columns(NamedTuple):
    names: list[int]  # given name first
    email: int | None
    width: int


def people_in(rows: list[Row]) -> list[Person]:
    """A Person for each row but headings and titles. A row of headings applies to the rows below it."""
    headers = _headers(rows)
    above = [row for row in rows if row.number < min(headers, default=0)]
    body = [row for row in rows[len(above) :] if row.number not in headers]
    layouts = {
        number: _columns(header, [row for row in rows if number < row.number < end] or above)
        for (number, header), end in zip(headers.items(), [*headers, inf][1:], strict=True)
    }
    columns = next(iter(layouts.values()), None)
    people = _above_the_headings(above, columns, any(row.has_address for row in body))
    for row in rows[len(above) :]:
        if row.number in layouts:
            columns = layouts[row.number]
        else:
            people.append(_person(row, columns))
    if not people:
        raise Refused("Nobody was found. Give one candidate on each row, with a name and an email address.")
    # Among rows that have addresses, one without is as likely a title or a total as a person.
    needs_email = any(person.email for person in people)
    people = [each._replace(problem=each.problem or _problem(each, needs_email)) for each in people]
    if sum(person.is_new for person in people) > MOST_ROWS:
        raise Refused(TOO_MANY)
    return people


def passed_over(rows: list[Row], people: list[Person]) -> list[Row]:
    """The rows that were taken for headings or titles, so that the preview accounts for every row."""
    read = {person.row for person in people}
    return [row for row in rows if row.number not in read]


def _headers(rows: list[Row]) -> dict[int, Row]:
    """The rows of headings, by number. A row with one heading word counts only if none has two."""
    found = [(row, _headings(row)) for row in rows if not row.has_address]
    named = [(row, len(headings)) for row, headings in found if headings.keys() - {"email"}]
    if sure := {row.number: row for row, count in named if count > 1}:
        return sure
    first_person = next((row.number for row in rows if row.has_address and not _is_a_note(row)), inf)
    top = max(
        (row for row, _ in named if row.number < first_person), key=lambda row: len(row.filled), default=None
    )
    return {row.number: row for row, _ in named if top and row.cells == top.cells}


def _above_the_headings(rows: list[Row], columns: Columns | None, addresses_below: bool) -> list[Person]:
    """The people in rows above the first headings, as in a sorted sheet or two lists pasted together."""
    rows = [row for row in rows if not _is_a_note(row)]
    if any(row.has_address for row in rows):
        return [_person(row, columns if columns and _fits(row, columns) else None) for row in rows]
    problem = "It is above the headings. If this is a candidate, move the headings to the top."
    return [] if addresses_below else [_unread(row, problem) for row in rows]


def _is_a_note(row: Row) -> bool:
    """Such as `Exported by hr@example.com` or `Contact: hr@example.com`."""
    return bool(re.search(r"(?::|\b(?:by|to|from|at)),? \S+@", row.text[:500]))


def _fits(row: Row, columns: Columns) -> bool:
    return columns.email is not None and "@" in "".join(row.cells[columns.email :][:1])


def _person(row: Row, columns: Columns | None) -> Person:
    if row.swallowed:
        lines = "line" if row.swallowed == 1 else counted(row.swallowed, "line")
        return _unread(row, f"It takes in the next {lines}. Look for an unclosed quotation mark.")
    if not columns or columns.width == 1:
        return _without_headings(row)
    # With room for nothing but a name and an address, a row of another list cannot be misread.
    is_plain = len(row.filled) == 1 or len(row.filled) == columns.width == 2
    return (
        _without_headings(row)
        if row.has_address and is_plain and not _fits(row, columns)
        else _by_columns(row, columns)
    )


def _headings(row: Row) -> dict[str, int]:
    words = [re.sub(r"[\W_]", "", slugify(cell[:60])) for cell in row.cells]
    found: dict[str, int] = {}
    for heading, patterns in HEADINGS.items():
        for pattern in patterns:
            places = [place for place, word in enumerate(words) if re.fullmatch(pattern, word)]
            if places and (len(places) == 1 or pattern == patterns[0]):
                found.setdefault(heading, places[0])
    return found


def _columns(header: Row, body: list[Row]) -> Columns:
    found = _headings(header)
    if "first" in found and "last" in found:
        names = [found["first"], found["last"]]
    else:  # beside "Vorname" or "Surname", a plain "Name" is the other half
        names = [found[heading] for heading in ("first", "name", "last") if heading in found]
    return Columns(names, found["email"] if "email" in found else _addresses_at(body), len(header.cells))


def _addresses_at(body: list[Row]) -> int | None:
    places = Counter(place for row in body for place, cell in enumerate(row.cells) if "@" in cell)
    likely = [place for place, count in places.items() if count * 2 > max(places.values())]
    if len(likely) > 1:
        raise Refused("More than one column holds addresses. Give the candidates' the heading Email.")
    return next(iter(likely), None)


def _by_columns(row: Row, columns: Columns) -> Person:
    cells = row.cells + [""] * columns.width
    parts = [cells[place] for place in columns.names if cells[place]]
    name = _in_order(parts[0]) if len(parts) == 1 else " ".join(parts)
    email = "" if columns.email is None else _address(cells[columns.email])
    # An address in its place proves that no comma split a name to its left.
    is_aligned = "@" in email and max(columns.names) < (columns.email or 0)
    if any(cells[columns.width :]) and not is_aligned:
        return _unread(
            row, "It has more cells than the headings. Put a name with a comma in quotation marks."
        )
    return Person(row.number, name, email)


def _without_headings(row: Row) -> Person:
    """With no headings, the address is what is in <brackets> or has an @, and the name is what is left."""
    cells = [BULLET.sub("", cell) for cell in row.filled]
    addresses = [address for cell in cells for address in _addresses_in(cell)]
    if len(addresses) > 1:
        return _unread(row, f"It has more than one address. {ADD_HEADINGS}")
    address = "".join(addresses)
    if any(_may_be_split(cell, address) for cell in cells):
        return _unread(row, "The address may have a space in it. Take it out, or put a comma after the name.")
    names = [name for cell in cells if (name := cell.replace(address, "").strip(' "-–:,'))]
    if len(names) > 1 and not all(_is_suffix(each, names[0]) for each in names[1:]):
        return _unread(row, f"It is not clear which cell is the name. {ADD_HEADINGS}")
    return Person(row.number, _in_order(", ".join(names)), _address(address))


def _addresses_in(cell: str) -> list[str]:
    bare = [word for word in BRACKETED.sub(" ", cell).replace("<", " <").split() if "@" in word]
    bracketed = [
        match[0] for match in BRACKETED.finditer(cell) if "@" in match[1] or match.end() == len(cell)
    ]
    return bare + bracketed


def _may_be_split(cell: str, address: str) -> bool:
    """In `ada lovelace@example.com` or `Ada Lovelace ada l@example.com`, the last word is no name."""
    words = (
        cell.partition(f" {address}")[0].split() if address[:1].isalnum() and f" {address}" in cell else []
    )
    if not words or not words[-1][-1].isalnum() or not words[-1].isascii():
        return False
    return len(words) == 1 or (words[-1].islower() and not words[0].islower())


def _unread(row: Row, problem: str) -> Person:
    return Person(row.number, shortened(row.text, LONGEST_NAME), "", problem)


def _in_order(name: str) -> str:
    """`Lovelace, Ada` is Ada Lovelace. What follows a name, as in `Sam Davis, Jr.` or `, PMP`, stays last."""
    first, *rest = [part.strip() for part in name.split(",")]
    suffixes: list[str] = []
    while rest and _is_suffix(rest[-1], " ".join([first, *rest[:-1]])):
        suffixes.insert(0, rest.pop())
    return ", ".join([f"{rest[0]} {first}".strip(), *suffixes]) if len(rest) == 1 else name


def _is_suffix(part: str, name: str) -> bool:
    """Capitals after a whole name in ordinary case are a qualification; after one word they are initials."""
    letters = part.replace(".", "")
    is_whole = " " in name and not name.isupper()
    return bool(SUFFIX.fullmatch(letters) or (is_whole and LETTERS_AFTER_A_NAME.fullmatch(letters)))


def _address(cell: str) -> str:
    bare = cell.rpartition("<")[2] if cell.count("@") == 1 else cell
    return bare.strip("<>()'\",; ").lower().removeprefix("mailto:")


def _problem(person: Person, needs_email: bool) -> str:
    if "\n" in person.name:
        return "The name runs over several lines. Look for a line break or an unclosed quotation mark."
    if not any(map(str.isalpha, person.name)) or "@" in person.name:
        return "It has no name."
    if len(person.name) > LONGEST_NAME:
        return f"The name is longer than {LONGEST_NAME} characters."
    if not person.email:
        return "It has no email address. If this is a candidate, add them singly." if needs_email else ""
    return "" if _is_address(person.email) else "The email address is not valid."


def _is_address(email: str) -> bool:
    try:
        validate_email(email)
    except ValidationError:
        return False
    return len(email) <= LONGEST_EMAIL


def marked(cycle: Cycle, people: Iterable[Person]) -> list[Person]:
    """The people, for the preview, with duplicates and possible matches by name alone marked."""
    by_name_only = {lists.name_key(each.name) for each in cycle.candidates.filter(email="")}
    doubt = f"{candidates.MAY_BE_KNOWN} If not, use “Add one candidate”."
    return [
        person._replace(duplicate=doubt)
        if person.is_new and lists.name_key(person.name) in by_name_only
        else person
        for person in _with_duplicates(cycle, people)
    ]


def _with_duplicates(cycle: Cycle, people: Iterable[Person]) -> list[Person]:
    """Says who is a duplicate: by email or, for someone without one, by name."""
    known = {
        key: "Already in this cycle."
        for name, email in cycle.candidates.values_list("name", "email")
        for key in (name.casefold(), email)
    }
    result = []
    for person in people:
        if not person.problem:
            keys = [person.email, person.name.casefold()] if person.email else [person.name.casefold()]
            person = person._replace(duplicate=known.get(keys[0], ""), namesake=keys[-1] in known)
            for key in keys if person.is_new else []:
                known.setdefault(key, f"The same as row {person.row}.")
        result.append(person)
    return result


@transaction.atomic
def add(
    cycle: Cycle, people: Iterable[Person], exercises: Iterable[Exercise], *, by: User
) -> list[Candidate]:
    """Adds those who are new, so that sending a roster twice does no harm."""
    access.require_recruiting(by)
    lock(cycle)
    if cycle.state == Cycle.State.CLOSED:
        raise NotAllowed("The cycle is closed.")
    new = [(person.name, person.email) for person in _with_duplicates(cycle, people) if person.is_new]
    return candidates.add_all(cycle, new, by=by, exercises=exercises)
