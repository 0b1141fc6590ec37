"""Making a packet in the browser: keeping a manager's files and words, and building them in a worker."""

from collections.abc import Collection, Sequence
from functools import partial
from itertools import count
from pathlib import Path, PurePosixPath
from tempfile import SpooledTemporaryFile, TemporaryDirectory
from uuid import uuid4
from zipfile import ZIP_DEFLATED, ZipFile

import msgspec
from django.core.files import File
from django.core.files.storage import default_storage
from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone
from django.utils.text import slugify
from msgspec.structs import replace

from flagpanel.domain import guards, packets, repositories, storage
from flagpanel.domain.guards import NotAllowed
from flagpanel.models import Build, PacketDraft, PacketVersion, Source, User, Verification
from flagpanel.workers import leases
from grading.authoring import assembly, parts
from grading.authoring.plan import first_plan, with_evidence
from grading.errors import GraderError, PacketError, Refused
from grading.intake.entry_filter import Files
from grading.intake.limits import MB
from grading.report.checks import Check, Status

MOST_SOURCES = 20

# The parts of a plan that one form changes, by the words that name them in a refusal.
FILES, BRIEF, CHECKS, RUBRIC = "the files", "the brief", "the checks", "the rubric"
FIELDS = {
    FILES: ("picked", "command", "tests_at", "call", "examples"),
    BRIEF: ("title", "summary", "minutes", "rules", "brief", "guide"),
    CHECKS: ("probe", "headers", "cookies", "setup", "scripts", "word_cap", "cited", "topics"),
    RUBRIC: ("rubric",),
}


def create(kind: str, *, by: User) -> PacketDraft:
    return PacketDraft.objects.create(plan_json=msgspec.to_builtins(first_plan(kind)), is_demo=by.is_demo)


def state_of(draft: PacketDraft, *sections: str) -> guards.State:
    """Of those sections, or of the whole draft."""
    plan, sources = draft.plan, [source.archive.name or "" for source in draft.sources.all()]
    return {
        section: [[getattr(plan, field) for field in FIELDS[section]], sources if section == FILES else None]
        for section in sections or FIELDS
    }


def _lock(draft: PacketDraft) -> None:
    try:
        guards.lock(draft)
    except PacketDraft.DoesNotExist:
        raise NotAllowed("This draft has been discarded.") from None


@transaction.atomic
def change(draft: PacketDraft, section: str, changes: dict[str, object], *, seen: str | None = None) -> None:
    _lock(draft)
    guards.require_unchanged(seen, state_of(draft, section))
    plan = with_evidence(draft.as_written, replace(draft.as_written, **changes))
    try:
        plan.service()
    except ValueError as mistake:
        raise NotAllowed(f"{mistake}.") from mistake
    draft.plan_json = msgspec.to_builtins(plan)
    draft.save(update_fields=["plan_json"])


@transaction.atomic
def discard(draft: PacketDraft, *, seen: str | None = None) -> None:
    """Any packet that was made from it stays."""
    _lock(draft)
    guards.require_unchanged(seen, state_of(draft))
    _delete(draft.sources.all())
    draft.delete()


def add_sources(draft: PacketDraft, uploads: Sequence[File[bytes]]) -> None:
    """Takes all of them or none. Each replaces what was dropped earlier under its name."""
    sources = []
    for upload in uploads:
        with TemporaryDirectory(prefix="flagpanel-intake-") as scratch:
            with (path := Path(scratch, "upload")).open("wb") as file:
                file.writelines(upload.chunks())
            sources.append(source := Source(draft=draft, state=Source.State.FINISHED))
            source.finished_at = timezone.now()
            try:
                _fill(source, path, upload.name or "")
            except Refused as refusal:
                raise Refused(f"{upload.name}: {refusal}") from refusal
    with transaction.atomic():
        _lock(draft)
        for source in sources:
            _delete(draft.sources.filter(name=source.name))
            source.save()
        _require_room(draft)


@transaction.atomic
def add_link(draft: PacketDraft, link: str) -> None:
    """A worker fetches it. It takes the place of any link that could not be fetched."""
    link = str(repositories.parse(link))  # without any password that was pasted with it
    _lock(draft)
    draft.sources.filter(archive="", state=Source.State.FINISHED).delete()
    leases.enqueue(draft.sources.create(link=link))
    _require_room(draft)


def _require_room(draft: PacketDraft) -> None:
    if Source.objects.filter(draft=draft).count() > MOST_SOURCES:
        raise NotAllowed(f"A draft takes {MOST_SOURCES} folders and files. Put loose files in one folder.")


def _fill(source: Source, path: Path, name: str, notices: Sequence[str] = ()) -> None:
    """Reads the files at `path` into the source and stores them. Its row is left for the caller to write."""
    files, left_out = parts.read_drop(path, name)
    source.name, source.notice = next(iter(files)).parts[0], " ".join([*notices, *left_out])
    source.paths_json, source.readmes = sorted(map(str, files)), parts.readmes_in(files)
    with SpooledTemporaryFile(MB) as file:
        with ZipFile(file, "w", ZIP_DEFLATED) as archive:
            for each, data in files.items():
                archive.writestr(str(each), data)
        storage.store((source.archive, f"{uuid4().hex}.zip", File(file)))


@transaction.atomic
def remove_source(draft: PacketDraft, pk: int) -> None:
    _lock(draft)
    if not (source := draft.sources.filter(pk=pk)):
        raise NotAllowed("That was replaced or removed while this page was open, so nothing was done.")
    _delete(source)


def _delete(sources: QuerySet[Source]) -> None:
    for name in sources.exclude(archive="").values_list("archive", flat=True):
        transaction.on_commit(partial(default_storage.delete, name), robust=True)
    sources.delete()


def perform_fetch(source: Source) -> None:
    with TemporaryDirectory(prefix="flagpanel-intake-") as scratch:
        try:
            fetched = repositories.fetch_link(source.link, Path(scratch), private=not source.draft.is_demo)
            source.commit = fetched.commit
            _fill(source, fetched.archive, fetched.name, fetched.notices)
        except (Refused, GraderError) as problem:
            give_up_fetch(source, str(problem))
            return
    with transaction.atomic():
        fields = ("name", "notice", "paths_json", "readmes", "commit")
        leases.finish(source, archive=source.archive.name, **{each: getattr(source, each) for each in fields})
        _delete(Source.objects.filter(draft=source.draft_id, name=source.name).exclude(pk=source.pk))


def give_up_fetch(source: Source, reason: str) -> None:
    leases.finish(source, notice=reason)


def is_outdated(build: Build, draft: PacketDraft) -> bool:
    return build.made_from != guards.fingerprint(state_of(draft))


def gaps(draft: PacketDraft) -> list[tuple[str, str]]:
    """What keeps it from being built: the page to go to, and a sentence."""
    if not all(source.is_finished for source in draft.sources.all()):
        return [("files", "A repository is still being fetched.")]
    return list(assembly.gaps(draft.plan, draft.paths))


@transaction.atomic
def request_build(draft: PacketDraft, *, by: User, seen: str | None = None) -> None:
    """Queues a build in place of the last, unless that is under way for the draft as it stands."""
    _lock(draft)
    guards.require_unchanged(seen, state_of(draft))
    if lacking := gaps(draft):
        raise NotAllowed(lacking[0][1])
    last = Build.objects.filter(draft=draft)
    if not any(not build.is_finished and not is_outdated(build, draft) for build in last):
        last.delete()
        leases.enqueue(
            Build.objects.create(draft=draft, by=by, made_from=guards.fingerprint(state_of(draft)))
        )
    if not draft.version:
        draft.name = _free_name(draft)
        draft.save(update_fields=["name"])


def _free_name(draft: PacketDraft) -> str:
    """A name that is taken would make this the next version of another packet."""
    others = (PacketVersion.objects.all(), PacketDraft.objects.exclude(pk=draft.pk))
    return free_slug(
        draft.plan.title, {name for rows in others for name in rows.values_list("name", flat=True)}
    )


def free_slug(title: str, taken: Collection[str]) -> str:
    base = slugify(title)[:50].strip("-_") or "untitled"
    slugs = (f"{base}-{number}" if number > 1 else base for number in count(1))
    return next(slug for slug in slugs if slug not in taken)


def perform_build(build: Build) -> None:
    draft = PacketDraft.objects.prefetch_related("sources").get(pk=build.draft_id)
    if is_outdated(build, draft):
        give_up_build(build, "The draft changed before a worker came to it.")
        return
    with TemporaryDirectory(prefix="flagpanel-packet-") as scratch:
        try:
            packet = assembly.assemble(draft.plan, _tree(draft), Path(scratch, "packet"), draft.name)
            checks = assembly.explained(packet)
            checks += packets.advice_on(packet, checks)
            with transaction.atomic():
                _finish_build(build, checks)
                if packets.result_of(checks) == Verification.Result.HOLDS:
                    version = packets.add(packet, PacketVersion.Origin.MADE, build.by, passed=checks)
                    PacketDraft.objects.filter(pk=draft.pk).update(version=version)
        except (PacketError, Refused, NotAllowed) as mistake:
            _finish_build(build, [Check("packet", Status.FAIL, str(mistake))])
        except GraderError as problem:
            give_up_build(build, str(problem))


def _tree(draft: PacketDraft) -> Files:
    tree: Files = {}
    for source in filter(lambda source: source.archive, draft.sources.all()):
        with source.archive.open("rb") as file, ZipFile(file) as archive:
            tree |= {PurePosixPath(name): archive.read(name) for name in archive.namelist()}
    return tree


def give_up_build(build: Build, reason: str) -> None:
    _finish_build(build, [Check("packet", Status.INCONCLUSIVE, reason)])


def _finish_build(build: Build, checks: list[Check]) -> None:
    leases.finish(build, result=packets.result_of(checks), checks_json=msgspec.to_builtins(checks))
