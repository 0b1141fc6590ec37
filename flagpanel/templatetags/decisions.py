"""Pieces of the manager's pages. The content security policy allows no inline styles, so charts are SVG."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import timedelta

from django import template
from django.utils.html import format_html, format_html_join
from django.utils.safestring import SafeString

from flagpanel.models import Exercise, Scorecard
from flagpanel.queries import observations, reports, shortlist, steps
from flagpanel.queries.results import Result
from flagpanel.templatetags.ui import badge, check_title, with_code
from grading.packet import rubric
from grading.packet.spec import Spec
from grading.stages.flags.faults import FAULTS, OPAQUE_BUCKETS
from grading.text import counted

TOTAL = '<span class="total {0}" role="img" title="{1}" aria-label="{1}">{2}</span>'
WIDEST_LEAN, LEAN_AXIS = 3, 60

HISTOGRAM_WIDTH, TALLEST, BASELINE = 440, 120, 140
STACKED = [Scorecard.Outcome.FAIL, Scorecard.Outcome.PROCEED, Scorecard.Outcome.PASS]

FLAG_CAUSES = {fault.cause: fault.title for fault in [*FAULTS, *OPAQUE_BUCKETS.values()]} | {
    # Each of these is several faults, or is none of those.
    "rule-name-order": "The rules' names decide which one wins",
    "approx-unimplemented": "`~=` is not implemented",
    "rollout-user-only-hash": "The rollout picks the same users for every flag",
    "crash-on-missing-attribute": "It crashes when a user lacks an attribute",
    "memorised-oracle": "It looks up the published answers",
}

register = template.Library()
register.filter(shortlist.mean_points)
register.simple_tag(steps.next_exercises)


@register.filter
def beside(cells: list[Result | None], exercises: list[Exercise]) -> Iterator[tuple[Exercise, Result | None]]:
    return zip(exercises, cells, strict=True)


@register.filter
def finding_title(key: str, spec: Spec) -> SafeString:
    """Words for the id of a cause, which say what is wrong, or of a check, which say what it asks."""
    titles = {sample.causes[0]: sample.title for sample in spec.samples if len(sample.causes) == 1}
    titles |= {script.id: script.claim.rstrip(".") for script in spec.service.checks} if spec.service else {}
    return with_code((spec.flags and FLAG_CAUSES.get(key)) or titles.get(key) or check_title(key, spec))


@register.filter
def span(taken: timedelta) -> str:
    hours, minutes = divmod(taken // timedelta(minutes=1), 60)
    if hours >= 48:
        return counted(round(hours / 24), "day")
    return " ".join(f"{count} {unit}" for count, unit in ((hours, "h"), (minutes, "min")) if count)


@register.simple_tag
def passed(result: Result) -> shortlist.Passed | None:
    return shortlist.passed_in(result.assignment.run) if result.assignment.run else None


@register.simple_tag
def marked(result: Result, miss: rubric.Miss) -> SafeString:
    """Whether the scorers marked the miss, and how many of them if not all."""
    if not (count := sum(miss.id in card.misses for card in result.cards)):
        return format_html('<span class="muted">{}</span>', "No")
    return badge(
        "miss", "Yes" if count == len(result.cards) else f"{count} of {len(result.cards)} say so", "warn"
    )


@register.simple_tag(takes_context=True)
def highlights(context: template.RequestContext, result: Result | None) -> reports.Highlights | None:
    run = result.assignment.run if result else None
    return reports.highlights(context["user"], run) if run else None


@register.simple_tag(takes_context=True)
def observed(context: template.RequestContext, result: Result) -> observations.Observed:
    return observations.of(context["user"], result.assignment)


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


@dataclass
class Segment:
    outcome: str
    count: int
    y: int
    height: int


@dataclass
class HistogramBar:
    total: int
    x: int
    width: int
    segments: list[Segment]

    @property
    def count(self) -> int:
        return sum(segment.count for segment in self.segments)

    @property
    def middle(self) -> int:
        return self.x + self.width // 2

    @property
    def top(self) -> int:
        return self.segments[-1].y


@register.simple_tag
def histogram(spread: list[Counter[str]]) -> list[HistogramBar]:
    """Empty where there is nothing to draw."""
    most = max(outcomes.total() for outcomes in spread)
    if not most:
        return []
    step = HISTOGRAM_WIDTH / len(spread)
    return [
        HistogramBar(
            total, round(step * (total + 0.1)), max(1, round(step * 0.8)), _stacked(outcomes, TALLEST / most)
        )
        for total, outcomes in enumerate(spread)
    ]


def _stacked(outcomes: Counter[str], scale: float) -> list[Segment]:
    segments, y = [], BASELINE
    for outcome in filter(outcomes.get, STACKED):
        height = max(2, round(outcomes[outcome] * scale))
        y -= height
        segments.append(Segment(outcome, outcomes[outcome], y, height))
    return segments
