from datetime import timedelta
from io import StringIO

import pytest
from django.apps import apps
from django.core.management import CommandError, call_command
from django.utils import timezone

from flagpanel.domain import staff, tokens
from flagpanel.domain.guards import NotAllowed
from flagpanel.models import Token, User
from tests.support import factories
from tests.support.api import Program
from tests.support.pages import Page
from tests.support.review import signed_in


def test_the_command_prints_a_token_and_nothing_else_and_only_its_hash_is_stored(manager):
    call_command("token", manager.email.upper(), stdout=(printed := StringIO()))
    [token] = printed.getvalue().splitlines()
    assert Program(token=token).get("/me").json()["email"] == manager.email
    stored = [list(model.objects.values()) for model in apps.get_app_config("flagpanel").get_models()]
    assert token[-20:] not in str(stored)


def test_the_command_refuses_a_stranger_and_someone_who_has_left(db):
    for email in ("nobody@example.com", factories.user(is_active=False).email):
        with pytest.raises(CommandError) as refusal:
            call_command("token", email)
        assert refusal.value.returncode == 2


@pytest.mark.parametrize("path", ["/cycles", "/cycles/", "/cycles/x", "/"])
def test_neither_a_session_nor_a_wrong_token_gets_in(manager, path):
    for client in (signed_in(manager), Program().client, Program(token="flagpanel_guessed").client):
        answer = client.get(f"/api/v1{path}")
        assert (answer.status_code, answer["WWW-Authenticate"]) == (401, "Bearer")


def test_a_token_opens_no_page(manager):
    assert Program(manager).client.get("/cycles/").url.startswith("/sign-in/")


def test_a_token_is_shown_once_and_a_manager_can_revoke_it(manager, interviewer):
    page = Page.open(signed_in(interviewer), "/connections/tokens/")
    token = (
        Page(page.client, page.press("Make the token", name="Tracker")).html.get_element_by_id("token").text
    )
    assert Program(token=token).get("/me").status_code == 200
    assert "Tracker" not in signed_in(factories.user()).get("/connections/tokens/").text
    listing = Page.open(signed_in(manager), "/connections/tokens/")
    assert ("Tracker" in listing.response.text, token in listing.response.text) == (True, False)
    listing.press("Revoke")
    assert Program(token=token).get("/me").status_code == 401


def test_a_token_follows_its_owners_role_and_does_not_outlive_a_deactivation(manager):
    owner, cycle = factories.user(role="manager"), factories.cycle()
    program = Program(owner)
    assert program.get(f"/cycles/{cycle.pk}/candidates").status_code == 200
    staff.change_role(owner, "interviewer", by=manager)
    assert program.get(f"/cycles/{cycle.pk}/candidates").status_code == 403
    for is_active in (False, True):
        staff.set_active(owner, is_active, by=manager)
        assert program.get("/me").status_code == 401


def test_a_token_over_its_rate_is_told_how_long_to_wait_and_holds_up_no_other(manager, redis, settings):
    settings.API_RATE = 2
    eager, other = Program(manager), Program(manager)
    answers = [eager.get("/me") for _ in range(3)]
    assert [each.status_code for each in answers] == [200, 200, 429]
    assert 1 <= int(answers[-1]["Retry-After"]) <= 60
    assert other.get("/me").status_code == 200


def test_one_person_has_only_so_many(manager):
    for _ in range(tokens.MOST_EACH):
        tokens.issue(manager, "One more")
    with pytest.raises(NotAllowed):
        tokens.issue(manager, "One more")
    assert Token.objects.count() == tokens.MOST_EACH


def test_a_demo_token_ends_with_the_demos_links(db):
    program = Program(factories.user(role="manager", is_demo=True))
    assert program.get("/me").status_code == 200
    User.objects.update(created_at=timezone.now() - timedelta(days=2))
    assert program.get("/me").status_code == 401
