"""Small pieces that every template may use, without loading them."""

import json
import re
from collections.abc import Mapping
from datetime import datetime, timedelta, tzinfo
from typing import Any

from django import template
from django.http import HttpRequest
from django.template.defaultfilters import date
from django.urls import reverse
from django.utils.html import format_html
from django.utils.safestring import SafeString
from markdown_it import MarkdownIt

from flagpanel import access
from flagpanel.demo import scoring
from flagpanel.domain import guards
from flagpanel.models import Assignment, Candidate, Match, Submission
from flagpanel.queries import copies
from flagpanel.workers import health
from grading.packet.spec import Spec
from grading.runtimes import labels

# A tone is a colour and a shape. Any other word is neutral.
TONES = {
    "good": {"reliable", "pass", "holds", "advance", "open"},
    "bad": {"unreliable", "fail", "broken", "decline"},
    "warn": {
        "tentative",
        "lenient",
        "strict",
        "partial",
        "proceed",
        "needs-setup",
        "hold",
        "disputed",
        "blocked",
        "late",
    },
    "unsure": {"inconclusive"},
    "ours": {"error"},
    "read": {"ready-to-decide", "needs-reading"},
    "busy": {"queued", "running", "opening"},
}
WORDS = {"error": "Our error", "running": "Grading", "holds": "Verified", "broken": "Failed verification"}
CHECK_TITLES = {  # where the id does not read well by itself
    "tests-present": "Has tests",
    "tests-use-real-code": "Tests use the real code",
    "tests-catch-limit": "Tests notice a changed limit",
    "tests-catch-counted-refusal": "Tests notice a counted refusal",
    "tests-catch-amnesia": "Tests notice lost state",
    "starter-tests": "The starter's tests",
    "tests-untouched": "Tests left as given",
    "no-transcript": "No chat transcript",
    "within-word-cap": "Within the word cap",
    "approx-operator": "The ~= operator",
    "stale-rows-left-alone": "Out-of-date answers left alone",
    "dirty-rows": "Odd values in the data",
}
KEY_LABEL = re.compile(r"(?<![$\w]){([A-Za-z]\w*)}")

# No raw HTML and no images, so that rendering a stranger's text runs nothing and fetches nothing.
MARKDOWN = MarkdownIt("commonmark", {"html": False}).enable(["table", "strikethrough"]).disable("image")
CODE_SPANS = MarkdownIt("zero").enable("backticks")
CELL_STYLE = re.compile(r'(<t[hd]) style="text-align:')

register = template.Library()
register.filter("runtime_labels", labels)


@register.simple_tag
def badge(status: str, word: str = "", tone: str = "") -> SafeString:
    tone = tone or next((name for name, statuses in TONES.items() if status in statuses), "neutral")
    word = word or WORDS.get(status) or status.replace("-", " ").capitalize()
    return format_html('<span class="badge {}">{}</span>', tone, word)


@register.simple_tag(takes_context=True)
def navlink(
    context: template.RequestContext, route: str, label: str, *args: object, exact: bool = False
) -> str:
    url, path = reverse(route, args=args), context.request.path
    current = path == url or (not exact and path.startswith(url))
    return format_html('<a href="{}" aria-current="{}">{}</a>', url, "page" if current else "false", label)


@register.simple_tag(takes_context=True)
def name_of(context: template.RequestContext, candidate: Candidate) -> str:
    return access.name_for(context["user"], candidate)


@register.simple_tag(takes_context=True)
def without_name(context: template.RequestContext, text: str, candidate: Candidate | None) -> str:
    return access.name_hider(context["user"], candidate)(text)


@register.simple_tag
def source_link(submission: Submission, path: str, line: int | None = None) -> SafeString:
    """Takes evidence to its file and line."""
    url = reverse("file", args=[submission.pk, path])
    if line:
        return format_html('<a class="source" href="{}#L{}">{}:{}</a>', url, line, path, line)
    return format_html('<a class="source" href="{}">{}</a>', url, path)


@register.filter
def moment(value: datetime, zone: tzinfo) -> SafeString:
    """A time with its zone named, as a bare time misleads a panel that is spread out."""
    local = value.astimezone(zone)
    return format_html('<time datetime="{}">{}</time>', local.isoformat(), date(local, "j M Y, H:i T"))


@register.filter
def markdown(text: str) -> SafeString:
    # A table's alignment comes as an inline style, which the content security policy refuses.
    return SafeString(CELL_STYLE.sub(r'\1 align="', MARKDOWN.render(text)))


@register.filter
def with_code(text: object) -> SafeString:
    """Sets what is between backticks as code. Nothing else is markup, since the text may be a candidate's."""
    return SafeString(CODE_SPANS.renderInline(str(text)))


@register.simple_tag
def seen(state: guards.State, row: int | None = None) -> SafeString:
    """Tells the view which state the page showed: of the whole form, or of one row in its list."""
    name = f"seen-{row}" if row else "seen"
    return format_html('<input type="hidden" name="{}" value="{}">', name, guards.fingerprint(state))


@register.filter
def typed_text(request: HttpRequest) -> str:
    """The prose in a refused form, for a page that can no longer show that form."""
    if not request.resolver_match:  # no view, so no CSRF check: the text may be another site's
        return ""
    return "\n\n".join(filter(None, map(request.POST.get, ("text", "reason", "note", "notes", "questions"))))


@register.filter
def check_title(check_id: str, spec: Spec) -> str:
    """A few words for a check, in place of its id."""
    searches = spec.writing.searches if spec.writing else {}
    return searches.get(check_id) or CHECK_TITLES.get(check_id) or check_id.replace("-", " ").capitalize()


@register.filter
def plain_keys(text: str) -> str:
    """A report marks each random key as {name}. A page shows the name alone."""
    return KEY_LABEL.sub(r"\1", text)


@register.filter
def as_json(value: object, indent: int | None = None) -> str:
    return json.dumps(value, indent=indent, ensure_ascii=False)


@register.filter
def get(mapping: Mapping[Any, Any], key: object) -> Any:
    return mapping.get(key)


@register.simple_tag(takes_context=True)
def versions_of(context: template.RequestContext, submission: Submission) -> list[Submission]:
    return list(access.versions(context["user"], submission))


@register.simple_tag(takes_context=True)
def matches_of(
    context: template.RequestContext, assignment: Assignment
) -> list[tuple[Match, Submission | None]]:
    return copies.of_assignment(context["user"], assignment)


@register.filter
def clock(elapsed: timedelta) -> str:
    minutes, seconds = divmod(int(elapsed.total_seconds()), 60)
    return f"{minutes:02}:{seconds:02}"


@register.simple_tag
def grading_problem() -> str | None:
    return health.current().problem


register.simple_tag(scoring.samples_waiting)
