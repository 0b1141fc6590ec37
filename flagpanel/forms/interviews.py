from typing import Any

from django import forms
from django.http import QueryDict

from flagpanel.forms.common import offer
from flagpanel.forms.submissions import StaffUploadForm, WorkOrLinkForm
from grading.packet.spec import Live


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
