from datetime import datetime, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from django import forms
from django.http import QueryDict
from django.utils import timezone

from flagpanel.domain import rooms
from flagpanel.forms.common import ZONES, SeenForm, offer
from flagpanel.forms.submissions import StaffUploadForm, WorkOrLinkForm
from flagpanel.models import Assignment
from grading.packet.spec import Live

SOONEST, FURTHEST = timedelta(hours=-1), timedelta(days=366)  # a call that has just begun can still be booked


class IntervieweeForm(StaffUploadForm):
    """Who is on the call, asked as for an upload, but with no work yet."""

    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__(*args, **kwargs)
        for name in (*WorkOrLinkForm.base_fields, "replaces"):
            del self.fields[name]

    def clean(self) -> None:
        pass


class ObservationForm(forms.Form):
    sign = forms.ChoiceField(required=False)
    text = forms.CharField(required=False, max_length=2000)

    def __init__(self, data: QueryDict, *, live: Live) -> None:
        super().__init__(data)
        offer(self.fields["sign"], [(sign.id, sign.title) for sign in live.signs])


class BookingForm(SeenForm):
    starts_at = forms.DateTimeField(
        label="Date and time", widget=forms.DateTimeInput({"type": "datetime-local"}, format="%Y-%m-%dT%H:%M")
    )
    time_zone = forms.ChoiceField(
        choices=[(zone, zone.replace("_", " ")) for zone in ZONES],
        help_text="The one that you mean. Their page shows the time in their own.",
    )
    place = forms.CharField(
        label="Where", required=False, max_length=500, help_text="Optional. The call's link, or a room."
    )

    def __init__(self, data: QueryDict | None, *, assignment: Assignment) -> None:
        zone = assignment.exercise.cycle.zone
        super().__init__(data, initial={"time_zone": zone.key}, state=rooms.state_of(assignment))
        if assignment.is_booked:
            booking = assignment.booking
            self.initial.update(starts_at=timezone.make_naive(booking.starts_at, zone), place=booking.place)
        elif not self.is_bound:
            self.fields["time_zone"].widget.attrs["data-own-zone"] = True

    def full_clean(self) -> None:
        # Django reads a typed time in the current zone, and refuses one that a clock change skips or repeats.
        zone = self.data.get("time_zone")
        with timezone.override(ZoneInfo(zone if zone in ZONES else "UTC")):
            super().full_clean()

    def clean_starts_at(self) -> datetime:
        starts_at: datetime = self.cleaned_data["starts_at"]
        if starts_at < timezone.now() + SOONEST:
            raise forms.ValidationError("That time has passed. Check the date and the time zone.")
        if starts_at > timezone.now() + FURTHEST:
            raise forms.ValidationError("That is over a year away. Check the year.")
        return starts_at
