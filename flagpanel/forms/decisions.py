"""Deciding on a candidate, and comparing candidates."""

from collections.abc import Iterator
from typing import Any

from django import forms
from django.db.models import Exists, F, OuterRef, Q, QuerySet, Subquery

from flagpanel import access, names
from flagpanel.forms.common import LONGEST_TEXT, VERDICTS, EditForm, FilterForm, SeenForm
from flagpanel.models import Assignment, AuditEvent, Candidate, Decision, Exercise, Scorecard, Standing, User
from flagpanel.models.scoring import SPREAD
from flagpanel.queries import stages

UNSCORED, UNDECIDED, FAR_APART = "unscored", "undecided", "far-apart"


class DecisionForm(SeenForm):
    call = forms.ChoiceField(label="Your call", choices=Decision.Call.choices, widget=forms.RadioSelect)
    reason = forms.CharField(
        max_length=LONGEST_TEXT,
        widget=forms.Textarea({"rows": 4}),
        help_text="Kept with the scorecards as they now stand. Nothing is sent to the candidate.",
    )


class FeedbackForm(EditForm):
    text = forms.CharField(label="Feedback", max_length=LONGEST_TEXT, widget=forms.Textarea({"rows": 22}))


class HistoryFilter(forms.Form):
    q = forms.CharField(
        label="Search", required=False, widget=forms.SearchInput({"placeholder": "A person or an event"})
    )

    def narrow(self, events: QuerySet[AuditEvent]) -> QuerySet[AuditEvent]:
        """Never by note: a search would give away one that is withheld."""
        if not self.is_valid() or not (text := self.cleaned_data["q"]):
            return events
        return events.filter(names.search(text, "summary", "actor__name", "candidate__name"))


class ComparisonFilter(FilterForm):
    """A candidate whose marks the user may not see yet is filtered and sorted as unscored."""

    exercise = forms.ChoiceField(required=False)
    verdict = forms.ChoiceField(required=False, choices=[("", "Any"), *VERDICTS])
    outcome = forms.ChoiceField(
        required=False,
        choices=[
            ("", "Any"),
            *Scorecard.Outcome.choices,
            (Standing.Agreement.DISPUTED.value, "Disputed"),
            (Standing.Agreement.SETTLED.value, "Settled over a dissent"),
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

    def __init__(
        self, *args: Any, user: User, exercises: list[Exercise], submitted_only: bool = False
    ) -> None:
        super().__init__(*args)
        self.user, self.exercises, self.submitted_only = user, exercises, submitted_only
        titles = [(exercise.pk, str(exercise)) for exercise in exercises]
        self.fields["exercise"] = forms.ChoiceField(required=False, choices=[("", "Any"), *titles])
        self.fields["sort"] = forms.ChoiceField(required=False, choices=list(self._orders()))
        if len(exercises) == 1:
            del self.fields["exercise"]

    def narrow(self, candidates: QuerySet[Candidate]) -> QuerySet[Candidate]:
        candidates = self.search(candidates).filter(self._decided())
        if conditions := list(self._conditions()):
            exercises = [each for each in self.exercises if self.chosen("exercise") in ("", str(each.pk))]
            matching = Assignment.objects.filter(*conditions, exercise__in=exercises)
            candidates = candidates.filter(pk__in=matching.values("candidate"))
        return self._sorted(candidates)

    def _orders(self) -> Iterator[tuple[str, str]]:
        yield from [("", "Name"), ("newest", "Newest first")]
        for exercise in self.exercises:
            yield f"-{exercise.pk}", f"{exercise}: highest first"
            yield f"{exercise.pk}", f"{exercise}: lowest first"

    def _conditions(self) -> Iterator[Q]:
        if verdict := self.chosen("verdict"):
            yield Q(run__verdict=verdict)
        if cause := self.chosen("cause"):
            yield Q(run__causes__icontains=f'"{cause}"')  # SQLite cannot look inside a JSON list
        if check := self.chosen("failed"):
            yield Q(run__failed_checks__icontains=f'"{check}"') & ~Q(run__verdict__in=stages.NOT_GRADED)
        if outcome := self.chosen("outcome"):
            yield self._came_to(outcome)
        if self.submitted_only or self.chosen("exercise"):
            yield Q(submission__isnull=False)

    def _came_to(self, outcome: str) -> Q:
        withheld = access.withheld_from(self.user)
        if outcome == UNSCORED:
            return Q(submission__isnull=False) & (Q(standing=None) | withheld)
        if outcome == FAR_APART:
            return Q(standing__highest__gte=F("standing__lowest") + SPREAD) & ~withheld
        if outcome in Standing.Agreement.values:
            return Q(standing__agreement=outcome) & ~withheld
        return Q(standing__outcome=outcome, standing__cards__gte=F("exercise__scorers_needed")) & ~withheld

    def _decided(self) -> Q:
        call = self.chosen("decision")
        if call == UNDECIDED:
            return ~Q(pk__in=Decision.objects.values("candidate"))
        later = Decision.objects.filter(candidate=OuterRef("candidate"), pk__gt=OuterRef("pk"))
        owed = access.owed_scorecards(self.user).values("assignment__candidate")
        standing = Decision.objects.filter(~Exists(later), call=call).exclude(candidate__in=owed)
        return Q(pk__in=standing.values("candidate")) if call else Q()

    def _sorted(self, candidates: QuerySet[Candidate]) -> QuerySet[Candidate]:
        order = self.chosen("sort")
        if not order:
            return candidates.order_by("name__folded", "pk")
        if order == "newest":
            return candidates.order_by("-pk")
        # By the lowest total that was not outvoted, since a mean would let one high mark hide a low one.
        standings = access.standings(self.user).filter(
            assignment__candidate=OuterRef("pk"), assignment__exercise=abs(int(order))
        )
        totals = [Subquery(standings.values(total)) for total in ("sort_total", "lowest", "highest")]
        keys = [(each.desc if order.startswith("-") else each.asc)(nulls_last=True) for each in totals]
        return candidates.order_by(*keys, "name__folded", "pk")
