from typing import Any

from django.contrib import messages
from django.db.models import Count
from django.http import FileResponse, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from flagpanel import access
from flagpanel.domain import packets
from flagpanel.forms.packets import PacketUploadForm, RetireForm
from flagpanel.models import PacketVersion
from flagpanel.queries import lists
from flagpanel.views.common import (
    StaffRequest,
    go_to,
    handout_download,
    managers_only,
    page_of,
    refusal_on,
    refusal_shown,
)


@managers_only
def index(request: StaffRequest) -> HttpResponse:
    form = PacketUploadForm(request.POST or None, request.FILES or None)
    if form.is_valid():
        with refusal_on(form):
            version = packets.upload(form.cleaned_data["file"], by=request.user)
            return go_to(request, version.get_absolute_url())
    versions = lists.packets_with_verification(request.user)
    uses = access.exercises(request.user).order_by().values_list("version__name").annotate(Count("cycle"))
    drafts = access.packet_drafts(request.user).filter(version=None).order_by("-pk")
    context = {"versions": versions, "uses": dict(uses), "drafts": drafts, "form": form}
    return render(request, "packets/index.html", context)


@managers_only
def detail(request: StaffRequest, pk: int) -> HttpResponse:
    page = _page(request, pk)
    version = page["version"]
    page["versions"] = access.packet_versions(request.user).filter(name=version.name).order_by("-pk")
    page["exercises"] = access.exercises(request.user).filter(version__name=version.name).order_by("-pk")
    return render(request, "packets/detail.html", page)


@managers_only
def proof(request: StaffRequest, pk: int) -> HttpResponse:
    """Polled while a verification is under way."""
    return render(request, "packets/proof.html", _page(request, pk))


@managers_only
def preview(request: StaffRequest, pk: int) -> HttpResponse:
    page = _page(request, pk)
    sizes = [(name, path.stat().st_size) for name, path in page["version"].packet.handed_out().items()]
    return render(request, "packets/preview.html", {**page, "sizes": sizes})


@managers_only
def guide(request: StaffRequest, pk: int) -> HttpResponse:
    return render(request, "packets/guide.html", _page(request, pk))


@managers_only
def exposure(request: StaffRequest, pk: int) -> HttpResponse:
    page = _page(request, pk)
    form = RetireForm(request.POST or None, state=packets.state_of(page["version"]))
    if form.is_valid():
        with refusal_on(form):
            packets.retire(page["version"], form.cleaned_data["reason"], by=request.user, seen=form.seen)
            return redirect("packet-exposure", pk)
    opened = lists.who_opened(page["version"], access.assignments(request.user))
    return render(request, "packets/exposure.html", {**page, "form": form, "page": page_of(request, opened)})


@managers_only
def download(request: StaffRequest, pk: int) -> FileResponse:
    version = _version(request, pk)
    name = f"{version.name}-{version.digest[:7]}.zip"
    return FileResponse(version.archive.open("rb"), as_attachment=True, filename=name)


@managers_only
def handout(request: StaffRequest, pk: int) -> FileResponse:
    return handout_download(_version(request, pk).packet)


@require_POST
@managers_only
def verify(request: StaffRequest, pk: int) -> HttpResponse:
    packets.request_verification(version := _version(request, pk))
    return redirect(version)


@require_POST
@managers_only
def reseed(request: StaffRequest, pk: int) -> HttpResponse:
    version = _version(request, pk)
    with refusal_shown(request):
        version = packets.reseed(version, by=request.user)
        messages.success(request, "Here is a fresh variant, with new data and new hidden rules.")
    return go_to(request, version.get_absolute_url())


@require_POST
@managers_only
def reinstate(request: StaffRequest, pk: int) -> HttpResponse:
    with refusal_shown(request):
        packets.reinstate(_version(request, pk), by=request.user, seen=request.POST.get("seen"))
    return redirect("packet-exposure", pk)


def _version(request: StaffRequest, pk: int) -> PacketVersion:
    return get_object_or_404(access.packet_versions(request.user), pk=pk)


def _page(request: StaffRequest, pk: int) -> dict[str, Any]:
    version = _version(request, pk)
    verification = version.verifications.order_by("pk").last()
    draft = access.packet_drafts(request.user).filter(version__name=version.name).first()
    return {"version": version, "spec": version.packet.spec, "verification": verification, "draft": draft}


urlpatterns = [
    path("packets/", index, name="packets"),
    path("packets/<int:pk>/", detail, name="packet"),
    path("packets/<int:pk>/proof/", proof, name="packet-proof"),
    path("packets/<int:pk>/preview/", preview, name="packet-preview"),
    path("packets/<int:pk>/guide/", guide, name="packet-guide"),
    path("packets/<int:pk>/exposure/", exposure, name="packet-exposure"),
    path("packets/<int:pk>/download/", download, name="packet-download"),
    path("packets/<int:pk>/handout/", handout, name="packet-handout"),
    path("packets/<int:pk>/verify/", verify, name="verify-packet"),
    path("packets/<int:pk>/reseed/", reseed, name="reseed-packet"),
    path("packets/<int:pk>/reinstate/", reinstate, name="reinstate-packet"),
]
