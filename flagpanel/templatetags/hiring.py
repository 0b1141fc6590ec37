"""Pieces of the manager's pages."""

from dataclasses import dataclass

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from flagpanel import access
from flagpanel.domain.interviews import signs_seen
from flagpanel.domain.results import Result
from flagpanel.domain.sources import secrets_of
from flagpanel.models import Comment, Observation
from flagpanel.templatetags.ui import badge, with_code
from flagpanel.views import evidence
from grading import rubric
from grading.checks import Check, Status
from grading.diagnosis.evidence import Blame, Cluster
from grading.packet import Sign
from grading.report import Report

register = template.Library()

TOTAL = '<span class="total {0}" role="img" title="{1}" aria-label="{1}">{2}</span>'
WIDEST_LEAN, LEAN_AXIS = 3, 60


@dataclass
class Highlights:
    """The few findings that a manager sets beside another candidate's."""

    report: Report
    clusters: list[Cluster]
    restarts: list[Check]
    narration: Check | None

    @property
    def failures(self) -> list[Check]:
        return [check for check in self.report.checks if check.status == Status.FAIL]


@register.simple_tag(takes_context=True)
def highlights(context: template.RequestContext, result: Result | None) -> Highlights | None:
    run = result.assignment.run if result else None
    report = evidence.report_for(context["user"], run) if run else None
    if not run or not report:
        return None
    service = run.version.packet.spec.service
    restarts = {script.id for script in service.checks if script.restarts} if service else set()
    clusters = report.oracle.clusters if report.oracle else []
    return Highlights(
        report,
        [cluster for cluster in clusters if cluster.blame != Blame.STALE_ORACLE],
        [check for check in report.checks if check.id in restarts and not check.advisory],
        report.check("narration-own-reasons") or report.check("narration-present"),
    )


@dataclass
class Observed:
    """What staff wrote down outside their scorecards: in the live interview, and on lines of the work."""

    signs: dict[str, Sign]  # the packet's, by id
    signs_seen: list[tuple[Sign, int]]
    log: list[Observation]
    comments: list[Comment]

    @property
    def notes(self) -> list[Observation]:
        return [each for each in self.log if each.text]


@register.simple_tag(takes_context=True)
def observed(context: template.RequestContext, result: Result) -> Observed:
    user, assignment, live = context["user"], result.assignment, result.exercise.spec.live
    comments = access.comments_on(user, assignment).select_related("submission")
    comments = comments.order_by("-submission", "path", "line", "pk")
    for comment in comments:  # it may quote the line
        comment.text = secrets_of(comment.submission.files.name).mask(comment.text)
    signs = {sign.id: sign for sign in live.signs} if live else {}
    log = list(access.observations(user, assignment))
    return Observed(signs, signs_seen(live, log), log, list(comments))


@register.simple_tag
def totals(result: Result) -> SafeString:
    """Each scorer's own total, and a gap for each that is still to come."""
    given = (
        (card.outcome, f"{card.scorer}: {card.total}, {card.outcome}", card.total) for card in result.cards
    )
    pending = (("pending", f"Waiting for {scorer}", "…") for scorer in result.awaited)
    return format_html_join("", TOTAL, [*given, *pending])


@register.simple_tag
def outcome(result: Result) -> SafeString | str:
    standing = result.standing
    if result.withheld:
        return badge("withheld", "Hidden until you score")
    if standing and standing.agreement == standing.Agreement.DISPUTED:
        return badge("disputed")
    if standing and result.outcome and standing.dissent:
        split = f"{standing.get_outcome_display()}, {standing.majority} to {standing.dissent}"
        return badge("settled", split, "warn")
    if standing and result.outcome and standing.is_far_apart:
        return format_html("{} {}", badge(result.outcome), badge("far-apart", "Totals far apart", "warn"))
    if result.outcome:
        return badge(result.outcome)
    return "" if result.cards or result.awaited else badge("unscored", "Not scored")


@register.filter
def points_on(result: Result, row: rubric.Row) -> list[int | None]:
    return [card.marks.get(row.id) for card in result.cards]


@register.filter
def differ(points: list[int | None]) -> bool:
    return len(set(points)) > 1


@register.filter
def misses(result: Result) -> list[tuple[rubric.Miss, list[str]]]:
    """Each miss that anyone marked, with who marked it. Those of process weigh most, so they come first."""
    marked = [
        (miss, [card.scorer.name for card in result.cards if miss.id in card.misses])
        for miss in sorted(result.exercise.spec.rubric.misses, key=lambda miss: miss.kind != "process")
    ]
    return [(miss, scorers) for miss, scorers in marked if scorers]


@register.filter
def questions(result: Result) -> str:
    return " ".join(dict.fromkeys(card.questions for card in result.cards if card.questions))


@register.filter
def quotation(passage: str) -> SafeString:
    return with_code(passage.lstrip("# "))


@register.simple_tag
def lean(points: float) -> SafeString:
    """A bar to the left of the middle for strict, and to the right for lenient."""
    length = round(min(abs(points), WIDEST_LEAN) / WIDEST_LEAN * LEAN_AXIS)
    return format_html(
        '<svg class="lean" viewBox="0 0 120 14" aria-hidden="true">'
        '<rect x="{}" y="3" width="{}" height="8" rx="2"/><path d="M60 0v14"/></svg>',
        LEAN_AXIS - length if points < 0 else LEAN_AXIS,
        length,
    )


@register.simple_tag
def row_marks(result: Result, row: rubric.Row) -> SafeString:
    points = points_on(result, row)
    joined = " · ".join(map(str, points))
    return format_html('<span class="{}">{}</span>', "differs" if differ(points) else "alike", joined)
