"""Single sign-on for staff, with OpenID Connect."""

import logging
from http import HTTPStatus
from typing import Any

from allauth.core.exceptions import ImmediateHttpResponse
from allauth.socialaccount.adapter import DefaultSocialAccountAdapter
from allauth.socialaccount.models import SocialLogin
from allauth.socialaccount.providers.oauth2.views import OAuth2CallbackView, OAuth2LoginView
from allauth.socialaccount.providers.openid_connect import views
from allauth.socialaccount.providers.openid_connect.provider import OpenIDConnectProvider
from django.conf import settings
from django.contrib.auth.decorators import login_not_required
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import render
from django.urls import reverse
from requests import RequestException

from flagpanel.models import User

# Microsoft Entra never sends the first, and sends the second once its administrator asks for it.
VERIFIED_CLAIMS = ("email_verified", "xms_edov")
NO_ADDRESS = "Your identity provider did not tell us your email address, so we cannot tell who you are."
UNVERIFIED = (
    "Your identity provider did not say that your email address is verified. Sign in with a password. "
    "With Microsoft Entra, an administrator must add the optional claim xms_edov to the ID token."
)
UNINVITED = "Nobody with that email address is on the staff. Ask a manager to invite you."
UNREACHABLE = "Your identity provider does not answer as it should. Try again later, or use a password."

log = logging.getLogger(__name__)


class Client(views.OpenIDConnectOAuth2Adapter):  # type: ignore[misc]
    def get_callback_url(self, request: HttpRequest, app: object) -> str:
        """The address that was registered with the provider, whatever host a proxy passes on."""
        return f"{settings.SITE_URL}{reverse('openid_connect_callback', args=[self.provider_id])}"


class Provider(OpenIDConnectProvider):  # type: ignore[misc]
    oauth2_adapter_class = Client


class InvitedOnly(DefaultSocialAccountAdapter):  # type: ignore[misc]
    """Admits active staff, matched by an email that the provider has verified."""

    def pre_social_login(self, request: HttpRequest, sociallogin: SocialLogin) -> None:
        statements = [claims for claims in sociallogin.account.extra_data.values() if claims.get("email")]
        if not (verified := next(filter(_is_verified, statements), None)):
            raise ImmediateHttpResponse(_refusal(request, UNVERIFIED if statements else NO_ADDRESS))
        staff = User.objects.filter(is_active=True, is_demo=False)
        if not (user := staff.filter(email__iexact=verified["email"]).first()):
            raise ImmediateHttpResponse(_refusal(request, UNINVITED))
        sociallogin.user = user

    def on_authentication_error(self, request: HttpRequest, *args: Any, **kwargs: Any) -> None:
        if isinstance(error := kwargs.get("exception"), RequestException):
            raise error
        raise ImmediateHttpResponse(_refusal(request, "Your identity provider did not confirm the sign-in."))


@login_not_required
def begin(request: HttpRequest, provider_id: str) -> HttpResponse:
    return _asking_provider(OAuth2LoginView, request, provider_id)


@login_not_required
def finish(request: HttpRequest, provider_id: str) -> HttpResponse:
    return _asking_provider(OAuth2CallbackView, request, provider_id)


def _asking_provider(view: Any, request: HttpRequest, provider_id: str) -> HttpResponse:
    if provider_id != "staff":
        raise Http404
    try:
        response: HttpResponse = view.adapter_view(Client(request, provider_id))(request)
    except RequestException as error:
        log.warning("Single sign-on failed. Check FLAGPANEL_OIDC_ISSUER: %s", error)
        return _refusal(request, UNREACHABLE, HTTPStatus.BAD_GATEWAY)
    return response


def _is_verified(claims: dict[str, Any]) -> bool:
    return any(str(claims.get(name)).lower() in ("true", "1") for name in VERIFIED_CLAIMS)


def _refusal(request: HttpRequest, reason: str, status: HTTPStatus = HTTPStatus.FORBIDDEN) -> HttpResponse:
    return render(request, "staff/refused.html", {"reason": reason}, status=status)
