import pytest
from django.test import Client
from django.urls import reverse

from flagpanel.models import User
from tests.support import factories
from tests.support.review import signed_in


def invite(manager, **fields):
    posted = {"name": "New Colleague", "email": "New@example.com", "role": "interviewer", **fields}
    return signed_in(manager).post(reverse("staff"), posted)


def change(manager, person, **fields):
    response = signed_in(manager).post(reverse("change-staff", args=[person.pk]), fields, follow=True)
    person.refresh_from_db()
    return response.text


@pytest.mark.parametrize("role", ["interviewer", "manager"])
def test_an_invitation_sets_a_password_once(manager, role):
    cycle = factories.cycle()
    link, browser = invite(manager, role=role, cycles=[cycle.pk]).context["link"], Client()
    passwords = {"new_password1": factories.PASSWORD, "new_password2": factories.PASSWORD}
    browser.post(browser.get(link)["Location"], passwords)
    person = cycle.panel.get()
    assert (person.email, person.role) == ("new@example.com", role)
    assert person.check_password(factories.PASSWORD)
    assert not Client().get(link, follow=True).context["validlink"]


def test_the_invitation_is_mailed_where_mail_is_set_up(manager, settings, drain, mailoutbox):
    settings.EMAIL_URL = "smtp://localhost"  # Django's test outbox takes the mail
    assert "We will email it" in invite(manager).text
    drain()
    [mail] = mailoutbox
    assert mail.to == ["new@example.com"]
    assert "/password/set/" in mail.body


def test_an_address_is_invited_once_whatever_its_case(manager, interviewer):
    assert "has an account" in invite(manager, email=interviewer.email.upper()).text
    assert User.objects.count() == 2


def test_deactivating_ends_a_session_and_reactivating_lets_them_back(manager, interviewer):
    theirs = signed_in(interviewer)
    change(manager, interviewer, active="no")
    assert theirs.get(reverse("queue")).status_code == 302
    change(manager, interviewer, active="yes")
    assert signed_in(interviewer).get(reverse("queue")).status_code == 200


@pytest.mark.parametrize("leaving", [{"active": "no"}, {"role": "interviewer"}])
def test_the_last_manager_who_can_sign_in_stays(manager, interviewer, leaving):
    invite(manager, role="manager")
    assert "last manager" in change(manager, manager, **leaving)
    change(manager, interviewer, role="manager")
    change(manager, manager, **leaving)
    assert not (manager.is_active and manager.is_manager)


def test_the_demo_cannot_reach_real_staff(manager):
    demo = signed_in(factories.user(role="manager", is_demo=True))
    assert demo.post(reverse("staff-link", args=[manager.pk])).status_code == 404


def test_reactivating_revives_no_session(manager, interviewer):
    theirs = signed_in(interviewer)
    change(manager, interviewer, active="no")
    change(manager, interviewer, active="yes")
    assert theirs.get(reverse("queue")).status_code == 302


def new_link(manager, person):
    return signed_in(manager).post(reverse("staff-link", args=[person.pk])).context["link"]


def works(link):
    return Client().get(link, follow=True).context["validlink"]


def test_deactivating_ends_a_password_link_for_good(manager, interviewer):
    link = new_link(manager, interviewer)
    for active in ("no", "yes"):
        change(manager, interviewer, active=active)
        assert not works(link)


def test_a_new_link_cancels_the_old_one(manager, interviewer):
    links = [new_link(manager, interviewer) for _ in range(2)]
    assert list(map(works, links)) == [False, True]


def test_an_invitation_that_could_not_be_mailed_says_so(manager, smtp, drain):
    smtp.refusal = "550 No such person"
    invite(manager)
    drain()
    for page in ("staff", "status"):
        assert "refused the address (550)" in signed_in(manager).get(reverse(page)).text
