"""What pages outside the conversation's own say about it."""

from datetime import datetime, tzinfo

from django import template
from django.utils.html import format_html
from django.utils.safestring import SafeString

from flagpanel.models import Assignment
from flagpanel.queries import conversations

register = template.Library()


@register.simple_tag(takes_context=True)
def conversation_of(
    context: template.RequestContext, assignment: Assignment | None
) -> conversations.Summary | None:
    return conversations.summary(context["user"], assignment) if assignment else None


@register.filter
def time_of_day(value: datetime, zone: tzinfo) -> SafeString:
    local = value.astimezone(zone)
    return format_html(
        '<time datetime="{}" title="{}">{}</time>',
        local.isoformat(),
        f"{local:%d %b %Y, %H:%M:%S %Z}",
        f"{local:%H:%M}",
    )
