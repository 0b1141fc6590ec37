"""Packets: storing, verifying and retiring them, and making a variant of one whose answers are public."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory, TemporaryFile

import msgspec
from django.conf import settings
from django.core.files import File
from django.db import transaction
from django.db.models import Max, Q, QuerySet
from django.utils import timezone

from flagpanel import archives
from flagpanel.domain import audit, deadlines, guards
from flagpanel.domain.guards import NotAllowed, lock
from flagpanel.models import Assignment, Cycle, Exercise, PacketVersion, User, Verification
from flagpanel.workers import leases
from grading.authoring import new
from grading.authoring.mutants import planted_bugs
from grading.authoring.verify import status_of, verify
from grading.errors import PacketError
from grading.intake.packets import unpack_packet
from grading.packet import BUNDLED, Packet, bundled_names, load
from grading.packet.spec import Spec
from grading.report.checks import Check, Status
from grading.stages.flags.model import FLAGS_FILE
from grading.stages.flags.variant import require_reseedable

Origin = PacketVersion.Origin
SEED_BITS = 63  # the generator is public, so a seed must be beyond guessing


def freeze(
    packet: Packet,
    origin: PacketVersion.Origin,
    *,
    is_demo: bool = False,
    original: PacketVersion | None = None,
) -> PacketVersion:
    """Stores the packet, unless its files are stored already. An edit or a correction names its original."""
    digest = archives.digest(packet.folder)
    if known := PacketVersion.objects.filter(digest=digest).first():
        if known.is_demo and not is_demo:  # it must now outlive the demo
            known.is_demo = False
            known.save(update_fields=["is_demo"])
        return known
    with TemporaryFile() as archive:
        archives.pack(packet.folder, archive)
        about = {
            "name": packet.spec.name,
            "title": _title(packet.spec),
            "archive": File(archive, f"{digest}.zip"),
            "origin": origin,
            "is_demo": is_demo,
            **_generation_fields(packet.spec.name, origin, original),
        }
        return PacketVersion.objects.get_or_create(digest=digest, defaults=about)[0]


def _title(spec: Spec) -> str:
    if spec.flags and spec.flags.seed is not None:
        return f"{spec.title[:130]} (variant {spec.name.rpartition('-')[2][:60]})"
    return spec.title


def _generation_fields(
    name: str, origin: PacketVersion.Origin, original: PacketVersion | None
) -> dict[str, object]:
    """A new version's `generation` and `retired_at`. A version of a retired packet stays retired."""
    newest = PacketVersion.objects.filter(name=name, is_demo=False).newest().first()
    if original:
        original.refresh_from_db(fields=["generation", "retired_at"])
        leads = origin == Origin.EDITED and original == newest
        generation = _next_generation(name) if leads else original.generation
        return {"generation": generation, "retired_at": original.retired_at}
    retired_at = newest.retired_at if newest and origin == Origin.BUNDLED else None
    return {"generation": _next_generation(name), "retired_at": retired_at}


def _next_generation(name: str) -> int:
    last: int = PacketVersion.objects.filter(name=name).aggregate(last=Max("generation", default=0))["last"]
    return last + 1


def freeze_bundled() -> list[PacketVersion]:
    return [freeze(load(name), Origin.BUNDLED) for name in bundled_names()]


@contextmanager
def scratch_folder() -> Iterator[Path]:
    """Yields a temporary path to build a packet at, and turns a PacketError into NotAllowed."""
    with TemporaryDirectory(prefix="flagpanel-packet-") as scratch:
        try:
            yield Path(scratch, "packet")
        except PacketError as mistake:
            raise NotAllowed(str(mistake)) from mistake


def unpacked(upload: File[bytes], folder: Path) -> Packet:
    with NamedTemporaryFile() as archive:
        archive.writelines(upload.chunks())
        archive.flush()
        return unpack_packet(Path(archive.name), folder)


def upload(archive: File[bytes], *, by: User) -> PacketVersion:
    with scratch_folder() as folder:
        return add(unpacked(archive, folder), Origin.UPLOADED, by)


def reseed(version: PacketVersion, *, by: User) -> PacketVersion:
    with scratch_folder() as folder:
        return add(reseeded(version, folder), Origin.RESEEDED, by)


def reseeded(version: PacketVersion, folder: Path) -> Packet:
    return new(folder, source=version.packet.folder, seed=secrets.randbits(SEED_BITS))


@transaction.atomic
def add(
    packet: Packet, origin: PacketVersion.Origin, by: User, *, passed: list[Check] | None = None
) -> PacketVersion:
    """Makes it the newest of its name, and has it verified unless it has just `passed` those checks."""
    if by.is_demo and PacketVersion.objects.filter(name=packet.spec.name, is_demo=False).exists():
        raise NotAllowed("The demo cannot replace a real packet. Change the name in packet.toml.")
    version = freeze(packet, origin, is_demo=by.is_demo)
    if not version.is_retired:  # files that were uploaded before take the lead again
        version.generation = _next_generation(version.name)
        version.origin = origin if version.origin in (Origin.EDITED, Origin.CORRECTED) else version.origin
        version.save(update_fields=["generation", "origin"])
    audit.record(f"packet.{origin}", f"Added the packet {version}.", about=None, by=by)
    if passed is None:
        request_verification(version)
    else:
        version.verifications.create(
            state=Verification.State.FINISHED,
            finished_at=timezone.now(),
            result=result_of(passed),
            checks_json=msgspec.to_builtins(passed),
        )
    return version


@transaction.atomic
def request_verification(version: PacketVersion) -> None:
    """Queues a verification, unless one is under way."""
    if not version.verifications.filter(finished_at=None).exists():
        queue_verification(version)


def state_of(version: PacketVersion) -> guards.State:
    newest = PacketVersion.objects.filter(name=version.name).latest("pk")
    return {"its retirement": version.retired_at, "its versions": newest.pk}


@transaction.atomic
def retire(version: PacketVersion, reason: str, *, by: User, seen: str | None = None) -> None:
    """Every version of the packet goes, since they have leaked together."""
    lock(version)
    guards.require_unchanged(seen, state_of(version))
    _family(version, by).filter(retired_at=None).update(retired_at=timezone.now())
    summary = f"Retired {version.title} ({version.name})."
    open_cycles = Cycle.objects.filter(
        state=Cycle.State.OPEN, is_demo=by.is_demo, exercises__version__name=version.name
    ).distinct()
    for cycle in open_cycles or [None]:
        audit.record("packet.retired", summary, about=cycle, by=by, note=reason)


@transaction.atomic
def reinstate(version: PacketVersion, *, by: User, seen: str | None = None) -> None:
    lock(version)
    guards.require_unchanged(seen, state_of(version))
    _family(version, by).update(retired_at=None)
    audit.record("packet.reinstated", f"Reinstated {version.title} ({version.name}).", about=None, by=by)


def _family(version: PacketVersion, by: User) -> QuerySet[PacketVersion]:
    family = PacketVersion.objects.filter(name=version.name)
    if by.is_demo and family.filter(is_demo=False).exists():
        raise NotAllowed("The demo cannot change a packet that real cycles may use. Try it on a variant.")
    return family


def queue_verification(version: PacketVersion) -> Verification:
    verification = version.verifications.create()
    leases.enqueue(verification)
    return verification


def _verify(verification: Verification) -> None:
    checks = verify(packet := verification.version.packet)
    if not Exercise.objects.filter(verification=verification).exists():  # no cycle waits for advice
        checks += advice_on(packet, checks)
    _finish_verification(verification, result_of(checks), checks)


def advice_on(packet: Packet, checks: list[Check]) -> list[Check]:
    """Which bugs a packet that has passed these checks would miss."""
    return planted_bugs(packet) if settings.REPAIRS and status_of(checks) is Status.PASS else []


def give_up_verification(verification: Verification, reason: str) -> None:
    _finish_verification(
        verification, Verification.Result.ERROR, [Check("verify", Status.INCONCLUSIVE, reason)]
    )


@transaction.atomic
def _finish_verification(
    verification: Verification, result: Verification.Result, checks: list[Check]
) -> None:
    leases.finish(verification, result=result, checks_json=msgspec.to_builtins(checks))
    _open_waiting_cycles(verification)


def result_of(checks: list[Check]) -> Verification.Result:
    if (status := status_of(checks)) is Status.FAIL:
        return Verification.Result.BROKEN
    return Verification.Result.HOLDS if status is Status.PASS else Verification.Result.ERROR


@transaction.atomic
def _open_waiting_cycles(verification: Verification) -> None:
    """Opens each cycle whose packets have all passed, or makes it a draft again if one has failed."""
    waiting = Exercise.objects.filter(verification=verification).values("cycle")
    # The lock puts two workers that finish at once in order, so that the second sees both results.
    for cycle in Cycle.objects.select_for_update().filter(state=Cycle.State.OPENING, pk__in=waiting):
        proofs = list(Verification.objects.filter(pk__in=cycle.exercises.values("verification")))
        if failed := [proof for proof in proofs if proof.result not in ("", Verification.Result.HOLDS)]:
            _back_to_draft(cycle, " ".join(map(_why_not_opened, failed)))
        elif all(proof.is_finished for proof in proofs):
            _open(cycle)


def _why_not_opened(verification: Verification) -> str:
    title = verification.version.title
    status = Status.FAIL if verification.result == Verification.Result.BROKEN else Status.INCONCLUSIVE
    deciding = (check for check in verification.checks if check.status == status and not check.advisory)
    detail = next((check.summary for check in deciding), "")
    if verification.result == Verification.Result.BROKEN:
        return f"The packet of “{title}” failed verification. {detail}"
    return f"“{title}” could not be verified, which is our fault and not the packet's. {detail}"


def _back_to_draft(cycle: Cycle, reason: str) -> None:
    cycle.state, cycle.why_not_opened = Cycle.State.DRAFT, reason
    cycle.save(update_fields=["state", "why_not_opened"])
    audit.record("cycle.not-opened", "The cycle could not be opened.", about=cycle, note=reason)


def _open(cycle: Cycle) -> None:
    cycle.state, cycle.opened_at = Cycle.State.OPEN, timezone.now()
    cycle.save(update_fields=["state", "opened_at"])
    deadlines.begin_all(cycle)
    audit.record(
        "cycle.opened", "Every packet is verified, so the cycle is open and they are frozen.", about=cycle
    )


def needs_variant(version: PacketVersion) -> bool:
    """Whether it has the public flags. A changed rubric or brief leaves the answers as public as before."""
    if not version.packet.spec.flags:
        return False
    if version.origin == PacketVersion.Origin.BUNDLED:
        return True
    public = BUNDLED / "flag-engine" / "handout" / FLAGS_FILE
    return (version.packet.handout / FLAGS_FILE).read_bytes() == public.read_bytes()


def can_vary(version: PacketVersion) -> bool:
    if not version.packet.spec.flags:
        return False
    try:
        require_reseedable(version.packet)
    except PacketError:
        return False
    return True


def require_variant_possible(exercise: Exercise) -> None:
    if not exercise.spec.flags:
        raise NotAllowed(f"No variant of “{exercise}” can be made. Upload a changed packet instead.")
    try:
        require_reseedable(exercise.packet)
    except PacketError as mistake:
        raise NotAllowed(
            f"No variant of “{exercise}” can be made. Fix it, or keep its public data in the settings. "
            f"{mistake}"
        ) from mistake


def perform_verification(verification: Verification) -> None:
    """A worker's job. For a cycle that is opening, it makes the variant first and verifies that."""
    if exercise := Exercise.objects.filter(verification=verification, wants_variant=True).first():
        variant = _make_variant(exercise)
        with transaction.atomic():
            leases.write(verification, version=variant)
            # Another packet's failure may have made the cycle a draft again, and open to changes.
            if Exercise.objects.filter(pk=exercise.pk, version=exercise.version, wants_variant=True).exists():
                _adopt_variant(exercise, variant)
        verification.version = variant
    _verify(verification)


@transaction.atomic
def make_pending_variants(cycle: Cycle) -> None:
    """Swaps public packets for variants in an open cycle. Call before giving a candidate a link.

    If work has begun, it is on the public data, and the cycle keeps that.
    """
    for exercise in cycle.exercises.filter(wants_variant=True, cycle__state=Cycle.State.OPEN):
        lock(exercise)
        if exercise.wants_variant and not exercise.is_retired and not _has_work(cycle):
            replace_with_variant(exercise)
        else:
            cycle.exercises.filter(pk=exercise.pk).update(wants_variant=False)


def replace_with_variant(exercise: Exercise) -> None:
    variant = _make_variant(exercise)
    exercise.verification = queue_verification(variant)
    exercise.save(update_fields=["verification"])
    _adopt_variant(exercise, variant)


def add_variant(original: Exercise, *, stands_in_for: Exercise | None = None) -> Exercise:
    """A new exercise beside the original, with the same brief and rubric and other data."""
    variant = _make_variant(original)
    return original.cycle.exercises.create(
        version=variant,
        source=original.source or original.version,
        step=original.step,
        stands_in_for=stands_in_for,
        scorers_needed=original.scorers_needed,
        points_note=original.points_note,
        verification=queue_verification(variant),
    )


def _has_work(cycle: Cycle) -> bool:
    begun = Q(started_at__isnull=False) | Q(submissions__isnull=False) | Q(interview__isnull=False)
    return Assignment.objects.filter(begun, exercise__cycle=cycle).exists()


def _make_variant(exercise: Exercise) -> PacketVersion:
    with scratch_folder() as folder:
        variant = reseeded(exercise.version, folder)
        return freeze(variant, PacketVersion.Origin.RESEEDED, is_demo=exercise.cycle.is_demo)


def _adopt_variant(exercise: Exercise, variant: PacketVersion) -> None:
    exercise.source, exercise.version, exercise.wants_variant = exercise.version, variant, False
    exercise.save(update_fields=["source", "version", "wants_variant"])
    summary = f"Made the variant {variant} for this cycle, as the answers of {exercise.source} are public."
    audit.record("packet.reseeded", summary, about=exercise.cycle)
