from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path

from flagpanel import access
from flagpanel.forms.common import FilterForm
from flagpanel.queries import lists, results
from flagpanel.views.common import StaffRequest, managers_only, page_of


class HistoryFilter(FilterForm):
    placeholder = "A person or an event"


@managers_only
def of_cycle(request: StaffRequest, pk: int) -> HttpResponse:
    cycle = get_object_or_404(access.cycles(request.user), pk=pk)
    form = HistoryFilter(request.GET)
    events = access.events(request.user, cycle.events.all())
    page = page_of(request, lists.search_events(events, form.criteria().get("q", "")))
    return render(request, "audit/cycle.html", {"cycle": cycle, "form": form, "page": page})


@managers_only
def of_candidate(request: StaffRequest, pk: int) -> HttpResponse:
    candidate = get_object_or_404(access.candidates(request.user), pk=pk)
    page = page_of(request, access.events(request.user, candidate.events.all()))
    context = {"cycle": candidate.cycle, "row": results.row_of(request.user, candidate), "page": page}
    return render(request, "audit/candidate.html", context)


urlpatterns = [
    path("cycles/<int:pk>/history/", of_cycle, name="cycle-history"),
    path("candidates/<int:pk>/history/", of_candidate, name="candidate-history"),
]
