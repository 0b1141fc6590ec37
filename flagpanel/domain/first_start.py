"""From an empty database to a manager with a cycle that takes uploads."""

from django.core import signing
from django.db import transaction
from django.urls import reverse
from django.utils import timezone

from flagpanel.domain import audit, packets, variants
from flagpanel.domain.errors import NotAllowed
from flagpanel.models import Cycle, PacketVersion, User

SALT = "first-manager"
FIRST_EXERCISES = ("flag-engine", "retry-gate", "flag-review")


def is_pending() -> bool:
    return not User.objects.filter(is_demo=False).exists()


def welcome_path() -> str:
    return reverse("welcome", args=[signing.Signer(salt=SALT).signature(SALT)])


@transaction.atomic
def create_first_manager(name: str, email: str, password: str) -> User:
    versions = {version.name: version for version in packets.freeze_bundled()}
    # Locking rows that every caller shares keeps two browsers from both using the link.
    list(PacketVersion.objects.select_for_update())
    if not is_pending():
        raise NotAllowed("The first manager exists already.")
    manager = User(name=name, email=email, role=User.Role.MANAGER)
    manager.set_password(password)
    manager.save()
    cycle = Cycle.objects.create(name="First cycle", state=Cycle.State.OPEN, opened_at=timezone.now())
    cycle.panel.add(manager)
    for name in FIRST_EXERCISES:
        cycle.exercises.create(
            version=versions[name], scorers_needed=1, wants_variant=variants.is_needed_for(versions[name])
        )
    audit.record("cycle.opened", "Opened the first cycle, with the bundled packets.", about=cycle, by=manager)
    return manager
