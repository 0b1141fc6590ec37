from django import forms
from django.contrib.auth import authenticate
from django.contrib.auth.password_validation import password_validators_help_texts, validate_password
from django.db.models import QuerySet
from django.http import HttpRequest, QueryDict

from flagpanel.demo import cast
from flagpanel.domain import accounts
from flagpanel.forms.common import EditForm, RowsField, offer
from flagpanel.models import Cycle, User


class FirstManagerForm(forms.Form):
    name = forms.CharField(
        max_length=200, widget=forms.TextInput({"autofocus": True, "autocomplete": "name"})
    )
    email = forms.EmailField(max_length=254, widget=forms.EmailInput({"autocomplete": "username"}))
    password = forms.CharField(
        strip=False,
        validators=[validate_password],
        help_text=password_validators_help_texts()[0],
        widget=forms.PasswordInput({"autocomplete": "new-password"}),
    )


class ForgotPasswordForm(forms.Form):
    email = forms.EmailField(widget=forms.EmailInput({"autofocus": True, "autocomplete": "username"}))


class RoleForm(forms.Form):
    role = forms.ChoiceField(choices=User.Role.choices)


class InviteForm(RoleForm):
    name = forms.CharField(max_length=200)
    email = forms.EmailField(max_length=254)
    cycles = RowsField(
        label="Put them on the panel of",
        required=False,
        help_text="Interviewers see only the cycles whose panel they are on. Recruiters are on none.",
    )
    field_order = ["name", "email"]

    def __init__(self, data: QueryDict | None, *, cycles: QuerySet[Cycle], is_demo: bool) -> None:
        super().__init__(data)
        self.is_demo = is_demo
        offer(self.fields["cycles"], cycles)

    def clean_email(self) -> str:
        email: str = self.cleaned_data["email"]
        # Or a visitor could find out who is on the real staff, or take an address that they will need.
        if self.is_demo and not email.endswith(f"@{cast.DOMAIN}"):
            raise forms.ValidationError(f"The demo takes only made-up addresses, such as kim@{cast.DOMAIN}.")
        if User.objects.filter(email__iexact=email).exists():
            raise forms.ValidationError("This address has an account. Reactivate it, or make it a new link.")
        return email


class DetailsForm(EditForm):
    name = forms.CharField(max_length=200)
    email = forms.EmailField(
        max_length=254,
        help_text="Check it well: whoever holds this address can get into their account.",
    )

    def __init__(self, data: QueryDict | None, *, person: User) -> None:
        super().__init__(
            data, initial={"name": person.name, "email": person.email}, state=accounts.state_of(person)
        )

    def clean_name(self) -> str:
        return " ".join(self.cleaned_data["name"].split())


class OwnDetailsForm(DetailsForm):
    password = forms.CharField(
        label="Your password",
        required=False,
        strip=False,
        help_text="Only needed to change the address.",
        widget=forms.PasswordInput({"autocomplete": "current-password"}),
    )

    def __init__(self, data: QueryDict | None, *, person: User, request: HttpRequest) -> None:
        super().__init__(data, person=person)
        self.person, self.request = person, request
        fixed = accounts.why_address_is_fixed(person)
        self.fields["email"].help_text = fixed or "You sign in with it."
        if fixed:
            self.fields["email"].disabled = True
            del self.fields["password"]

    def clean(self) -> None:
        if self.errors or self.cleaned_data["email"].lower() == self.person.email.lower():
            return
        if not (password := self.cleaned_data["password"]):
            self.add_error("password", "Give your password to change the address.")
        # As a sign-in, so that guesses are limited in the same way.
        elif not authenticate(self.request, username=self.person.email, password=password):
            self.add_error("password", "That is not your password.")
