"""Correcting a member of staff's name and address.

The address decides who gets password links, and whom single sign-on lets in. So someone changes their own
only with their password, and proves that the new one is theirs. A manager vouches for a colleague's.
"""

from django.conf import settings
from django.db import transaction

from flagpanel import access
from flagpanel.domain import audit, guards, links, mail
from flagpanel.domain.guards import NotAllowed, lock
from flagpanel.models import User

OUTDATED = "This link no longer works. It lasts a day, and only for the account that asked for it."


def state_of(user: User) -> guards.State:
    return {"the name": user.name, "the address": (user.email, user.new_email)}


def why_address_is_fixed(user: User) -> str:
    """Why the user cannot change their own address. Empty if they can."""
    if user.is_demo:
        return "The demo's addresses cannot be changed."
    if not user.has_usable_password():
        return (
            "Your identity provider signs you in by this address. "
            "Once it has changed there, a manager can change it here, under Staff."
        )
    if settings.OIDC_ISSUER and not mail.is_configured():
        return "Single sign-on goes by this address, so only a manager can change it, under Staff."
    return ""


@transaction.atomic
def correct_own(user: User, name: str, email: str, *, seen: str | None = None) -> None:
    """The caller has checked their password. Where mail is set up, a new address waits to be confirmed."""
    lock(user)
    guards.require_unchanged(seen, state_of(user))
    _rename(user, name, by=user)
    if email.lower() == user.email.lower():
        return
    if reason := why_address_is_fixed(user):
        raise NotAllowed(reason)
    if not mail.reaches(user):
        _readdress(user, email, by=user)
        return
    _require_free(email)
    user.new_email = email.lower()
    user.save(update_fields=["new_email"])
    mail.queue(user, "confirm-address", to=user.new_email)


@transaction.atomic
def confirm_address(user: User, token: str) -> None:
    lock(user)
    if not links.confirms_address(user, token):
        raise NotAllowed(OUTDATED)
    _readdress(user, user.new_email, by=user)


def keep_address(user: User) -> None:
    """Ends the link that would have confirmed a new one."""
    user.new_email = ""
    user.save(update_fields=["new_email"])


@transaction.atomic
def correct(user: User, name: str, email: str, *, by: User, seen: str | None = None) -> None:
    access.require_manager(by)
    lock(user)
    guards.require_unchanged(seen, state_of(user))
    _rename(user, name, by=by)
    if email.lower() != user.email.lower():
        if user.is_demo:
            raise NotAllowed(why_address_is_fixed(user))
        _readdress(user, email, by=by)


def _rename(user: User, name: str, *, by: User) -> None:
    if name != user.name:
        audit.record("staff.renamed", f"Changed the name of {user} to {name}.", about=None, by=by)
        user.name = name
        user.save(update_fields=["name"])


def _readdress(user: User, email: str, *, by: User) -> None:
    _require_free(email)
    former, user.email, user.new_email = user.email, email.lower(), ""
    user.save(update_fields=["email", "new_email"])
    links.cancel_password_links(user)
    mail.queue(user, "address-changed", to=former, changed_by=by.name)
    note = f"From {former} to {user.email}."
    audit.record("staff.readdressed", f"Changed the address of {user}.", about=None, by=by, note=note)


def _require_free(email: str) -> None:
    if User.objects.filter(email__iexact=email).exists():
        raise NotAllowed("Another account has this address.")
