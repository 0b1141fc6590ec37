from csp.decorators import csp_replace
from django.conf import settings
from django.contrib import messages
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.views import LoginView, PasswordResetConfirmView
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse_lazy
from django.utils.crypto import constant_time_compare

from flagpanel.domain import first_start, mail, passwords, staff
from flagpanel.forms.accounts import FirstManagerForm, ForgotPasswordForm
from flagpanel.models import User

PASSWORD_BACKEND = "django.contrib.auth.backends.ModelBackend"

sign_in = LoginView.as_view(
    template_name="accounts/sign_in.html", extra_context={"single_sign_on": bool(settings.OIDC_ISSUER)}
)
if settings.OIDC_ISSUER:
    # Browsers apply form-action to every redirect, and a provider may pass through hosts that we cannot know.
    sign_in = csp_replace({"form-action": None})(sign_in)

set_password = PasswordResetConfirmView.as_view(
    template_name="accounts/set_password.html",
    token_generator=passwords.tokens,
    post_reset_login=True,
    post_reset_login_backend=PASSWORD_BACKEND,
    success_url=reverse_lazy("home"),
)


def start_session(request: HttpRequest, user: User) -> None:
    login(request, user, PASSWORD_BACKEND)


@login_not_required
def welcome(request: HttpRequest, token: str) -> HttpResponse:
    if not constant_time_compare(request.path, first_start.welcome_path()):
        raise Http404
    if not first_start.is_pending():
        return redirect("sign-in")
    form = FirstManagerForm(request.POST or None)
    if form.is_valid():
        start_session(request, first_start.create_first_manager(**form.cleaned_data))
        return redirect("upload")
    return render(request, "accounts/welcome.html", {"form": form})


@login_not_required
def forgot_password(request: HttpRequest) -> HttpResponse:
    form = ForgotPasswordForm(request.POST or None)
    if form.is_valid():
        staff.send_reset_link(form.cleaned_data["email"])
        messages.success(
            request,
            "If that address is on the staff, we will email a link. If none comes, ask a manager for one.",
        )
        return redirect("sign-in")
    return render(request, "accounts/forgot_password.html", {"form": form, "can_mail": mail.is_configured()})
