from collections import Counter
from dataclasses import fields
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.db.models import Q, QuerySet
from django.http import QueryDict
from django.utils import timezone

from flagpanel.domain import variants
from flagpanel.domain.cycles import LABELS, Settings, state_of
from flagpanel.forms.fields import ZONES, RowField, RowsField, offer
from flagpanel.forms.stale import EditForm
from flagpanel.models import Cycle, Exercise, PacketVersion, User

MOST_SCORERS = 9
PARTS = ("use", "scorers", "keep")


class VersionField(RowField):
    def label_from_instance(self, version: PacketVersion) -> str:
        return f"A fresh variant of {version.title}" if variants.is_needed_for(version) else version.title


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
        help_text="They see an alias. Managers always see names.",
    )
    time_zone = forms.ChoiceField(choices=[(zone, zone.replace("_", " ")) for zone in ZONES])
    deadline = forms.DateTimeField(
        required=False,
        widget=forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M"),
        help_text="In the cycle's time zone. Leave it blank for none.",
    )
    retention_days = forms.IntegerField(
        label="Days to keep candidates' data",
        min_value=1,
        max_value=3650,
        help_text="Counted from the day that the cycle closes.",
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
        if not (cycle.pk or self.is_bound) and cycle.time_zone == "UTC":
            self.fields["time_zone"].widget.attrs["data-own-zone"] = True
        chosen = dict(cycle.exercises.values_list("version", "scorers_needed")) if cycle.pk else {}
        on_offer = Q(pk__in=chosen) | Q(pk__in=versions.values("pk")) if cycle.is_draft else Q(pk__in=chosen)
        self.versions = list(PacketVersion.objects.filter(on_offer).order_by("name", "-pk"))
        for version in self.versions:
            self.fields[f"use-{version.pk}"] = forms.BooleanField(
                required=False, initial=version.pk in chosen, disabled=not cycle.is_draft
            )
            self.fields[f"scorers-{version.pk}"] = forms.IntegerField(
                min_value=1, max_value=MOST_SCORERS, initial=chosen.get(version.pk, 2), required=False
            )
            if cycle.is_draft and variants.is_needed_for(version):
                self.fields[f"keep-{version.pk}"] = forms.BooleanField(
                    label="Use the public data, not a fresh variant",
                    required=False,
                    initial=version.pk in chosen and not cycle.exercises.get(version=version).wants_variant,
                )
        self.retired = [each for each in cycle.exercises.all() if each.is_retired] if cycle.is_open else []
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
        self.cleaned_data["kept_public"] = frozenset(
            each for each in used if self.cleaned_data.get(f"keep-{each.pk}")
        )
        self.cleaned_data["replacements"] = {
            each: version for each in self.retired if (version := self.cleaned_data.get(f"replace-{each.pk}"))
        }

    def settings(self) -> Settings:
        return Settings(**{field.name: self.cleaned_data[field.name] for field in fields(Settings)})
