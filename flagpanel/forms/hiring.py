from django import forms
from django.db.models import QuerySet

from flagpanel import names
from flagpanel.forms.fields import LONGEST_TEXT
from flagpanel.forms.stale import EditForm, SeenForm
from flagpanel.models import AuditEvent, Decision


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
