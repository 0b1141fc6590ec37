"""The packets that this installation holds."""

import secrets
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import NamedTemporaryFile, TemporaryDirectory, TemporaryFile

from django.core.files import File
from django.db import transaction
from django.db.models import Exists, Max, OuterRef, Q, QuerySet
from django.utils import timezone

from flagpanel import archives
from flagpanel.domain import audit, stale, verifications
from flagpanel.domain.errors import NotAllowed
from flagpanel.domain.locks import lock
from flagpanel.models import Assignment, Cycle, PacketVersion, Submission, User
from grading.authoring import new
from grading.errors import PacketError
from grading.intake.packets import unpack_packet
from grading.packet import Packet, Spec, bundled_names, load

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
            **_place(packet.spec.name, origin, original),
        }
        return PacketVersion.objects.get_or_create(digest=digest, defaults=about)[0]


def _title(spec: Spec) -> str:
    if spec.flags and spec.flags.seed is not None:
        return f"{spec.title[:130]} (variant {spec.name.rpartition('-')[2][:60]})"
    return spec.title


def _place(name: str, origin: PacketVersion.Origin, original: PacketVersion | None) -> dict[str, object]:
    """A new version's generation and retirement. An upgrade, an edit or a correction does not undo a leak."""
    newest = PacketVersion.objects.filter(name=name, is_demo=False).newest().first()
    if original:
        original.refresh_from_db(fields=["generation", "retired_at"])
        leads = origin == Origin.EDITED and original == newest
        generation = _next_generation(name) if leads else original.generation
        return {"generation": generation, "retired_at": original.retired_at}
    retired_at = newest.retired_at if newest and origin == Origin.BUNDLED else None
    return {"generation": _next_generation(name), "retired_at": retired_at}


def _next_generation(name: str) -> int:
    return (
        int(PacketVersion.objects.filter(name=name).aggregate(last=Max("generation", default=0))["last"]) + 1
    )


def freeze_bundled() -> list[PacketVersion]:
    return [freeze(load(name), Origin.BUNDLED) for name in bundled_names()]


@contextmanager
def workshop() -> Iterator[Path]:
    """A folder to build a packet in. A mistake in that packet is a refusal for whoever asked."""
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
    with workshop() as folder:
        return _add(unpacked(archive, folder), Origin.UPLOADED, by)


def reseed(version: PacketVersion, *, by: User) -> PacketVersion:
    with workshop() as folder:
        return _add(reseeded(version, folder), Origin.RESEEDED, by)


def reseeded(version: PacketVersion, folder: Path) -> Packet:
    return new(folder, source=version.packet.folder, seed=secrets.randbits(SEED_BITS))


@transaction.atomic
def _add(packet: Packet, origin: PacketVersion.Origin, by: User) -> PacketVersion:
    if by.is_demo and PacketVersion.objects.filter(name=packet.spec.name, is_demo=False).exists():
        raise NotAllowed("The demo cannot replace a real packet. Change the name in packet.toml.")
    version = freeze(packet, origin, is_demo=by.is_demo)
    if not version.is_retired:  # files that were uploaded before take the lead again
        version.generation = _next_generation(version.name)
        version.origin = origin if version.origin in (Origin.EDITED, Origin.CORRECTED) else version.origin
        version.save(update_fields=["generation", "origin"])
    audit.record(f"packet.{origin}", f"Added the packet {version}.", about=None, by=by)
    verify(version)
    return version


@transaction.atomic
def verify(version: PacketVersion) -> None:
    """A second press, while the first is under way, changes nothing."""
    if not version.verifications.filter(finished_at=None).exists():
        verifications.queue(version)


def state_of(version: PacketVersion) -> stale.State:
    newest = PacketVersion.objects.filter(name=version.name).latest("pk")
    return {"its retirement": version.retired_at, "its versions": newest.pk}


@transaction.atomic
def retire(version: PacketVersion, reason: str, *, by: User, seen: str | None = None) -> None:
    """Every version of the packet goes, since they have leaked together."""
    lock(version)
    stale.require(seen, state_of(version))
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
    stale.require(seen, state_of(version))
    _family(version, by).update(retired_at=None)
    audit.record("packet.reinstated", f"Reinstated {version.title} ({version.name}).", about=None, by=by)


def _family(version: PacketVersion, by: User) -> QuerySet[PacketVersion]:
    family = PacketVersion.objects.filter(name=version.name)
    if by.is_demo and family.filter(is_demo=False).exists():
        raise NotAllowed("The demo cannot change a packet that real cycles may use. Try it on a variant.")
    return family


def who_opened(version: PacketVersion, among: QuerySet[Assignment]) -> QuerySet[Assignment]:
    """Those who pressed Start on any version, or who must have been given it some other way."""
    sent_work = Exists(Submission.objects.filter(assignment=OuterRef("pk")))
    seen = Q(started_at__isnull=False) | Q(sent_work) | Q(pk__in=among.filter(interview__isnull=False))
    return among.filter(seen, exercise__version__name=version.name).order_by("-pk")
