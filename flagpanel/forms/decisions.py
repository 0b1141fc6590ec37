"""Deciding on a candidate, and comparing candidates."""

from collections.abc import Iterator

from django import forms
from django.db.models import QuerySet
from django.http import QueryDict

from flagpanel.forms.common import LONGEST_TEXT, VERDICTS, EditForm, FilterForm, SeenForm
from flagpanel.models import (
    Candidate,
    Cycle,
    Decision,
    Exercise,
    Scorecard,
    Standing,
    User,
)
from flagpanel.queries.comparison import FAR_APART, UNDECIDED, UNSCORED, Selection


class DecisionForm(SeenForm):
    call = forms.ChoiceField(label="Your call", choices=Decision.Call.choices, widget=forms.RadioSelect)
    reason = forms.CharField(
        max_length=LONGEST_TEXT,
        widget=forms.Textarea({"rows": 4}),
        help_text="Kept with the scorecards as they now stand. Nothing is sent to the candidate.",
    )


class FeedbackForm(EditForm):
    text = forms.CharField(label="Feedback", max_length=LONGEST_TEXT, widget=forms.Textarea({"rows": 22}))


class ComparisonFilter(FilterForm):
    exercise = forms.ChoiceField(required=False)
    verdict = forms.ChoiceField(required=False, choices=[("", "Any"), *VERDICTS])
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
        required=False, choices=[("", "Any"), *Decision.Call.choices, (UNDECIDED, "Not yet made")]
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

    def candidate_ids(self, cycle: Cycle) -> QuerySet[Candidate, int]:
        selection = Selection(self.user, self.exercises, self.submitted_only, **self.criteria())
        return selection.of(cycle).values_list("pk", flat=True)

    def _orders(self) -> Iterator[tuple[str, str]]:
        yield from [("", "Name"), ("newest", "Newest first")]
        for exercise in self.exercises:
            yield f"-{exercise.pk}", f"{exercise}: highest first"
            yield f"{exercise.pk}", f"{exercise}: lowest first"
