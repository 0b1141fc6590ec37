from typing import Any

from django import forms
from django.conf import settings
from django.core.files import File
from django.core.files.base import ContentFile
from django.db.models import QuerySet
from django.http import QueryDict

from flagpanel import access
from flagpanel.domain import repositories
from flagpanel.forms.common import (
    LONGEST_TEXT,
    VERDICTS,
    ExerciseField,
    FilterForm,
    RowField,
    SeenForm,
    offer,
)
from flagpanel.models import Exercise, Submission, User
from grading.errors import Refused
from grading.intake.addresses import Link
from grading.text import listed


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
        return self.cleaned_data["file"] or ContentFile(self.cleaned_data["text"].encode(), "pasted.txt")


class WorkOrLinkForm(WorkForm):
    link = forms.CharField(
        label="Or a repository's link", required=False, widget=forms.TextInput({"inputmode": "url"})
    )

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.hosts = settings.GIT_HOSTS
        self.fields["link"].help_text = (
            f"On {listed(self.hosts, 'or')}. It may lead to a branch or a folder. "
            "Its commit is fetched once, so send it again after a push."
        )

    def clean(self) -> None:
        typed, text = self.cleaned_data.get("link"), self.cleaned_data.get("text", "").strip()
        self.cleaned_data["link"] = None
        if typed and (text or self.cleaned_data.get("file")):
            raise forms.ValidationError("Send a link or the work itself, not both.")
        if not typed:
            super().clean()
        try:
            self.cleaned_data["link"] = repositories.parse(typed or text)
        except Refused as refusal:
            if typed:  # other text is the work itself
                raise forms.ValidationError(str(refusal)) from None

    def work(self) -> File[bytes] | Link:
        link: Link | None = self.cleaned_data["link"]
        return link or self.upload()


class StaffUploadForm(WorkOrLinkForm):
    exercise = ExerciseField(empty_label=None)
    name = forms.CharField(label="Candidate's name", max_length=200)
    email = forms.EmailField(
        label="Candidate's email",
        max_length=254,
        required=False,
        help_text="Optional. It tells two people of one name apart.",
    )
    acknowledged = forms.BooleanField(
        label="They acknowledged the written data rule",
        required=False,
        help_text="The exercise has a rule on the use of its data. Once acknowledged, a breach fails it.",
    )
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

    def candidate_fields(self) -> dict[str, Any]:
        fields = ("name", "email", "acknowledged", "replaces", "namesake")
        return {field: self.cleaned_data[field] for field in fields}


class SubmissionFilter(FilterForm):
    placeholder = "Candidate"
    cycle = RowField(required=False, empty_label="Every cycle")
    exercise = forms.ChoiceField(required=False)
    verdict = forms.ChoiceField(
        required=False,
        choices=[("", "Any verdict"), *VERDICTS],
    )

    def __init__(self, data: QueryDict, *, user: User) -> None:
        super().__init__(data)
        titles = dict(access.exercises(user).values_list("version__name", "version__title"))
        offer(self.fields["cycle"], access.cycles(user))
        offer(self.fields["exercise"], [("", "Every exercise"), *titles.items()])


class VersionForm(SeenForm):
    submission = RowField()
    reason = forms.CharField(required=False, max_length=500, help_text="Optional. Only managers see it.")

    def __init__(self, *args: Any, versions: QuerySet[Submission], **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        offer(self.fields["submission"], versions)


class CommentForm(forms.Form):
    line = forms.IntegerField(min_value=1, max_value=10_000_000, initial=1)
    text = forms.CharField(label="Comment", max_length=LONGEST_TEXT, widget=forms.Textarea({"rows": 2}))
