"""Exporting and erasing a candidate's data. Only erasure edits or deletes finished records."""

import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from functools import cache, lru_cache, partial
from shutil import copyfileobj
from typing import IO, Any
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec
from axes.models import AccessAttempt
from django.apps import apps
from django.core.files.storage import default_storage
from django.db import connection, transaction
from django.db.models import CharField, JSONField, Model, Q, QuerySet, SlugField, TextField, Value
from django.utils.text import get_valid_filename

from flagpanel import access, names, summaries
from flagpanel.domain import audit, guards, storage
from flagpanel.domain.candidates.invitations import BREATHER_SECONDS
from flagpanel.models import Assignment, Candidate, Cycle, Push, Submission, User
from flagpanel.queries import retention

# The export is for handing over, and a report quotes sealed cases and hidden tests.
# A run's verdict and summary stay. What a search for a repair found is for staff alone.
NOT_THEIRS = {
    "token_hash",
    "report_json",
    "failed_tests",
    "extent",
    "changed_lines",
    "fingerprints",
    "file_pairs",
    "reply_lines",
}

ERASED = "[erased]"
BATCH = 200  # erased in one transaction, so that uploads get their turn in between
# Another person's own name, address and work. Their uploads are never edited, and a report quotes those.
LEFT_ALONE = {
    "User",
    "Candidate",
    "CopyCheck",
    "Turn",
    *("CandidateSummary", "AssignmentSummary", "Tally"),  # worked out from the rest
    "Draft.text",
    "Run.report_json",
    "Preview.report_json",
    "RepairSearch.report_json",
    "Webhook.url",  # these two are no sentences, and a change would break them
    "Webhook.events",
}
# We write staff's names into these, and a candidate who was hired is on the staff.
NAMING_STAFF = {"AuditEvent.summary", "Decision.rested_on", "Webhook.why_off"}


def export(candidate: Candidate, into: IO[bytes], *, by: User) -> None:
    access.require_manager(by)
    audit.record("candidate.exported", "Exported their personal data.", about=candidate, by=by)
    with ZipFile(into, "w", ZIP_DEFLATED) as archive:
        archive.writestr("records.json", msgspec.json.format(msgspec.json.encode(_records(candidate))))
        for submission in Submission.objects.filter(assignment__candidate=candidate):
            name = get_valid_filename(f"upload-{submission.pk}-{submission.upload_name}")
            with submission.upload.open() as upload, archive.open(name, "w") as copy:
                copyfileobj(upload, copy)
        for push in Push.objects.filter(assignment__candidate=candidate).exclude(bundle=""):
            with push.bundle.open() as bundle, archive.open(f"push-{push.pk}.bundle", "w") as copy:
                copyfileobj(bundle, copy)
    into.seek(0)


def _records(candidate: Candidate) -> dict[str, list[dict[str, Any]]]:
    found: dict[str, dict[int, dict[str, Any]]] = defaultdict(dict)
    for rows in _rows_about(Candidate.objects.filter(pk=candidate.pk)):
        meta = rows.model._meta
        fields = [field.attname for field in meta.fields if field.name not in NOT_THEIRS]
        found[str(meta.verbose_name_plural)] |= {row[meta.pk.attname]: row for row in rows.values(*fields)}
    return {kind: list(rows.values()) for kind, rows in found.items()}


def _rows_about(rows: QuerySet[Any]) -> Iterator[QuerySet[Any]]:
    """Follows the relations, as erasure does, so that a new model cannot be forgotten here."""
    yield rows
    for relation in rows.model._meta.related_objects:
        related = relation.related_model._default_manager
        yield from _rows_about(related.filter(**{f"{relation.field.name}__in": rows}))


def state_of(candidate: Candidate) -> guards.State:
    return {"their name": candidate.name, "their email": candidate.email}


def erase_candidate(candidate: Candidate, *, by: User, seen: str | None = None) -> None:
    access.require_manager(by)
    guards.require_unchanged(seen, state_of(candidate))
    _erase([candidate], "on request", by)


@transaction.atomic
def _erase(people: Sequence[Candidate], reason: str, by: User | None) -> None:
    """Deletes the candidates with all their rows and files, including queued and running jobs."""
    for candidate in people:
        list(
            Assignment.objects.filter(candidate=candidate).select_for_update()
        )  # waits for an upload under way
        _delete_files_of(Submission.objects.filter(assignment__candidate=candidate))
        _delete_bundles_of(Push.objects.filter(assignment__candidate=candidate))
        candidate.events.update(note="")
        AccessAttempt.objects.filter(username=candidate.email).delete()  # they tried the staff's sign-in
        audit.record("candidate.erased", f"Erased a candidate {reason}.", about=candidate.cycle, by=by)
        candidate.delete()
    erase_mentions(people)
    _delete_copies()


@transaction.atomic
def erase_cycle(cycle: Cycle) -> None:
    _delete_files_of(Submission.objects.filter(exercise__cycle=cycle))
    _delete_bundles_of(Push.objects.filter(assignment__exercise__cycle=cycle))
    cycle.delete()
    _delete_copies()


def erase_expired() -> None:
    for cycle in Cycle.objects.filter(candidates__isnull=False).distinct():
        ids = [each.pk for each in retention.expired(cycle)]  # asked first, so a quiet hour takes no lock
        for start in range(0, len(ids), BATCH):
            _erase_if_still_expired(cycle, ids[start : start + BATCH])
            time.sleep(BREATHER_SECONDS)


@transaction.atomic
def _erase_if_still_expired(cycle: Cycle, ids: list[int]) -> None:
    """A decision, an upload or a longer period may have come in meanwhile. The locks make later ones wait."""
    guards.lock(cycle)
    list(cycle.candidates.filter(pk__in=ids).select_for_update(no_key=True))
    list(Assignment.objects.filter(candidate__in=ids).select_for_update(no_key=True))
    if going := retention.expired(cycle, Q(pk__in=ids)):
        _erase(going, "at the end of the retention period", by=None)


def empty_write_ahead_log() -> None:
    """SQLite zeroes deleted rows in the database file, but its log keeps the pages as they were."""
    if connection.vendor == "sqlite":
        with connection.cursor() as cursor:
            cursor.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _delete_files_of(submissions: QuerySet[Submission]) -> None:
    for stored in submissions.values_list("upload", "files"):
        for name in stored:
            transaction.on_commit(partial(default_storage.delete, name), robust=True)


def _delete_bundles_of(pushes: QuerySet[Push]) -> None:
    for name in pushes.exclude(bundle="").values_list("bundle", flat=True):
        transaction.on_commit(partial(default_storage.delete, name), robust=True)


def _delete_copies() -> None:
    summaries.refresh()  # they hold the name, which must not outlast this transaction
    transaction.on_commit(storage.delete_safety_copy, robust=True)
    transaction.on_commit(empty_write_ahead_log, robust=True)


def erase_mentions(people: Sequence[Candidate]) -> None:
    """Removes the names and addresses of erased candidates of one cycle from every other text field."""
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
    """A function that removes their names from text, except where someone who remains shares one."""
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
    """The value cut to its column's length, as the marker can be longer than the name it replaces."""
    longest = getattr(model._meta.get_field(field), "max_length", None)
    return value[:longest] if longest else value
