"""Takes erased people's names and addresses out of every text field of every other record."""

from collections.abc import Callable, Sequence
from functools import cache, lru_cache, partial
from typing import Any

from django.apps import apps
from django.db.models import CharField, JSONField, Model, Q, QuerySet, SlugField, TextField, Value

from flagpanel import names
from flagpanel.models import Candidate, Cycle, User

ERASED = "[erased]"
# Another person's own name, address and work. Their uploads are never edited, and a report quotes those.
LEFT_ALONE = {"User", "Candidate", "Draft.text", "Run.report_json", "Preview.report_json"}
# We write staff's names into these, and a candidate who was hired is on the staff.
NAMING_STAFF = {"AuditEvent.summary", "Decision.rested_on"}


def erase(people: Sequence[Candidate]) -> None:
    """Call once they, who were all in one cycle, are deleted. Reads each table once."""
    erased_in = _eraser(people)
    for model in apps.get_app_config("flagpanel").get_models():
        if not (fields := _text_fields(model)):
            continue
        rows, to_cycle = model._default_manager.order_by(), _path_to_cycle(model)
        if people[0].cycle.is_demo:  # its visitors may make up any name, and must not change real records
            rows = rows.filter(**{f"{to_cycle}__is_demo": True}) if to_cycle else rows.none()
        cycle_column = "pk" if model is Cycle else to_cycle or Value(0)
        for pk, cycle_id, *values in rows.values_list("pk", cycle_column, *fields).iterator():
            changes = {}
            for field, value in zip(fields, values, strict=True):
                eraser = partial(erased_in, cycle_id, f"{model.__name__}.{field}" in NAMING_STAFF)
                if value and (erased := _throughout(value, eraser)) != value:
                    changes[field] = _fitted(model, field, erased)
            if changes:
                rows.filter(pk=pk).update(**changes)


def elsewhere(candidate: Candidate) -> Q:
    """Matches the candidates of other cycles who may be the same person."""
    same = Q(name__folded=names.fold(candidate.name))
    if candidate.email:
        same |= Q(email__iexact=candidate.email)
    return same & ~Q(cycle=candidate.cycle)


def _text_fields(model: type[Model]) -> list[str]:
    """Those that can hold a sentence, as against an identifier."""
    return [
        field.name
        for field in model._meta.fields
        if isinstance(field, CharField | TextField | JSONField)
        and not (field.choices or field.unique or isinstance(field, SlugField) or field.name == "time_zone")
        and LEFT_ALONE.isdisjoint({model.__name__, f"{model.__name__}.{field.name}"})
    ]


def _path_to_cycle(model: type[Model]) -> str | None:
    """The shortest lookup from a row to its cycle, if it has one."""
    reached: list[tuple[list[str], Any]] = [([], model)]
    for path, target in reached:
        if target is Cycle:
            return "__".join(path) or None
        keys = (field for field in target._meta.fields if field.is_relation and field.name not in path)
        reached += [([*path, key.name], key.related_model) for key in sorted(keys, key=lambda key: key.null)]
    return None


def _eraser(people: Sequence[Candidate]) -> Callable[[int | None, bool, str], str]:
    """A spelling stays in a cycle where someone who is still there goes by it."""
    sought = [each for person in people for each in names.spellings(person.name, person.email)]
    sought = sorted((each for each in sought if each.is_distinct), key=lambda each: "@" not in each.key)
    staff = _keys(User.objects.all())

    @cache
    def sought_in(cycle_id: int | None, names_staff: bool) -> list[names.Spelling]:
        kept = _keys(Candidate.objects.filter(cycle=cycle_id)) | (staff if names_staff else set())
        return [each for each in sought if each.key not in kept]

    @lru_cache(maxsize=1000)  # most of the history is the same few sentences
    def erased(cycle_id: int | None, names_staff: bool, text: str) -> str:
        return names.replace(text, sought_in(cycle_id, names_staff), lambda _: ERASED)

    return erased


def _keys(people: QuerySet[Any]) -> set[str]:
    return {each.key for person in people.values_list("name", "email") for each in names.spellings(*person)}


def _throughout(value: Any, eraser: Callable[[str], str]) -> Any:
    match value:
        case str():
            return eraser(value)
        case list():
            return [_throughout(item, eraser) for item in value]
        case dict():
            return {key: _throughout(item, eraser) for key, item in value.items()}
    return value


def _fitted(model: type[Model], field: str, value: Any) -> Any:
    """The marker is longer than a short name."""
    longest = getattr(model._meta.get_field(field), "max_length", None)
    return value[:longest] if longest else value
