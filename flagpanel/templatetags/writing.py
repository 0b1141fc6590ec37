"""Renders a candidate's prose as inert Markdown, with passages highlighted by rubric row."""

import re
from collections.abc import Iterator
from itertools import groupby

from django import template
from django.utils.html import escape, format_html, format_html_join
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt

from flagpanel.templatetags.ui import badge
from grading.packet.rubric import Rubric
from grading.packet.writing import CITES_FILES
from grading.prose.blocks import unwrap
from grading.report.checks import Check, Status
from grading.report.writing import ClaimFound, Mark, Span, Support

register = template.Library()

# Links stay as typed, and an entity cannot spell a signal. Indented text is more often prose than code.
MARKDOWN = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
MARKDOWN.disable(["image", "link", "autolink", "reference", "entity", "code"])
HEADING = re.compile(r"<(/?)h[1-6]>")  # theirs must not join the page's outline
DRESSING = re.compile(
    r' (?:style|class)="[^"]*"'
)  # a column's alignment, which CSP forbids; a fence's language

# A passage can cross emphasis and table cells, so its edges go through Markdown as private-use characters.
CLOSE, FIRST_OPEN = "\U000f0000", 0xF0001
SIGNAL = re.compile("[\U000f0000-\U0010ffff]")
PIECE = re.compile(f"(<[^>]+>|{SIGNAL.pattern})")
WORDS = re.compile(r"(?P<marks>(?:[\W_]|\d{1,2}[.)]\s)*)(?P<words>.*[^\s|*_`~#]|)(?P<rest>.*)", re.DOTALL)
FENCE = re.compile(r"^ *(?:```|~~~).*\n?", re.MULTILINE)
COLOURS = 6
OUTCOMES = {
    Support.CONTRADICTED: ("We saw otherwise", "bad"),
    Support.UNTESTED: ("No test shows it", "warn"),
    Support.UNCLEAR: ("We could not tell", "unsure"),
    Support.CONFIRMED: ("We saw it hold", "good"),
    Support.TESTED: ("Has a test", "read"),
}
OLDER_OUTCOMES = {Status.PASS: Support.TESTED, Status.FAIL: Support.UNTESTED}


@register.simple_tag
def passage_badge(check: Check, title: str = "") -> SafeString:
    """Says what a search of prose found. It has no tick or cross, since matching words proves nothing."""
    if check.status is Status.INCONCLUSIVE:
        word, tone = "needs reading", "unsure"
    elif not check.locations or (check.id == CITES_FILES and check.status is Status.FAIL):
        word, tone = "not found", "neutral"
    else:
        word, tone = (
            ("passage found", "read") if check.status is Status.PASS else ("doubtful passage", "warn")
        )
    return badge(check.status, f"{title}: {word}" if title else word.capitalize(), tone)


@register.simple_tag
def claim_badge(claim: ClaimFound) -> SafeString:
    outcome = claim.outcome or OLDER_OUTCOMES.get(claim.status, Support.UNCLEAR)
    return badge(outcome, *OUTCOMES[outcome])


@register.filter
def own_words(text: str) -> SafeString:
    return SafeString(_markdown(unwrap(text)))


@register.filter
def colour(row_number: int) -> str:
    return f"row-{(row_number - 1) % COLOURS + 1}"


@register.simple_tag
def highlighted(spans: list[Span], rubric: Rubric) -> SafeString:
    pen = Pen(rubric)
    runs = groupby(spans, key=lambda span: span.code)
    return SafeString("".join(pen.code(list(run)) if code else pen.prose(list(run)) for code, run in runs))


class Pen:
    """Remembers which checks and rows have their anchor, as each links to its first passage."""

    def __init__(self, rubric: Rubric) -> None:
        self._rows = {row.id: (number, row.title) for number, row in enumerate(rubric.rows, 1)}
        self._anchored: set[str] = set()

    def code(self, spans: list[Span]) -> str:
        marks = [mark for span in spans for mark in span.marks]
        text = escape(FENCE.sub("", "".join(span.text for span in spans)).rstrip())
        return f"<pre>{self._labels(marks)}{self._ink(text, marks)}</pre>"

    def prose(self, spans: list[Span]) -> str:
        source = "".join(_signalled(span, index) for index, span in enumerate(spans))
        return "".join(self._inked(_markdown(source), spans))

    def _inked(self, html: str, spans: list[Span]) -> Iterator[str]:
        marks: list[Mark] = []
        for piece in PIECE.split(html):
            if SIGNAL.match(piece):
                marks = [] if piece == CLOSE else spans[ord(piece) - FIRST_OPEN].marks
                yield self._labels(marks)
            else:
                yield piece if piece.startswith("<") or not piece.strip("\n") else self._ink(piece, marks)

    def _ink(self, html: str, marks: list[Mark]) -> str:
        return f'<mark class="{self._classes(marks[0])}">{html}</mark>' if marks else html

    def _labels(self, marks: list[Mark]) -> str:
        names = [name for mark in marks for name in (mark.id, f"row-{mark.row or 'none'}")]
        new = [name for name in dict.fromkeys(names) if name not in self._anchored]
        self._anchored.update(new)
        anchors = format_html_join("", '<span class="anchor" id="passage-{}"></span>', zip(new))
        first_of_row = {mark.row: mark for mark in reversed(marks)}
        return anchors + "".join(self._label(mark) for mark in marks if first_of_row[mark.row] is mark)

    def _label(self, mark: Mark) -> str:
        number, title = self._rows.get(mark.row or "", ("!", "Possible miss"))
        doubt = "" if mark.status is Status.PASS or mark.row is None else ", doubtful"
        html = '<span class="pin {}" role="img" title="{title}" aria-label="{title}">{}</span>'
        return format_html(html, self._classes(mark), number, title=title + doubt)

    def _classes(self, mark: Mark) -> str:
        row = colour(self._rows[mark.row][0]) if mark.row in self._rows else "row-none"
        return row if mark.status is Status.PASS else f"{row} doubted"


def _signalled(span: Span, index: int) -> str:
    """The signals go inside Markdown's own marks, which only count at the edges."""
    text = SIGNAL.sub("\N{REPLACEMENT CHARACTER}", span.text)
    parts = WORDS.fullmatch(text) if span.marks else None
    return (
        f"{parts['marks']}{chr(FIRST_OPEN + index)}{parts['words']}{CLOSE}{parts['rest']}" if parts else text
    )


def _markdown(source: str) -> str:
    html = DRESSING.sub("", MARKDOWN.render(source))
    return HEADING.sub(lambda tag: "</p>" if tag[1] else '<p class="heading">', html)
