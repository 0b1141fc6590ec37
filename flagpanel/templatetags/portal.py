from datetime import datetime, timedelta, tzinfo

from django import template
from django.template.defaultfilters import date
from django.urls import reverse
from django.utils import timezone

from flagpanel.domain import links
from flagpanel.domain.submissions import clock
from flagpanel.models import Assignment
from grading import runtimes
from grading.runtimes.versions import dotted, version_in

register = template.Library()
register.filter(clock.spelled)


@register.simple_tag(takes_context=True)
def own_url(context: template.RequestContext, route: str, *args: object) -> str:
    """An address under the link that the candidate came by."""
    return reverse(route, args=[context["request"].token, *args])


@register.simple_tag(takes_context=True)
def git_address(context: template.RequestContext, assignment: Assignment) -> str:
    refs = own_url(context, "portal-git-refs", assignment.pk, assignment.exercise.spec.name)
    return links.absolute(refs.removesuffix("/info/refs"))


@register.simple_tag
def toolchains() -> list[tuple[str, list[str]]]:
    """Each toolchain's default, with the other versions that a project may ask for."""
    found = []
    for offered in filter(None, map(runtimes.offered, runtimes.TOOLS)):
        length = len(version_in(offered[0].tool.default))
        others = sorted({runtime.version[:length] for runtime in offered} - {offered[0].version[:length]})
        found.append((offered[0].label, list(map(dotted, others))))
    return found


@register.filter
def from_now(moment: datetime) -> timedelta:
    return max(moment - timezone.now(), timedelta())


@register.filter
def in_words(moment: datetime, zone: tzinfo) -> str:
    """For an email, where no script can turn a time into the reader's own zone."""
    return date(moment.astimezone(zone), r"l j F Y, H:i T (\U\T\CO)").replace(" (UTC+0000)", "")
