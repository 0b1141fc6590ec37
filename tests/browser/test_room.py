"""Both sides of a live interview, with a real git client, behind the real web server."""

import random
import re
import subprocess
import sys
from datetime import timedelta

import pytest
import requests
from django.urls import reverse
from django.utils import timezone
from playwright.sync_api import expect

from flagpanel.domain import links
from grading.intake.limits import MAX_UPLOAD_BYTES, MB
from tests.browser.axe import serious_faults
from tests.browser.test_phone import faults_of
from tests.support import factories, logs
from tests.support.git_client import Git
from tests.support.installation import free_port
from tests.support.visitor import Visitor
from tests.support.waiting import wait_until

pytestmark = pytest.mark.slow

TEST = "test_true_wins_in_either_order"


@pytest.fixture
def site(worker_environment, redis, tmp_path):
    """Django's own test server drops the body of a push over 1 MiB, which comes in chunks."""
    url = f"http://localhost:{(port := free_port())}"
    command = [sys.executable, "-m", "gunicorn", "--config", "python:flagpanel.workers.web", "--workers", "1"]
    with (
        (tmp_path / "server.log").open("w") as log,
        subprocess.Popen(
            [*command, "--bind", f"127.0.0.1:{port}"],
            env=worker_environment | {"FLAGPANEL_URL": url},
            stderr=log,
        ) as server,
    ):
        wait_until(lambda: requests.get(f"{url}/sign-in/").ok, ignoring=requests.ConnectionError)
        yield url
        server.terminate()


def noise(size):
    return random.Random(0).randbytes(size)


def test_a_candidate_pushes_from_red_to_green_and_is_scored(
    visit, site, worker, manager, interviewer, tmp_path
):
    assignment = factories.assignment(factories.cycle("flag-engine", panel=[interviewer], scorers_needed=1))
    ours = visit(site + reverse("interview", args=[assignment.pk]), interviewer)
    ours.get_by_label("Date and time").fill(f"{timezone.now() + timedelta(days=2):%Y-%m-%dT%H:%M}")
    ours.get_by_label("Where").fill("https://call.example.com/a-room")
    ours.get_by_role("button", name="Book the interview").click()
    link = ours.locator(".private-link").inner_text()
    expect(ours.get_by_role("main")).to_contain_text("They have not joined yet")
    assert serious_faults(ours) + faults_of(ours) == []

    theirs = visit(link)
    assert serious_faults(theirs) + faults_of(theirs) == []
    theirs.get_by_label("I have read the rule on data").check()
    theirs.get_by_role("button", name="Join").click()
    expect(ours.get_by_role("main")).to_contain_text("They have accepted the rules")
    git = Git(tmp_path / "work", f"{link}{assignment.pk}/flag-engine.git")
    (early := Git(tmp_path / "early", git.address)).init()
    early.commit({"evaluator.py": "print(1)"})
    for said in (git.clone(fails=True), early.push(fails=True)):
        assert "remote: Not started yet. This opens when your interviewer starts the clock." in said

    ours.get_by_role("button", name="Start the clock").click()
    expect(theirs.locator(".private-link")).to_have_text(f"git clone {git.address}")
    for page in (ours, theirs):
        expect(page.locator("[data-stage]")).to_contain_text("Restate the problem")
    expect(theirs.get_by_role("timer")).not_to_have_text(theirs.get_by_role("timer").inner_text())
    git.clone()

    sample = assignment.exercise.packet.sample_folder("correct")
    right = {name: (sample / name).read_text() for name in ("evaluator.py", "test_evaluator.py", "README.md")}
    first_match = right["evaluator.py"].replace("any(values) if", "values[0] if")
    git.commit({"evaluator.py": first_match, "test_evaluator.py": right["test_evaluator.py"]})
    assert "remote: Received as snapshot 1, at 00:" in git.run("push")
    expect(ours.locator(".lanes")).to_contain_text("first-match-wins")
    expect(ours.locator(".stories > li", has_text=TEST)).to_contain_text("AssertionError: False is not true")
    ours.keyboard.type("6/Ran the test first\n")

    git.commit({"film.bin": noise(MAX_UPLOAD_BYTES + 2 * MB)})
    assert "remote: Not taken. The push is larger than 100 MB" in git.push(fails=True)
    git.run("reset", "--hard", "HEAD~")
    git.commit(right | {"picture.bin": noise(2 * MB)})
    assert "remote: Received as snapshot 2" in git.run("push")
    assert assignment.pushes.last().repository.size > 2 * MB
    expect(ours.locator(".stories > li", has_text=TEST)).to_contain_text("Red to green, witnessed")
    expect(ours.locator(".lanes tbody tr", has_text="first-match-wins")).to_contain_text("Fixed")

    ours.get_by_role("button", name="Pause").click()
    expect(theirs.get_by_label("Clock")).to_contain_text("Paused")
    expect(theirs.get_by_role("timer")).to_have_text(ours.get_by_role("timer").inner_text())
    expect(theirs.locator("#snapshots li")).to_have_count(2)
    expect(theirs.locator("body")).not_to_contain_text(
        re.compile("first-match-wins|Ran the test|Runs the check")
    )
    assert serious_faults(theirs) + faults_of(theirs) + serious_faults(ours) + faults_of(ours) == []

    ours.get_by_role("button", name="End", exact=True).click()
    expect(theirs.get_by_role("main")).to_contain_text("The interview has ended")
    git.commit({"evaluator.py": "print(2)"})
    assert "remote: The interview has ended" in git.push(fails=True)

    theirs.get_by_role("link", name="Attach your conversation").click()
    session = logs.session("Why does the first rule win?", start=timezone.now())
    theirs.locator(".dropzone input").set_input_files(
        {"name": "a.jsonl", "mimeType": "text/plain", "buffer": session}
    )
    theirs.get_by_role("button", name="Preview").click()
    theirs.get_by_role("button", name="Share this conversation").click()
    expect(theirs.get_by_role("heading", name="Shared with the team")).to_be_visible()

    ours.get_by_role("button", name="Score the last snapshot").click()
    told = ours.locator(".told > li", has_text=TEST)
    told.get_by_role("link", name="snapshot 1").click()
    expect(ours.locator(":target")).to_contain_text("AssertionError")
    assert serious_faults(ours) + faults_of(ours) == []
    for row in ours.locator(".rubric-row").all():
        row.get_by_role("radio").last.check()
    ours.get_by_role("button", name="Submit", exact=True).click()
    wait_until(lambda: assignment.scorecards.filter(state="submitted").exists())

    debrief = visit(site + reverse("debrief", args=[assignment.candidate_id]), manager)
    expect(debrief.get_by_role("article")).to_contain_text("We witnessed 1 test go from red to green.")
    expect(debrief.get_by_role("article")).to_contain_text("Ran the test first")
    expect(debrief.get_by_role("article")).to_contain_text("Claude Code: 1 prompt")
    assert len(re.findall(rb"/Type /Page\b", debrief.pdf())) == 1

    links.revoke(assignment.candidate, by=manager)
    assert "remote: This link no longer works" in git.push(fails=True)
    log = (tmp_path / "server.log").read_text()
    assert ("/c/[hidden]" in log, link.split("/")[-2] in log) == (True, False)


def test_a_folder_is_sent_at_once_in_the_room_and_waits_for_submit_in_a_take_home(visit, manager, tmp_path):
    for path in ("split.py", "notes/plan.md", "node_modules/left/out.js"):
        (file := tmp_path / "work" / path).parent.mkdir(parents=True, exist_ok=True)
        file.write_text(f"# {path}\nprint(1)\n")
    visitor = Visitor(factories.cycle("flag-engine")).start()
    page = visit(visitor.exercise)
    page.get_by_label("Choose a folder").set_input_files(tmp_path / "work")
    expect(page.locator("[data-chosen]")).to_have_text("work.zip")
    assert visitor.versions() == []
    page.get_by_role("button", name="Submit").click()
    expect(page.get_by_role("list", name="Files").locator("code")).to_have_text(["notes/plan.md", "split.py"])

    visit(reverse("interview", args=[visitor.assignment.pk]), manager).get_by_text("Start the clock").click()
    wait_until(lambda: visitor.now().is_live)
    page.goto(visitor.exercise)
    zone = page.locator(".dropzone")
    zone.scroll_into_view_if_needed()
    box, devtools = zone.bounding_box(), page.context.new_cdp_session(page)
    dragged = {"items": [], "files": [str(tmp_path / "work")], "dragOperationsMask": 1}
    for step in ("dragEnter", "dragOver", "drop"):
        devtools.send(
            "Input.dispatchDragEvent", {"type": step, "x": box["x"] + 20, "y": box["y"] + 20, "data": dragged}
        )
    expect(page.locator("#outcome")).to_contain_text("Received as snapshot 1.")
    expect(page.locator("#snapshots li")).to_have_count(1)
    assert len({each.sha256 for each in visitor.assignment.submissions.all()}) == 1
