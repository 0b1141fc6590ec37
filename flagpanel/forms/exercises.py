"""Adding an exercise to an open cycle, and swapping one."""

from typing import Any

from django import forms
from django.db.models import QuerySet
from django.http import QueryDict

from flagpanel.domain import exercises, packets
from flagpanel.forms.common import RowField, SeenForm, offer
from flagpanel.models import Cycle, Exercise, PacketVersion
from flagpanel.queries import steps

MOST_SCORERS = MOST_STEPS = 9


class VersionField(RowField):
    def label_from_instance(self, version: PacketVersion) -> str:
        return f"A fresh variant of {version.title}" if packets.needs_variant(version) else version.title


class AddExerciseForm(SeenForm):
    version = VersionField(label="Packet", empty_label="Pick one")
    step = forms.TypedChoiceField(
        coerce=int, help_text="A later step is given to a candidate when you advance them."
    )
    scorers_needed = forms.IntegerField(label="Scorers", min_value=1, max_value=MOST_SCORERS, initial=2)
    give_now = forms.BooleanField(
        label="Also give it to those who are at that step now",
        required=False,
        help_text="Not to the decided or the withdrawn. The invited are emailed, where mail is set up.",
    )

    def __init__(self, data: QueryDict | None, *, cycle: Cycle, versions: QuerySet[PacketVersion]) -> None:
        super().__init__(data, state=exercises.state_of(cycle))
        in_use = cycle.exercises.filter(replaced_at=None).values("version__name")
        unused = versions.exclude(name__in=in_use).exclude(exercises__cycle=cycle)
        offer(self.fields["version"], unused.order_by("title"))
        existing = steps.of(cycle)
        new = [step for step in [max(existing, default=0) + 1] if step <= MOST_STEPS]
        labels = [(step, f"Step {step}") for step in existing] + [
            (step, f"A new step {step}") for step in new
        ]
        offer(self.fields["step"], labels)


class SwapForm(SeenForm):
    version = VersionField(label="Give in its place", empty_label="Pick one")

    def __init__(
        self, data: QueryDict | None, *, exercise: Exercise, versions: QuerySet[PacketVersion]
    ) -> None:
        super().__init__(data, state=exercises.state_of(exercise.cycle))
        field: Any = self.fields["version"]
        field.queryset = versions.exclude(exercises__cycle=exercise.cycle).order_by("title")
        if packets.can_vary(exercise.version):
            field.required, field.empty_label = (
                False,
                "A fresh variant of this one, with the same brief and rubric",
            )
