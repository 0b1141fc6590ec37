"""Making a packet in the browser. A draft has a tab for its files, brief, checks, rubric and verification."""

from typing import Any

from django.forms import Form
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path, reverse
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from flagpanel import access
from flagpanel.domain import drafts
from flagpanel.forms.draft_checks import ReviewForm, ScriptForm, ServiceForm
from flagpanel.forms.drafts import (
    BriefForm,
    FilesForm,
    KindForm,
    LinkForm,
    RowsForm,
    SectionForm,
    SourcesForm,
)
from flagpanel.models import Build, PacketDraft
from flagpanel.views.common import StaffRequest, go_to, managers_only, refusal_on, refusal_shown
from grading.authoring import assembly, parts
from grading.authoring.plan import RECIPES, Role
from grading.intake.limits import MAX_KEPT_BYTES

CHECK_FORMS = {"service": ServiceForm, "review": ReviewForm}


@managers_only
def create(request: StaffRequest) -> HttpResponse:
    form = KindForm(request.POST or None)
    if form.is_valid():
        return redirect(drafts.create(form.cleaned_data["kind"], by=request.user))
    return render(request, "drafts/create.html", {"recipes": RECIPES})


@managers_only
def files(request: StaffRequest, pk: int) -> HttpResponse:
    draft = _draft(request, pk)
    form = FilesForm(request.POST or None, draft=draft)
    return _save_form(request, form, "draft-brief") or _files_page(request, form)


@require_POST
@managers_only
def add_sources(request: StaffRequest, pk: int) -> HttpResponse:
    draft, form = _draft(request, pk), SourcesForm(request.POST, request.FILES)
    if form.is_valid():
        with refusal_on(form):
            drafts.add_sources(draft, form.cleaned_data["dropped"])
            return go_to(request, draft.get_absolute_url())
    return _files_page(request, FilesForm(None, draft=_draft(request, pk)), sources_form=form)


@require_POST
@managers_only
def add_link(request: StaffRequest, pk: int) -> HttpResponse:
    draft, form = _draft(request, pk), LinkForm(request.POST)
    if form.is_valid():
        with refusal_on(form):
            drafts.add_link(draft, form.cleaned_data["link"])
            return redirect(draft)
    return _files_page(request, FilesForm(None, draft=_draft(request, pk)), link_form=form)


def _files_page(request: StaffRequest, form: FilesForm, **refused: Form) -> HttpResponse:
    context = {
        "form": form,
        "link_form": LinkForm(),
        "most_bytes": MAX_KEPT_BYTES,
        "is_fetching": not all(source.is_finished for source in form.draft.sources.all()),
    }
    return _page(request, form.draft, "files", context | refused)


@require_POST
@managers_only
def remove_source(request: StaffRequest, pk: int, source: int) -> HttpResponse:
    draft = _draft(request, pk)
    with refusal_shown(request):
        drafts.remove_source(draft, source)
    return redirect(draft)


@managers_only
def progress(request: StaffRequest, pk: int) -> HttpResponse:
    """Polled while a worker fetches or builds. It has the page loaded again when that is over."""
    draft = _draft(request, pk)
    jobs = Build.objects.filter(draft=draft) if "build" in request.GET else draft.sources.all()
    return HttpResponseClientRefresh() if all(job.is_finished for job in jobs) else HttpResponse(status=204)


@managers_only
def brief(request: StaffRequest, pk: int) -> HttpResponse:
    form = BriefForm(request.POST or None, draft=_draft(request, pk))
    then = "draft-checks" if form.plan.kind in CHECK_FORMS else "draft-rubric"
    context = {"form": form, "closing": assembly.closing_of(form.plan)}
    return _save_form(request, form, then) or _page(request, form.draft, "brief", context)


@managers_only
def checks(request: StaffRequest, pk: int) -> HttpResponse:
    draft = _draft(request, pk)
    if (kind := draft.as_written.kind) not in CHECK_FORMS:
        raise Http404
    form = CHECK_FORMS[kind](request.POST or None, draft=draft)
    return _save_form(request, form, "draft-rubric") or _page(request, draft, kind, {"form": form})


@managers_only
def check(request: StaffRequest, pk: int, check_id: str = "") -> HttpResponse:
    draft = _draft(request, pk)
    if draft.as_written.kind != "service":
        raise Http404
    form = ScriptForm(request.POST or None, draft=draft, check_id=check_id)
    return _save_form(request, form, "draft-checks") or _page(request, draft, "script", {"form": form})


@require_POST
@managers_only
def remove_check(request: StaffRequest, pk: int, check_id: str) -> HttpResponse:
    draft = _draft(request, pk)
    scripts = [script for script in draft.as_written.scripts if script.id != check_id]
    with refusal_shown(request):
        drafts.change(draft, drafts.CHECKS, {"scripts": scripts}, seen=request.POST.get("seen"))
    return redirect("draft-checks", pk)


@managers_only
def rubric(request: StaffRequest, pk: int) -> HttpResponse:
    form = RowsForm(request.POST or None, draft=_draft(request, pk))
    return _save_form(request, form, "draft-verify") or _page(request, form.draft, "rubric", {"form": form})


@managers_only
def verify(request: StaffRequest, pk: int) -> HttpResponse:
    draft = _draft(request, pk)
    if request.method == "POST":
        with refusal_shown(request):
            drafts.request_build(draft, by=request.user, seen=request.POST.get("seen"))
        return redirect("draft-verify", pk)
    gaps = [(reverse(f"draft-{tab}", args=[pk]), sentence) for tab, sentence in drafts.gaps(draft)]
    return _page(request, draft, "verify", {"gaps": gaps})


@require_POST
@managers_only
def discard(request: StaffRequest, pk: int) -> HttpResponse:
    with refusal_shown(request):
        drafts.discard(_draft(request, pk), seen=request.POST.get("seen"))
        return redirect("packets")
    return redirect("draft-verify", pk)


def _draft(request: StaffRequest, pk: int) -> PacketDraft:
    return get_object_or_404(access.packet_drafts(request.user), pk=pk)


def _save_form(request: StaffRequest, form: SectionForm, then: str) -> HttpResponse | None:
    """The redirect to the tab `then`, if the form was sent and is taken."""
    if form.is_valid():
        with refusal_on(form):
            drafts.change(form.draft, form.section, form.changes(), seen=form.seen)
            return redirect(then, form.draft.pk)
    return None


def _page(request: StaffRequest, draft: PacketDraft, name: str, context: dict[str, Any]) -> HttpResponse:
    build, plan = Build.objects.filter(draft=draft).first(), draft.plan
    places = parts.places(plan, draft.paths)
    shared = {
        "handed_out": sorted(parts.paths_of(Role.STARTER, places, draft.paths)),
        "has_solution": bool(places[Role.SOLUTION]),
        "draft": draft,
        "plan": plan,
        "state": drafts.state_of(draft),
        "has_checks": plan.kind in CHECK_FORMS,
        "build": build,
        "is_outdated": build and drafts.is_outdated(build, draft),
    }
    return render(request, f"drafts/{name}.html", shared | context)


urlpatterns = [
    path("packets/new/", create, name="create-draft"),
    path("packets/drafts/<int:pk>/files/", files, name="draft-files"),
    path("packets/drafts/<int:pk>/files/add/", add_sources, name="add-sources"),
    path("packets/drafts/<int:pk>/files/link/", add_link, name="add-link"),
    path("packets/drafts/<int:pk>/files/<int:source>/remove/", remove_source, name="remove-source"),
    path("packets/drafts/<int:pk>/progress/", progress, name="draft-progress"),
    path("packets/drafts/<int:pk>/brief/", brief, name="draft-brief"),
    path("packets/drafts/<int:pk>/checks/", checks, name="draft-checks"),
    path("packets/drafts/<int:pk>/checks/new/", check, name="draft-check"),
    path("packets/drafts/<int:pk>/checks/<slug:check_id>/edit/", check, name="draft-check"),
    path("packets/drafts/<int:pk>/checks/<slug:check_id>/remove/", remove_check, name="remove-check"),
    path("packets/drafts/<int:pk>/rubric/", rubric, name="draft-rubric"),
    path("packets/drafts/<int:pk>/verify/", verify, name="draft-verify"),
    path("packets/drafts/<int:pk>/discard/", discard, name="discard-draft"),
]
