from dataclasses import fields
from typing import Any
from uuid import uuid4

from django import forms
from django.db.models import QuerySet
from django.http import QueryDict

from flagpanel.domain.scoring import Entries
from flagpanel.forms.common import LONGEST_TEXT, AutosavedForm, RowField, SeenForm, offer
from flagpanel.models import Card, Scorecard, User
from grading.packet.rubric import Row, Rubric


def text_field(label: str, **attributes: Any) -> forms.CharField:
    widget = forms.Textarea({"rows": 3, **attributes})
    return forms.CharField(label=label, required=False, max_length=LONGEST_TEXT, widget=widget)


class ScorecardForm(AutosavedForm):
    """Any part may be blank, since drafts are saved through it. The outcome rules judge what is complete."""

    misses = forms.MultipleChoiceField(required=False)
    wording_only = forms.NullBooleanField()
    reason = text_field("Written reason", **{"data-key": "r"})
    notes = text_field("Notes", **{"data-key": "n", "data-notes": True})
    questions = text_field("Questions for the call", rows=2, **{"data-key": "q"})

    def __init__(self, data: QueryDict | None, *, card: Card, rubric: Rubric) -> None:
        written = {field.name: getattr(card, field.name) for field in fields(Entries)}
        super().__init__(data, initial={**written, "tab": uuid4().hex, "revision": card.revision})
        self.rubric = rubric
        offer(self.fields["misses"], [(miss.id, miss.title) for miss in rubric.misses])
        for row in rubric.rows:
            self.fields[_name(row)] = forms.IntegerField(required=False, min_value=0, max_value=row.points)

    def entries(self) -> Entries:
        given = {row.id: self.cleaned_data[_name(row)] for row in self.rubric.rows}
        marks = {row_id: points for row_id, points in given.items() if points is not None}
        written = {field.name: self.cleaned_data.get(field.name) for field in fields(Entries)}
        return Entries(**{**written, "marks": marks})  # type: ignore[arg-type]


def _name(row: Row) -> str:
    return f"row-{row.id}"


class ReopenForm(SeenForm):
    reason = forms.CharField(
        label="Why reopen it?",
        max_length=500,
        help_text="This and your earlier total stay on the card.",
        error_messages=dict.fromkeys(
            ["required", "max_length"], "Say in a sentence why you are reopening it."
        ),
    )


class ScorecardField(RowField):
    def label_from_instance(self, card: Scorecard) -> str:
        return card.scorer.name


class ScorerForm(SeenForm):
    scorer = RowField(label="Ask", empty_label=None)
    instead_of = ScorecardField(label="In place of", required=False, empty_label="Nobody: as one more scorer")

    def __init__(
        self, data: QueryDict | None, *, free: QuerySet[User], drafts: QuerySet[Scorecard], **kwargs: Any
    ) -> None:
        super().__init__(data, **kwargs)
        offer(self.fields["scorer"], free)
        offer(self.fields["instead_of"], drafts)
