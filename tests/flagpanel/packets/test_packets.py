from io import BytesIO
from zipfile import ZipFile

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.urls import reverse

from flagpanel.domain import packets
from flagpanel.domain.guards import NotAllowed
from flagpanel.domain.submissions import clock
from flagpanel.models import PacketVersion
from grading.authoring.starting import STARTERS
from grading.packet import load
from tests.grading.uploads import contents, write, zipped
from tests.support import factories

STARTER = contents(STARTERS / "oracle")


@pytest.fixture
def client(client, manager):
    client.force_login(manager)
    return client


def upload(client, right=b"", wrong=b"", **files):
    sent = {**STARTER, "packet.toml": STARTER["packet.toml"].replace(right, wrong), **files}
    return client.post(reverse("packets"), {"file": SimpleUploadedFile("ours.zip", zipped(sent))})


def page(client, route, version):
    return client.get(reverse(route, args=[version.pk]))


def names_in(response):
    return ZipFile(BytesIO(response.getvalue())).namelist()


def test_an_upload_is_verified_by_a_worker_and_offered_to_cycles(drain, client):
    address = upload(client).url
    assert "Verifying" in client.get(address).text
    drain()
    version = PacketVersion.objects.offered().get(name="durations")
    proof = page(client, "packet-proof", version).text
    assert ("Every check passed" in proof, "hx-trigger" in proof) == (True, False)
    assert "Parse a duration" in client.get(reverse("packets")).text


def test_a_false_claim_is_listed_as_the_packets_fault(drain, client):
    address = upload(client, b'verdict = "partial"', b'verdict = "pass"').url
    drain()
    assert "Expected pass, got partial" in client.get(address).text


def test_a_mistake_is_shown_at_once_and_nothing_is_stored(client):
    said = upload(client, b"minutes =", b"minuts =").text
    assert "packet.toml, line 6, minuts: There is no such key. Did you mean minutes?" in said
    assert not PacketVersion.objects.exists()


def test_the_same_upload_twice_is_one_version_and_one_verification(client):
    assert upload(client).url == upload(client).url
    assert PacketVersion.objects.get().verifications.count() == 1


def test_the_preview_shows_what_a_candidate_gets_and_runs_no_script(client):
    upload(client, **{"brief.md": "Our brief <script>alert(1)</script>", "private/guide.md": "Staff only"})
    version = PacketVersion.objects.get()
    shown = page(client, "packet-preview", version).text
    assert ["Our brief" in shown, "<script>alert" in shown, "Staff only" in shown] == [True, False, False]
    assert "Staff only" in page(client, "packet-guide", version).text
    handed_out = [
        name.removeprefix("durations/") for name in names_in(page(client, "packet-handout", version))
    ]
    assert handed_out == ["brief.md", "cases.jsonl", "main.py"]
    assert sorted(names_in(page(client, "packet-download", version))) == sorted(STARTER)


def test_the_button_makes_a_variant_beside_the_original_and_queues_its_proof(client):
    original = packets.freeze(load("flag-engine"), PacketVersion.Origin.BUNDLED)
    response = client.post(reverse("reseed-packet", args=[original.pk]))
    variant = PacketVersion.objects.offered().exclude(pk=original.pk).get()
    assert (response.url, variant.origin, variant.verifications.count()) == (
        variant.get_absolute_url(),
        "reseeded",
        1,
    )
    assert contents(variant.packet.handout) != contents(original.packet.handout)
    assert original in PacketVersion.objects.offered()


def test_a_packet_without_a_generator_cannot_be_reseeded(client):
    version = factories.cycle().exercises.get().version
    assert "cannot be reseeded" in client.post(reverse("reseed-packet", args=[version.pk]), follow=True).text


def test_retiring_lists_who_opened_it_and_lets_nobody_else_start(client):
    cycle = factories.cycle()
    started, given, invited = (
        factories.assignment(cycle, name=name) for name in ("Starter", "Given", "Invitee")
    )
    clock.start(started)
    factories.submission(given)
    version = cycle.exercises.get().version

    shown = client.post(reverse("packet-exposure", args=[version.pk]), {"reason": "On a forum"}, follow=True)

    assert (list(shown.context["page"]), "Retired on" in shown.text) == ([given, started], True)
    assert "On a forum" in client.get(reverse("cycle-history", args=[cycle.pk])).text
    assert not PacketVersion.objects.offered().exists()
    with pytest.raises(NotAllowed, match="nothing to do"):
        factories.candidate(cycle)
    with pytest.raises(NotAllowed):
        clock.start(invited)
    assert factories.submission(started).number == 1

    client.post(reverse("reinstate-packet", args=[version.pk]))
    assert PacketVersion.objects.offered().get() == version


def test_an_upgrade_does_not_bring_a_retired_packet_back(manager, tmp_path):
    packets.retire(packets.freeze(load(STARTERS / "oracle"), "bundled"), "Leaked", by=manager)
    upgraded = load(write(tmp_path, {**STARTER, "brief.md": "Reworded"}))
    assert packets.freeze(upgraded, "bundled").is_retired
