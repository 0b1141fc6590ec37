"""Which version of a packet a cycle is offered, and when it gets a variant of its own."""

from shutil import copytree

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from flagpanel.domain import packets, staff
from flagpanel.domain.runs import regrades
from flagpanel.domain.submissions import clock
from flagpanel.models import Cycle, Exercise, PacketVersion, Verification
from flagpanel.queries import lists
from grading.authoring.starting import STARTERS
from grading.packet import load
from tests.flagpanel.cycles.test_cycles import draft, take
from tests.grading.uploads import contents, zipped
from tests.support import factories
from tests.support.review import signed_in
from tests.support.visitor import Visitor

STARTER = contents(STARTERS / "oracle")


@pytest.fixture
def client(manager):
    return signed_in(manager)


@pytest.fixture
def public(db):
    return packets.freeze(load("flag-engine"), PacketVersion.Origin.BUNDLED)


@pytest.fixture
def unproven(monkeypatch):
    """Proving a flag packet is slow. The slow test below does it."""
    monkeypatch.setattr(packets, "verify", lambda packet: [])


def archive(**files):
    return SimpleUploadedFile("ours.zip", zipped(STARTER | files))


def upload(client, **files):
    address = client.post(reverse("packets"), {"file": archive(**files)}).url
    return PacketVersion.objects.get(pk=address.split("/")[2])


def offered(client):
    return client.get(reverse("create-cycle")).context["form"].versions


def resend(client, url, **fields):
    shown = {field.name: field.value() for field in client.get(url).context["form"] if field.value()}
    return client.post(url, shown | fields)


def open_with(version):
    cycle = Cycle.objects.create(name="Autumn", state="open")
    return cycle.exercises.create(version=version)


def test_an_earlier_upload_takes_the_lead_when_it_is_sent_again(client):
    good = upload(client)
    broken = upload(client, **{"samples/correct/main.py": "raise SystemExit"})
    assert offered(client) == [broken]
    assert (upload(client), offered(client)) == (good, [good])


@pytest.mark.parametrize("has_leaked", [False, True])
def test_a_correction_in_an_old_cycle_stays_behind_a_newer_upload(client, manager, has_leaked):
    exercise = open_with(upload(client))
    if has_leaked:
        packets.retire(exercise.version, "On a forum.", by=manager)
    newer = upload(client, **{"brief.md": "Another brief."})
    regrade = regrades.propose_packet(exercise, archive(**{"private/a.md": "Mended."}), "A slip.", by=manager)
    Exercise.objects.update(version=regrade.revision)
    assert (offered(client), regrade.revision.is_retired) == ([newer], has_leaked)


def test_a_correction_of_the_newest_version_is_offered(client, manager):
    exercise = open_with(upload(client))
    regrade = regrades.propose_packet(exercise, archive(**{"private/a.md": "Mended."}), "A slip.", by=manager)
    Exercise.objects.update(version=regrade.revision)
    assert offered(client) == [regrade.revision]


@pytest.mark.slow
def test_a_new_cycle_opens_on_a_proven_variant(client, public, drain):
    cycle = draft(client, public)
    assert PacketVersion.objects.count() == 1  # no page waits for the generator
    take(client, cycle, "open")
    drain()
    exercise = Cycle.objects.get(state="open").exercises.get()
    assert contents(exercise.packet.handout) != contents(public.packet.handout)
    assert (exercise.verification.version, exercise.verification.result) == (exercise.version, "holds")


def test_each_cycle_gets_its_own_variant_with_its_own_title_and_the_teams_rubric(
    client, public, drain, unproven
):
    first = draft(client, public)
    change = reverse("change-points", args=[first.exercises.get().pk])
    resend(client, change, note="Stricter.", pass_mark=9, agrees="on")
    take(client, first, "open")
    drain()
    [edited] = offered(client)
    assert lists.last_use_with_other_rubric(draft(client, edited).exercises.get()) is None
    take(client, Cycle.objects.latest("pk"), "open")
    drain()
    exercises = Exercise.objects.filter(cycle__state="open")
    assert len({public.title, *map(str, exercises)}) == 3
    assert [each.spec.rubric.pass_mark for each in exercises] == [9, 9]
    assert offered(client) == [edited]


def test_a_new_bundled_version_is_offered_while_an_open_cycle_keeps_its_own(client, tmp_path):
    spec = copytree(load("flag-engine").folder, tmp_path / "older") / "packet.toml"
    spec.write_text(
        spec.read_text().replace("conversation = true", "").replace("pass_mark = 8", "pass_mark = 9")
    )
    older = packets.freeze(load(spec.parent), PacketVersion.Origin.BUNDLED)
    under_way = Cycle.objects.create(name="Under way", state="open").exercises.create(version=older)
    packets.freeze_bundled()  # as each start does
    rubric = PacketVersion.objects.offered().get(name="flag-engine").packet.spec.rubric
    assert (rubric.rows[4].id, rubric.points, rubric.pass_mark) == ("driving", 12, 8)
    assert Exercise.objects.get(pk=under_way.pk).spec.rubric.pass_mark == 9


def test_a_cycle_can_keep_the_public_data(client, public, drain, unproven):
    cycle = draft(client, public)
    resend(client, reverse("cycle-settings", args=[cycle.pk]), **{f"keep-{public.pk}": "on"})
    take(client, cycle, "open")
    drain()
    assert Exercise.objects.get(cycle__state="open").version == public


def test_a_brief_that_cannot_be_varied_is_named_before_opening(client, public, tmp_path):
    folder = copytree(public.packet.folder, tmp_path / "packet")
    (folder / "brief.md").write_text("Work it out.")
    cycle = draft(client, packets.freeze(load(folder), PacketVersion.Origin.UPLOADED))
    assert "keep its public data in the settings" in take(client, cycle, "open")
    assert cycle.is_draft


@pytest.mark.parametrize("uploads_first", [False, True])
def test_the_first_cycle_gets_a_variant_if_it_begins_with_an_invitation(db, uploads_first):
    staff.create_first_manager("Manager", "manager@example.com", factories.PASSWORD)
    cycle = Cycle.objects.get()
    public = cycle.exercises.first().version
    if uploads_first:
        factories.submission(factories.assignment(cycle), text="print(1)", name="app.py")
    visitors = [Visitor(cycle).start() for _ in range(2)]
    [flags] = {each.get("handout/flags.json").getvalue() for each in visitors}
    assert (flags == (public.packet.handout / "flags.json").read_bytes()) is uploads_first


def test_an_open_cycle_takes_a_variant_in_place_of_its_retired_packet(client, public, manager):
    cycle = factories.cycle("flag-engine")
    retired, begun, waiting = cycle.exercises.get(), Visitor(cycle).start(), Visitor(cycle)
    clock.extend([waiting.assignment], minutes=20, by=manager)
    packets.retire(public, "On a forum.", by=manager)
    add = reverse("add-candidates", args=[cycle.pk])
    assert "nothing to do" in client.post(add, {"name": "Newcomer"}, follow=True).text
    assert cycle.candidates.count() == 2

    variant = packets.reseed(public, by=manager)
    settings = reverse("cycle-settings", args=[cycle.pk])
    assert resend(client, settings, **{f"replace-{retired.pk}": variant.pk}).status_code == 302
    assert (begun.now().exercise, waiting.start().now().exercise.version) == (retired, variant)
    assert (waiting.now().due_at - waiting.now().started_at).seconds == 80 * 60
    resend(client, add, name="Newcomer")
    assert cycle.candidates.get(name="Newcomer").assignments.get().exercise.version == variant


@pytest.mark.parametrize(("result", "said"), [("", "not verified yet"), ("broken", "failed verification")])
def test_only_a_packet_that_holds_replaces_a_retired_one(client, manager, result, said):
    retired = factories.cycle().exercises.get()
    packets.retire(retired.version, "On a forum.", by=manager)
    ours, settings = upload(client), reverse("cycle-settings", args=[retired.cycle_id])
    Verification.objects.update(result=result)
    assert said in resend(client, settings, **{f"replace-{retired.pk}": ours.pk}).text
    Verification.objects.update(result="holds")
    resend(client, settings, **{f"replace-{retired.pk}": ours.pk})
    assert Exercise.objects.get().version == ours
