"""Shows each of a candidate's tests going from red to green."""

from typing import Any

from django import template
from django.utils.safestring import SafeString

from flagpanel.models import Assignment, Submission
from flagpanel.queries import progress
from flagpanel.queries.progress import Moment
from flagpanel.templatetags.ui import badge, clock
from grading.report import Report
from grading.report.red_green import Course, Step, Story, stories, summary_of

register = template.Library()

COURSES = {
    Course.WITNESSED: ("Red to green, witnessed", "good"),
    Course.IN_HISTORY: ("Red to green, by the history", "unsure"),
    Course.RED: ("Red when last run", "warn"),
    Course.GONE: ("Removed or renamed", "neutral"),
    Course.NEVER_RED: ("Never seen red", "neutral"),
}


@register.simple_tag(takes_context=True)
def red_green_of(
    context: template.RequestContext, submission: Submission, report: Report | None
) -> dict[str, Any]:
    return progress.of_submission(context["user"], submission, report)


@register.simple_tag(takes_context=True)
def red_green_summary(context: template.RequestContext, assignment: Assignment | None) -> str:
    if not (assignment and assignment.submission_id):
        return ""
    found = progress.moments(context["user"], assignment, until=assignment.submission)
    return summary_of(stories([moment.tests for moment in found]))


@register.simple_tag
def course_badge(course: Course) -> SafeString:
    return badge(course, *COURSES[course])


@register.simple_tag
def moment_of(moments: list[Moment], step: Step) -> Moment:
    return moments[step.run]


@register.simple_tag
def moment_name(moments: list[Moment], step: Step) -> str:
    moment = moments[step.run]
    return moment.label.lower() + ("" if moment.at is None else f", at {clock(moment.at)}")


@register.simple_tag
def step_anchor(stories: list[Story], story: Story, step: Step) -> str:
    number = next(number for number, each in enumerate(stories, 1) if each is story)
    return f"test-{number}-step-{step.run + 1}"
