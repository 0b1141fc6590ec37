from tempfile import TemporaryFile

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

from flagpanel import access
from flagpanel.domain import privacy
from flagpanel.queries import lists
from flagpanel.views.common import StaffRequest, managers_only, refusal_shown
from grading.text import listed


@managers_only
def erase(request: StaffRequest, pk: int) -> HttpResponse:
    candidate = get_object_or_404(access.candidates(request.user), pk=pk)
    others = lists.same_person_elsewhere(request.user, candidate)
    if request.method == "POST":
        cycles = sorted({f"“{other.cycle}”" for other in others})
        with refusal_shown(request):
            privacy.erase_candidate(candidate, by=request.user, seen=request.POST.get("seen"))
            messages.success(request, "The candidate is erased. Older backups still hold their data.")
            if cycles:
                messages.warning(request, f"Someone with their name or address is still in {listed(cycles)}.")
            return redirect(candidate.cycle)
    context = {"candidate": candidate, "others": others, "state": privacy.state_of(candidate)}
    return render(request, "privacy/erase.html", context)


@managers_only
def export(request: StaffRequest, pk: int) -> FileResponse:
    candidate = get_object_or_404(access.candidates(request.user), pk=pk)
    if access.owes_scorecard(request.user, candidate):
        raise PermissionDenied("The export holds your colleagues' marks. Submit your own scorecard first.")
    archive = TemporaryFile()  # noqa: SIM115 (the response closes it)
    privacy.export(candidate, archive, by=request.user)
    return FileResponse(archive, as_attachment=True, filename=f"personal-data-{pk}.zip")


urlpatterns = [
    path("candidates/<int:pk>/erase/", erase, name="erase-candidate"),
    path("candidates/<int:pk>/personal-data.zip", export, name="export-candidate"),
]
