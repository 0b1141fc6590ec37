from typing import Any

from django import forms
from django.core.files import File
from django.core.files.base import ContentFile
from django.db.models import QuerySet

from flagpanel.forms.fields import RowField, offer
from flagpanel.models import Exercise


class TypedText(forms.CharField):
    """Kept as typed, but for the CRLF that browsers send for each line break."""

    widget = forms.Textarea({"rows": 8})

    def __init__(self, **options: Any) -> None:
        super().__init__(required=False, strip=False, **options)

    def to_python(self, value: object) -> str:
        return (super().to_python(value) or "").replace("\r\n", "\n")


class WorkForm(forms.Form):
    """A file or pasted text: how work arrives, whoever sends it."""

    file = forms.FileField(required=False)
    text = TypedText()

    def clean(self) -> None:
        file, text = self.cleaned_data.get("file"), self.cleaned_data.get("text", "").strip()
        if file and text:
            raise forms.ValidationError("Send a file or text, not both.")
        if not (file or text or self.errors):
            raise forms.ValidationError("Choose a file, or paste the text.")

    def upload(self) -> File[bytes]:
        return self.cleaned_data["file"] or as_upload(self.cleaned_data["text"])


def as_upload(text: str) -> File[bytes]:
    return ContentFile(text.encode(), "pasted.txt")


class ExerciseField(RowField):
    def label_from_instance(self, exercise: Exercise) -> str:
        return f"{exercise} ({exercise.cycle})"


class StaffUploadForm(WorkForm):
    exercise = ExerciseField(empty_label=None)
    name = forms.CharField(label="Candidate's name", max_length=200)
    email = forms.EmailField(
        label="Candidate's email",
        max_length=254,
        required=False,
        help_text="Optional. It tells two people of one name apart.",
    )
    acknowledged = forms.BooleanField(label="They acknowledged the written data rule", required=False)
    replaces = forms.BooleanField(label="This replaces work that they sent before", required=False)
    namesake = forms.BooleanField(label="This is another person of the same name", required=False)

    def __init__(self, *args: Any, exercises: QuerySet[Exercise], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        offer(self.fields["exercise"], exercises)
        cycle = self.initial.get("cycle")
        if cycle and "exercise" not in self.initial:
            self.initial["exercise"] = next((each for each in exercises if str(each.cycle_id) == cycle), None)
            if not self.initial["exercise"]:  # another cycle's must not be taken for it
                self.fields["exercise"].empty_label = "That cycle takes no uploads. Pick an exercise"  # type: ignore[attr-defined]
