"""The rows of the list pages and of forms' choices, limited to what the user may see."""

import re
from collections.abc import Iterable
from datetime import timedelta
from typing import Any

from django.db.models import Case, Count, Exists, OuterRef, Prefetch, Q, QuerySet, Subquery, When
from django.utils import timezone

from flagpanel import access, names
from flagpanel.models import (
    Assignment,
    AuditEvent,
    Candidate,
    Cycle,
    Delivery,
    Exercise,
    Link,
    Mail,
    PacketVersion,
    Run,
    Scorecard,
    Submission,
    User,
    Verification,
)
from grading.authoring.revision import numbers_of, with_new_points
from grading.packet.rubric import Rubric
from grading.report import Verdict

MAIL_FIELDS = ("kind", "result", "problem", "finished_at")


def offered_exercises(cycle: Cycle) -> QuerySet[Exercise]:
    exercises = cycle.exercises.select_related("version")
    return exercises.filter(pk__in=[each.pk for each in exercises if each.is_offered])


def name_key(name: str) -> tuple[str, ...]:
    """A name's words without case, accents or punctuation. "Last, First" gives those of "First Last"."""
    last, _, first = re.sub(r"[.'’]", "", names.fold(name)).partition(",")
    return tuple(re.sub(r"[,()-]", " ", f"{first} {last}").split())


def namesakes(cycle: Cycle, name: str) -> QuerySet[Candidate]:
    key = name_key(name)
    everyone = cycle.candidates.values_list("pk", "name")
    return cycle.candidates.filter(pk__in=[pk for pk, theirs in everyone if name_key(theirs) == key])


def uninvited(cycle: Cycle) -> QuerySet[Candidate]:
    return cycle.candidates.filter(invited_at=None, withdrawn_at=None, revoked_at=None).order_by(
        "name__folded", "pk"
    )


def assignments_of(candidates: Iterable[Candidate]) -> QuerySet[Assignment]:
    """For their times, which a recruiter may see too."""
    theirs = Assignment.objects.filter(candidate__in=candidates)
    return theirs.select_related("candidate__cycle", "exercise__cycle", "exercise__version")


def same_person_elsewhere(user: User, candidate: Candidate) -> QuerySet[Candidate]:
    """The candidates of other cycles who may be the same person."""
    same = Q(name__folded=names.fold(candidate.name))
    if candidate.email:
        same |= Q(email__iexact=candidate.email)
    return access.candidates(user).filter(same).exclude(cycle=candidate.cycle)


def last_use_with_other_rubric(exercise: Exercise) -> Exercise | None:
    """The packet's last use before this one, if its rubric was another."""
    cycle, name = exercise.cycle, (exercise.source or exercise.version).name
    earlier = Exercise.objects.filter(
        Q(version__name=name) | Q(source__name=name),
        cycle__is_demo=cycle.is_demo,
        cycle__opened_at__lt=cycle.opened_at or timezone.now(),
    )
    last = earlier.select_related("cycle", "version").order_by("cycle__opened_at").last()
    return last if last and last.spec.rubric != exercise.spec.rubric else None


def outdated_rubric_in_brief(exercise: Exercise) -> Rubric | None:
    """An earlier version's rubric, if its points were others and the brief has not followed the change."""
    packet, version = exercise.packet, exercise.version
    for earlier in PacketVersion.objects.filter(name=version.name, pk__lt=version.pk).order_by("-pk"):
        old = earlier.packet.spec.rubric
        if numbers_of(old) != numbers_of(packet.spec.rubric):
            return old if with_new_points(packet.brief, old, packet.spec.rubric) != packet.brief else None
    return None


def who_opened(version: PacketVersion, among: QuerySet[Assignment]) -> QuerySet[Assignment]:
    """The assignments of any version of the packet that were started, uploaded to or held live."""
    sent_work = Exists(Submission.objects.filter(assignment=OuterRef("pk")))
    seen = Q(started_at__isnull=False) | Q(sent_work) | Q(pk__in=among.filter(interview__isnull=False))
    return among.filter(seen, exercise__version__name=version.name).order_by("-pk")


def with_latest_mail(rows: QuerySet[Candidate]) -> QuerySet[Any]:
    latest = Mail.objects.filter(candidate=OuterRef("pk")).order_by("-pk")[:1]
    fields = {f"mail_{field}": Subquery(latest.values(field)) for field in MAIL_FIELDS}
    link_since = Link.objects.filter(candidate=OuterRef("pk"), created_at__gt=OuterRef("mail_finished_at"))
    unreached = Case(When(~Exists(link_since), mail_result=Mail.Result.FAILED, then=True), default=False)
    return rows.annotate(**fields).annotate(unreached=unreached)


def failed_runs(user: User) -> QuerySet[Run]:
    later = Run.objects.filter(submission=OuterRef("submission"), pk__gt=OuterRef("pk"))
    failed = Run.objects.filter(
        ~Exists(later), verdict=Verdict.ERROR, submission__in=access.submissions(user)
    )
    related = ("submission__assignment__candidate__cycle", "submission__exercise__version")
    return failed.select_related(*related).order_by("-pk")


def undelivered_mail(user: User) -> QuerySet[Mail]:
    """The last week's emails that failed, or whose last try did."""
    theirs = Q(candidate__in=access.candidates(user)) | Q(user__in=access.staff(user))
    troubled = Q(result=Mail.Result.FAILED) | (Q(result="") & ~Q(problem=""))
    recent = Mail.objects.filter(theirs, troubled, created_at__gt=timezone.now() - timedelta(weeks=1))
    return recent.select_related("candidate", "user").order_by("-pk")


def webhooks_with_trouble(user: User) -> QuerySet[Any]:
    """Adds `undelivered`: how many of each one's messages were given up, or wait for another try."""
    undelivered = Q(deliveries__in=Delivery.objects.undelivered())
    return access.webhooks(user).annotate(undelivered=Count("deliveries", filter=undelivered)).order_by("pk")


def with_verdict(submissions: QuerySet[Submission]) -> QuerySet[Any]:
    """Adds `verdict`: that of `Submission.shown_run`, or None."""
    finished = Run.objects.filter(submission=OuterRef("pk"), state=Run.State.FINISHED)
    shown = finished.order_by(Case(When(verdict=Verdict.ERROR, then=1), default=0), "-pk")
    return submissions.annotate(verdict=Subquery(shown.values("verdict")[:1]))


def search_candidates(candidates: QuerySet[Candidate], text: str) -> QuerySet[Candidate]:
    """For managers only, as it matches names that may be hidden from others."""
    return candidates.filter(names.search(text, "name", "email", "alias"))


def search_events(events: QuerySet[AuditEvent], text: str) -> QuerySet[AuditEvent]:
    """Notes are not searched: a match would give away one that is withheld."""
    return events.filter(names.search(text, "summary", "actor__name", "candidate__name"))


def submitted(
    user: User, q: str = "", cycle: Cycle | None = None, exercise: str = "", verdict: str = ""
) -> QuerySet[Assignment]:
    """The assignments that have work, newest first. `q` finds an alias, or a name that the user may see."""
    lookups = {"exercise__cycle": cycle, "exercise__version__name": exercise, "run__verdict": verdict}
    rows = access.assignments(user).filter(submission__isnull=False)
    rows = rows.filter(**{lookup: value for lookup, value in lookups.items() if value})
    if q:
        by_name = names.search(q, "candidate__name")
        if not user.is_manager:  # or a search would tell whose alias is whose
            by_name &= Q(exercise__cycle__hide_names=False)
        rows = rows.filter(by_name | names.search(q, "candidate__alias"))
    rows = rows.select_related("submission", "run").defer("run__report_json", "submission__history")
    return rows.order_by("-submission")


def with_scorecard_counts(people: QuerySet[User], cycle: Cycle | None = None) -> QuerySet[Any]:
    """Adds `owed` and `scored`: how many scorecards each has to do and has done, in one cycle or in all."""
    within = Q(scorecards__assignment__exercise__cycle=cycle) if cycle else Q()
    return people.annotate(
        owed=Count("scorecards", filter=within & Q(scorecards__state=Scorecard.State.DRAFT)),
        scored=Count("scorecards", filter=within & Q(scorecards__state=Scorecard.State.SUBMITTED)),
    )


def staff_with_workload(user: User) -> QuerySet[Any]:
    """Active staff first, each with their scorecard counts and `latest_mail`."""
    latest_mail = Prefetch("mails", Mail.objects.order_by("-pk")[:1], to_attr="latest_mail")
    people = with_scorecard_counts(access.staff(user))
    return people.order_by("-is_active", "name__folded").prefetch_related(latest_mail)


def packets_with_verification(user: User) -> list[PacketVersion]:
    """The newest version of each packet, retired ones last, with the state of its last verification."""
    latest = Verification.objects.filter(version=OuterRef("pk")).order_by("-pk")
    versions = access.own_packet_versions(user).newest()
    versions = versions.annotate(
        verification_result=Subquery(latest.values("result")[:1]),
        verification_state=Subquery(latest.values("state")[:1]),
    )
    return sorted(versions, key=lambda version: (version.is_retired, version.title, version.pk))
