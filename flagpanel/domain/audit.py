from flagpanel.models import AuditEvent, Candidate, Cycle, User


def record(
    action: str, summary: str, *, about: Candidate | Cycle | None, by: User | None = None, note: str = ""
) -> None:
    """Call inside the write's own transaction. Only `note` may hold names, marks or typed text."""
    candidate = about if isinstance(about, Candidate) else None
    cycle = about.cycle if isinstance(about, Candidate) else about
    if by and cycle and cycle.is_demo and not by.is_demo:  # any visitor reads the demo's history
        cycle = candidate = None
    AuditEvent.objects.create(
        action=action, summary=summary[:300], note=note, actor=by, cycle=cycle, candidate=candidate
    )
