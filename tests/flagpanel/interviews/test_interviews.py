from datetime import timedelta

import msgspec
import pytest
from django.core.files.base import ContentFile
from django.db.models import F
from django.urls import reverse

from flagpanel.domain import guards, interviews, links, rooms, runs, submissions
from flagpanel.domain.scoring import add_comment
from flagpanel.models import Assignment, Interview, Observation, Run
from grading.code.setup import Setup
from grading.report import FORMAT, Report, Verdict
from grading.report.checks import Check, Status
from tests.support import factories, scoring
from tests.support.review import signed_in, unzipped


@pytest.fixture
def assignment(interviewer):
    cycle = factories.cycle("flag-engine", panel=[factories.user(), interviewer], scorers_needed=1)
    return factories.assignment(cycle)


@pytest.fixture
def post(assignment, interviewer):
    def send(route, user=interviewer, **fields):
        return signed_in(user).post(reverse(route, args=[assignment.pk]), fields, follow=True)

    send("interview-clock", action="start")
    return send


def let_pass(minutes):
    Interview.objects.update(running_since=F("running_since") - timedelta(minutes=minutes))


def minutes_of(elapsed):
    return elapsed // timedelta(minutes=1)


def test_an_interview_can_begin_with_someone_new(assignment, interviewer):
    posted = {"exercise": assignment.exercise_id, "name": "Walk In"}
    response = signed_in(interviewer).post(reverse("interviews"), posted)
    assert response.url == reverse("interview", args=[Assignment.objects.get(candidate__name="Walk In").pk])


def test_an_exercise_with_no_stages_has_no_interview(interviewer):
    assignment = factories.assignment(factories.cycle(panel=[interviewer]))
    assert signed_in(interviewer).get(reverse("interview", args=[assignment.pk])).status_code == 404


def test_observations_are_stamped_by_a_clock_that_stands_still_in_a_pause(post):
    let_pass(10)
    post("interview-clock", action="start")  # a double click
    post("interview-clock", action="pause")
    post("observe", sign="leads")
    post("interview-clock", action="start")
    let_pass(5)
    post("observe", text="Found the hash")
    assert [minutes_of(each.at) for each in Observation.objects.all()] == [10, 15]


def test_each_interviewer_sees_and_takes_back_only_their_own(post, assignment, interviewer):
    colleague = assignment.exercise.cycle.panel.exclude(pk=interviewer.pk).get()
    post("observe", text="Planted note")
    assert "Planted note" not in post("observe", colleague, sign="leads").text
    remove = reverse("remove-observation", args=[assignment.pk, Observation.objects.first().pk])
    signed_in(colleague).post(remove)
    assert Observation.objects.count() == 2
    signed_in(interviewer).post(remove)
    assert Observation.objects.get().author == colleague


def test_bad_input_gets_a_sentence(post):
    assert post("observe", sign="made-up").status_code == 422
    assert post("take-snapshot", file=ContentFile(b"PK\x05\x06" + bytes(18), "empty.zip")).status_code == 422


def test_the_poll_is_quiet_until_a_snapshot_is_graded_or_the_clock_changes(
    post, assignment, interviewer, drain
):
    shown = post("take-snapshot", file=submissions.sample_upload(assignment.exercise, "first-match-wins"))

    def poll():
        query = {"seen": shown.context["seen"]}
        return signed_in(interviewer).get(reverse("interview-chart", args=[assignment.pk]), query)

    assert poll().status_code == 204
    drain()
    assert "first-match-wins" in poll().text
    post("interview-clock", action="pause")
    assert ("Resume" in poll().text, "HX-Refresh" in poll()) == (True, False)


def test_whoever_sat_in_scores_the_last_snapshot_and_the_rest_see_their_notes_after(
    post, assignment, interviewer, manager
):
    post("observe", text="Planted note")
    for code in (b"x = 1", b"x = 2"):
        post("take-snapshot", file=ContentFile(code, "flags.py"))
    assert not assignment.scorecards.exists()
    post("interview-clock", action="score")
    post("interview-clock", action="score")  # a double click
    answer = assignment.submissions.get(purpose="answer")
    assert answer.sha256 == Interview.objects.get().snapshots.last().submission.sha256
    assert assignment.scorecards.get().scorer == interviewer

    signed_in(manager).post(reverse("volunteer", args=[answer.pk]))
    assert "Planted note" not in signed_in(manager).get(answer.get_absolute_url()).text
    scoring.score(assignment, manager, 8)
    assert "Planted note" in signed_in(manager).get(answer.get_absolute_url()).text


def test_a_failure_of_ours_is_not_charted_as_work_that_did_not_run(manager):
    interview = interviews.start(factories.assignment(factories.cycle("flag-engine")), by=manager)
    interviews.take_snapshot(interview, ContentFile(b"print(1)", "app.py"), by=manager)
    checks = [Check("starts", Status.INCONCLUSIVE, "The sandbox broke.")]
    report = Report(
        format=FORMAT, packet="flag-engine", verdict=Verdict.ERROR, summary="Ours.", checks=checks
    )
    Run.objects.update(state="finished", verdict="error", report_json=msgspec.to_builtins(report))
    page = signed_in(manager).get(interview.get_absolute_url()).text
    assert ("Our error" in page, "Did not run" in page) == (True, False)


def snapshot(post, code=b"x = 1"):
    post("take-snapshot", file=ContentFile(code, "flags.py"))
    return Interview.objects.get().snapshots.last().submission


def counted(assignment):
    assignment.refresh_from_db()
    return assignment.submission


def test_an_upload_after_the_last_snapshot_is_what_gets_scored(post, assignment):
    snapshot(post)
    seen = guards.fingerprint(interviews.work_state(Interview.objects.get()))
    newer = factories.submission(assignment, text="x = 2", name="flags.py")
    refused = post("interview-clock", action="score", seen=seen).text
    assert "The work to score changed" in refused
    assert "Score uploaded version 1" in refused
    assert Interview.objects.get().ended_at is None
    post("interview-clock", action="score")
    assert (counted(assignment), Interview.objects.get().clock_state) == (newer, "ended")


def test_an_old_page_cannot_resume_an_interview_that_has_ended(post):
    seen = guards.fingerprint(post("interview-clock", action="pause").context["clock_state"])
    post("interview-clock", action="end")
    assert "The clock changed" in post("interview-clock", action="start", seen=seen).text
    assert Interview.objects.get().clock_state == "ended"


def test_the_link_cannot_replace_the_work_once_it_is_scored(post, assignment, client):
    rooms.join(assignment)
    scored = snapshot(post)
    post("interview-clock", action="score")
    address = f"{links.create(assignment.candidate)}{assignment.pk}/"
    sent = client.post(f"{address}upload/", {"file": ContentFile(b"x = 2", "flags.py")}, follow=True)
    assert "can no longer be replaced" in sent.text
    assert counted(assignment).sha256 == scored.sha256
    assert "nothing more to send" in client.get(address, follow=True).text


def test_a_scored_snapshot_keeps_its_set_up_and_comments(post, assignment, interviewer):
    taken = snapshot(post)
    runs.regrade(taken, by=interviewer, setup=Setup(entry="flags.py"))
    comment = add_comment(taken, "flags.py", 1, "Planted comment", by=interviewer)
    post("interview-clock", action="score")
    answer, client = counted(assignment), signed_in(interviewer)
    assert answer.latest_run().setup == Setup(entry="flags.py")
    assert "Planted comment" in client.get(reverse("files", args=[answer.pk])).text
    client.post(reverse("remove-comment", args=[answer.pk, comment.pk]))
    assert not taken.comments.exists()


def managers_pages(manager, assignment):
    def get(route):
        return signed_in(manager).get(reverse(route, args=[assignment.candidate_id]))

    return [get("candidate").text, get("debrief").text, unzipped(get("hiring-file"))["summary.html"]]


def test_notes_signs_and_comments_reach_a_manager_who_is_not_blind(post, assignment, interviewer, manager):
    post("observe", text="Planted note")
    post("observe", sign="leads")
    add_comment(snapshot(post), "flags.py", 1, "Planted comment", by=interviewer)
    planted = ["Planted note", "Planted comment", "Picks the next step unprompted"]

    def found():
        return [[each for each in planted if each in page] for page in managers_pages(manager, assignment)]

    assert found() == [planted] * 3
    post("interview-clock", action="score")
    assert found() == [planted] * 3
    signed_in(manager).post(reverse("volunteer", args=[counted(assignment).pk]))
    assert found() == [[]] * 3


def test_an_interview_with_no_snapshot_is_scored_from_the_notes(
    post, assignment, interviewer, manager, drain
):
    def pipeline():
        return signed_in(manager).get(reverse("pipeline", args=[assignment.exercise.cycle_id]))

    post("observe", text="Planted note")
    post("interview-clock", action="end")
    assert "Interview ended" in pipeline().text
    for _ in range(2):
        post("interview-clock", action="score")
    drain()
    page = signed_in(interviewer).get(assignment.submissions.get().get_absolute_url()).text
    assert ("No work was saved" in page, "Planted note" in page, "Your scorecard" in page) == (True,) * 3
    scoring.score(assignment, interviewer, 3)
    assert pipeline().context["rows"][0].stage.slug == "ready-to-decide"
    assert all("Planted note" in page for page in managers_pages(manager, assignment))
