"""Deciding on a candidate, and comparing candidates."""

from collections.abc import Iterator
from typing import Any, NamedTuple

from django import forms
from django.http import QueryDict

from flagpanel.forms.common import LONGEST_TEXT, VERDICTS, EditForm, FilterForm, SeenForm
from flagpanel.models import Candidate, Cycle, Decision, Exercise, Scorecard, Standing, User
from flagpanel.queries.comparison import FAR_APART, READY, UNDECIDED, UNSCORED, Selection
from flagpanel.queries.paging import Chain


class DecisionForm(SeenForm):
    call = forms.ChoiceField(label="Your call", choices=Decision.Call.choices, widget=forms.RadioSelect)
    reason = forms.CharField(
        max_length=LONGEST_TEXT,
        widget=forms.Textarea({"rows": 4}),
        help_text="Kept with the scorecards as they now stand. The reason is never sent to the candidate.",
    )


class CallFields(NamedTuple):
    call: forms.BoundField
    reason: forms.BoundField


class ShortlistForm(SeenForm):
    """A call and a reason for any of the candidates."""

    def __init__(self, data: QueryDict | None, *, among: list[Candidate], **options: Any) -> None:
        super().__init__(data, **options)
        self.among = among
        for each in among:
            self.fields[f"call-{each.pk}"] = forms.ChoiceField(
                required=False,
                choices=[("", "Not yet"), *Decision.Call.choices],
                widget=forms.Select({"aria-label": f"Your call on {each.name}"}),
            )
            self.fields[f"reason-{each.pk}"] = forms.CharField(
                required=False,
                max_length=LONGEST_TEXT,
                widget=forms.Textarea(
                    {"rows": 2, "placeholder": "Why", "aria-label": f"Why, for {each.name}"}
                ),
            )

    @property
    def fields_of(self) -> dict[int, CallFields]:
        return {
            each.pk: CallFields(self[f"call-{each.pk}"], self[f"reason-{each.pk}"]) for each in self.among
        }

    def clean(self) -> None:
        for fields in self.fields_of.values():
            call, reason = (self.cleaned_data.get(field.name) for field in fields)
            if call and reason == "":
                self.add_error(fields.reason.name, "Say why.")
            if reason and call == "":
                self.add_error(fields.call.name, "Pick a call, or clear the reason.")
        if self.errors:
            raise forms.ValidationError("Nothing was recorded. Put right what is marked below.")
        if not self.calls():
            raise forms.ValidationError("Pick a call for at least one of them.")

    def calls(self) -> dict[Candidate, tuple[str, str]]:
        typed = self.cleaned_data
        given = (each for each in self.among if typed[f"call-{each.pk}"])
        return {each: (typed[f"call-{each.pk}"], typed[f"reason-{each.pk}"]) for each in given}


class FeedbackForm(EditForm):
    text = forms.CharField(label="Feedback", max_length=LONGEST_TEXT, widget=forms.Textarea({"rows": 22}))


class ComparisonFilter(FilterForm):
    exercise = forms.ChoiceField(required=False)
    verdict = forms.ChoiceField(label="Checks", required=False, choices=[("", "Any"), *VERDICTS])
    outcome = forms.ChoiceField(
        required=False,
        choices=[
            ("", "Any"),
            *Scorecard.Outcome.choices,
            (Standing.Agreement.DISPUTED.value, "Disputed"),
            (Standing.Agreement.SETTLED.value, "Settled by a majority"),
            (FAR_APART, "Totals far apart"),
            (UNSCORED, "No marks yet"),
        ],
    )
    decision = forms.ChoiceField(
        required=False,
        choices=[
            ("", "Any"),
            (READY, "Ready to decide"),
            (UNDECIDED, "Not yet made"),
            *Decision.Call.choices,
        ],
    )
    sort = forms.ChoiceField(required=False)
    cause = forms.SlugField(required=False, widget=forms.HiddenInput)
    failed = forms.SlugField(required=False, widget=forms.HiddenInput)
    test = forms.SlugField(required=False, widget=forms.HiddenInput)

    def __init__(
        self, data: QueryDict, *, user: User, exercises: list[Exercise], submitted_only: bool = False
    ) -> None:
        super().__init__(data)
        self.user, self.exercises, self.submitted_only = user, exercises, submitted_only
        titles = [(exercise.pk, str(exercise)) for exercise in exercises]
        self.fields["exercise"] = forms.ChoiceField(required=False, choices=[("", "Any"), *titles])
        self.fields["sort"] = forms.ChoiceField(required=False, choices=list(self._orders()))
        if len(exercises) == 1:
            del self.fields["exercise"]

    def candidate_ids(self, cycle: Cycle) -> Chain[int]:
        selection = Selection(self.user, self.exercises, self.submitted_only, **self.criteria())
        return selection.of(cycle)

    def _orders(self) -> Iterator[tuple[str, str]]:
        yield from [("", "Name"), ("newest", "Newest first")]
        for exercise in self.exercises:
            yield f"-{exercise.pk}", f"{exercise}: highest first"
            yield f"{exercise.pk}", f"{exercise}: lowest first"
