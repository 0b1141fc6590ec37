"""Fields and choices that several forms share."""

from collections.abc import Iterable, Sequence
from typing import Any
from zoneinfo import available_timezones

from django import forms
from django.db.models import QuerySet
from django.forms.renderers import TemplatesSetting
from django.forms.utils import ErrorDict
from django.http import QueryDict

from flagpanel.domain import guards
from flagpanel.models import Exercise
from grading.report import Verdict

LONGEST_TEXT = 20_000
VERDICTS = [(verdict, verdict.replace("-", " ").capitalize()) for verdict in Verdict]
ZONES = sorted(available_timezones() - {"localtime", "Factory"})

SAVE = r"(\w{1,32}|\w{1,20}\.[0-9]{1,9})"  # fits `saved_from`


class RowField(forms.ModelChoiceField[Any]):
    """One of the rows that the form goes on to `offer`."""

    def __init__(self, **options: Any) -> None:
        super().__init__(None, **options)


class RowsField(forms.ModelMultipleChoiceField[Any]):
    """Any of the rows that the form goes on to `offer`."""

    widget = forms.CheckboxSelectMultiple

    def __init__(self, **options: Any) -> None:
        super().__init__(None, **options)

    def clean(self, value: Any) -> QuerySet[Any]:
        try:
            return super().clean(value)
        except OverflowError:  # SQLite, given an id of more than 64 bits
            raise forms.ValidationError("Pick from the list.") from None


def offer(field: forms.Field, choices: QuerySet[Any] | Iterable[tuple[object, str]]) -> None:
    """Gives a field the choices that depend on who is asking, and about what."""
    setattr(field, "queryset" if isinstance(choices, QuerySet) else "choices", choices)


class Renderer(TemplatesSetting):
    form_template_name = "forms/form.html"
    field_template_name = "forms/field.html"


class SeenForm(forms.Form):
    """Given the `state` that it acts on, it is invalid if its page showed another.

    The refused page shows the new state with their input, so the next press goes through. Pass `seen` on to
    the domain function, which checks again under its lock. `{{ form }}` includes forms/seen.html; a form
    that is laid out by hand must include it.
    """

    data: QueryDict

    def __init__(
        self, data: QueryDict | None = None, *args: Any, state: guards.State | None = None, **kwargs: Any
    ) -> None:
        super().__init__(data, *args, **kwargs)
        self.state = state or {}
        self.fingerprint = guards.fingerprint(self.state)
        self.seen: str | None = self.data.get("seen")

    def full_clean(self) -> None:
        try:
            guards.require_unchanged(self.seen, self.state)
        except guards.Stale as refusal:
            self.catch_up()
            # Not validated: their input may be wrong only because of what changed.
            self._errors, self.cleaned_data = ErrorDict(), {}
            self.add_error(None, str(refusal))
        else:
            super().full_clean()

    def catch_up(self) -> None:
        """Called before a stale form is shown again."""


class EditForm(SeenForm):
    """Edits stored values. If it is stale, it comes back with only their own edits, over the newer values."""

    clashes: Sequence[tuple[str, str]] = ()  # label and newer value of each field that both sides changed

    def shown(self) -> str:
        """Digests of the fields and the values that the page begins with, to tell later which were edited."""
        parts = [(field.name, value) for field in self for value in (None, *_stored(field))]
        return ".".join(map(guards.digest, parts))

    def catch_up(self) -> None:
        self.data = self.data.copy()
        self.clashes = [clash for field in self if (clash := self._merge(field))]

    def _merge(self, field: forms.BoundField) -> tuple[str, str] | None:
        def was_shown(value: str | None) -> bool:
            return guards.digest((field.name, value)) in self.data.get("shown", "").split(".")

        sent, stored = _as_text(field, self.data.getlist(field.name)), _stored(field)
        if _takes_several(field):
            removed = {value for value in {*sent} ^ {*stored} if was_shown(value)}
            self.data.setlist(field.name, sorted({*sent, *stored} - removed))
        elif was_shown(sent[0]) or not (was_shown(None) or field.name in self.data):
            self.data.setlist(field.name, stored)
        elif sent != stored and not was_shown(stored[0]):
            return str(field.label), stored[0]
        return None


def _stored(field: forms.BoundField) -> list[str]:
    """The initial value, as a browser would send it."""
    value = field.field.prepare_value(field.initial)
    if field.widget_type == "checkbox":
        return ["on" if value else ""]
    formatted: Any = field.field.widget.format_value(value)
    return _as_text(field, formatted if isinstance(formatted, list) else [formatted or ""])


def _as_text(field: forms.BoundField, values: list[str]) -> list[str]:
    texts = [value.replace("\r\n", "\n") for value in values]
    return texts if texts or _takes_several(field) else [""]


def _takes_several(field: forms.BoundField) -> bool:
    return getattr(field.field.widget, "allow_multiple_selected", False)


class AutosavedForm(forms.Form):
    """Sent as it is typed. static/js/autosave.js fills in `tab`."""

    tab = forms.RegexField(rf"^{SAVE}( {SAVE})*$", required=False, max_length=1000, widget=forms.HiddenInput)
    revision = forms.IntegerField(min_value=0, widget=forms.HiddenInput)

    def from_tab(self) -> guards.Tab:
        return guards.Tab(self.cleaned_data["tab"], self.cleaned_data["revision"])


class ExerciseField(RowField):
    def label_from_instance(self, exercise: Exercise) -> str:
        return f"{exercise} ({exercise.cycle})"


class FilterForm(forms.Form):
    """A search box, and whatever else narrows a list. A value that is not on offer filters nothing."""

    q = forms.CharField(label="Search", required=False, widget=forms.SearchInput)
    placeholder = "Name, email or alias"

    def __init__(self, data: QueryDict) -> None:
        super().__init__(data)
        self.fields["q"].widget.attrs["placeholder"] = self.placeholder

    def criteria(self) -> dict[str, Any]:
        """The valid values that are not blank, as keyword arguments for a query."""
        self.is_valid()
        return {name: value for name, value in self.cleaned_data.items() if value}
