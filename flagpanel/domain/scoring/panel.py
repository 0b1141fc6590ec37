"""Who scores an assignment, and the `Standing` that their scorecards add up to.

Only marks for the version that counts are in a standing. Totals are never averaged: the outcome is the one
that most scorers gave.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence
from zlib import crc32

from django.db import transaction
from django.db.models import Count, F, Q, QuerySet

from flagpanel import access
from flagpanel.domain import audit, guards
from flagpanel.domain.guards import NotAllowed, lock
from flagpanel.domain.webhooks import events
from flagpanel.models import Assignment, Cycle, Scorecard, Standing, User

ASKED = [Scorecard.State.DRAFT, Scorecard.State.SUBMITTED]
FEWEST_FOR_MAJORITY = 3

Agreement, State = Standing.Agreement, Scorecard.State


@transaction.atomic
def assign_scorers(assignment: Assignment) -> None:
    """Asks those who owe it a scorecard, then the least loaded of the panel until there are enough."""
    lock(assignment)  # or two callers would each fill the same seat
    if assignment.candidate.withdrawn_at:
        return
    cards, needed = assignment.scorecards, assignment.exercise.scorers_needed
    for scorer in _involved(assignment):
        cards.create(scorer=scorer, volunteered=True)
    seats = range(cards.filter(state__in=ASKED).count(), _wanted(assignment))
    for seat, scorer in zip(seats, _free_for(assignment) if seats else [], strict=False):
        cards.create(scorer=scorer, breaks_tie=seat >= needed)


def _involved(assignment: Assignment) -> QuerySet[User]:
    """Whoever sat in on its interview or scored another version of it, and has no scorecard for this one."""
    cards = assignment.scorecards
    involved = Q(pk__in=User.objects.filter(interviews__assignment=assignment))
    if cards.filter(state=Scorecard.State.SUBMITTED).count() < assignment.exercise.scorers_needed:
        earlier = cards.filter(state=Scorecard.State.SUPERSEDED, breaks_tie=False)
        may_score = Q(pk__in=assignment.exercise.cycle.panel.all()) | Q(role=User.Role.MANAGER)
        involved |= Q(pk__in=earlier.values("scorer")) & may_score
    return access.scorers(User.objects.filter(involved)).exclude(pk__in=cards.current().values("scorer"))


def _wanted(assignment: Assignment) -> int:
    """How many scorers it takes: an odd number while they differ, unless the manager has decided."""
    needed = assignment.exercise.scorers_needed
    if _is_contested(assignment) and not _is_decided(assignment):
        return max(FEWEST_FOR_MAJORITY, needed if needed % 2 else needed + 1)
    return needed


def _is_decided(assignment: Assignment) -> bool:
    """The decision that advanced them to this exercise's step says nothing about it."""
    return assignment.candidate.decisions.filter(step__gte=assignment.exercise.step).exists()


def _is_contested(assignment: Assignment) -> bool:
    return Standing.objects.filter(assignment=assignment, is_contested=True).exists()


def not_asked(assignment: Assignment) -> QuerySet[User]:
    members = access.scorers(assignment.exercise.cycle.panel.all())
    return members.exclude(pk__in=assignment.scorecards.current().values("scorer"))


def untouched(cards: QuerySet[Scorecard]) -> QuerySet[Scorecard]:
    return cards.filter(state=Scorecard.State.DRAFT, submission=None)


def _free_for(assignment: Assignment) -> list[User]:
    cycle = assignment.exercise.cycle
    loads = _loads(cycle)
    has_marks = assignment.scorecards.filter(state=Scorecard.State.SUBMITTED).exists()
    # A manager may have read the marks that are in. The hash varies who is paired with whom.
    return sorted(
        not_asked(assignment),
        key=lambda user: (
            has_marks and user.is_manager,
            loads[user.pk],
            crc32(str(assignment.pk * 7919 + user.pk).encode()),
        ),
    )


def _cards_in(cycle: Cycle) -> QuerySet[Scorecard]:
    return Scorecard.objects.filter(assignment__exercise__cycle=cycle)


def _loads(cycle: Cycle) -> Counter[int]:
    asked = _cards_in(cycle).filter(state__in=ASKED)
    return Counter(dict(asked.values_list("scorer").annotate(Count("pk"))))


def state_of(assignment: Assignment) -> guards.State:
    cards = assignment.scorecards.current().order_by("pk")
    return {"the scorers": [(card.pk, card.state, card.revision > 0) for card in cards]}


@transaction.atomic
def ask(
    assignment: Assignment,
    scorer: User,
    *,
    by: User,
    instead_of: Scorecard | None = None,
    seen: str | None = None,
) -> Scorecard:
    """Adds one named scorer, or brings back one who had stepped aside, with their draft."""
    if not access.sees_work(scorer):
        raise NotAllowed(f"{scorer} is a recruiter, and so does not score.")
    lock(assignment)
    guards.require_unchanged(seen, state_of(assignment))
    if instead_of:
        _release(instead_of, by)
    cards = assignment.scorecards
    has_enough = cards.filter(state__in=ASKED).count() >= assignment.exercise.scorers_needed
    card, is_new = cards.current().get_or_create(
        assignment=assignment,
        scorer=scorer,
        defaults={"volunteered": True, "breaks_tie": has_enough and _is_contested(assignment)},
    )
    if is_new or card.state == Scorecard.State.STEPPED_ASIDE:
        card.state, card.volunteered = Scorecard.State.DRAFT, True
        card.save(update_fields=["state", "volunteered"])
        who = "Volunteered" if scorer == by else f"Asked {scorer}"
        audit.record(
            "scorer.asked", f"{who} to score {assignment.exercise}.", about=assignment.candidate, by=by
        )
    return card


def _release(card: Scorecard, by: User) -> None:
    if not _set_aside(card):
        raise NotAllowed("Only a scorecard that is still a draft can be handed over.")
    summary = f"Took {card.assignment.exercise} off the queue of {card.scorer}."
    audit.record("scorer.released", summary, about=card.assignment.candidate, by=by)


def replace(card: Scorecard) -> None:
    """Takes a draft off its scorer's queue, and asks someone else."""
    _set_aside(card)
    assign_scorers(card.assignment)


def _set_aside(card: Scorecard) -> bool:
    draft = Scorecard.objects.filter(pk=card.pk, state=Scorecard.State.DRAFT)
    return bool(draft.update(state=Scorecard.State.STEPPED_ASIDE))


@transaction.atomic
def rebalance(cycle: Cycle) -> None:
    """Call when the panel, or the number of scorers needed, has changed. No mark is lost or moved."""
    members = set(access.scorers(cycle.panel.all()).values_list("pk", flat=True))
    for card in _drafts_of_former_members(cycle, members):
        replace(card)
        if not card.submission_id:  # they never chose to step aside, so they may be asked again
            card.delete()
    for assignment in _wrongly_staffed(cycle):
        release_surplus(assignment)
        assign_scorers(assignment)
        events.scored(assignment)
    _even_out_loads(cycle, members)


def _drafts_of_former_members(cycle: Cycle, members: set[int]) -> QuerySet[Scorecard]:
    drafts = _cards_in(cycle).filter(state=Scorecard.State.DRAFT).exclude(scorer__in=members)
    # A manager needs no seat on the panel to finish a card that they took on.
    return drafts.exclude(volunteered=True, scorer__is_active=True, scorer__role=User.Role.MANAGER)


def _wrongly_staffed(cycle: Cycle) -> QuerySet[Assignment]:
    """The assignments with too few scorers, or with an untouched scorecard that may be one too many."""
    submitted = Assignment.objects.filter(exercise__cycle=cycle, submission__isnull=False)
    counted = submitted.alias(asked=Count("scorecards", filter=Q(scorecards__state__in=ASKED)))
    needed, unbegun = F("exercise__scorers_needed"), untouched(_cards_in(cycle)).values("assignment")
    return counted.filter(
        Q(asked__lt=needed) | Q(asked__gt=needed, pk__in=unbegun) | Q(standing__is_contested=True)
    )


def release_surplus(assignment: Assignment) -> None:
    """Takes back the untouched scorecards beyond those needed, except while the scorers differ."""
    cards = assignment.scorecards
    surplus = cards.filter(state__in=ASKED).count() - assignment.exercise.scorers_needed
    if surplus > 0 and not _is_contested(assignment):
        asked_again = cards.filter(state=Scorecard.State.SUPERSEDED).values("scorer")
        spare = untouched(cards.filter(Q(volunteered=False) | Q(scorer__in=asked_again))).order_by("-pk")
        cards.filter(pk__in=list(spare.values_list("pk", flat=True)[:surplus])).delete()


def _even_out_loads(cycle: Cycle, members: set[int]) -> None:
    """Moves untouched cards from the busy to the idle, until no move would make the loads more even."""
    loads = _loads(cycle)
    involved = defaultdict(set)
    for assignment_id, scorer_id in _cards_in(cycle).values_list("assignment", "scorer"):
        involved[assignment_id].add(scorer_id)
    movable = untouched(_cards_in(cycle)).filter(volunteered=False)
    moved = True
    while moved:
        moved = False
        for card in movable.order_by("-pk"):
            idlest = min(members - involved[card.assignment_id], key=loads.__getitem__, default=None)
            if idlest and loads[card.scorer_id] - loads[idlest] > 1:
                moved = bool(movable.filter(pk=card.pk).update(scorer=idlest))
                loads.update({card.scorer_id: -1, idlest: 1})
                involved[card.assignment_id] ^= {card.scorer_id, idlest}


def standing_of(assignment: Assignment, cards: Sequence[Scorecard]) -> Standing:
    [(commonest, majority)] = Counter(card.outcome for card in cards).most_common(1)
    outcome = commonest if majority > len(cards) / 2 else ""
    totals = [card.total or 0 for card in cards]
    standing = Standing(
        assignment_id=assignment.pk,
        agreement=Agreement.SETTLED if outcome else Agreement.DISPUTED,
        outcome=outcome,
        cards=len(cards),
        majority=majority,
        lowest=min(totals),
        highest=max(totals),
        sort_total=min(card.total or 0 for card in cards if outcome in ("", card.outcome)),
    )
    if majority == len(cards):
        standing.agreement = Agreement.AGREED
    standing.is_contested = not outcome or (standing.is_far_apart and len(cards) < FEWEST_FOR_MAJORITY)
    return standing


@transaction.atomic
def update_standing(assignment: Assignment) -> None:
    """Recomputes the standing and who is asked. Call in the transaction that changes a scorecard."""
    # The lock puts two scorers who submit at once in order, so that the second sees both cards.
    lock(assignment)
    _store_standing(assignment)
    untouched(assignment.scorecards.all()).exclude(pk__in=assignment.scorecards.awaited()).delete()
    assign_scorers(assignment)
    events.scored(assignment)


def follow_version(assignment: Assignment) -> None:
    """Call under the lock once the version that counts is set. No mark is lost.

    Marks for other work are superseded and their scorers asked again. Marks for this work count again.
    """
    assert assignment.submission
    same_work = assignment.submissions.filter(sha256=assignment.submission.sha256)
    cards = assignment.scorecards
    outdated = cards.filter(state=State.SUBMITTED).exclude(submission__in=same_work)
    if superseded := outdated.update(state=State.SUPERSEDED):
        untouched(cards.filter(breaks_tie=True)).delete()
        summary = f"Set aside the marks for {assignment.exercise}, as another version now counts."
        audit.record("scorecard.superseded", summary, about=assignment.candidate)
    returning = list(cards.filter(state=State.SUPERSEDED, submission__in=same_work).order_by("pk"))
    for card in returning:
        _restore(card)
    cards.current().filter(submission__in=same_work).update(submission=assignment.submission)
    if superseded or returning:
        _store_standing(assignment)
        release_surplus(assignment)
    assign_scorers(assignment)
    events.scored(assignment)


def _restore(card: Scorecard) -> None:
    """Brings back a superseded card in place of its scorer's later draft, unless they stepped aside."""
    since = card.assignment.scorecards.current().filter(scorer=card.scorer_id)
    if since.exclude(state=State.DRAFT).exists():
        return
    untouched(since).delete()
    since.update(state=State.SUPERSEDED)
    card.state = State.SUBMITTED if card.submitted_at else State.DRAFT
    card.save(update_fields=["state"])


def _store_standing(assignment: Assignment) -> None:
    stored = Standing.objects.filter(assignment=assignment)
    before = stored.values_list("agreement", flat=True).first()
    if not (cards := list(assignment.scorecards.filter(state=State.SUBMITTED))):
        stored.delete()
        return
    standing = standing_of(assignment, cards)
    standing.save()
    if standing.agreement in (before, Agreement.AGREED):
        return
    exercise, candidate, note = assignment.exercise, assignment.candidate, standing.differences
    if standing.agreement == Agreement.DISPUTED:
        audit.record("dispute.opened", f"The scorers of {exercise} disagree.", about=candidate, note=note)
    else:
        audit.record("dispute.settled", f"A majority settled {exercise}.", about=candidate, note=note)
