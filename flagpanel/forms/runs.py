import re
from collections.abc import Callable
from typing import Any

import msgspec
from django import forms
from django.http import QueryDict

from flagpanel.domain import guards
from flagpanel.forms.common import EditForm, ExerciseField, offer
from flagpanel.models import Cycle, Exercise
from grading.code.setup import Lines, Setup
from grading.packet.spec import Spec


class LinesField(forms.CharField):
    def prepare_value(self, value: Lines | str | None) -> str | None:
        return f"{value.path}:{value.first}-{value.last}" if isinstance(value, Lines) else value

    def clean(self, value: str) -> Lines | None:
        if not (text := super().clean(value)):
            return None
        match = re.fullmatch(r"(.+):\s*([1-9]\d{0,6})(?:\s*[-–]\s*(\d{1,7}))?", text)
        if not match or int(match[3] or match[2]) < int(match[2]):
            raise forms.ValidationError("Give a file and its first and last line, as in README.md:12-20.")
        return Lines(match[1].strip(), int(match[2]), int(match[3] or match[2]))


class SetupForm(EditForm):
    """Blank fields fall back to the submission's flagpanel.toml, then to what is detected."""

    root = forms.CharField(
        label="Project root", required=False, max_length=300, help_text="The folder that commands run in."
    )
    entry = forms.CharField(
        label="Entry point", required=False, max_length=300, help_text="The file that holds the function."
    )
    run = forms.CharField(
        label="Start command", required=False, max_length=1000, help_text="Run by sh, inside the sandbox."
    )
    port = forms.IntegerField(
        required=False, min_value=1, max_value=65535, help_text="Only needed if it listens on several."
    )
    test = forms.CharField(label="Test command", required=False, max_length=1000)
    narration = LinesField(
        required=False, max_length=300, help_text="Where the red-green account is, as in README.md:12-20."
    )
    hole = LinesField(
        label="Named hole", required=False, max_length=300, help_text="Where the untested case is named."
    )

    def __init__(
        self,
        data: QueryDict | None,
        *,
        spec: Spec,
        current: Setup,
        hide_name: Callable[[str], str],
        state: guards.State,
    ) -> None:
        super().__init__(data, state=state)
        self.current = msgspec.structs.asdict(current)
        for name, field in self.fields.items():  # a path may hold a hidden name
            self.initial[name] = hide_name(str(field.prepare_value(self.current[name]) or ""))
        narrates = spec.writing and spec.writing.narration
        applies = {
            "root": spec.runs_code,
            "entry": spec.flags or (spec.oracle and spec.oracle.call),
            "run": spec.gives_verdict and not spec.hidden_tests,
            "port": spec.service,
            "test": spec.own_tests,
            "narration": narrates,
            "hole": narrates,
        }
        self.fields = {name: field for name, field in self.fields.items() if applies[name]}

    def setup(self) -> Setup:
        """A field that was left alone keeps its value, with whatever was blotted out of it."""
        kept = {name: self.current[name] for name in self.fields if self.data.get(name) == self.initial[name]}
        return Setup(**{name: value for name, value in (self.cleaned_data | kept).items() if value})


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
