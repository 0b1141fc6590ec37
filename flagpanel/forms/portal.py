from django import forms

from flagpanel.forms.common import ZONES, AutosavedForm
from flagpanel.forms.submissions import TypedText

LONGEST_DRAFT = 60_000


class StartForm(forms.Form):
    acknowledged = forms.BooleanField(
        label="I have read the rule on data, and I will follow it.",
        error_messages={"required": "Tick this to start."},
    )
    time_zone = forms.CharField(required=False, widget=forms.HiddenInput({"data-own-zone": True}))

    def clean_time_zone(self) -> str:
        """The browser fills it in, so a name that we do not know is nothing to trouble anyone with."""
        name: str = self.cleaned_data["time_zone"]
        return name if name in ZONES else ""


class DraftForm(AutosavedForm):
    text = TypedText(label="Your review", max_length=LONGEST_DRAFT, widget=forms.Textarea({"rows": 18}))


class WithdrawalForm(forms.Form):
    reason = forms.CharField(
        label="Anything you would like the hiring manager to know",
        help_text="Optional.",
        required=False,
        max_length=2000,
        widget=forms.Textarea({"rows": 4}),
    )
