from typing import Any

from django import forms

from flagpanel.forms.submissions import WorkForm
from grading.packet.spec import Spec


class LogForm(WorkForm):
    """Sent whole at each step. The button that was pressed says which step it is."""

    choice = forms.IntegerField(min_value=0, max_value=10**7, required=False)  # a button in the list
    previewed = forms.IntegerField(min_value=0, max_value=10**7, required=False)
    page = forms.IntegerField(required=False)  # a button under the preview
    share = forms.CharField(required=False)  # the button that keeps it, with the digest of what was shown

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        self.fields["text"].label = "The conversation's text"

    def position(self) -> int | None:
        """Which of the file's conversations is meant. A plain press of Preview starts afresh."""
        typed = self.cleaned_data
        position: int | None = typed["previewed"] if typed["share"] or typed["page"] else typed["choice"]
        return position


class PinForm(forms.Form):
    to = forms.ChoiceField(label="Pin it to")
    text = forms.CharField(label="Why", help_text="Optional.", required=False, max_length=500)

    def __init__(self, data: Any, *, spec: Spec, **options: Any) -> None:
        super().__init__(data, **options)
        signs = spec.live.signs if spec.live else []
        self._targets = {f"row:{row.id}": (row.id, "") for row in spec.rubric.rows}
        self._targets |= {f"sign:{sign.id}": (sign.row, sign.id) for sign in signs}
        groups = {
            "Rubric rows": [(f"row:{row.id}", row.title) for row in spec.rubric.rows],
            "Good signs": [(f"sign:{sign.id}", sign.title) for sign in signs if sign.good],
            "Bad signs": [(f"sign:{sign.id}", sign.title) for sign in signs if not sign.good],
        }
        choices = [("", "Choose one"), *(group for group in groups.items() if group[1])]
        self.fields["to"].choices = choices  # type: ignore[attr-defined]

    def pinned(self) -> dict[str, str]:
        row, sign = self._targets[self.cleaned_data["to"]]
        return {"row": row, "sign": sign, "text": self.cleaned_data["text"]}
