from datetime import timedelta
from http import HTTPStatus

from django.contrib import messages
from django.contrib.auth.decorators import login_not_required
from django.db import DatabaseError
from django.db.models import Exists, OuterRef, Q, QuerySet
from django.http import HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST

from flagpanel import access
from flagpanel.domain import health, jobs, mail, runs
from flagpanel.models import Mail, Run, User, Work
from flagpanel.views.common import PAGE_SIZE, StaffRequest, managers_only, page_of
from grading.report import Verdict
from grading.text import counted


def status(request: StaffRequest) -> HttpResponse:
    context = {
        "health": health.current(),
        "lanes": jobs.waiting(),
        "page": page_of(request, _failed_runs(request.user)),
        "undelivered": _undelivered(request.user) if request.user.is_manager else [],
        "has_mail": mail.is_configured(),
    }
    return render(request, "status/status.html", context)


@require_POST
@managers_only
def retry(request: StaffRequest) -> HttpResponse:
    retried = [
        runs.regrade(run.submission, by=request.user, lane=Work.Lane.BULK)
        for run in _failed_runs(request.user)
    ]
    messages.success(request, f"Queued {counted(len(retried), 'submission')} to be graded again.")
    return redirect("status")


@login_not_required
@never_cache
def healthz(request: HttpRequest) -> HttpResponse:
    try:
        User.objects.exists()
    except DatabaseError:
        problem: str | None = "The database does not answer."
    else:
        problem = health.current().outage
    status = HTTPStatus.SERVICE_UNAVAILABLE if problem else HTTPStatus.OK
    return HttpResponse(problem or "ok", content_type="text/plain", status=status)


def _failed_runs(user: User) -> QuerySet[Run]:
    later = Run.objects.filter(submission=OuterRef("submission"), pk__gt=OuterRef("pk"))
    failed = Run.objects.filter(
        ~Exists(later), verdict=Verdict.ERROR, submission__in=access.submissions(user)
    )
    related = ("submission__assignment__candidate__cycle", "submission__exercise__version")
    return failed.select_related(*related).order_by("-pk")


def _undelivered(user: User) -> QuerySet[Mail]:
    """The last week's emails that failed, or whose last try did."""
    theirs = Q(candidate__in=access.candidates(user)) | Q(user__in=access.staff(user))
    troubled = Q(result=Mail.Result.FAILED) | (Q(result="") & ~Q(problem=""))
    recent = Mail.objects.filter(theirs, troubled, created_at__gt=timezone.now() - timedelta(weeks=1))
    return recent.select_related("candidate", "user").order_by("-pk")[:PAGE_SIZE]
