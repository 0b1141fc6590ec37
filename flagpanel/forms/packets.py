from django import forms

from flagpanel.forms.common import SeenForm


class PacketUploadForm(forms.Form):
    file = forms.FileField(error_messages={"required": "Choose the packet's zip."})


class RetireForm(SeenForm):
    reason = forms.CharField(max_length=500, help_text="It goes into the history of each cycle that uses it.")
