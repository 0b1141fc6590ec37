from urllib.parse import parse_qs, urlsplit

import pytest
import requests
from oidc_provider_mock import run_server_in_thread

from tests.support.installation import Installation, Visitor, free_port

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def provider():
    with run_server_in_thread() as server:
        yield f"http://localhost:{server.server_port}"


CLIENT = {"FLAGPANEL_OIDC_CLIENT_ID": "flagpanel", "FLAGPANEL_OIDC_CLIENT_SECRET": "for tests"}


@pytest.fixture(scope="module")
def site(provider):
    with Installation(FLAGPANEL_OIDC_ISSUER=f"{provider}/", **CLIENT) as installation:  # as some print it
        installation.serve(workers=0).first_manager()
        installation.evaluate(
            "User.objects.create(email='invited@example.com', name='Invited Interviewer')\n"
            "result = User.objects.create(email='left@example.com', is_active=False)"
        )
        yield installation


def begin(url, **options):
    visitor = Visitor(url)
    assert "Continue with single sign-on" in visitor.get("/sign-in/").text
    form = {"csrfmiddlewaretoken": visitor.cookies["csrftoken"]}
    return visitor, visitor.post("/sign-in/staff/", form, **options)


@pytest.mark.parametrize(
    ("email", "claims", "status", "words"),
    [
        ("Invited@example.com", {"email_verified": True}, 200, "Invited Interviewer"),
        ("invited@example.com", {"xms_edov": True}, 200, "Invited Interviewer"),
        ("invited@example.com", {"email_verified": False}, 403, "address is verified"),
        ("invited@example.com", {"xms_edov": "0"}, 403, "xms_edov"),
        ("invited@example.com", {}, 403, "xms_edov"),
        ("stranger@example.com", {"email_verified": True}, 403, "is on the staff"),
        ("left@example.com", {"email_verified": True}, 403, "is on the staff"),
    ],
)
def test_only_invited_people_are_admitted(site, provider, email, claims, status, words):
    requests.put(f"{provider}/users/someone", json={"email": email, **claims}).raise_for_status()
    visitor, consent = begin(site.url)
    landed = visitor.post(consent.url, {"sub": "someone"})
    assert (landed.status_code, words in landed.text) == (status, True)
    assert site.evaluate("result = User.objects.count()") == 3


def test_the_provider_sends_people_back_to_the_public_address(site):
    _, answer = begin(site.url.replace("127.0.0.1", "localhost"), allow_redirects=False)
    query = parse_qs(urlsplit(answer.headers["Location"]).query)
    assert query["redirect_uri"] == [f"{site.url}/sign-in/staff/callback/"]


def test_a_provider_that_is_down_is_named():
    with Installation(FLAGPANEL_OIDC_ISSUER=f"http://127.0.0.1:{free_port()}", **CLIENT) as installation:
        _, answer = begin(installation.serve(workers=0).url)
    assert (answer.status_code, "identity provider does not answer" in answer.text) == (502, True)
