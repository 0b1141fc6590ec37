"""A roster is a list of candidates as a manager brings it: pasted, CSV or .xlsx."""

from collections.abc import Iterable

from django.db import transaction

from flagpanel.domain import candidates
from flagpanel.domain.errors import NotAllowed
from flagpanel.domain.locks import lock
from flagpanel.domain.rosters.people import Person, passed_over, people_in
from flagpanel.domain.rosters.tables import MOST_BYTES, rows_of_file, rows_of_text
from flagpanel.models import Candidate, Cycle, Exercise, User

__all__ = [
    "MOST_BYTES",
    "Person",
    "add",
    "marked",
    "passed_over",
    "people_in",
    "rows_of_file",
    "rows_of_text",
]


def marked(cycle: Cycle, people: Iterable[Person]) -> list[Person]:
    """For the preview. A row that may be a candidate who has no email yet is held back for the manager."""
    by_name_only = {candidates.name_key(each.name) for each in cycle.candidates.filter(email="")}
    doubt = f"{candidates.MAY_BE_KNOWN} If not, use “Add one candidate”."
    return [
        person._replace(duplicate=doubt)
        if person.is_new and candidates.name_key(person.name) in by_name_only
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
    lock(cycle)
    if cycle.state == Cycle.State.CLOSED:
        raise NotAllowed("The cycle is closed.")
    new = [(person.name, person.email) for person in _with_duplicates(cycle, people) if person.is_new]
    return candidates.add_all(cycle, new, by=by, exercises=exercises)
