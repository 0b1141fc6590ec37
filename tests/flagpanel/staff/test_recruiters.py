from datetime import timedelta
from urllib.parse import urljoin

import pytest
from django.core.exceptions import PermissionDenied
from django.db import transaction

from flagpanel.domain import accounts, candidates, cycles, decisions, interviews, links, privacy, staff
from flagpanel.domain.guards import NotAllowed
from flagpanel.domain.scoring import panel
from flagpanel.domain.submissions import clock
from flagpanel.models import Assignment, Run
from tests.support import factories
from tests.support.pages import Page
from tests.support.scenes import at
from tests.support.scoring import score, scored, submitted
from tests.support.visitor import text_of


@pytest.fixture
def recruiter(client, db):
    client.force_login(user := factories.user(role="recruiter", name="Rhea Recruiter"))
    return user


def test_a_recruiter_adds_invites_reminds_and_gives_time(client, recruiter, settings):
    settings.EMAIL_URL = "memorymail://"
    cycle = factories.cycle(hide_names=True, deadline_days=5)
    assert client.get("/").url == at("cycles")
    Page.open(client, at("add-candidates", cycle)).press("Add", name="Ada Example", email="ada@example.com")
    candidate = cycle.candidates.get()
    for button in ("Email an invitation", "Remind"):
        links.create(candidate)
        Page.open(client, at("candidate-link", candidate)).press(button)
    page = Page.open(client, f"{at('extra-time', cycle)}?candidate={candidate.pk}")
    assert "Ada Example" in page.response.text
    page.press("Give extra time", days=2)
    assignment = candidate.assignments.get()
    assert assignment.deadline - assignment.given_at == timedelta(days=7)
    assert [each.kind for each in candidate.mails.order_by("pk")] == ["invitation", "reminder", "new-times"]


def test_the_domain_itself_refuses_what_is_not_the_roles(recruiter, interviewer):
    candidate = factories.candidate(factories.cycle())
    refused = [
        lambda: decisions.decide(candidate, "advance", "Why.", by=recruiter),
        lambda: decisions.release_feedback(candidate, "Thanks.", by=recruiter),
        lambda: privacy.erase_candidate(candidate, by=recruiter),
        lambda: candidates.withdraw(candidate, by=recruiter),
        lambda: cycles.close(candidate.cycle, by=recruiter),
        lambda: staff.change_role(recruiter, "manager", by=recruiter),
        lambda: staff.issue_link(interviewer, by=recruiter),
        lambda: accounts.correct(interviewer, "A", "a@example.com", by=recruiter),
        lambda: links.issue(candidate, by=interviewer),
        lambda: clock.extend(candidate.assignments.all(), days=1, by=interviewer),
    ]
    for attempt in refused:
        with pytest.raises(PermissionDenied):
            attempt()


def test_a_recruiter_cannot_give_a_later_step(recruiter):
    cycle = factories.cycle("flag-review", "retry-gate")
    cycle.exercises.filter(version__name="retry-gate").update(step=2)
    with pytest.raises(NotAllowed, match="manager advances"):
        candidates.add(cycle, "A", by=recruiter, exercises=cycle.exercises.all())
    with pytest.raises(NotAllowed, match="manager advances"):
        candidates.correct(factories.candidate(cycle), "A", "", cycle.exercises.all(), by=recruiter)


def test_a_recruiter_gets_no_way_into_released_feedback(client, recruiter, manager):
    candidate = factories.candidate(factories.cycle())
    decisions.release_feedback(candidate, "Your review missed the point.", by=manager)
    for action in ("copy", "invite", "reissue"):
        answer = client.post(
            at("act-on-candidates", candidate.cycle),
            {"action": action, "candidate": candidate.pk},
            follow=True,
        )
        assert "only a manager can copy it" in answer.text
    assert not candidate.links.exists()
    answer = Page.open(client, at("candidate-link", candidate)).press("Save", email=recruiter.email)
    assert "only a manager can copy it" in answer.text


def test_a_scorer_who_becomes_a_recruiter_is_never_asked_again(client, manager, interviewer):
    cycle = factories.cycle(panel=[interviewer], scorers_needed=1)
    done, owed, live = scored(cycle, {interviewer: 8}), submitted(cycle), factories.assignment(cycle)
    interviews.start(live, by=interviewer)
    cycle.panel.add(other := factories.user())
    staff.change_role(interviewer, "recruiter", by=manager)
    factories.submission(live)
    factories.submission(done, text=f"{factories.REVIEW} Another version.")
    asked = [each.scorecards.get(state="draft").scorer for each in (done, owed, live)]
    assert (asked, cycle.panel.get()) == ([other] * 3, other)
    with pytest.raises(NotAllowed, match="does not score"):
        panel.ask(owed, interviewer, by=manager)

    client.force_login(manager)
    offered = Page.open(client, at("cycle-settings", cycle)).html.xpath("//*[@name='panel']/@value")
    assert set(map(int, offered)) == {manager.pk, other.pk}
    client.force_login(interviewer)
    assert client.get(done.submission.get_absolute_url()).status_code == 404


def seen_by_the_recruiter(client, manager, scorers, totals, verdict, call):
    """The text of each page that links lead to, with one candidate scored and decided in this way."""
    with transaction.atomic():
        cycle = factories.cycle(panel=scorers)
        assignment = submitted(cycle, "Ada Example")
        assignment.candidate.email = "ada@example.com"
        assignment.candidate.save()
        Run.objects.update(state="finished", verdict=verdict, summary=f"It is a {verdict}.")
        Assignment.objects.update(run=Run.objects.get())
        for card, total in zip(list(assignment.scorecards.all()), totals, strict=False):
            score(assignment, card.scorer, total)
        if call:
            decisions.decide(assignment.candidate, call, f"We {call}.", by=manager)
        pages, waiting = {}, [at("cycles")]
        for path in waiting:
            pages[path] = Page.open(client, path)  # so no link leads to a refusal
            linked = (urljoin(path, each) for each in pages[path].html.xpath("//a/@href"))
            waiting += sorted(
                {each for each in linked if "#" not in each and each != at("status")} - {*waiting}
            )
        transaction.set_rollback(True)
    return [text_of(page.response) for page in pages.values()]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("one", "other"),
    [
        (([9, 9], "pass", None), ([2, 3], "fail", None)),
        (([9], "pass", None), ([9, 2], "partial", None)),
        (([9], "pass", None), ([], "needs-setup", None)),
        (([9, 9], "pass", "advance"), ([2, 3], "fail", "decline")),
    ],
    ids=["marks", "a dispute", "work that would not start", "the decision"],
)
def test_a_recruiters_pages_read_the_same_whatever_the_result(client, recruiter, manager, one, other):
    scorers = [factories.user() for _ in range(3)]
    first, second = (seen_by_the_recruiter(client, manager, scorers, *each) for each in (one, other))
    assert any("Who we are waiting for" in text and "Ada Example" in text for text in first)
    assert first == second
