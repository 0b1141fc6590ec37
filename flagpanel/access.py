"""Who sees what, and who may do what. Views look things up through these querysets, so a wrong id is a 404.

A recruiter gets rows from `cycles` and `candidates` alone. Whatever leads to work or marks is empty for them.
"""

from collections.abc import Callable

from django.core.exceptions import PermissionDenied
from django.db.models import Case, F, Q, QuerySet, TextField, Value, When

from flagpanel import names
from flagpanel.models import (
    Assignment,
    AuditEvent,
    Candidate,
    Comment,
    Conversation,
    Cycle,
    Delivery,
    Event,
    Exercise,
    Feedback,
    Fetch,
    Observation,
    PacketDraft,
    PacketVersion,
    Pin,
    Scorecard,
    Standing,
    Submission,
    Token,
    User,
    Webhook,
)
from flagpanel.models.packets import PacketVersions


def recruits(user: User) -> bool:
    """Whether the user sees every candidate's name and stage, invites, reminds and gives extra time."""
    return user.is_manager or user.is_recruiter


def sees_work(user: User) -> bool:
    """Whether the user may ever see work, verdicts, marks or decisions, or be asked to score."""
    return not user.is_recruiter


def require_manager(user: User | None) -> None:
    """None is flagpanel itself."""
    if user and not user.is_manager:
        raise PermissionDenied("This page is for managers.")


def require_recruiting(user: User | None) -> None:
    if user and not recruits(user):
        raise PermissionDenied("This page is for managers and recruiters.")


def require_scoring(user: User) -> None:
    if not sees_work(user):
        raise PermissionDenied("This page is for those who score.")


def cycles(user: User) -> QuerySet[Cycle]:
    seen = Cycle.objects.all() if recruits(user) else user.cycles.all()
    return seen.filter(is_demo=True) if user.is_demo else seen


def cycles_with_work(user: User) -> QuerySet[Cycle]:
    """The cycles whose exercises and work the user may open."""
    return cycles(user) if sees_work(user) else Cycle.objects.none()


def staff(user: User) -> QuerySet[User]:
    return User.objects.filter(is_demo=user.is_demo)


def scorers(people: QuerySet[User]) -> QuerySet[User]:
    """Those of them who may be asked to score."""
    return people.filter(is_active=True).exclude(role=User.Role.RECRUITER)


def tokens(user: User) -> QuerySet[Token]:
    """Those that the user may see listed, and revoke."""
    owners = staff(user) if user.is_manager else [user]
    return Token.objects.filter(owner__in=owners).select_related("owner")


def webhooks(user: User) -> QuerySet[Webhook]:
    return Webhook.objects.all() if user.is_manager and not user.is_demo else Webhook.objects.none()


def is_withheld(user: User, delivery: Delivery) -> bool:
    """Whether a webhook's message tells how marks fell that the user may not yet see, as a decision does."""
    tells_marks = delivery.event in (Event.SCORED, Event.DECIDED)
    return tells_marks and delivery.candidate is not None and owes_scorecard(user, delivery.candidate)


def packet_versions(user: User) -> PacketVersions:
    """For managers only, as a packet holds its answers. The demo never sees a team's own."""
    seen = PacketVersion.objects.all()
    return seen.filter(Q(origin=PacketVersion.Origin.BUNDLED) | Q(is_demo=True)) if user.is_demo else seen


def own_packet_versions(user: User) -> PacketVersions:
    """The versions to list or offer. Real staff are not offered those that the demo's visitors made."""
    return packet_versions(user) if user.is_demo else packet_versions(user).filter(is_demo=False)


def packet_drafts(user: User) -> QuerySet[PacketDraft]:
    """For managers only. Real staff share theirs, and the demo's visitors share others."""
    return (
        PacketDraft.objects.filter(is_demo=user.is_demo).select_related("version").prefetch_related("sources")
    )


def exercises(user: User) -> QuerySet[Exercise]:
    return Exercise.objects.filter(cycle__in=cycles_with_work(user)).select_related("cycle", "version")


def candidates(user: User) -> QuerySet[Candidate]:
    return Candidate.objects.filter(cycle__in=cycles(user)).select_related("cycle")


def assignments(user: User) -> QuerySet[Assignment]:
    seen = Assignment.objects.filter(exercise__cycle__in=cycles_with_work(user))
    return seen.select_related("candidate__cycle", "exercise__cycle", "exercise__version")


def submissions(user: User) -> QuerySet[Submission]:
    """The uploads that the user may open. Staff never see practice checks."""
    seen = Submission.objects.filter(exercise__cycle__in=cycles_with_work(user))
    seen = seen.exclude(purpose=Submission.Purpose.PRACTICE)
    if not user.is_manager:  # whether a late version counts is a manager's business
        counted = Q(assignment__submission=F("pk")) | Q(pk__in=user.scorecards.values("submission"))
        seen = seen.filter(Q(late=False) | counted)
    return seen.select_related("assignment__candidate__cycle", "exercise__cycle", "exercise__version")


def fetches(user: User) -> QuerySet[Fetch]:
    """Only the links that the user sent, as a link names its owner."""
    return Fetch.objects.filter(by=user, assignment__in=assignments(user))


def versions(user: User, submission: Submission) -> QuerySet[Submission]:
    """The uploads of one assignment and purpose, oldest first. A sample has none."""
    siblings = submissions(user).filter(assignment=submission.assignment_id, purpose=submission.purpose)
    return siblings.exclude(assignment=None).order_by("number")


def scorecards(user: User) -> QuerySet[Scorecard]:
    """The marks that count, as far as the user may read them."""
    return marks_for_any_version(user).filter(state=Scorecard.State.SUBMITTED)


def marks_for_any_version(user: User) -> QuerySet[Scorecard]:
    """The scorecards that were handed in, superseded or not: never a colleague's before one's own is in."""
    seen = Scorecard.objects.filter(
        submitted_at__isnull=False, assignment__exercise__cycle__in=cycles_with_work(user)
    )
    if user.is_manager:
        return seen.filter(~Q(assignment__in=owed_scorecards(user).values("assignment")))
    given = user.scorecards.filter(state=Scorecard.State.SUBMITTED)
    return seen.filter(assignment__in=given.values("assignment"))


def owed_scorecards(user: User) -> QuerySet[Scorecard]:
    """The user's draft scorecards. Until one is in, its assignment's marks are withheld from them."""
    return user.scorecards.filter(state=Scorecard.State.DRAFT)


def reads_colleagues(user: User, assignment: Assignment | None) -> bool:
    """Whether the user may read colleagues' comments and interview notes, which are withheld like marks."""
    if assignment is None or not sees_work(user):
        return False
    if own := user.scorecards.current().filter(assignment=assignment).first():
        return own.is_submitted or (user.is_manager and not own.is_draft)
    return user.is_manager and not user.interviews.filter(assignment=assignment).exists()


def comments(user: User, submission: Submission) -> QuerySet[Comment]:
    """The comments that the user may read on this upload, or on any other with the same bytes."""
    if not submission.assignment:
        return submission.comments.filter(author=user).select_related("author")
    return comments_on(user, submission.assignment).filter(submission__sha256=submission.sha256)


def comments_on(user: User, assignment: Assignment) -> QuerySet[Comment]:
    seen = Comment.objects.filter(submission__assignment=assignment).select_related("author")
    return seen if reads_colleagues(user, assignment) else seen.filter(author=user)


def observations(user: User, assignment: Assignment) -> QuerySet[Observation]:
    seen = Observation.objects.filter(interview__assignment=assignment).select_related("author")
    return seen if reads_colleagues(user, assignment) else seen.filter(author=user)


def conversations(user: User) -> QuerySet[Conversation]:
    return Conversation.objects.filter(assignment__exercise__cycle__in=cycles_with_work(user))


def pins(user: User, assignment: Assignment) -> QuerySet[Pin]:
    seen = Pin.objects.filter(turn__conversation__assignment=assignment).select_related("author", "turn")
    return seen if reads_colleagues(user, assignment) else seen.filter(author=user)


def sees_names(user: User, cycle: Cycle) -> bool:
    return recruits(user) or not cycle.hide_names


def name_for(user: User, candidate: Candidate) -> str:
    return candidate.name if sees_names(user, candidate.cycle) else candidate.alias


def name_hider(user: User, candidate: Candidate | None) -> Callable[[str], str]:
    """A function that masks a hidden name in text. It keeps the length, as highlights rely on offsets."""
    if candidate is None or sees_names(user, candidate.cycle):
        return str
    sought = names.spellings(candidate.name, candidate.email)
    return lambda text: names.replace(text, sought, lambda found: "•" * len(found))


def events(user: User, events: QuerySet[AuditEvent]) -> QuerySet[AuditEvent]:
    """The events that the user may read, with `shown_note`, which is blank while they owe a scorecard."""
    owed = Q(candidate__in=owed_scorecards(user).values("assignment__candidate"))
    note = Case(When(owed, then=Value("")), default=F("note"), output_field=TextField())
    shown = events.exclude(owed & Q(action__startswith="dispute."))
    return shown.select_related("actor", "candidate").defer("note").annotate(shown_note=note)


def withheld_from(user: User) -> Q:
    """Matches the assignments whose marks, and all that follows from them, the user may not yet see."""
    if not sees_work(user):
        return Q(pk__isnull=False)
    return Q(pk__in=owed_scorecards(user).values("assignment"))


def standings(user: User) -> QuerySet[Standing]:
    return Standing.objects.exclude(withheld_from(user))


def open_exercises(user: User) -> QuerySet[Exercise]:
    """The exercises that this user may upload to, newest cycle first. Only demo accounts get the demo's."""
    running = exercises(user).filter(cycle__state=Cycle.State.OPEN, cycle__is_demo=user.is_demo)
    return running.order_by("-cycle__created_at", F("version__retired_at").asc(nulls_first=True), "pk")


def gets_original_upload(user: User, submission: Submission) -> bool:
    """Whether the user may download the upload as sent. It can reveal a hidden name, or a sample's."""
    return bool(submission.candidate) and sees_names(user, submission.exercise.cycle)


def owes_scorecard(user: User, candidate: Candidate) -> bool:
    return owed_scorecards(user).filter(assignment__candidate=candidate).exists()


def panel_scorecards(user: User, assignment: Assignment) -> list[Scorecard]:
    """The handed-in scorecards for any version that the user may read, with their own first."""
    readable = marks_for_any_version(user) | user.scorecards.exclude(submitted_at=None)
    readable = readable.filter(assignment=assignment).select_related("scorer", "submission")
    return sorted(readable, key=lambda card: (card.scorer != user, card.pk))


def may_open_link(user: User, candidate: Candidate) -> bool:
    """Whether the user may copy a link, or have it sent elsewhere. Feedback tells how the marks fell."""
    return sees_work(user) or not released_feedback(candidate)


def released_feedback(candidate: Candidate) -> Feedback | None:
    """The only feedback that the candidate may read."""
    return Feedback.objects.filter(candidate=candidate, released_at__isnull=False).first()
