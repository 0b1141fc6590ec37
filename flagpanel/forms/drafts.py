"""The forms of a packet that is made in the browser. Those for its checks are in draft_checks.py."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, ClassVar

import msgspec
from django import forms
from django.http import QueryDict
from msgspec.structs import replace

from flagpanel.domain import drafts
from flagpanel.forms.common import EditForm
from flagpanel.forms.cycles import LevelsField, MarksForm, ProseField
from flagpanel.models import PacketDraft
from grading.authoring import parts
from grading.authoring.plan import RECIPES, Role
from grading.packet.rubric import Row, Rubric
from grading.packet.spec import Rules
from grading.packet.strict import InnerPath
from grading.packet.tables import FUNCTION_NAME

SPARE_GROUPS = 8  # blank ones that a form offers after those it has
USUAL_FIELDS = 4  # the first of a group, which are always in view

ROLES = {
    Role.STARTER: (
        "Starter",
        "What candidates receive. Anything inside it that is picked here too is left out.",
    ),
    Role.TESTS: ("Hidden tests", "Candidates never see these, or what they print."),
    Role.SOLUTION: ("Solution", "Your own answer. It proves that the exercise can be passed."),
    Role.CASES: ("Cases", 'One to a line, as in {"id": "1", "input": [2, 3], "expected": 5}.'),
    Role.GENERATOR: (
        "Generator",
        'Optional. A program that is given a seed and a count, and prints lines such as {"input": [2, 3]}. '
        "With your solution, it makes the cases if there is no file of them.",
    ),
}
PLACES = {
    "": "None",
    parts.LOOSE: "The files that were dropped by themselves",
    parts.IN_SOLUTION: "The solution's test files that the starter lacks",
}


class KindForm(forms.Form):
    kind = forms.ChoiceField(choices=[(kind, recipe.title) for kind, recipe in RECIPES.items()])


class SeveralFiles(forms.FileInput):
    allow_multiple_selected = True


class SourcesForm(forms.Form):
    dropped = forms.Field(widget=SeveralFiles, error_messages={"required": "Drop a folder or a file."})


class LinkForm(forms.Form):
    link = forms.CharField(
        label="Or a repository's link",
        max_length=400,
        widget=forms.TextInput({"placeholder": "https://github.com/you/take-home", "inputmode": "url"}),
    )


@dataclass(frozen=True)
class Group:
    """The fields of one of several like things, such as a rubric's rows."""

    fields: dict[str, forms.BoundField]
    is_spare: bool  # nothing is in it, so the page folds it away

    @property
    def more(self) -> list[forms.BoundField]:
        """The fields that are seldom needed."""
        return list(self.fields.values())[USUAL_FIELDS:]

    @property
    def has_more(self) -> bool:
        return any(field.value() for field in self.more)


class SectionForm(EditForm):
    """Edits one section of a draft. Its fields start from the plan's values of the same names."""

    section: ClassVar[str]

    def __init__(self, data: QueryDict | None, *, draft: PacketDraft) -> None:
        self.draft, self.plan = draft, draft.plan
        initial = msgspec.structs.asdict(self.plan)
        super().__init__(data, initial=initial, state=drafts.state_of(draft, self.section))
        self._groups: list[dict[str, str]] = []

    def changes(self) -> dict[str, object]:
        """The plan's new values, by name."""
        return {
            name: value for name, value in self.cleaned_data.items() if name in drafts.FIELDS[self.section]
        }

    def add_group(self, prefix: str, **fields: forms.Field) -> None:
        self._groups.append({key: f"{prefix}-{key}" for key in fields})
        self.fields |= {f"{prefix}-{key}": field for key, field in fields.items()}

    def groups(self) -> list[Group]:
        bound = ({key: self[name] for key, name in names.items()} for names in self._groups)
        return [Group(fields, not any(field.value() for field in fields.values())) for fields in bound]

    def cleaned_groups(self) -> Iterator[tuple[dict[str, str], dict[str, Any]]]:
        """Each group's field names, and its values."""
        for names in self._groups:
            yield names, {key: self.cleaned_data.get(name) for key, name in names.items()}


class FilesForm(SectionForm):
    section = drafts.FILES
    SETTINGS: ClassVar = {"hidden-tests": ("tests_at", "command"), "function": ("call", "examples")}

    call = forms.RegexField(
        FUNCTION_NAME,
        strip=True,
        label="The function's name",
        max_length=100,
        help_text="Each case's input is the list of its arguments.",
        error_messages={"invalid": "Give the bare name, such as split_bill."},
    )
    examples = forms.IntegerField(
        label="Cases to show as examples",
        min_value=0,
        max_value=10_000,
        help_text="The first in the file, and never more than half. The rest stay sealed.",
    )
    tests_at = forms.CharField(
        label="Folder for the hidden tests",
        required=False,
        max_length=200,
        help_text="Where they go in the repository, with . for its top. Blank to have it worked out.",
    )
    command = forms.CharField(
        label="Test command", required=False, max_length=1000, help_text="Blank to have it worked out."
    )

    def __init__(self, data: QueryDict | None, *, draft: PacketDraft) -> None:
        super().__init__(data, draft=draft)
        self.paths = draft.paths
        usual = ("examples",) if Role.CASES in self.plan.recipe.roles else ()
        settings = {name: self.fields[name] for name in self.SETTINGS.get(self.plan.kind, usual)}
        places = parts.places(self.plan, self.paths)
        self.fields = {role: self._place_field(role, at) for role, at in places.items()}
        self.fields |= settings

    def _place_field(self, role: Role, at: str) -> forms.Field:
        offered = dict.fromkeys(["", *parts.places_for(role, self.paths), at])
        label, hint = ROLES[role]
        choices = [(place, PLACES.get(place, place)) for place in offered]
        return forms.ChoiceField(label=label, help_text=hint, choices=choices, initial=at, required=False)

    def clean_tests_at(self) -> str:
        folder = str(self.cleaned_data["tests_at"]).replace("\\", "/").strip("/")
        try:
            return folder and msgspec.convert(folder, InnerPath)
        except msgspec.ValidationError:
            raise forms.ValidationError("Give a folder inside the repository, such as tests.") from None

    def changes(self) -> dict[str, object]:
        # Only what differs from the guess is kept, so that the next drop can still fill the rest.
        guessed = parts.guessed(self.plan.recipe.roles, self.paths)
        picked = {
            role: self.cleaned_data[role] for role in guessed if self.cleaned_data[role] != guessed[role]
        }
        return {**super().changes(), "picked": picked}


class BriefForm(SectionForm):
    section = drafts.BRIEF

    title = forms.CharField(max_length=200)
    summary = forms.CharField(
        required=False, max_length=500, help_text="One sentence, for lists of exercises."
    )
    minutes = forms.IntegerField(label="Time box, in minutes", min_value=1, max_value=10_080)
    assistants = forms.CharField(label="The rule on assistants", max_length=1000)
    conversation = forms.BooleanField(
        label="Ask candidates to attach their conversation with the assistant", required=False
    )
    data_rule = forms.CharField(label="The rule on sharing the exercise", max_length=1000)
    brief = ProseField("Brief", help_text="In Markdown. Candidates read it once they start the clock.")
    guide = ProseField("Staff guide", 6, required=False, help_text="What it measures, and what to look for.")

    def __init__(self, data: QueryDict | None, *, draft: PacketDraft) -> None:
        super().__init__(data, draft=draft)
        rules = self.plan.rules
        self.initial.update(
            assistants=rules.assistants, data_rule=rules.data, conversation=rules.conversation
        )

    def clean_brief(self) -> str:
        if not re.search(r"\w", brief := str(self.cleaned_data["brief"])):
            raise forms.ValidationError("Say what candidates are to do.")
        return brief

    def changes(self) -> dict[str, object]:
        rules = Rules(*(self.cleaned_data[name] for name in ("assistants", "data_rule", "conversation")))
        return {**super().changes(), "rules": rules}


class RowsForm(SectionForm, MarksForm):
    """The whole rubric. A row with no title and no levels is removed."""

    section = drafts.RUBRIC

    def __init__(self, data: QueryDict | None, *, draft: PacketDraft) -> None:
        super().__init__(data, draft=draft)
        rubric = self.plan.rubric
        self.initial.update({"pass_mark": rubric.pass_mark, "wording_mark": rubric.wording_mark})
        checks = list(self.plan.checks.items())
        self.rows = [*rubric.rows, *[Row("", "", [])] * SPARE_GROUPS]
        for index, row in enumerate(self.rows):
            self.add_group(
                f"row-{row.id}" if row.id else f"new-{index - len(rubric.rows)}",
                title=forms.CharField(label="Title", required=False, max_length=200, initial=row.title),
                levels=LevelsField(row, label="Levels", required=False),
                checks=forms.MultipleChoiceField(
                    label="Evidence to show beside it",
                    required=False,
                    choices=checks,
                    initial=row.checks,
                    widget=forms.CheckboxSelectMultiple,
                ),
            )

    def clean(self) -> None:
        rows = [] if self.errors else list(self._rows())
        if self.errors:
            return
        if not rows:
            raise forms.ValidationError("The rubric needs at least one row.")
        marks = {name: self.cleaned_data[name] for name in ("pass_mark", "wording_mark")}
        rubric: Rubric = replace(self.plan.rubric, rows=rows, **marks)
        self.cleaned_data["rubric"] = rubric
        self.check_marks(rubric)

    def _rows(self) -> Iterator[Row]:
        taken = {row.id for row in self.rows}
        for row, (names, typed) in zip(self.rows, self.cleaned_groups(), strict=True):
            if typed["title"] and typed["levels"]:
                taken.add(row_id := row.id or drafts.free_slug(typed["title"], taken))
                unlisted = [check for check in row.checks if check not in self.plan.checks]
                yield replace(row, **typed | {"id": row_id, "checks": typed["checks"] + unlisted})
            elif typed["title"] or typed["levels"]:
                empty = "levels" if typed["title"] else "title"
                self.add_error(names[empty], "Give a title and levels, or clear both to remove the row.")
