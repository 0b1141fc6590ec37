import re
from collections import Counter
from datetime import timedelta
from html import unescape
from io import BytesIO
from zipfile import ZipFile

import pytest
import time_machine
from django.conf import settings
from django.core.files.base import ContentFile
from django.core.files.storage import default_storage
from django.test import Client
from django.urls import reverse
from django.utils import timezone

from flagpanel import access
from flagpanel.demo import cast, entry, scoring, setup
from flagpanel.demo.cast import REVIEW, Part, Story
from flagpanel.domain import candidates, cycles, packets, privacy, staff, storage
from flagpanel.domain.runs import regrades
from flagpanel.domain.scoring import reopen
from flagpanel.models import (
    AuditEvent,
    Candidate,
    Cycle,
    Decision,
    Exercise,
    Interview,
    Match,
    PacketVersion,
    Run,
    Scorecard,
    User,
)
from flagpanel.queries import consistency, conversations, progress, stages
from tests.support import addresses, factories
from tests.support.review import signed_in
from tests.support.scoring import scored, submitted

LINK = re.compile(r'href="(/[^"#]*)')
EVERY_STORY = {story.email for story in cast.STORIES}


@pytest.fixture
def short(monkeypatch, db):
    """The demo with one story that is quick to grade."""
    story = Story("Ada Sample", [Part(REVIEW, "excellent", cast.PAT, cast.SAM)], (cast.ADVANCE, "Why."), True)
    monkeypatch.setattr(cast, "STORIES", [story, cast.VISITOR])


def stored():
    folders = ("uploads", "submissions", "packets")
    return {f"{folder}/{name}" for folder in folders for name in default_storage.listdir(folder)[1]}


@pytest.mark.slow
def test_the_whole_demo_shows_every_stage_and_a_panel_worth_measuring(drain):
    setup.add()
    drain()
    scoring.catch_up()

    cycle, manager = Cycle.objects.get(name=setup.NAME), cast.MORGAN.accounts.get()
    assert set(+stages.Pipeline(manager, cycle).counts) == set(stages.Stage)
    assert Counter(Decision.objects.values_list("call", flat=True)) == {"advance": 2, "hold": 1, "decline": 3}
    scripted = sum(len(part.scorers) for story in cast.STORIES for part in story.parts)
    assert Scorecard.objects.filter(state="submitted").count() == scripted
    assert not Run.objects.filter(verdict="error").exists()
    (copy,) = Match.objects.all()
    assert (copy.sample, copy.submission.shown_run().verdict) == ("correct", "pass")
    talk = conversations.summary(manager, Interview.objects.get().assignment)
    assert (talk.conversations[0].title[:9], talk.totals.prompts, len(talk.pins)) == ("Demo data", 8, 2)
    live = progress.of_assignment(manager, Interview.objects.get().assignment)
    assert live["summary"] == "We witnessed 2 tests go from red to green, and the history shows 1 more."
    [panel] = consistency.for_exercises(manager, [cycle.exercises.first()])
    assert {"reliable", "unreliable"} <= {each.strength for each in panel.agreements}
    tendencies = {each.scorer: each.tendency for each in panel.leniencies}
    assert (tendencies[cast.LEE.name], tendencies[cast.SAM.name]) == ("lenient", "strict")


def test_the_role_that_stays_open_has_steps_and_someone_who_applied_before(short):
    setup.add()
    role = Cycle.objects.get(name=setup.ROLE_NAME)
    assert [each.step for each in role.exercises.all()] == [1, 2]
    assert all(each.assignments.get().deadline for each in role.candidates.all())
    assert len({each.email for each in cast.APPLICANTS} & EVERY_STORY) == 1


def test_a_real_upload_is_graded_before_the_samples(short, drain):
    setup.add()
    real = submitted(factories.cycle()).submission
    drain()
    assert Run.objects.earliest("started_at").submission == real


def test_the_panel_waits_for_the_evidence_and_scores_once(short, drain):
    setup.add()
    scoring.catch_up()
    assert (scoring.samples_waiting(), Scorecard.objects.filter(state="submitted").count()) == (1, 0)

    drain()
    scoring.catch_up()
    assert sorted(Scorecard.objects.values_list("total", flat=True)) == [9, 10]
    assert Candidate.objects.get(decisions__call="advance").feedback.released_at

    for card in Scorecard.objects.all():
        reopen(card, "A visitor has second thoughts.")
    scoring.catch_up()
    assert (scoring.samples_waiting(), Scorecard.objects.filter(state="submitted").count()) == (0, 0)


def test_starting_twice_adds_nothing_and_the_first_links_still_work(short, client):
    setup.add()
    first, before = entry.paths(), (Candidate.objects.count(), User.objects.count(), Run.objects.count())
    setup.add()
    assert entry.paths().keys() == {"manager", "interviewer", "candidate"}
    assert (Candidate.objects.count(), User.objects.count(), Run.objects.count()) == before
    assert [client.get(path).status_code for path in first.values()] == [200] * 3


@pytest.mark.parametrize(("role", "name"), [("manager", cast.MORGAN.name), ("interviewer", cast.IVY.name)])
def test_a_link_signs_in_only_on_a_press_and_is_never_spent(short, client, role, name):
    setup.add()
    path = entry.paths()[role]
    client.head(path), client.get(path)
    assert "_auth_user_id" not in client.session
    for _ in range(2):
        client.logout()
        assert client.post(path, follow=True).context["user"].name == name


def test_no_link_opens_a_real_account(short, client, manager):
    setup.add()
    token = entry.paths()["manager"].split("/")[2]
    for forged in (f"{manager.pk}.{token.partition('.')[2]}", token[:-1], "x"):
        assert client.post(reverse("demo-sign-in", args=[forged])).status_code == 404
    User.objects.update(is_demo=False)
    assert client.post(reverse("demo-sign-in", args=[token])).status_code == 404


@pytest.mark.parametrize("role", ["manager", "interviewer"])
def test_no_page_that_the_demo_can_reach_shows_real_data(short, client, drain, role):
    planted = factories.user(name="Planted Staff", email="planted@example.com", role="manager")
    real = scored(factories.cycle(name="Planted cycle"), {planted: 8}, "Planted Applicant")
    setup.add()
    drain()
    scoring.catch_up()
    Run.objects.filter(submission=real.submission).update(verdict="error")  # for the status page
    client.post(entry.paths()[role])

    waiting, seen = {"/"}, set()
    while waiting:
        seen.add(path := waiting.pop())
        response = client.get(path, follow=True)
        text = response.getvalue().decode(errors="replace")
        assert "planted" not in text.lower(), path
        found = {unescape(link).partition("?")[0] for link in LINK.findall(text)}
        waiting |= {link for link in found - seen if not link.startswith(settings.STATIC_URL)}
    assert len(seen) > 10
    assert client.get(real.submission.get_absolute_url()).status_code == 404
    assert not access.candidates(cast.MORGAN.accounts.get()).filter(pk=real.candidate_id).exists()


@pytest.mark.parametrize("remover", ["real", "demo"])
def test_removing_it_leaves_only_what_was_real(short, client, drain, remover):
    manager = factories.user(role="manager")
    real = scored(factories.cycle(), {manager: 8})
    packets.freeze_bundled()
    drain()
    files, events = stored(), set(AuditEvent.objects.all())
    setup.add()
    drain()
    scoring.catch_up()
    morgan, paths = cast.MORGAN.accounts.get(), entry.paths()
    staff.invite("A Guest", "guest@example.com", "interviewer", by=morgan, cycles=[])
    packets.reseed(PacketVersion.objects.get(name="flag-engine"), by=morgan)

    client.force_login(manager if remover == "real" else morgan)
    assert "Remove the demo?" in client.get(reverse("remove-demo")).text
    assert "The demo is removed." in client.post(reverse("remove-demo"), follow=True).text

    assert (User.objects.get(), Candidate.objects.get()) == (manager, real.candidate)
    assert not PacketVersion.objects.filter(is_demo=True).exists()
    assert stored() == files >= storage.referenced()
    assert [event.action for event in set(AuditEvent.objects.all()) - events] == ["demo.removed"]
    assert [client.get(path).status_code for path in paths.values()] == [404] * 3


def test_a_packet_that_a_real_cycle_took_from_the_demo_outlives_it(short, manager):
    setup.add()
    version = factories.cycle("split-bill").exercises.get().version
    PacketVersion.objects.filter(pk=version.pk).update(is_demo=True)
    setup.remove(by=manager)
    assert not PacketVersion.objects.get(pk=version.pk).is_demo


def test_an_interviewer_cannot_remove_it(short, client):
    setup.add()
    client.post(entry.paths()["interviewer"])
    assert client.post(reverse("remove-demo")).status_code == 403


def test_the_demo_neither_finds_nor_takes_a_real_address(short, client, manager):
    setup.add()
    client.force_login(cast.MORGAN.accounts.get())
    errors = [
        client.post(reverse("staff"), {"name": "Kim", "email": email, "role": "manager"})
        .context["form"]
        .errors
        for email in (manager.email, "next.hire@example.com")
    ]
    assert errors[0] == errors[1] != {}
    client.post(reverse("staff"), {"name": "Kim", "email": "kim@demo.invalid", "role": "manager"})
    assert User.objects.get(name="Kim").is_demo


def test_a_correction_in_the_demo_never_displaces_the_real_packet(short, client, manager):
    setup.add()
    exercise = Exercise.objects.get(version__name=REVIEW)
    real, revised = exercise.version, BytesIO(default_storage.open(exercise.version.archive.name).read())
    with ZipFile(revised, "a") as archive:
        archive.writestr("private/aside.md", "Only trying it out.")
    regrade = regrades.propose_packet(
        exercise, ContentFile(revised.getvalue(), "p.zip"), "A try.", by=manager
    )
    Exercise.objects.filter(pk=exercise.pk).update(version=regrade.revision)
    client.force_login(manager)
    assert real in client.get(reverse("packets")).context["versions"]
    assert real in client.get(reverse("create-cycle")).context["form"].versions


def test_a_real_account_reads_the_demo_but_no_address_lets_it_write(short, manager):
    setup.add()
    submission = Run.objects.get().submission
    ids = {
        "assignment": submission.assignment_id,
        "candidate": submission.candidate.pk,
        "cycle": submission.exercise.cycle_id,
        "exercise": submission.exercise_id,
        "submission": submission.pk,
    }
    client, answers = signed_in(manager), {}
    for row in addresses.TABLE:
        path = row.rpartition(" ")[2]
        if (first := re.search(r"{(\w+)}", path)) and first[1] in ids:
            response = client.post(re.sub(r"{(\w+)}", lambda blank: str(ids.get(blank[1], 1)), path))
            answers[row] = (response.status_code, "read-only for real accounts" in response.text)
    assert len(answers) > 40
    assert {row: answer for row, answer in answers.items() if answer != (403, True)} == {}
    assert client.get(submission.get_absolute_url()).status_code == 200


def test_what_real_staff_do_stays_out_of_the_demos_history(short, manager):
    setup.add()
    demo = Cycle.objects.get(name=setup.NAME)
    signed_in(manager).get(reverse("export-candidate", args=[demo.candidates.first().pk]))
    packets.retire(demo.exercises.first().version, "Planted Applicant leaked it.", by=manager)
    history = signed_in(cast.MORGAN.accounts.get()).get(reverse("cycle-history", args=[demo.pk])).text
    assert [word for word in ("Planted", manager.name) if word in history] == []


def test_links_and_visits_expire_and_the_next_start_prints_working_ones(short, client):
    setup.add()
    first = entry.paths()
    client.post(first["manager"])
    with time_machine.travel(timezone.now() + timedelta(hours=25)):
        assert [Client().post(path).status_code for path in first.values()] == [410] * 3
        assert "have expired" in client.get(reverse("cycles"), follow=True).text
    with time_machine.travel(timezone.now() + timedelta(days=90)):
        setup.add()
        second = entry.paths()
        assert client.post(second["manager"], follow=True).context["user"].name == cast.MORGAN.name
        assert client.get(first["manager"]).status_code == 410
        assert_the_visitor_can_start(second["candidate"])


def assert_the_visitor_can_start(path):
    assignments = Candidate.objects.get(email=cast.VISITOR.email).assignments
    for assignment in assignments.all():
        Client().post(f"{path}{assignment.pk}/", {"acknowledged": "on"})
    assert assignments.exclude(started_at=None).count() == len(cast.PACKETS)


@pytest.mark.parametrize("mischief", [candidates.withdraw, privacy.erase_candidate])
def test_a_start_prints_all_three_links_whatever_visitors_did(short, mischief):
    setup.add()
    morgan = cast.MORGAN.accounts.get()
    mischief(Candidate.objects.get(email=cast.VISITOR.email), by=morgan)
    staff.set_active(cast.IVY.accounts.get(), False, by=morgan)
    cycles.close(Cycle.objects.get(name=setup.NAME), by=morgan)
    setup.add()
    paths = entry.paths()
    assert paths.keys() == {"manager", "interviewer", "candidate"}
    assert_the_visitor_can_start(paths["candidate"])


def test_the_demo_runs_on_packets_that_the_team_has_retired(short, manager):
    for version in packets.freeze_bundled():
        packets.retire(version, "It leaked.", by=manager)
    setup.add()
    assert_the_visitor_can_start(entry.paths()["candidate"])


@pytest.mark.parametrize(("email", "added"), [("kim@example.com", True), ("", True), ("kim@mail.net", False)])
def test_the_demo_takes_no_real_address_for_a_candidate(short, email, added):
    setup.add()
    client, exercise = signed_in(cast.MORGAN.accounts.get()), Exercise.objects.get(version__name=REVIEW)
    about = {"email": email, "exercise": exercise.pk, "exercises": [exercise.pk]}
    client.post(reverse("upload"), about | {"name": "Kim One", "text": factories.REVIEW})
    assert Candidate.objects.filter(name="Kim One").exists() is added
    about["email"] = email.replace("kim", "lou")
    client.post(reverse("add-candidates", args=[exercise.cycle_id]), about | {"name": "Lou Two"})
    assert Candidate.objects.filter(name="Lou Two").exists() is added
