from typing import Any

import msgspec
from django import forms

from flagpanel.forms.fields import offer
from flagpanel.forms.stale import SeenForm
from flagpanel.forms.uploads import ExerciseField
from flagpanel.models import Cycle, Exercise


class PacketUploadForm(forms.Form):
    file = forms.FileField(error_messages={"required": "Choose the packet's zip."})


class RetireForm(SeenForm):
    reason = forms.CharField(max_length=500, help_text="It goes into the history of each cycle that uses it.")


class RegradeForm(forms.Form):
    exercise = ExerciseField(required=False, empty_label="Every exercise")
    note = forms.CharField(label="Why", max_length=500, required=False)

    def __init__(self, *args: Any, cycle: Cycle, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        offer(self.fields["exercise"], cycle.exercises.all())


class CorrectionForm(forms.Form):
    """A whole revised packet or, where the packet is a file of cases, one expected answer."""

    note = forms.CharField(
        label="What was wrong",
        max_length=2000,
        widget=forms.Textarea({"rows": 2}),
        help_text="It stays with the revision, in the cycle's history.",
    )
    case = forms.CharField(label="Case id", required=False, max_length=200)
    expected = forms.CharField(
        label="The right answer, as JSON", required=False, widget=forms.Textarea({"rows": 3})
    )
    file = forms.FileField(required=False)

    def __init__(self, *args: Any, exercise: Exercise, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        if not exercise.spec.oracle:
            del self.fields["case"], self.fields["expected"]
            self.fields["file"].required = True

    def clean_expected(self) -> Any:
        """Unset where nothing was typed, since null is an answer."""
        if not self.cleaned_data["expected"]:
            return msgspec.UNSET
        try:
            return msgspec.json.decode(self.cleaned_data["expected"])
        except (msgspec.DecodeError, RecursionError) as error:
            raise forms.ValidationError(
                'This is not JSON. Write it like true, 12.5, "text" or {"a": 1}.'
            ) from error

    def clean(self) -> None:
        given = self.cleaned_data
        typed = {bool(given.get("case")), given.get("expected", msgspec.UNSET) is not msgspec.UNSET}
        if not self.errors and typed != {not given.get("file")}:
            raise forms.ValidationError("Give either a case with its right answer, or a revised packet.")
