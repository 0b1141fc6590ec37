from datetime import UTC, datetime
from shutil import copytree

import pytest
from django.urls import reverse
from django.utils import timezone

from flagpanel.domain import packets
from flagpanel.models import Cycle, PacketVersion
from grading.packet import load
from tests.support import factories, scoring
from tests.support.review import signed_in, unzipped


@pytest.fixture
def client(manager):
    return signed_in(manager)


@pytest.fixture
def version(db):
    return packets.freeze(load("flag-review"), PacketVersion.Origin.BUNDLED)


def filled(version, **fields):
    chosen = {f"use-{version.pk}": "on", f"scorers-{version.pk}": 3}
    return {"name": "Spring", "time_zone": "UTC", "retention_days": 90, **chosen, **fields}


def draft(client, version, **fields):
    client.post(reverse("create-cycle"), filled(version, **fields))
    return Cycle.objects.latest("pk")


def take(client, cycle, step):
    response = client.post(reverse("cycle-state", args=[cycle.pk]), {"step": step}, follow=True)
    cycle.refresh_from_db()
    return response.text


def test_a_cycle_opens_once_its_packets_are_verified(client, version, interviewer, drain):
    cycle = draft(client, version, panel=[interviewer.pk], hide_names="on")
    assert (cycle.state, cycle.hide_names, list(cycle.panel.all())) == ("draft", True, [interviewer])
    assert "being verified" in take(client, cycle, "open")
    drain()
    exercise = cycle.exercises.select_related("cycle").get()
    assert (exercise.scorers_needed, exercise.verification.result) == (3, "holds")
    assert Cycle.objects.get().is_open
    assert client.get(cycle.get_absolute_url(), headers={"HX-Request": "true"})["HX-Refresh"] == "true"


def test_a_packet_that_does_not_hold_keeps_the_cycle_a_draft(client, tmp_path, drain):
    folder = copytree(load("flag-review").folder, tmp_path / "packet")
    for review in (folder / "samples" / "excellent").iterdir():
        review.write_text("Looks good to me. Approve.")
    cycle = draft(client, packets.freeze(load(folder), PacketVersion.Origin.UPLOADED))
    take(client, cycle, "open")
    drain()
    assert "failed verification" in client.get(cycle.get_absolute_url()).text
    assert Cycle.objects.get().is_draft


def test_a_retired_packet_opens_no_cycle(client, version):
    cycle = draft(client, version)
    PacketVersion.objects.update(retired_at=timezone.now())
    assert "has been retired" in take(client, cycle, "open")
    assert cycle.is_draft


def test_the_deadline_is_read_in_the_cycles_zone(client, version):
    cycle = draft(client, version, time_zone="America/Los_Angeles", deadline="2031-07-01T23:59")
    assert cycle.deadline == datetime(2031, 7, 2, 6, 59, tzinfo=UTC)
    assert 'value="2031-07-01T23:59"' in client.get(reverse("cycle-settings", args=[cycle.pk])).text


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"time_zone": "America/Los_Angeles", "deadline": "2031-03-09T02:30"}, "may not exist"),
        ({"deadline": "0031-03-09T02:30"}, "four digits"),
        ({"time_zone": "Mars"}, "valid choice"),
    ],
)
def test_a_mistake_is_named_and_what_was_typed_stays(client, version, fields, message):
    page = client.post(reverse("create-cycle"), filled(version, **fields)).text
    assert message in page
    assert 'value="Spring"' in page


def test_an_open_cycle_keeps_its_exercises_but_its_panel_can_change(client, version, interviewer):
    cycle = factories.cycle()
    assignment = scoring.submitted(cycle)
    other = packets.freeze(load("retry-gate"), PacketVersion.Origin.BUNDLED)
    client.post(reverse("cycle-settings", args=[cycle.pk]), filled(other, panel=[interviewer.pk]))
    assert cycle.exercises.get().version == version
    assert assignment.scorecards.get().scorer == interviewer


def test_a_cycle_closes_and_opens_again_and_only_a_draft_is_discarded(client, version):
    cycle = factories.cycle()
    take(client, cycle, "close")
    assert (cycle.state, bool(cycle.closed_at)) == ("closed", True)
    take(client, cycle, "reopen")
    assert (cycle.state, cycle.closed_at) == ("open", None)
    assert "no longer a draft" in take(client, cycle, "discard")
    client.post(reverse("cycle-state", args=[draft(client, version).pk]), {"step": "discard"})
    assert list(Cycle.objects.all()) == [cycle]


def test_the_panel_gets_the_handout_and_nothing_private(interviewer):
    exercise = factories.cycle(panel=[interviewer]).exercises.get()
    files = unzipped(signed_in(interviewer).get(reverse("handout", args=[exercise.pk])))
    assert set(files) == {f"flag-review/{name}" for name in exercise.packet.handed_out()}


def change_points(client, exercise, **fields):
    """Posts the form as it opens, with a fourth point for the first row."""
    url = reverse("change-points", args=[exercise.pk])
    form = client.get(url).context["form"]
    posted = {field.name: field.value() for field in form} | {
        "note": "Stickiness matters most.",
        "agrees": "on",
    }
    posted["row-sticky"] += "\r\nAlso says how to test it."
    return client.post(url, posted | fields)


def test_points_change_between_cycles_with_a_note_that_the_next_displays(client, version, interviewer, drain):
    earlier, cycle = factories.cycle().exercises.get(), draft(client, version, panel=[interviewer.pk])
    change_points(client, cycle.exercises.get())
    take(client, cycle, "open")
    drain()
    exercise = Cycle.objects.get(pk=cycle.pk, state="open").exercises.get()
    earlier.refresh_from_db()
    assert (earlier.spec.rubric.points, exercise.spec.rubric.points) == (10, 11)
    assert "| Sticky assignment | 4 |" in exercise.packet.brief
    assert "out of 11, and 7 passes" in exercise.packet.brief
    submission = scoring.submitted(exercise.cycle).submission
    for url in (
        cycle.get_absolute_url(),
        reverse("rubric", args=[exercise.pk]),
        submission.get_absolute_url(),
    ):
        assert "Stickiness matters most." in signed_in(interviewer).get(url).text


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"note": " "}, "This field is required"),
        ({"agrees": ""}, "read the brief"),
        ({"pass_mark": 12}, "add up to only 11"),
        ({"wording_mark": 7}, "below the pass mark"),
        ({"row-sticky": "Only one level"}, "from 2 to 10 levels"),
        ({"row-sticky": "No\nYes"}, "level that this sample earned is gone"),
    ],
)
def test_a_rubric_with_a_loose_end_is_not_saved(client, version, fields, message):
    cycle = draft(client, version)
    assert message in change_points(client, cycle.exercises.get(), **fields).text
    assert cycle.exercises.get().version == version


def test_the_manager_places_the_keys_whose_level_is_gone(client, version):
    cycle, row = draft(client, version), {"row-sticky": "No\nYes"}
    asked = change_points(client, cycle.exercises.get(), **row).context["form"].undecided_keys()
    change_points(client, cycle.exercises.get(), **row, **{field.name: 1 for field in asked})
    assert {sample.key["sticky"].points for sample in cycle.exercises.get().spec.samples} == {1}


def test_points_never_change_in_an_open_cycle(client, version):
    cycle = factories.cycle()
    assert "only between cycles" in change_points(client, cycle.exercises.get()).text
    assert cycle.exercises.get().version == version


def test_a_rubric_changed_by_a_new_packet_needs_its_note_too(client, version, tmp_path):
    factories.cycle()
    spec = copytree(load("flag-review").folder, tmp_path / "packet") / "packet.toml"
    spec.write_text(spec.read_text().replace("pass_mark = 7", "pass_mark = 8"))
    cycle = draft(client, packets.freeze(load(spec.parent), PacketVersion.Origin.UPLOADED))
    assert "has changed since its last use" in take(client, cycle, "open")
    assert cycle.is_draft


def test_an_uploaded_rubric_does_not_freeze_with_the_old_points_in_its_brief(client, version, tmp_path):
    spec = copytree(load("flag-review").folder, tmp_path / "packet") / "packet.toml"
    spec.write_text(spec.read_text().replace("pass_mark = 7", "pass_mark = 8"))
    cycle = draft(client, packets.freeze(load(spec.parent), PacketVersion.Origin.UPLOADED))
    assert "gives other points than its rubric" in take(client, cycle, "open")
    url = reverse("change-points", args=[cycle.exercises.get().pk])
    shown = {field.name: field.value() for field in client.get(url).context["form"]}
    client.post(url, shown | {"note": "Stricter.", "agrees": "on"})
    assert "out of 10, and 8 passes" in cycle.exercises.get().packet.brief
    assert "being verified" in take(client, cycle, "open")


def test_a_rubric_edited_in_the_demo_is_not_offered_for_real(client, version):
    demo_client = signed_in(factories.user(role="manager", is_demo=True))
    exercise = draft(demo_client, version).exercises.get()
    assert change_points(demo_client, exercise).status_code == 302
    assert client.get(reverse("create-cycle")).context["form"].versions == [version]


def test_a_deadline_in_the_past_is_refused_unless_it_was_there_already(client, version):
    past = filled(version, deadline="2020-03-01T12:00")
    assert "That time has passed" in client.post(reverse("create-cycle"), past).text
    cycle = factories.cycle(deadline=datetime(2020, 3, 1, 12, tzinfo=UTC))
    client.post(reverse("cycle-settings", args=[cycle.pk]), past)
    assert Cycle.objects.get().name == "Spring"
