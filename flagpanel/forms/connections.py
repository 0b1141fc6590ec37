"""Nudges, API tokens and webhooks."""

from typing import Any
from urllib.parse import urlsplit

from django import forms
from django.core.validators import URLValidator
from django.http import QueryDict

from flagpanel import outbound
from flagpanel.domain import nudges
from flagpanel.forms.common import EditForm
from flagpanel.models import Event, NudgeSettings
from flagpanel.queries.waiting import PATIENCE

EVENTS = {
    Event.SUBMITTED.value: "Submitted: work has arrived",
    Event.GRADED.value: "Graded: the checks have run",
    Event.SCORED.value: "Scored: every scorecard is in",
    Event.DECIDED.value: "Decided: a manager has made the call",
}


class NudgeForm(EditForm):
    new_work = forms.BooleanField(label="New work for me to score", required=False)
    overdue = forms.BooleanField(
        label=f"A scorecard of mine that has waited {PATIENCE.days} days", required=False
    )
    dispute = forms.BooleanField(label="Scorers who disagree on an outcome", required=False)
    ready = forms.BooleanField(label="A candidate who is ready to decide", required=False)
    own_panels_only = forms.BooleanField(
        label="The last two only for cycles whose panel I am on", required=False
    )
    by_mail = forms.BooleanField(label="By email", required=False)
    in_slack = forms.BooleanField(label="In the team's Slack channel", required=False)
    slack_member = forms.RegexField(
        r"^[UW][A-Z0-9]{6,20}$",
        label="My Slack member ID",
        required=False,
        strip=True,
        help_text="Optional. With it, Slack alerts you. Open your Slack profile, and pick Copy member ID.",
        error_messages={"invalid": "A member ID is not your name. It looks like U012AB3CD."},
    )
    pace = forms.ChoiceField(label="How often", choices=NudgeSettings.Pace.choices, widget=forms.RadioSelect)

    def __init__(self, data: QueryDict | None, *, chosen: NudgeSettings) -> None:
        initial = {name: getattr(chosen, name) for name in nudges.CHOICES}
        super().__init__(data, initial=initial, state=nudges.state_of(chosen))
        if not chosen.user.is_manager:
            del self.fields["dispute"], self.fields["ready"], self.fields["own_panels_only"]


class TokenForm(forms.Form):
    name = forms.CharField(
        label="What it is for", max_length=100, help_text="Such as the name of the program that will hold it."
    )


class AddressField(forms.CharField):
    widget = forms.URLInput

    def __init__(self, **options: Any) -> None:
        super().__init__(max_length=2000, **options)

    def clean(self, value: Any) -> str:
        url: str = super().clean(value)
        URLValidator(["https", "http"], message="Give the whole address, from https:// on.")(url)
        parts = urlsplit(url)
        if "@" in parts.netloc:
            raise forms.ValidationError("Leave the user name and password out. Each message is signed.")
        try:
            parts.port  # noqa: B018 (it is checked when it is read)
        except ValueError:
            raise forms.ValidationError("There is no port with that number.") from None
        if objection := outbound.objection_to_url(url):
            raise forms.ValidationError(objection)
        return url


class EventsForm(EditForm):
    events = forms.MultipleChoiceField(
        label="Tell it of",
        choices=list(EVENTS.items()),
        initial=list(EVENTS),
        widget=forms.CheckboxSelectMultiple,
        error_messages={"required": "Tick at least one."},
    )


class WebhookForm(EventsForm):
    url = AddressField(label="The receiver's address")

    field_order = ["url"]

    def clean_url(self) -> str:
        url: str = self.cleaned_data["url"]
        if urlsplit(url).hostname == "hooks.slack.com":
            raise forms.ValidationError("That is a Slack address. Put it under Slack, on this page.")
        return url


class SlackForm(forms.Form):
    channel = AddressField(
        label="The channel's incoming webhook",
        help_text="Slack gives it when you add an incoming webhook. It starts https://hooks.slack.com/.",
    )
