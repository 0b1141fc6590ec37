import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from flagpanel.domain import decisions
from flagpanel.models import Candidate, Submission
from tests.support import factories
from tests.support.api import Program
from tests.support.scoring import score, scored, submitted

NAME = "Zebulon Planted"


def review(text=factories.REVIEW):
    return SimpleUploadedFile("review.md", text.encode())


def test_from_an_upload_to_its_report_a_decision_and_erasure(drain, manager, interviewer):
    assignment = factories.assignment(factories.cycle(panel=[interviewer], scorers_needed=1))
    program, about = Program(manager), f"/candidates/{assignment.candidate_id}"
    path = f"/exercises/{assignment.exercise_id}/submissions"
    sent, again = (
        program.upload(path, candidate_id=assignment.candidate_id, file=review()) for _ in range(2)
    )
    assert (sent.status_code, sent.json()["verdict"], again.json()) == (201, None, sent.json())
    report = f"/submissions/{sent.json()['id']}/report"
    assert program.get(report).status_code == 409

    drain()
    assert program.get(report).json()["verdict"] == "needs-reading"
    assert program.get(about).json()["assignments"][0]["verdict"] == "needs-reading"
    assert [each["verdict"] for each in program.get("/submissions").json()["items"]] == ["needs-reading"]

    score(assignment, interviewer, 9)
    assert program.get(about).json()["stage"] == "ready-to-decide"
    made = [program.post(f"{about}/decisions", call="advance", reason="Good.").json() for _ in range(2)]
    outcome = program.get(f"{about}/outcome").json()
    [result] = outcome["results"]
    assert (result["outcome"], [card["total"] for card in result["scorecards"]]) == ("pass", [9])
    assert outcome["decisions"] == made[:1] == made[1:]

    assert [program.delete(about).status_code for _ in range(2)] == [204, 404]
    assert not Submission.objects.exists()


def test_a_hidden_name_stays_hidden(drain, interviewer):
    assignment = factories.assignment(factories.cycle(panel=[interviewer], hide_names=True), name=NAME)
    submission = factories.submission(assignment, text=f"{factories.REVIEW} I, {NAME}, would reject it.")
    drain()
    program = Program(interviewer)
    paths = ["/submissions", f"/submissions/{submission.pk}", f"/submissions/{submission.pk}/report"]
    assert [NAME in program.get(path).text for path in paths] == [False] * 3
    assert [NAME in Program(factories.user(role="manager")).get(path).text for path in paths] == [True] * 3
    by_id = {"candidate_id": assignment.candidate_id, "file": review("Something else.")}
    assert program.upload(f"/exercises/{assignment.exercise_id}/submissions", **by_id).status_code == 403


def test_marks_and_the_decision_are_withheld_until_ones_own_scorecard_is_in(manager, interviewer):
    colleague = factories.user()
    assignment = submitted(factories.cycle(panel=[manager, interviewer, colleague], scorers_needed=3))
    score(assignment, colleague, 3)
    decisions.decide(assignment.candidate, "decline", "Too thin.", by=factories.user(role="manager"))
    blind, about = Program(manager), f"/candidates/{assignment.candidate_id}"
    cards = f"/submissions/{assignment.submission_id}/scorecards"

    outcome = blind.get(f"{about}/outcome").json()
    [result] = outcome["results"]
    assert (result["withheld"], result["agreement"], result["scorecards"]) == (True, None, [])
    assert outcome["decisions"] == []
    assert [Program(each).get(cards).json()["count"] for each in (manager, interviewer, colleague)] == [
        0,
        0,
        1,
    ]
    assert blind.post(f"{about}/decisions", call="hold", reason="Not sure.").status_code == 409

    score(assignment, manager, 4)
    assert blind.get(cards).json()["count"] == 2
    assert blind.get(f"{about}/outcome").json()["decisions"][0]["call"] == "decline"


def test_a_recruiter_sees_stages_and_no_verdict_or_dispute(drain, manager, interviewer):
    assignment = scored(factories.cycle(), {interviewer: 9, factories.user(): 2})
    drain()
    path, recruiter = f"/candidates/{assignment.candidate_id}", Program(factories.user(role="recruiter"))
    assert Program(manager).get(path).json()["stage"] == "disputed"
    seen = recruiter.get(path).json()
    [work] = seen["assignments"]
    assert seen["stage"] != "disputed"
    assert (bool(work["submitted_at"]), work["verdict"], work["submission_id"]) == (True, None, None)
    disputed = recruiter.get(f"/cycles/{assignment.exercise.cycle_id}/candidates", stage="disputed")
    assert disputed.json()["count"] == recruiter.get("/submissions").json()["count"] == 0


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"name": "New Person"}, "Choose a file"),
        ({"file": ("review.md", b"Reject.")}, "name: "),
        ({"name": "New Person", "file": ("work.zip", b"PK\x03\x04 cut short")}, "damaged"),
        ({"name": "New Person", "link": "not a link"}, "link"),
    ],
)
def test_a_refused_upload_says_why_and_leaves_no_candidate(manager, fields, words):
    path = f"/exercises/{factories.cycle().exercises.get().pk}/submissions"
    file = {"file": SimpleUploadedFile(*fields["file"])} if "file" in fields else {}
    answer = Program(manager).upload(path, **fields | file)
    assert (answer.status_code, Candidate.objects.count()) == (422, 0)
    assert words in answer.json()["detail"]


def test_a_link_is_fetched_and_can_be_followed_but_not_for_the_demo(git_host, drain, manager):
    link = git_host.push("someone/work", {"review.md": factories.REVIEW})
    real, demo = factories.cycle(), factories.cycle(is_demo=True)
    program, guest = Program(manager), Program(factories.user(role="manager", is_demo=True))
    refused = guest.upload(f"/exercises/{demo.exercises.get().pk}/submissions", name="A B", link=link)
    queued = program.upload(f"/exercises/{real.exercises.get().pk}/submissions", name="A B", link=link)
    assert (refused.status_code, queued.status_code) == (403, 202)
    drain()
    assert (
        program.get(f"/fetches/{queued.json()['id']}").json()["submission_id"] == Submission.objects.get().pk
    )


def test_a_body_that_is_broken_or_huge_gets_a_sentence(manager):
    client, path = Program(manager).client, f"/api/v1/cycles/{factories.cycle().pk}/candidates"
    bodies = ["{", "[" * 100_000, " " * 3_000_000]
    answers = [client.post(path, body, content_type="application/json") for body in bodies]
    assert [(each.status_code, list(each.json())) for each in answers] == [
        (400, ["detail"]),
        (400, ["detail"]),
        (413, ["detail"]),
    ]


def test_the_list_of_candidates_takes_as_many_queries_for_five_as_for_one(manager, interviewer):
    cycle, program = factories.cycle(panel=[interviewer]), Program(manager)
    program.get("/me")
    counts = []
    for more in (1, 4):
        for _ in range(more):
            scored(cycle, {interviewer: 5})
        program.get(f"/cycles/{cycle.pk}/candidates")
        with CaptureQueriesContext(connection) as queries:
            program.get(f"/cycles/{cycle.pk}/candidates")
            program.get("/submissions")
        counts.append(len(queries))
    assert counts[0] == counts[1]
