from http import HTTPStatus

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.views.decorators.cache import never_cache
from django_htmx.http import trigger_client_event

from flagpanel import access
from flagpanel.forms.filters import SubmissionFilter
from flagpanel.views import review
from flagpanel.views.common import StaffRequest, page_of


def index(request: StaffRequest) -> HttpResponse:
    form = SubmissionFilter(request.GET, user=request.user)
    submitted = form.narrow(access.assignments(request.user).filter(submission__isnull=False))
    rows = submitted.select_related("submission", "run").defer("run__report_json", "submission__history")
    page = page_of(request, rows.order_by("-submission"))
    context = {"form": form, "page": page, "grading": any(row.run is None for row in page)}
    return render(request, "submissions/index.html", context)


@never_cache  # or Back would show a scorecard as it was before it was filled in
def detail(request: StaffRequest, pk: int) -> HttpResponse:
    submission = get_object_or_404(access.submissions(request.user), pk=pk)
    return render(request, "submissions/detail.html", review.of_submission(request.user, submission))


def news(request: StaffRequest, pk: int) -> HttpResponse:
    """Polled beside a draft scorecard, whose outcome a new report or a new version can change."""
    submission = get_object_or_404(access.submissions(request.user), pk=pk)
    counted = str(submission.assignment.submission_id) if submission.assignment else ""
    if request.GET.dict() == {"seen": submission.latest_run().progress, "counted": counted}:
        return HttpResponse(status=HTTPStatus.NO_CONTENT)
    response = render(request, "scorecards/news.html", review.of_submission(request.user, submission))
    return trigger_client_event(response, "regraded")
