import re
from datetime import timedelta

import pytest
from django.contrib.auth import get_user
from django.utils import timezone

from flagpanel.domain import staff
from flagpanel.models import Cycle, User
from tests.support.factories import PASSWORD

FIRST = {"name": "Test Manager", "email": "manager@example.com", "password": PASSWORD}


def sign_in(client, email, password=PASSWORD, **options):
    return client.post("/sign-in/", {"username": email, "password": password}, **options)


def test_the_welcome_link_makes_one_manager_and_a_ready_cycle(db, client):
    client.get(staff.welcome_path())
    client.post(staff.welcome_path(), FIRST)
    client.post(staff.welcome_path(), {**FIRST, "email": "second@example.com"})
    assert list(User.objects.values_list("email", "role")) == [("manager@example.com", "manager")]
    assert Cycle.objects.get(state="open").exercises.filter(version__name="flag-engine").exists()


def test_a_guessed_welcome_link_is_not_found(db, client):
    assert client.post("/welcome/guess/", FIRST).status_code == 404


def test_the_email_may_be_in_any_case(client, interviewer):
    sign_in(client, interviewer.email.upper())
    assert get_user(client) == interviewer


def test_guessing_locks_out_that_address_only(client, interviewer, settings):
    for number in range(settings.AXES_FAILURE_LIMIT):
        sign_in(client, interviewer.email.upper() if number % 2 else interviewer.email, "wrong")
    assert sign_in(client, interviewer.email).status_code == 429
    assert sign_in(client, interviewer.email, REMOTE_ADDR="192.0.2.7").status_code == 302


@pytest.mark.parametrize(("behind_proxy", "status"), [(False, 429), (True, 302)])
def test_a_forwarded_address_counts_only_behind_a_proxy(client, interviewer, settings, behind_proxy, status):
    settings.BEHIND_TLS_PROXY = behind_proxy
    for _ in range(settings.AXES_FAILURE_LIMIT):
        sign_in(client, interviewer.email, "wrong", headers={"X-Forwarded-For": "192.0.2.1"})
    assert sign_in(client, interviewer.email, headers={"X-Forwarded-For": "192.0.2.2"}).status_code == status


def test_a_reset_link_is_mailed_once_and_works_once(client, interviewer, settings, drain, mailoutbox):
    settings.EMAIL_URL = "smtp://localhost"
    for email in (interviewer.email, interviewer.email, "stranger@example.com"):
        assert client.post("/password/forgot/", {"email": email}).url == "/sign-in/"
    drain()
    [message] = mailoutbox
    link = re.search(r"/password/set/\S+", message.body)[0]
    client.post(client.get(link).url, {"new_password1": "a new password", "new_password2": "a new password"})
    assert get_user(client).check_password("a new password")
    assert "no longer works" in client.get(link, follow=True).text


@pytest.mark.parametrize("password", ["wrong", PASSWORD])
def test_a_try_during_a_lock_out_does_not_lengthen_it(client, interviewer, settings, time_machine, password):
    time_machine.move_to(timezone.now())
    for _ in range(settings.AXES_FAILURE_LIMIT):
        sign_in(client, interviewer.email, "wrong")
    time_machine.shift(timedelta(minutes=10))
    assert sign_in(client, interviewer.email, password).status_code == 429
    time_machine.shift(timedelta(minutes=6))
    assert sign_in(client, interviewer.email).status_code == 302


@pytest.mark.parametrize("forwarded", ["192.0.2.1:500{}", "[2001:db8::1]:500{}", "2001:db8::{}"])
def test_a_new_port_is_no_new_allowance(client, interviewer, settings, forwarded):
    settings.BEHIND_TLS_PROXY = True
    for number in range(settings.AXES_FAILURE_LIMIT + 1):
        answer = sign_in(
            client, interviewer.email, "wrong", headers={"X-Forwarded-For": forwarded.format(number)}
        )
    assert answer.status_code == 429
    assert (
        sign_in(client, interviewer.email, headers={"X-Forwarded-For": "192.0.2.2:5000"}).status_code == 302
    )
