from django import forms
from django.http import QueryDict
from msgspec.structs import replace

from flagpanel.domain import rubrics
from flagpanel.forms.fields import LONGEST_TEXT
from flagpanel.forms.stale import EditForm
from flagpanel.models import Exercise
from grading.packet import Sample
from grading.revision import Revision, keys_to_decide, numbers_of, with_new_points
from grading.rubric import Row, Rubric

LONGEST_PROSE = 200_000


class LevelsField(forms.CharField):
    def __init__(self, row: Row) -> None:
        widget = forms.Textarea({"rows": len(row.levels) + 1})
        super().__init__(
            label=row.title, initial="\n".join(row.levels), max_length=LONGEST_TEXT, widget=widget
        )

    def clean(self, value: str) -> list[str]:
        levels = [line.strip() for line in super().clean(value).splitlines() if line.strip()]
        if not 2 <= len(levels) <= 10:
            raise forms.ValidationError("Describe from 2 to 10 levels, one to a line, starting at 0 points.")
        return levels


class ProseField(forms.CharField):
    def __init__(self, label: str) -> None:
        super().__init__(
            label=label, max_length=LONGEST_PROSE, strip=False, widget=forms.Textarea({"rows": 18})
        )

    def clean(self, value: str) -> str:
        return str(super().clean(value)).replace("\r\n", "\n")


class RubricForm(EditForm):
    """When the points change, it comes back once with the brief updated and any keys left to decide."""

    note = forms.CharField(
        label="Why the points changed",
        max_length=LONGEST_TEXT,
        widget=forms.Textarea({"rows": 3}),
        help_text="Everyone on this cycle's panel sees it.",
    )
    pass_mark = forms.IntegerField(min_value=1)
    wording_mark = forms.IntegerField(
        min_value=1,
        required=False,
        help_text="From here up, a right idea that is badly put still goes forward. Blank for never.",
    )
    brief = ProseField("Brief")
    guide = ProseField("Staff guide")

    def __init__(self, data: QueryDict | None, *, exercise: Exercise) -> None:
        self.packet = packet = exercise.packet
        rubric = packet.spec.rubric
        marks = {"pass_mark": rubric.pass_mark, "wording_mark": rubric.wording_mark}
        prose = {"note": exercise.points_note, "brief": packet.brief, "guide": packet.guide}
        super().__init__(
            data.copy() if data else None, initial=marks | prose, state=rubrics.state_of(exercise)
        )
        self.fields |= {f"row-{row.id}": LevelsField(row) for row in rubric.rows}
        self.undecided: dict[tuple[str, str], str] = {}  # field names, by sample and row
        self.brief_needs_reading = False
        self.left_in_the_brief = rubrics.left_in_the_brief(exercise)

    def rows(self) -> list[forms.BoundField]:
        return [self[f"row-{row.id}"] for row in self.packet.spec.rubric.rows]

    def undecided_keys(self) -> list[forms.BoundField]:
        return [self[name] for name in self.undecided.values()]

    def clean(self) -> None:
        if self.errors:
            return
        old, new = self.packet.spec.rubric, self._rubric()
        if new.pass_mark > new.points:
            self.add_error("pass_mark", f"The rows add up to only {new.points}.")
        if new.wording_mark and new.wording_mark >= new.pass_mark:
            self.add_error("wording_mark", "It must be below the pass mark.")
        for sample, row in keys_to_decide(self.packet.spec, new):
            self._ask_for_key(sample, row)
        if self.left_in_the_brief or numbers_of(old) != numbers_of(new):
            self._ask_to_read_the_brief(self.left_in_the_brief or old, new)

    def _rubric(self) -> Rubric:
        old, typed = self.packet.spec.rubric, self.cleaned_data
        rows = [replace(row, levels=typed[f"row-{row.id}"]) for row in old.rows]
        return replace(old, rows=rows, pass_mark=typed["pass_mark"], wording_mark=typed["wording_mark"])

    def _ask_for_key(self, sample: Sample, row: Row) -> None:
        name = self.undecided[sample.name, row.id] = f"key-{sample.name}-{row.id}"
        choices = [
            ("", "Pick a level"),
            *((str(points), f"{points}: {level}") for points, level in enumerate(row.levels)),
        ]
        label, why = f"{row.title}, for the sample “{sample.title}”", sample.key[row.id].why
        self.fields[name] = forms.ChoiceField(label=label, help_text=why, choices=choices)
        if not self.data.get(name) or self.data[name] not in dict(choices):
            self.add_error(name, "The level that this sample earned is gone. Pick another.")

    def _ask_to_read_the_brief(self, old: Rubric, new: Rubric) -> None:
        """The usual ways to state points are updated for them, but prose has others."""
        self.brief_needs_reading = True
        for name in ("brief", "guide"):
            self.data[name] = self.cleaned_data[name] = with_new_points(self.cleaned_data[name], old, new)
        label = (
            f"The brief and the guide agree with a total of {new.points} and a pass mark of {new.pass_mark}"
        )
        self.fields["agrees"] = forms.BooleanField(label=label)
        if not self.data.get("agrees"):
            self.add_error("agrees", "Candidates are told the points, so read the brief before you save.")

    def revision(self) -> Revision:
        keys = {key: int(str(self.data[name])) for key, name in self.undecided.items()}
        return Revision(self._rubric(), self.cleaned_data["brief"], self.cleaned_data["guide"], keys)
