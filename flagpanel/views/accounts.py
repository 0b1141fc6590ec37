"""A member of staff's name and address: their own page, and a manager's for a colleague."""

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.views.decorators.http import require_POST

from flagpanel import access
from flagpanel.domain import accounts, links
from flagpanel.forms.staff import DetailsForm, OwnDetailsForm
from flagpanel.models import User
from flagpanel.views.common import StaffRequest, managers_only, refusal_on, refusal_shown


def own(request: StaffRequest) -> HttpResponse:
    person = User.objects.get(pk=request.user.pk)  # a copy, so that a refused name shows nowhere else
    form = OwnDetailsForm(request.POST or None, person=person, request=request)
    if form.is_valid():
        with refusal_on(form):
            accounts.correct_own(
                person, form.cleaned_data["name"], form.cleaned_data["email"], seen=form.seen
            )
            messages.success(request, "Saved.")
            return redirect("account")
    confirmation = request.user.mails.filter(kind="confirm-address").order_by("pk").last()
    return render(request, "staff/account.html", {"form": form, "confirmation": confirmation})


@require_POST
def keep_address(request: StaffRequest) -> HttpResponse:
    accounts.keep_address(request.user)
    messages.success(request, f"Your address is {request.user.email}.")
    return redirect("account")


def confirm_address(request: StaffRequest, token: str) -> HttpResponse:
    """It takes a sign-in and a press, so neither a mail scanner nor a stranger's inbox can confirm it."""
    if request.method == "POST":
        with refusal_shown(request):
            accounts.confirm_address(request.user, token)
            messages.success(request, f"You now sign in as {request.user.email}.")
    elif links.confirms_address(request.user, token):
        return render(request, "staff/confirm_address.html")
    else:
        messages.error(request, accounts.OUTDATED)
    return redirect("account")


@managers_only
def colleague(request: StaffRequest, pk: int) -> HttpResponse:
    person = get_object_or_404(access.staff(request.user), pk=pk)
    name = person.name
    form = DetailsForm(request.POST or None, person=person)
    if form.is_valid():
        with refusal_on(form):
            accounts.correct(person, **form.cleaned_data, by=request.user, seen=form.seen)
            messages.success(request, "Saved.")
            return redirect("staff")
    return render(request, "staff/details.html", {"name": name, "form": form})


urlpatterns = [
    path("account/", own, name="account"),
    path("account/address/keep/", keep_address, name="keep-address"),
    path("account/address/<token>/", confirm_address, name="confirm-address"),
    path("staff/<int:pk>/details/", colleague, name="staff-details"),
]
