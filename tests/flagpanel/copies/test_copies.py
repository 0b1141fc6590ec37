import json
import subprocess
import sys

import pytest
from django.urls import reverse

from flagpanel.domain import copies, privacy
from flagpanel.models import Anchor, Assignment, Candidate, CopyCheck, Match
from flagpanel.workers import handlers
from tests.support import factories
from tests.support.copies import LEDGER
from tests.support.review import signed_in

pytestmark = pytest.mark.postgres

SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
DISGUISED = (
    LEDGER.replace("rows", "entries").replace("fee", "cost").replace("(path)", f"(path, key='{SECRET}')", 1)
)


def send(cycle_or_assignment, text=LEDGER, **about):
    is_assignment = isinstance(cycle_or_assignment, Assignment)
    assignment = cycle_or_assignment if is_assignment else factories.assignment(cycle_or_assignment, **about)
    return factories.submission(assignment, text=text, name="main.py")


def check_all():
    copies.queue_checks()
    for pk in CopyCheck.objects.filter(state="queued").order_by("pk").values_list("pk", flat=True):
        handlers.perform("flagpanel.CopyCheck", pk)


@pytest.fixture
def cycle(interviewer):
    return factories.cycle("split-bill", panel=[interviewer], hide_names=True)


def test_a_manager_sees_a_copy_from_another_cycle_side_by_side_and_an_interviewer_nothing(
    cycle, manager, interviewer
):
    first = send(factories.cycle("split-bill"), name="Ann Early")
    second = send(cycle, DISGUISED, name="Bo Later")
    check_all()

    match = Match.objects.get()
    assert (match.earlier, match.submission) == (first, second)
    client = signed_in(manager)
    assert "what Ann Early sent earlier" in client.get(reverse("candidate", args=[second.candidate.pk])).text
    assert "what Bo Later sent later" in client.get(reverse("candidate", args=[first.candidate.pk])).text
    page = client.get(match.get_absolute_url()).text
    assert "<mark>    totals = defaultdict(lambda: opening)</mark>" in page
    assert page.count("<mark>    return max(25, min(cents * rate // 1000, 500))") == 2
    assert "key=&#x27;" in page
    assert SECRET not in page
    assert signed_in(interviewer).get(match.get_absolute_url()).status_code == 403
    assert "Unusually like" not in signed_in(interviewer).get(second.get_absolute_url()).text


def test_the_public_answer_is_remarked_on_in_a_worker_and_keeps_its_verdict(manager, drain):
    sent = factories.submission(factories.assignment(factories.cycle("flag-engine")), sample="correct")
    copies.queue_checks()
    drain()

    match = sent.matches.get()
    assert (match.sample, match.share, sent.shown_run().verdict) == ("correct", 1, "pass")
    assert sent.shown_run().finished_at <= sent.copy_check.started_at
    assert (
        signed_in(manager)
        .get(match.get_absolute_url())
        .text.count("<mark>    return int(digits, 16) % 100</mark>")
        == 2
    )


def test_nobody_copies_from_themselves(cycle):
    first = send(cycle)
    check_all()
    anchors = Anchor.objects.count()
    send(first.assignment, DISGUISED)
    check_all()
    assert Anchor.objects.count() <= anchors + 5
    again = send(factories.cycle("split-bill"))
    Candidate.objects.filter(pk=again.candidate.pk).update(email=first.candidate.email)
    check_all()
    assert CopyCheck.objects.filter(state="finished").count() == 3
    assert not Match.objects.exists()


def test_other_exercises_and_the_demo_are_not_compared(cycle):
    send(cycle), send(factories.cycle("retry-gate"))
    copies.queue(send(factories.cycle("split-bill", is_demo=True)))
    check_all(), check_all()
    assert CopyCheck.objects.filter(state="finished").count() == 3
    assert not Match.objects.exists()


def test_erasing_either_side_leaves_nothing_of_the_match(cycle, manager):
    first, second = send(cycle), send(cycle, DISGUISED)
    check_all()
    assert Match.objects.exists()
    privacy.erase_candidate(first.candidate, by=manager)
    assert not Match.objects.exists()
    assert set(Anchor.objects.values_list("holder__submission", flat=True)) == {second.pk}


def test_the_command_lists_pairs_by_the_paths_that_it_was_given(tmp_path):
    (tmp_path / "a.py").write_text(LEDGER)
    (tmp_path / "b").mkdir()
    (tmp_path / "b" / "main.py").write_text(DISGUISED)
    command = [sys.executable, "-m", "flagpanel", "similar", "split-bill", "./a.py", "b/", "--json"]
    (pair,) = json.loads(subprocess.run(command, cwd=tmp_path, capture_output=True, check=True).stdout)
    assert (pair["a"], pair["b"]) == ("./a.py", "b/")
    assert pair["share"] > 0.9
