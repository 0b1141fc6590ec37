import re

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from flagpanel.templatetags.writing import claim_badge, highlighted, own_words
from grading.packet import load
from grading.report.checks import Status
from grading.report.writing import ClaimFound, Mark, Span

RUBRIC = load("flag-review").spec.rubric
STICKY = Mark("names-sticky", Status.PASS, "sticky")
HOSTILE = [
    "<script>alert(1)</script>",
    "<img src=x onerror=alert(1)>",
    "![x](https://example.com/x.png)",
    "[x](javascript:alert(1))",
    "<https://example.com>",
    "[x]: https://example.com\n\n[x]",
    "&#xF0009; \U000f0009",
    '```"><script>\nx\n```',
    "| a |\n|:-:|\n| b |",
]
PIECES = [*HOSTILE, "\n", "\n\n", "word ", "**", "`", "```", "| ", "# ", "- ", "1. ", "> ", "\\", "~~"]
INERT = {"p", "br", "hr", "em", "strong", "s", "code", "pre", "blockquote", "ul", "ol", "li", "mark", "span"}
INERT |= {"table", "thead", "tbody", "tr", "th", "td"}
ATTRIBUTES = {"class", "id", "start", "role", "title", "aria-label"}


def marked(html):
    return "".join(re.findall(r"<mark[^>]*>(.*?)</mark>", html, re.DOTALL))


def assert_inert(html):
    assert set(re.findall(r"<(\w+)", html)) <= INERT
    assert {
        name for tag in re.findall("<[^>]*>", html) for name in re.findall(r'([\w-]+)="', tag)
    } <= ATTRIBUTES
    assert not re.search("[\U000f0000-\U0010ffff]", html.replace("\U000f0009", ""))


@pytest.mark.parametrize("text", HOSTILE)
def test_a_candidates_text_stays_text(text):
    assert_inert(own_words(text))
    assert_inert(highlighted([Span(text, [STICKY])], RUBRIC))
    assert_inert(highlighted([Span(text, [STICKY], code=True)], RUBRIC))


@settings(derandomize=True, max_examples=300, deadline=None)
@given(st.lists(st.tuples(st.lists(st.sampled_from(PIECES), max_size=6).map("".join), st.booleans())))
def test_it_stays_text_wherever_the_highlights_fall(parts):
    assert_inert(highlighted([Span(text, [STICKY] * is_marked) for text, is_marked in parts], RUBRIC))


def test_a_highlight_crosses_emphasis_and_leaves_the_list_a_list():
    html = highlighted([Span("- **The store** is `never` read.", [STICKY]), Span(" Sadly.")], RUBRIC)
    assert marked(html) == "The store is never read."
    assert all(tag in html for tag in ["<li>", "<strong>", "<code>"])


def test_a_highlight_crosses_the_cells_of_a_row():
    html = highlighted([Span("| File | Fault |\n|---|---|\n"), Span("| store | unread |", [STICKY])], RUBRIC)
    assert (marked(html), html.count("<td>")) == ("storeunread", 2)


def test_only_the_first_passage_of_a_check_is_its_anchor():
    html = highlighted([Span("One.", [STICKY]), Span(" "), Span("Two.", [STICKY])], RUBRIC)
    assert re.findall(' id="(.*?)"', html) == ["passage-names-sticky", "passage-row-sticky"]


def test_a_passage_that_counts_against_its_row_looks_different():
    html = highlighted(
        [Span("Out of scope.", [Mark("names-kill-switch", Status.FAIL, "kill-switch")])], RUBRIC
    )
    assert '<mark class="row-2 doubted">' in html


def test_their_headings_stay_out_of_the_pages_outline():
    assert own_words("# Verdict").strip() == '<p class="heading">Verdict</p>'


@pytest.mark.parametrize(("status", "word"), [("pass", "Has a test"), ("fail", "No test shows it")])
def test_a_claim_in_a_report_from_before_outcomes_still_has_its_badge(status, word):
    excerpt = {"path": "README.md", "line": 1, "text": "It is crash-safe."}
    stored = {"title": "Crash safety", "excerpt": excerpt, "tests": [], "status": status, "question": None}
    assert word in claim_badge(msgspec.convert(stored, ClaimFound))
