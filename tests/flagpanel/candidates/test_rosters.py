import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client
from django.urls import reverse

from flagpanel.domain.candidates import tables
from flagpanel.models import AuditEvent, Candidate, Cycle, Link, Mail
from tests.support import factories
from tests.support.visitor import text_of

ROSTER = """Name;Email
Müller, Zoë;zoe@example.com
Kim Test;kim@example
<i>Sam</i>;sam@example.com
Zoe;ZOE@example.com
"""


@pytest.fixture
def cycle(client, manager):
    client.force_login(manager)
    return factories.cycle("flag-review", "retry-gate")


def preview(client, cycle, **fields):
    return client.post(reverse("preview-roster", args=[cycle.pk]), fields)


def confirm(client, cycle, previewed, **fields):
    form = previewed.context["form"]
    given = {"people": form["people"].value(), "exercises": form["exercises"].value(), **fields}
    return client.post(reverse("import-roster", args=[cycle.pk]), given, follow=True)


def add_one(client, cycle, **fields):
    given = {"exercises": [cycle.exercises.last().pk], **fields}
    return client.post(reverse("add-candidates", args=[cycle.pk]), given, follow=True)


def test_a_preview_shows_duplicates_and_bad_rows_and_adds_nobody(client, cycle):
    response = preview(client, cycle, file=SimpleUploadedFile("list.csv", ROSTER.encode("cp1252")))
    page = text_of(response)
    assert "New 2 Duplicates 1 Bad rows 1" in page
    assert "3 Kim Test kim@example The email address is not valid." in page
    assert "5 Zoe zoe@example.com The same as row 2." in page
    assert "<i>Sam" not in response.text
    assert not Candidate.objects.exists()


def test_a_preview_accounts_for_every_row(client, cycle):
    rows = "Spring round\nAda Test,ada@example.com\nName,Email\nKim Test,\nZoe Test,zoe@example.com"
    page = text_of(preview(client, cycle, text=rows))
    assert "New 2 Duplicates 0 Bad rows 2 Headings and titles 1" in page
    assert "1 Spring round It has no email address" in page
    assert "3 Name, Email" in page


@pytest.mark.parametrize("by_email", [True, False])
def test_a_long_roster_is_written_in_bulk(request, client, cycle, by_email, django_assert_max_num_queries):
    if by_email:
        request.getfixturevalue("smtp")
    previewed = preview(client, cycle, text="".join(f"Kim Test,kim{n}@example.com\n" for n in range(300)))
    with django_assert_max_num_queries(200):
        confirm(client, cycle, previewed, invite="on")
        client.post(reverse("act-on-candidates", args=[cycle.pk]), {"action": "invite", "uninvited": "1"})
    assert Candidate.objects.exclude(invited_at=None).count() == 300
    assert (Mail if by_email else Link).objects.count() == 300
    assert AuditEvent.objects.exclude(candidate=None).count() == 600


def test_confirming_twice_adds_each_new_person_once_with_every_exercise(client, cycle):
    previewed = preview(client, cycle, text=ROSTER)
    assert "Added 2 candidates" in confirm(client, cycle, previewed).text
    confirm(client, cycle, previewed)
    assert [(each.name, each.assignments.count()) for each in Candidate.objects.order_by("pk")] == [
        ("Zoë Müller", 2),
        ("<i>Sam</i>", 2),
    ]


def test_invitations_can_go_as_the_list_is_added(client, smtp, drain, cycle):
    confirm(client, cycle, preview(client, cycle, text=ROSTER), invite="on")
    drain()
    assert [message["To"] for message in smtp.messages] == ["zoe@example.com", "sam@example.com"]


def test_forgetting_the_exercises_does_not_lose_the_list(client, cycle):
    refused = confirm(client, cycle, preview(client, cycle, text=ROSTER), exercises=[])
    assert "Tick at least one exercise" in refused.text
    assert "Added 2" in confirm(client, cycle, refused, exercises=[cycle.exercises.first().pk]).text


def test_a_preview_that_was_tampered_with_adds_nobody(client, cycle):
    assert (
        "Send the list again" in confirm(client, cycle, preview(client, cycle, text=ROSTER), people="x").text
    )
    assert not Candidate.objects.exists()


def test_a_refused_list_keeps_what_was_pasted(client, cycle):
    page = preview(client, cycle, text="First name;Last name").text
    assert "Nobody was found" in page
    assert "First name;Last name</textarea>" in page


def test_a_file_over_the_limit_is_told_the_limit(client, cycle):
    file = SimpleUploadedFile("list.csv", b"x" * (tables.MOST_BYTES + 1))
    assert "over the limit of 5 MB" in preview(client, cycle, file=file).text


def test_one_candidate_is_added_with_the_chosen_exercises(client, cycle):
    add_one(client, cycle, name=" Kim   Test ", email="Kim@Example.com")
    candidate = Candidate.objects.get()
    assert (candidate.name, candidate.email) == ("Kim Test", "kim@example.com")
    assert [str(each.exercise) for each in candidate.assignments.all()] == ["Retry gate"]


@pytest.mark.parametrize(
    ("name", "email", "said"),
    [("Someone Else", "KIM@example.com", "has this address already"), ("kim test", "", "has this name")],
)
def test_nobody_is_added_twice(client, cycle, name, email, said):
    factories.candidate(cycle, "Kim Test", "kim@example.com")
    assert said in add_one(client, cycle, name=name, email=email).text
    assert Candidate.objects.count() == 1


def test_a_closed_cycle_takes_nobody(client, cycle):
    Cycle.objects.update(state="closed")
    assert "The cycle is closed" in add_one(client, cycle, name="Kim Test").text
    assert not Candidate.objects.exists()


@pytest.mark.parametrize("route", ["preview-roster", "upload"])
def test_a_paste_over_the_limit_is_told_the_limit(manager, cycle, route):
    browser = Client(enforce_csrf_checks=True)
    browser.force_login(manager)
    address = reverse(route, args=[cycle.pk] if route == "preview-roster" else [])
    browser.get(reverse("add-candidates", args=[cycle.pk]))
    page = browser.post(address, {"text": "x" * 3_000_000})
    assert page.status_code == 413
    assert "Pasted text is limited to 2.5 MB. Send it as a file." in text_of(page)
    assert (
        "limited to 2.5 MB"
        in browser.post(address, {"text": "x" * 3_000_000}, headers={"HX-Request": "true"}).text
    )
