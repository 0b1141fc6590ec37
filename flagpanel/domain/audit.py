"""Recording who did what, for the History pages."""

from collections.abc import Iterable

from flagpanel.models import AuditEvent, Candidate, Cycle, User


def record(
    action: str, summary: str, *, about: Candidate | Cycle | None, by: User | None = None, note: str = ""
) -> None:
    """Call inside the write's own transaction. Only `note` may hold names, marks or typed text."""
    _event(action, summary, about, by, note).save()


def record_for_each(action: str, summary: str, candidates: Iterable[Candidate], *, by: User | None) -> None:
    """The same event for many candidates, in one write."""
    AuditEvent.objects.bulk_create(_event(action, summary, each, by, "") for each in candidates)


def _event(
    action: str, summary: str, about: Candidate | Cycle | None, by: User | None, note: str
) -> AuditEvent:
    candidate = about if isinstance(about, Candidate) else None
    cycle = about.cycle if isinstance(about, Candidate) else about
    if by and cycle and cycle.is_demo and not by.is_demo:  # any visitor reads the demo's history
        cycle = candidate = None
    return AuditEvent(
        action=action, summary=summary[:300], note=note, actor=by, cycle=cycle, candidate=candidate
    )
