import re
from datetime import timedelta
from urllib.parse import urlsplit

import pytest
import time_machine
from django.utils import timezone

from flagpanel.domain import accounts, links, staff
from flagpanel.models import AuditEvent, User
from tests.support import factories
from tests.support.pages import Page
from tests.support.scenes import at

NEW = "moved@example.com"


@pytest.fixture
def client(client, interviewer):
    client.force_login(interviewer)
    return client


def save(client, **typed):
    return Page.open(client, at("account")).press("Save", **typed)


def now(user):
    return User.objects.get(pk=user.pk)


def test_a_name_needs_no_password(client, interviewer):
    save(client, name="  Zoë   Newname ")
    assert now(interviewer).name == "Zoë Newname"
    assert AuditEvent.objects.get().action == "staff.renamed"


@pytest.mark.parametrize("password", ["", "a wrong guess"])
def test_an_address_does(client, interviewer, password):
    assert "your password" in save(client, email=NEW, password=password).text
    assert now(interviewer).email == interviewer.email


def test_guesses_at_the_password_are_limited(client, interviewer, settings):
    for guess in range(settings.AXES_FAILURE_LIMIT):
        client.post(at("account"), {"name": "A", "email": NEW, "password": f"guess {guess}"})
    client.post(at("account"), {"name": "A", "email": NEW, "password": factories.PASSWORD})
    assert now(interviewer).email == interviewer.email


def test_with_no_mail_it_changes_at_once_and_ends_password_links(client, interviewer):
    link = links.password_link(now(interviewer))
    save(client, email=NEW.upper(), password=factories.PASSWORD)
    assert now(interviewer).email == NEW
    assert "no longer works" in client.get(link, follow=True).text


def test_with_mail_the_new_inbox_confirms_and_the_old_one_is_told(smtp, drain, client, interviewer):
    save(client, email=NEW, password=factories.PASSWORD)
    drain()
    [message] = smtp.sent_to(NEW)
    assert "/password/" not in message.get_content()
    page = Page.open(client, urlsplit(re.search(r"http\S+", message.get_content())[0]).path)
    assert now(interviewer).email == interviewer.email

    page.press("Use this address")
    drain()
    assert now(interviewer).email == NEW
    [notice] = smtp.sent_to(interviewer.email)
    assert NEW in notice.get_content()


@pytest.mark.parametrize("meanwhile", ["another account", "another address", "taken", "deactivated", "a day"])
def test_when_a_confirmation_no_longer_works(client, interviewer, manager, settings, meanwhile):
    settings.EMAIL_URL = "memorymail://"
    accounts.correct_own(interviewer, interviewer.name, NEW)
    link, old, user = links.address_link(interviewer, NEW), interviewer.email, interviewer
    match meanwhile:
        case "another account":
            user = factories.user(new_email=NEW)
        case "another address":
            accounts.correct_own(interviewer, interviewer.name, "unproven@example.com")
        case "taken":
            factories.user(email=NEW.upper())
        case "deactivated":
            for is_active in (False, True):
                staff.set_active(interviewer, is_active, by=manager)
    with time_machine.travel(timezone.now() + timedelta(hours=25 * (meanwhile == "a day"))):
        client.force_login(now(user))
        assert "notice error" in client.post(link, follow=True).text
    assert (now(interviewer).email, now(user).email) == (old, user.email)


@pytest.mark.parametrize("why", ["no password", "no mail"])
def test_under_single_sign_on_an_unproven_address_is_a_managers_to_change(client, manager, settings, why):
    settings.OIDC_ISSUER, person = "https://id.example.com", factories.user()
    if why == "no password":
        settings.EMAIL_URL = "memorymail://"
        person.set_unusable_password()
        person.save()
    client.force_login(person)
    save(client, name="Renamed", email=NEW, password=factories.PASSWORD)
    assert (now(person).name, now(person).email, now(person).new_email) == ("Renamed", person.email, "")

    client.force_login(manager)
    details = at("staff-details", person)
    assert "Another account" in Page.open(client, details).press("Save", email=manager.email.upper()).text
    Page.open(client, details).press("Save", email=NEW)
    assert now(person).email == NEW
