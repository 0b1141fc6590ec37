import pytest

from flagpanel.domain import cycles, decisions, privacy
from flagpanel.domain.guards import NotAllowed
from flagpanel.domain.submissions import from_staff
from flagpanel.models import Exercise
from flagpanel.queries import returning
from tests.support import factories
from tests.support.pages import Page
from tests.support.scenes import at, draft_cycle
from tests.support.scoring import score, submitted
from tests.support.visitor import Visitor, text_of

NAME, EMAIL = "Ada Again", "ada@example.com"
WHO = {"name": NAME, "email": EMAIL, "acknowledged": False}


def having_begun(packet, email=EMAIL, **fields):
    return Visitor(factories.cycle(packet, name="Last spring", **fields), name=NAME, email=email).start()


def test_managers_alone_see_the_earlier_result(client, manager, interviewer):
    earlier = having_begun("flag-review", scorers_needed=1)
    factories.submission(earlier.now())
    score(earlier.assignment, manager, 3)
    decisions.decide(earlier.candidate, "decline", "Not yet.", by=manager)
    cycle = factories.cycle("retry-gate", panel=[interviewer])
    again = factories.candidate(cycle, "Ada Married", EMAIL.upper())

    client.force_login(manager)
    shown = text_of(client.get(at("candidate", again))).partition("They also applied to")[2]
    assert all(word in shown for word in ("Last spring", "Decline", "3", "Fail"))
    assert returning.other_applications(interviewer, again) == []
    assert returning.other_applications(factories.user(role="recruiter"), again) == []


def test_a_manager_scores_before_seeing_it(manager):
    earlier = having_begun("retry-gate").candidate
    assignment = submitted(factories.cycle(panel=[manager], scorers_needed=1))
    (again := assignment.candidate).email = EMAIL
    again.save()
    assert returning.other_applications(manager, again) == []
    score(assignment, manager, 8)
    assert [row.candidate for row in returning.other_applications(manager, again)] == [earlier]


@pytest.mark.parametrize("why", ["erased", "a namesake", "in the demo"])
def test_who_is_not_recognised(manager, why):
    email = "another@example.com" if why == "a namesake" else EMAIL
    earlier = having_begun("flag-review", email, is_demo=why == "in the demo").candidate
    if why == "erased":
        privacy.erase_candidate(earlier, by=manager)
    again = factories.candidate(factories.cycle(), NAME, EMAIL)
    assert (returning.other_applications(manager, again), again.assignments.count()) == ([], 1)


@pytest.mark.slow
def test_those_who_return_share_a_variant_that_is_new_to_them(manager):
    first = having_begun("flag-engine")
    Visitor(first.candidate.cycle, email="bo@example.com")  # has yet to open it, but may
    cycle = factories.cycle("flag-engine")
    usual = cycle.exercises.get()
    ada, bo, newcomer = (Visitor(cycle, email=each) for each in (EMAIL, "bo@example.com", "new@example.com"))
    assert (newcomer.now().exercise, bo.now().exercise) == (usual, ada.now().exercise)
    assert ada.start().get("handout/flags.json").getvalue() != first.get("handout/flags.json").getvalue()

    assert (
        from_staff.assignment_for(usual, **WHO | {"name": ada.candidate.name}, by=manager) == ada.assignment
    )
    with pytest.raises(NotAllowed, match="instead"):  # it would be graded on the wrong data
        from_staff.assignment_for(usual, **WHO | {"name": ada.candidate.name}, is_done=True, by=manager)

    third = draft_cycle(manager, "flag-engine")
    once_more = factories.assignment(third, email=EMAIL)
    cycles.begin_opening(third, by=manager)
    once_more.refresh_from_db()
    assert len({each.exercise.version for each in (first.now(), ada.now(), once_more)}) == 3


def test_an_exercise_with_no_variants_is_left_out_until_a_manager_gives_it(client, manager):
    having_begun("flag-review")
    cycle = factories.cycle("flag-review", "retry-gate")
    review, gate = cycle.exercises.all()
    client.force_login(recruiter := factories.user(role="recruiter"))
    Page.open(client, at("add-candidates", cycle)).press("Add", name=NAME, email=EMAIL)
    assert "Ada Again had an exercise there" in text_of(client.get(at("invitations", cycle)))
    again = cycle.candidates.get()
    with pytest.raises(NotAllowed, match="another cycle"):
        from_staff.assignment_for(review, **WHO, by=manager)
    for user, expected in [(recruiter, [gate]), (manager, [review, gate])]:
        client.force_login(user)
        Page.open(client, at("candidate-link", again)).press("Save", exercises=[review.pk, gate.pk])
        assert list(Exercise.objects.filter(assignments__candidate=again)) == expected


def test_an_exercise_that_they_never_opened_is_given_again(db):
    Visitor(factories.cycle(), email=EMAIL)
    assert factories.candidate(factories.cycle(), email=EMAIL).assignments.count() == 1


def test_a_corrected_email_is_recognised_too(client, manager):
    having_begun("flag-review")
    again = factories.candidate(factories.cycle(), NAME, "mistyped@example.com")
    client.force_login(manager)
    Page.open(client, at("candidate-link", again)).press("Save", email=EMAIL)
    assert not again.assignments.exists()
