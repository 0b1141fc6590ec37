from typing import Any

from django import forms
from django.core import signing
from django.db.models import QuerySet

from flagpanel.domain import candidates, mail
from flagpanel.domain.candidates import rosters, tables
from flagpanel.domain.candidates.rosters import Person
from flagpanel.forms.common import EditForm, FilterForm, RowsField, offer
from flagpanel.models import Candidate, Cycle, Exercise
from flagpanel.queries import lists, steps
from flagpanel.queries.stages import Stage
from grading.errors import Refused
from grading.intake.limits import megabytes


class ExercisesForm(EditForm):
    """Starts with every exercise ticked."""

    exercises = RowsField(
        error_messages={"required": "Tick at least one exercise."},
    )

    def __init__(self, *args: Any, cycle: Cycle, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        self.cycle = cycle
        field: Any = self.fields["exercises"]
        field.queryset = field.initial = self.on_offer()
        field.required = field.queryset.exists()

    def on_offer(self) -> QuerySet[Exercise]:
        return steps.exercises_at(self.cycle, steps.first(self.cycle))


class CandidateForm(ExercisesForm):
    name = forms.CharField(max_length=200)
    email = forms.EmailField(required=False, max_length=254, help_text="Without one, you pass their link on.")

    field_order = ["name", "email"]

    def __init__(self, *args: Any, candidate: Candidate | None = None, **kwargs: Any) -> None:
        self.candidate = candidate
        super().__init__(*args, **kwargs)
        self.others, self.is_new = self.cycle.candidates.all(), candidate is None
        if candidate:
            self.others = self.others.exclude(pk=candidate.pk)
            assigned = list(candidate.assignments.values_list("exercise", flat=True))
            self.initial = {"name": candidate.name, "email": candidate.email, "exercises": assigned}

    def on_offer(self) -> QuerySet[Exercise]:
        return steps.choices_for(self.candidate) if self.candidate else super().on_offer()

    def clean_name(self) -> str:
        return " ".join(self.cleaned_data["name"].split())

    def clean_email(self) -> str:
        email: str = self.cleaned_data["email"].lower()
        if email and self.others.filter(email=email).exists():
            raise forms.ValidationError("A candidate in this cycle has this address already.")
        return email

    def clean(self) -> None:
        name, email = self.cleaned_data.get("name"), self.cleaned_data.get("email")
        if not name or email is None:
            return
        namesakes = self.others & lists.namesakes(self.cycle, name)
        if not email and namesakes.exists():
            self.add_error("email", "Someone in this cycle has this name. Give an email to tell them apart.")
        elif self.is_new and namesakes.filter(email="").exists():
            self.fields["namesake"] = forms.BooleanField(label="This is another person of the same name")
            if not self.data.get("namesake"):
                self.add_error("namesake", candidates.MAY_BE_KNOWN)


class RosterForm(forms.Form):
    file = forms.FileField(required=False)
    text = forms.CharField(
        label="Or paste them",
        required=False,
        strip=False,
        help_text="Rows from a spreadsheet, or addresses from a mail program.",
        widget=forms.Textarea({"rows": 5, "placeholder": "Ada Example, ada@example.com"}),
    )

    def clean(self) -> None:
        file, text = self.cleaned_data.get("file"), self.cleaned_data.get("text", "")
        if self.errors:
            return
        if bool(file) == bool(text.strip()):
            raise forms.ValidationError("Choose a file or paste a list, one of the two.")
        if file and file.size > tables.MOST_BYTES:
            raise forms.ValidationError(f"The file is over the limit of {megabytes(tables.MOST_BYTES)}.")
        try:
            rows = tables.rows_of_file(file.read()) if file else tables.rows_of_text(text)
            self.people = rosters.people_in(rows)
            self.passed_over = rosters.passed_over(rows, self.people)
        except Refused as refusal:
            raise forms.ValidationError(str(refusal)) from refusal


class PreviewForm(ExercisesForm):
    """Carries the previewed people to the next request, so that nothing is stored before they are added."""

    people = forms.CharField(widget=forms.HiddenInput)
    invite = forms.BooleanField(label="Email their invitations now", required=False)

    def __init__(self, *args: Any, people: list[Person] | None = None, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if people:
            new = [(person.row, person.name, person.email) for person in people if person.is_new]
            self.initial["people"] = signing.dumps(new, salt="roster", compress=True)
        if not (mail.serves(self.cycle) and self.cycle.is_open):
            del self.fields["invite"]

    def clean_people(self) -> list[Person]:
        try:
            return [Person(*each) for each in signing.loads(self.cleaned_data["people"], salt="roster")]
        except signing.BadSignature as error:
            raise forms.ValidationError("This preview has expired. Send the list again.") from error


class ExtraTimeForm(ExercisesForm):
    days = forms.IntegerField(
        min_value=0,
        max_value=90,
        required=False,
        help_text="Moves their deadline, and a clock that has been started. The time of day stays.",
    )
    minutes = forms.IntegerField(
        min_value=0,
        max_value=1_439,
        required=False,
        help_text="Lengthens their time box, and moves their deadline by as much.",
    )
    afresh = forms.BooleanField(label="Replace the extra time given so far", required=False)
    reason = forms.CharField(required=False, max_length=500, help_text="Optional. Only managers see it.")
    tell = forms.BooleanField(label="Email them their new times", required=False, initial=True)

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not mail.serves(self.cycle):
            del self.fields["tell"]

    def on_offer(self) -> QuerySet[Exercise]:
        """Retired ones too, as those who have started may finish."""
        return self.cycle.exercises.select_related("version")

    def clean(self) -> None:
        if not self.errors and not any(self.cleaned_data[name] for name in ("days", "minutes", "afresh")):
            raise forms.ValidationError("Give some days or minutes.")

    def extra(self) -> dict[str, Any]:
        return {name: value for name, value in self.cleaned_data.items() if value}


class SelectionForm(forms.Form):
    """The ticked rows of a list of candidates."""

    candidate = RowsField()

    def __init__(self, *args: Any, cycle: Cycle) -> None:
        super().__init__(*args)
        offer(self.fields["candidate"], cycle.candidates.order_by("name"))

    def candidates(self) -> list[Candidate]:
        return list(self.cleaned_data["candidate"]) if self.is_valid() else []


class PipelineFilter(FilterForm):
    stage = forms.ChoiceField(required=False, choices=[(stage.slug, stage.label) for stage in Stage])
    scorer = forms.IntegerField(required=False, min_value=1, max_value=2**63 - 1)
