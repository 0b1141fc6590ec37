"""Two pieces of work side by side."""

from django.http import HttpResponse
from django.shortcuts import get_object_or_404, render
from django.urls import path

from flagpanel.queries import copies
from flagpanel.views.common import StaffRequest, managers_only


@managers_only
def match(request: StaffRequest, pk: int) -> HttpResponse:
    found = get_object_or_404(copies.matches(request.user), pk=pk)
    return render(
        request, "copies/match.html", {"match": found, "pairs": copies.side_by_side(request.user, found)}
    )


urlpatterns = [path("matches/<int:pk>/", match, name="match")]
