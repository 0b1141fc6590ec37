from tempfile import TemporaryFile

from django.contrib import messages
from django.core.exceptions import PermissionDenied
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path

from flagpanel import access
from flagpanel.domain import cycles, privacy
from flagpanel.forms.cycles import RetentionForm
from flagpanel.queries import lists, retention
from flagpanel.views.common import StaffRequest, managers_only, page_of, refusal_shown
from grading.text import counted, listed


@managers_only
def erase(request: StaffRequest, pk: int) -> HttpResponse:
    candidate = get_object_or_404(access.candidates(request.user), pk=pk)
    others = lists.same_person_elsewhere(request.user, candidate)
    if request.method == "POST":
        elsewhere = sorted({f"“{other.cycle}”" for other in others})
        with refusal_shown(request):
            privacy.erase_candidate(candidate, by=request.user, seen=request.POST.get("seen"))
            messages.success(request, "The candidate is erased. Older backups still hold their data.")
            if elsewhere:
                messages.warning(
                    request, f"Someone with their name or address is still in {listed(elsewhere)}."
                )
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


@managers_only
def change_retention(request: StaffRequest, pk: int) -> HttpResponse:
    """The days are in the address, so that the list and its button are always about the same rule."""
    cycle = get_object_or_404(access.cycles(request.user), pk=pk)
    form = RetentionForm({"days": request.GET.get("days", cycle.retention_days)})
    context: dict[str, object] = {"cycle": cycle, "form": form}
    if not form.is_valid():
        return render(request, "privacy/retention.html", context)
    days = form.cleaned_data["days"]
    if request.method == "POST":
        with refusal_shown(request):
            seen = request.POST.get("seen", "")
            count = cycles.count_retention_from_activity(cycle, days, by=request.user, seen=seen)
            going = f" {counted(count, 'candidate')} will be erased within the hour." if count else ""
            messages.success(request, f"Saved.{going}")
        return redirect(request.get_full_path())
    quiet = retention.quiet_for(cycle, days)
    page = page_of(request, list(quiet.items()))
    context |= {
        "days": days,
        "page": page,
        "state": cycles.retention_state(cycle, days, quiet),
    }
    return render(request, "privacy/retention.html", context)


urlpatterns = [
    path("cycles/<int:pk>/settings/retention/", change_retention, name="cycle-retention"),
    path("candidates/<int:pk>/erase/", erase, name="erase-candidate"),
    path("candidates/<int:pk>/personal-data.zip", export, name="export-candidate"),
]
