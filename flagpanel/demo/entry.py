"""A link for each of the demo's three roles. They work any number of times, for a day."""

from django.core import signing
from django.db.models import QuerySet
from django.urls import reverse
from django.utils import timezone

from flagpanel.demo import cast
from flagpanel.domain import audit, links
from flagpanel.models import AuditEvent, Candidate, User
from flagpanel.models.candidates import DEMO_LINK_LIFE

ISSUED = "demo.links-issued"


def paths() -> dict[str, str]:
    """New links, by role. `setup.add` makes sure that somebody has each role."""
    guests = [user for each in (cast.MORGAN, cast.IVY) for user in _active().filter(email=each.email)]
    if guests:
        audit.record(ISSUED, "Printed links to the demo.", about=None, by=guests[0])
    found = {user.role: reverse("demo-sign-in", args=[_signer().sign(str(user.pk))]) for user in guests}
    visitor = Candidate.objects.filter(cycle__is_demo=True, email=cast.VISITOR.email, revoked_at=None).first()
    return found | ({"candidate": links.create(visitor)} if visitor else {})


def user_for(token: str) -> User | None:
    """Raises SignatureExpired for a link that is too old."""
    try:
        return _active().filter(pk=_signer().unsign(token, max_age=DEMO_LINK_LIFE)).first()
    except signing.SignatureExpired:
        raise
    except signing.BadSignature:
        return None


def is_over_for(guest: User) -> bool:
    """A visit ends when the newest links expire, so that no session or password outlasts them."""
    issued = AuditEvent.objects.filter(action=ISSUED, actor__is_demo=True).first()
    return (issued or guest).created_at < timezone.now() - DEMO_LINK_LIFE


def _signer() -> signing.TimestampSigner:
    return signing.TimestampSigner(salt="demo", sep=".")


def _active() -> QuerySet[User]:
    return User.objects.filter(is_demo=True, is_active=True)
