from collections import Counter
from dataclasses import fields
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.db.models import Q, QuerySet
from django.http import QueryDict
from django.utils import timezone
from msgspec.structs import replace

from flagpanel.domain import cycles, packets
from flagpanel.domain.cycles import LABELS, Settings, state_of
from flagpanel.forms.common import LONGEST_TEXT, ZONES, EditForm, RowsField, offer
from flagpanel.forms.exercises import MOST_SCORERS, MOST_STEPS, VersionField
from flagpanel.models import Cycle, Exercise, PacketVersion, User
from flagpanel.queries import lists
from grading.authoring.revision import Revision, keys_to_decide, numbers_of, with_new_points
from grading.packet.rubric import Row, Rubric
from grading.packet.spec import Sample

PARTS = ("use", "step", "scorers", "keep")

LONGEST_PROSE = 200_000
LONGEST_KEPT = 3650  # days


class RetentionForm(forms.Form):
    days = forms.IntegerField(label="Days to keep candidates' data", min_value=1, max_value=LONGEST_KEPT)


class CycleForm(EditForm):
    name = forms.CharField(
        max_length=200, widget=forms.TextInput({"placeholder": "Backend engineers, spring"})
    )
    panel = RowsField(
        required=False,
        help_text="Scorecards are shared evenly among them, also when you change the panel later.",
    )
    hide_names = forms.BooleanField(
        label="Hide candidates' names from interviewers",
        required=False,
        help_text="They see an alias. Managers and recruiters always see names.",
    )
    time_zone = forms.ChoiceField(choices=[(zone, zone.replace("_", " ")) for zone in ZONES])
    deadline = forms.DateTimeField(
        required=False,
        widget=forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M"),
        help_text="One date for everyone, in the cycle's time zone. Leave it blank for none.",
    )
    deadline_days = forms.IntegerField(
        label="Or days from the invitation",
        required=False,
        min_value=1,
        max_value=365,
        help_text="Counted afresh for each step. A change applies to whoever is invited or advanced later.",
    )
    retention_days = forms.IntegerField(
        label="Days to keep candidates' data",
        min_value=1,
        max_value=LONGEST_KEPT,
        help_text="Counted from each candidate's decision or last activity, also while the cycle is open.",
    )

    def __init__(
        self,
        data: QueryDict | None,
        *,
        cycle: Cycle,
        staff: QuerySet[User],
        versions: QuerySet[PacketVersion],
    ) -> None:
        state = state_of(cycle) if cycle.pk else None
        super().__init__(data, initial={name: getattr(cycle, name) for name in LABELS}, state=state)
        self.deadline_so_far, self.is_draft = cycle.deadline, cycle.is_draft
        self.initial["deadline"] = cycle.deadline and timezone.make_naive(cycle.deadline, cycle.zone)
        self.initial["panel"] = list(cycle.panel.filter(is_active=True) if cycle.pk else staff)
        offer(self.fields["panel"], staff)
        if cycle.keeps_until_closed:
            self.fields["retention_days"].help_text = "Counted from the day that the cycle closes."
        if not (cycle.pk or self.is_bound) and cycle.time_zone == "UTC":
            self.fields["time_zone"].widget.attrs["data-own-zone"] = True
        chosen = dict(cycle.exercises.values_list("version", "scorers_needed")) if cycle.pk else {}
        steps = dict(cycle.exercises.values_list("version", "step")) if cycle.pk else {}
        on_offer = Q(pk__in=chosen) | Q(pk__in=versions.values("pk")) if cycle.is_draft else Q(pk__in=chosen)
        self.versions = list(PacketVersion.objects.filter(on_offer).order_by("name", "-pk"))
        for version in self.versions:
            self.fields[f"use-{version.pk}"] = forms.BooleanField(
                required=False, initial=version.pk in chosen, disabled=not cycle.is_draft
            )
            self.fields[f"scorers-{version.pk}"] = forms.IntegerField(
                min_value=1, max_value=MOST_SCORERS, initial=chosen.get(version.pk, 2), required=False
            )
            self.fields[f"step-{version.pk}"] = forms.IntegerField(
                min_value=1,
                max_value=MOST_STEPS,
                initial=steps.get(version.pk, 1),
                required=False,
                disabled=not cycle.is_draft,
            )
            if cycle.is_draft and packets.needs_variant(version):
                self.fields[f"keep-{version.pk}"] = forms.BooleanField(
                    label="Use the public data, not a fresh variant",
                    required=False,
                    initial=version.pk in chosen and not cycle.exercises.get(version=version).wants_variant,
                )
        current = cycle.exercises.filter(replaced_at=None) if cycle.is_open else []
        self.retired = [each for each in current if each.is_retired]
        for exercise in self.retired:
            self._offer_replacement(exercise, versions.exclude(pk__in=chosen))

    def _offer_replacement(self, exercise: Exercise, versions: QuerySet[PacketVersion]) -> None:
        field = self.fields[f"replace-{exercise.pk}"] = VersionField(
            label=f"“{exercise}” is retired. Replace it by",
            required=False,
            empty_label="Nothing for now",
            help_text="Whoever has begun it finishes it. The others get the new one.",
        )
        offer(field, versions.order_by("title"))

    def exercises(self) -> list[dict[str, Any]]:
        """Each version with its fields."""
        return [
            {"version": each}
            | {part: self[name] for part in PARTS if (name := f"{part}-{each.pk}") in self.fields}
            for each in self.versions
        ]

    def replacement_fields(self) -> list[forms.BoundField]:
        return [self[f"replace-{exercise.pk}"] for exercise in self.retired]

    def full_clean(self) -> None:
        # Django reads a typed time in the current zone, and refuses one that a clock change skips or repeats.
        zone = self.data.get("time_zone")
        with timezone.override(ZoneInfo(zone if zone in ZONES else "UTC")):
            super().full_clean()

    def clean_deadline(self) -> Any:
        deadline = self.cleaned_data["deadline"]
        if deadline and not 2000 <= deadline.year < 3000:
            raise forms.ValidationError("Give the year in four digits, such as 2031.")
        if deadline and deadline != self.deadline_so_far and deadline < timezone.now():
            raise forms.ValidationError("That time has passed. To stop taking work, close the cycle.")
        return deadline

    def clean(self) -> None:
        used = [each for each in self.versions if self.cleaned_data.get(f"use-{each.pk}")]
        if not used:
            raise forms.ValidationError("Pick at least one exercise.")
        name, count = Counter(each.name for each in used).most_common(1)[0]
        if count > 1 and self.is_draft:
            raise forms.ValidationError(f"Pick only one version of {name}.")
        self.cleaned_data["scorers"] = {
            each: self.cleaned_data.get(f"scorers-{each.pk}") or 1 for each in used
        }
        self.cleaned_data["steps"] = {each: self.cleaned_data.get(f"step-{each.pk}") or 1 for each in used}
        numbers = set(self.cleaned_data["steps"].values())
        if self.is_draft and (gap := min(set(range(1, max(numbers))) - numbers, default=None)):
            raise forms.ValidationError(
                f"No exercise is in step {gap}. Number the steps from 1, leaving none out."
            )
        if self.cleaned_data.get("deadline") and self.cleaned_data.get("deadline_days"):
            self.add_error("deadline_days", "Give a date or a number of days, not both.")
        self.cleaned_data["kept_public"] = frozenset(
            each for each in used if self.cleaned_data.get(f"keep-{each.pk}")
        )
        self.cleaned_data["replacements"] = {
            each: version for each in self.retired if (version := self.cleaned_data.get(f"replace-{each.pk}"))
        }

    def settings(self) -> Settings:
        return Settings(**{field.name: self.cleaned_data[field.name] for field in fields(Settings)})


class LevelsField(forms.CharField):
    def __init__(self, row: Row, **options: Any) -> None:
        widget = forms.Textarea({"rows": max(len(row.levels), 2) + 1})
        options = {"label": row.title, **options}
        super().__init__(initial="\n".join(row.levels), max_length=LONGEST_TEXT, widget=widget, **options)

    def clean(self, value: str) -> list[str]:
        levels = [line.strip() for line in super().clean(value).splitlines() if line.strip()]
        if (levels or self.required) and not 2 <= len(levels) <= 10:
            raise forms.ValidationError("Describe from 2 to 10 levels, one to a line, starting at 0 points.")
        return levels


class ProseField(forms.CharField):
    def __init__(self, label: str, rows: int = 18, **options: Any) -> None:
        widget = forms.Textarea({"rows": rows})
        super().__init__(label=label, max_length=LONGEST_PROSE, strip=False, widget=widget, **options)

    def clean(self, value: str) -> str:
        return str(super().clean(value)).replace("\r\n", "\n")


class MarksForm(EditForm):
    """What every form for a rubric has."""

    pass_mark = forms.IntegerField(min_value=1)
    wording_mark = forms.IntegerField(
        min_value=1,
        required=False,
        help_text="From here up, a right idea that is badly put still goes forward. Blank for never.",
    )

    def check_marks(self, rubric: Rubric) -> None:
        if rubric.pass_mark > rubric.points:
            self.add_error("pass_mark", f"The rows add up to only {rubric.points}.")
        if rubric.wording_mark and rubric.wording_mark >= rubric.pass_mark:
            self.add_error("wording_mark", "It must be below the pass mark.")


class RubricForm(MarksForm):
    """When the points change, it comes back once with the brief updated and any keys left to decide."""

    note = forms.CharField(
        label="Why the points changed",
        max_length=LONGEST_TEXT,
        widget=forms.Textarea({"rows": 3}),
        help_text="Everyone on this cycle's panel sees it.",
    )
    brief = ProseField("Brief")
    guide = ProseField("Staff guide")

    def __init__(self, data: QueryDict | None, *, exercise: Exercise) -> None:
        self.packet = packet = exercise.packet
        rubric = packet.spec.rubric
        marks = {"pass_mark": rubric.pass_mark, "wording_mark": rubric.wording_mark}
        prose = {"note": exercise.points_note, "brief": packet.brief, "guide": packet.guide}
        super().__init__(
            data.copy() if data else None, initial=marks | prose, state=cycles.rubric_state(exercise)
        )
        self.fields |= {f"row-{row.id}": LevelsField(row) for row in rubric.rows}
        self.undecided: dict[tuple[str, str], str] = {}  # field names, by sample and row
        self.brief_needs_reading = False
        self.left_in_the_brief = lists.outdated_rubric_in_brief(exercise)

    def rows(self) -> list[forms.BoundField]:
        return [self[f"row-{row.id}"] for row in self.packet.spec.rubric.rows]

    def undecided_keys(self) -> list[forms.BoundField]:
        return [self[name] for name in self.undecided.values()]

    def clean(self) -> None:
        if self.errors:
            return
        old, new = self.packet.spec.rubric, self._rubric()
        self.check_marks(new)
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
