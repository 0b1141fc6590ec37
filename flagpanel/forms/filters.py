from typing import Any

from django import forms
from django.db.models import Q, QuerySet

from flagpanel import access, names
from flagpanel.forms.fields import VERDICTS, RowField, offer
from flagpanel.models import Assignment, User


class SubmissionFilter(forms.Form):
    q = forms.CharField(
        label="Search", required=False, widget=forms.SearchInput({"placeholder": "Candidate"})
    )
    cycle = RowField(required=False, empty_label="Every cycle")
    exercise = forms.ChoiceField(required=False)
    verdict = forms.ChoiceField(
        required=False,
        choices=[("", "Any verdict"), *VERDICTS],
    )

    def __init__(self, *args: Any, user: User) -> None:
        super().__init__(*args)
        self.user = user
        titles = dict(access.exercises(user).values_list("version__name", "version__title"))
        offer(self.fields["cycle"], access.cycles(user))
        offer(self.fields["exercise"], [("", "Every exercise"), *titles.items()])

    def narrow(self, assignments: QuerySet[Assignment]) -> QuerySet[Assignment]:
        self.is_valid()  # a value that is not on offer filters nothing
        chosen = {name: value for name, value in self.cleaned_data.items() if value}
        if text := chosen.pop("q", ""):
            assignments = assignments.filter(self._named(text))
        lookups = {
            "cycle": "exercise__cycle",
            "exercise": "exercise__version__name",
            "verdict": "run__verdict",
        }
        return assignments.filter(**{lookups[name]: value for name, value in chosen.items()})

    def _named(self, text: str) -> Q:
        by_name = names.search(text, "candidate__name")
        if not self.user.is_manager:  # or a search would tell whose alias is whose
            by_name &= Q(exercise__cycle__hide_names=False)
        return by_name | names.search(text, "candidate__alias")
