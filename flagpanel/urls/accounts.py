from django.conf import settings
from django.contrib.auth.views import LogoutView
from django.urls import path

from flagpanel.views import accounts

urlpatterns = [
    path("welcome/<token>/", accounts.welcome, name="welcome"),
    path("sign-in/", accounts.sign_in, name="sign-in"),
    path("sign-out/", LogoutView.as_view(), name="sign-out"),
    path("password/forgot/", accounts.forgot_password, name="forgot-password"),
    path("password/set/<uidb64>/<token>/", accounts.set_password, name="password_reset_confirm"),
]

if settings.OIDC_ISSUER:
    from flagpanel import single_sign_on

    urlpatterns += [
        path("sign-in/<provider_id>/", single_sign_on.begin, name="openid_connect_login"),
        path("sign-in/<provider_id>/callback/", single_sign_on.finish, name="openid_connect_callback"),
    ]
