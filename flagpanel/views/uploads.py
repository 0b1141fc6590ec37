from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import render

from flagpanel.domain import staff_uploads
from flagpanel.forms.uploads import StaffUploadForm
from flagpanel.models import Submission
from flagpanel.views.common import StaffRequest, go_to
from flagpanel.views.refusals import refusal_on


def upload(request: StaffRequest) -> HttpResponse:
    exercises = staff_uploads.open_to(request.user)
    form = StaffUploadForm(
        request.POST or None, request.FILES or None, exercises=exercises, initial=request.GET.dict()
    )
    if form.is_valid():
        with refusal_on(form):
            submission = _receive(request, form)
            messages.success(request, f"Received version {submission.number}.")
            return go_to(request, submission.get_absolute_url())
    return render(request, "uploads/upload.html", {"form": form, "has_exercises": exercises.exists()})


def _receive(request: StaffRequest, form: StaffUploadForm) -> Submission:
    about = {
        field: form.cleaned_data[field] for field in ("name", "email", "acknowledged", "replaces", "namesake")
    }
    return staff_uploads.receive(form.cleaned_data["exercise"], form.upload(), by=request.user, **about)
