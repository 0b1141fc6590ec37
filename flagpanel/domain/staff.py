"""Staff accounts, from the first manager on. Nobody is deleted, so every score keeps its author."""

from datetime import timedelta

from django.core import signing
from django.db import transaction
from django.db.models import Q
from django.urls import reverse
from django.utils import timezone

from flagpanel import access
from flagpanel.domain import audit, guards, links, mail, packets, webhooks
from flagpanel.domain.guards import NotAllowed
from flagpanel.domain.scoring import panel
from flagpanel.models import Cycle, PacketVersion, User

WELCOME_SALT = "first-manager"
FIRST_EXERCISES = ("flag-engine", "retry-gate", "flag-review")

RESET_PAUSE = timedelta(minutes=5)  # so that a stranger cannot fill someone's inbox


def needs_first_manager() -> bool:
    return not User.objects.filter(is_demo=False).exists()


def welcome_path() -> str:
    return reverse("welcome", args=[signing.Signer(salt=WELCOME_SALT).signature(WELCOME_SALT)])


@transaction.atomic
def create_first_manager(name: str, email: str, password: str) -> User:
    versions = {version.name: version for version in packets.freeze_bundled()}
    # Locking rows that every caller shares keeps two browsers from both using the link.
    list(PacketVersion.objects.select_for_update())
    if not needs_first_manager():
        raise NotAllowed("The first manager exists already.")
    manager = User(name=name, email=email, role=User.Role.MANAGER)
    manager.set_password(password)
    manager.save()
    cycle = Cycle.objects.create(name="First cycle", state=Cycle.State.OPEN, opened_at=timezone.now())
    cycle.panel.add(manager)
    for name in FIRST_EXERCISES:
        cycle.exercises.create(
            version=versions[name], scorers_needed=1, wants_variant=packets.needs_variant(versions[name])
        )
    audit.record("cycle.opened", "Opened the first cycle, with the bundled packets.", about=cycle, by=manager)
    return manager


@transaction.atomic
def invite(name: str, email: str, role: str, *, by: User, cycles: list[Cycle]) -> User:
    access.require_manager(by)
    user = User(name=name, email=email.lower(), role=role, is_demo=by.is_demo)
    user.set_unusable_password()
    user.save()
    user.cycles.set([] if user.is_recruiter else cycles)
    _rebalance(user)
    audit.record("staff.invited", f"Invited {user} as {user.role}.", about=None, by=by)
    return user


@transaction.atomic
def issue_link(user: User, *, by: User) -> str:
    """A link that sets their password, once. It is mailed to them too, where mail is set up."""
    access.require_manager(by)
    if not user.is_active:
        raise NotAllowed(f"Reactivate {user} first.")
    links.cancel_password_links(user)
    mail.queue(user, "staff-invitation", inviter=by.name)
    audit.record("staff.link-issued", f"Made a link that sets the password of {user}.", about=None, by=by)
    return links.password_link(user)


@transaction.atomic
def send_reset_link(email: str) -> None:
    """Emails a password link to active staff. Returns nothing, so as not to reveal who is on the staff."""
    user = User.objects.filter(email__iexact=email, is_active=True).first()
    if not (user and mail.reaches(user)):
        return
    if not user.mails.filter(kind="password-reset", created_at__gt=timezone.now() - RESET_PAUSE).exists():
        links.cancel_password_links(user)
        mail.queue(user, "password-reset")


def state_of(user: User) -> guards.State:
    return {"their role": user.role, "their access": user.is_active}


@transaction.atomic
def change_role(user: User, role: str, *, by: User, seen: str | None = None) -> None:
    _lock_as_seen(user, by, seen)
    if role != User.Role.MANAGER:
        _keep_a_manager(user)
        webhooks.switch_off_those_of(user, by=by)
    user.role = role
    user.save(update_fields=["role"])
    _rebalance(user)
    if user.is_recruiter:
        user.cycles.clear()
    audit.record("staff.role-changed", f"Changed the role of {user} to {role}.", about=None, by=by)


@transaction.atomic
def set_active(user: User, is_active: bool, *, by: User, seen: str | None = None) -> None:
    _lock_as_seen(user, by, seen)
    if not is_active:
        _keep_a_manager(user)
        webhooks.switch_off_those_of(user, by=by)
        user.tokens.all().delete()
    if user.is_active != is_active:  # either way, so that nothing from before comes back to life
        user.is_active, user.sessions_ended = is_active, user.sessions_ended + 1
        user.new_email = ""
        user.save(update_fields=["is_active", "sessions_ended", "new_email"])
        links.cancel_password_links(user)
    _rebalance(user)
    deed = "reactivated" if is_active else "deactivated"
    audit.record(f"staff.{deed}", f"{deed.capitalize()} {user}.", about=None, by=by)


def _lock_as_seen(user: User, by: User, seen: str | None) -> None:
    access.require_manager(by)
    # The managers too, and in one order, so that two of them cannot remove each other at once.
    rows = User.objects.filter(Q(role=User.Role.MANAGER) | Q(pk=user.pk)).order_by("pk")
    list(rows.select_for_update(no_key=True))
    user.refresh_from_db()
    guards.require_unchanged(seen, state_of(user))


def _keep_a_manager(leaving: User) -> None:
    managers = User.objects.filter(role=User.Role.MANAGER, is_active=True, is_demo=leaving.is_demo)
    others = [manager for manager in managers if manager != leaving]
    # One who has yet to use their invitation may never do so.
    if leaving in managers and not any(other.last_login or other.has_usable_password() for other in others):
        raise NotAllowed(f"{leaving} is the last manager who can sign in. Make someone else a manager first.")


def _rebalance(user: User) -> None:
    owing = user.scorecards.values("assignment__exercise__cycle")
    for cycle in {*user.cycles.all(), *Cycle.objects.filter(pk__in=owing)}:
        panel.rebalance(cycle)
