"""What an assignment's scorecards come to. Every list, page and download reads the `Standing` kept here.

Only marks for the version that counts are in it. Totals are never averaged: the outcome is the one that
most scorers gave.
"""

from collections import Counter
from collections.abc import Sequence

from django.db import transaction

from flagpanel.domain import audit, panel
from flagpanel.domain.locks import lock
from flagpanel.models import Assignment, Scorecard, Standing

Agreement, State = Standing.Agreement, Scorecard.State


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
    standing.is_contested = not outcome or (standing.is_far_apart and len(cards) < panel.FEWEST_FOR_MAJORITY)
    return standing


@transaction.atomic
def reconsider(assignment: Assignment) -> None:
    """Call in the transaction that submits, reopens or sets aside one of the assignment's scorecards."""
    # The lock puts two scorers who submit at once in order, so that the second sees both cards.
    lock(assignment)
    _store_standing(assignment)
    panel.untouched(assignment.scorecards.all()).exclude(pk__in=assignment.scorecards.awaited()).delete()
    panel.assign_scorers(assignment)


def follow_version(assignment: Assignment) -> None:
    """Call under the lock once the version that counts is set. No mark is lost.

    Marks for other work are superseded and their scorers asked again. Marks for this work count again.
    """
    assert assignment.submission
    same_work = assignment.submissions.filter(sha256=assignment.submission.sha256)
    cards = assignment.scorecards
    outdated = cards.filter(state=State.SUBMITTED).exclude(submission__in=same_work)
    if superseded := outdated.update(state=State.SUPERSEDED):
        panel.untouched(cards.filter(breaks_tie=True)).delete()
        summary = f"Set aside the marks for {assignment.exercise}, as another version now counts."
        audit.record("scorecard.superseded", summary, about=assignment.candidate)
    returning = list(cards.filter(state=State.SUPERSEDED, submission__in=same_work).order_by("pk"))
    for card in returning:
        _restore(card)
    cards.current().filter(submission__in=same_work).update(submission=assignment.submission)
    if superseded or returning:
        _store_standing(assignment)
        panel.release_surplus(assignment)
    panel.assign_scorers(assignment)


def _restore(card: Scorecard) -> None:
    """Puts it in place of the draft that its scorer has begun since, unless they have stepped aside."""
    since = card.assignment.scorecards.current().filter(scorer=card.scorer_id)
    if since.exclude(state=State.DRAFT).exists():
        return
    panel.untouched(since).delete()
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
