"""What reaches beyond the site's pages: each person's nudges and API tokens, and the team's webhooks."""

from datetime import timedelta
from http import HTTPStatus

import msgspec
from django.contrib import messages
from django.core.exceptions import BadRequest
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import path
from django.utils import timezone
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST
from django_htmx.http import HttpResponseClientRefresh

from flagpanel import access
from flagpanel.domain import guards, mail, nudges, tokens, webhooks
from flagpanel.domain.webhooks import deliveries
from flagpanel.forms.connections import EventsForm, NudgeForm, SlackForm, TokenForm, WebhookForm
from flagpanel.middleware import acted
from flagpanel.models import Delivery, Event, Webhook
from flagpanel.queries import lists
from flagpanel.views.common import StaffRequest, managers_only, page_of, refusal_on, refusal_shown
from grading.text import counted


def choose_nudges(request: StaffRequest) -> HttpResponse:
    if not access.sees_work(request.user):  # every nudge is about work
        return redirect("tokens")
    form = NudgeForm(request.POST or None, chosen=nudges.settings_of(request.user))
    if form.is_valid():
        with refusal_on(form):
            nudges.choose(request.user, form.cleaned_data, seen=form.seen)
            messages.success(request, "Saved.")
            return redirect("nudges")
    context = {
        "form": form,
        "has_mail": mail.reaches(request.user),
        "has_slack": not request.user.is_demo and nudges.slack_channel(),
    }
    return render(request, "connections/nudges.html", context)


@never_cache
def token_list(request: StaffRequest) -> HttpResponse:
    form = TokenForm(request.POST or None)
    if form.is_valid():
        with refusal_on(form):
            token = tokens.issue(request.user, form.cleaned_data["name"])
            return acted(render(request, "connections/new_token.html", {"token": token}))
    listed = access.tokens(request.user).order_by("-pk")
    return render(request, "connections/tokens.html", {"form": form, "tokens": listed})


@require_POST
def revoke_token(request: StaffRequest, pk: int) -> HttpResponse:
    token = get_object_or_404(access.tokens(request.user), pk=pk)
    tokens.revoke(token, by=request.user)
    messages.success(request, f"Revoked “{token}”. It no longer works.")
    return redirect("tokens")


@managers_only
def webhook_list(request: StaffRequest) -> HttpResponse:
    form = WebhookForm(request.POST or None)
    if form.is_valid():
        with refusal_on(form):
            return _show_secret(request, webhooks.add(**form.cleaned_data, by=request.user))
    return _list_page(request, form, SlackForm())


@require_POST
@managers_only
def add_slack(request: StaffRequest) -> HttpResponse:
    form = SlackForm(request.POST)
    if form.is_valid():
        with refusal_on(form):
            added = webhooks.add(form.cleaned_data["channel"], [], by=request.user, kind=Webhook.Kind.SLACK)
            messages.success(request, "Slack is set up. Send a test to see that it works.")
            return redirect(added)
    return _list_page(request, WebhookForm(), form)


def _list_page(request: StaffRequest, form: WebhookForm, slack_form: SlackForm) -> HttpResponse:
    every = lists.webhooks_with_trouble(request.user)
    context = {
        "form": form,
        "slack_form": slack_form,
        "webhooks": every.filter(kind=Webhook.Kind.EVENTS),
        "slack": every.filter(kind=Webhook.Kind.SLACK).first(),
    }
    return render(request, "connections/webhooks.html", context)


def _show_secret(request: StaffRequest, webhook: Webhook) -> HttpResponse:
    return acted(render(request, "connections/new_secret.html", {"webhook": webhook}))


@never_cache
@managers_only
def webhook_detail(request: StaffRequest, pk: int) -> HttpResponse:
    """While a test is under way, htmx polls this, and is told to reload at its end."""
    webhook = get_object_or_404(lists.webhooks_with_trouble(request.user), pk=pk)
    is_testing = webhook.deliveries.filter(event=Event.TEST, result="").exists()
    if request.htmx:
        return HttpResponse(status=HTTPStatus.NO_CONTENT) if is_testing else HttpResponseClientRefresh()
    state = webhooks.state_of(webhook)
    form = EventsForm(request.POST or None, initial={"events": webhook.events}, state=state)
    if form.is_valid():
        with refusal_on(form):
            webhooks.choose_events(webhook, form.cleaned_data["events"], by=request.user, seen=form.seen)
            messages.success(request, "Saved.")
            return redirect(webhook)
    page = page_of(request, webhook.deliveries.select_related("candidate__cycle").order_by("-pk"))
    context = {
        "webhook": webhook,
        "form": form,
        "state": state,
        "page": page,
        "bodies": {each.pk: _readable_body(request, each) for each in page},
        "is_testing": is_testing,
        "soon": timezone.now() + timedelta(minutes=1),
    }
    return render(request, "connections/webhook.html", context)


def _readable_body(request: StaffRequest, delivery: Delivery) -> str | None:
    if access.is_withheld(request.user, delivery):
        return None
    if delivery.webhook.is_slack:
        return str(delivery.data["text"])
    return msgspec.json.format(deliveries.body_of(delivery).decode())


@require_POST
@managers_only
def act(request: StaffRequest, pk: int) -> HttpResponse:
    webhook, by = get_object_or_404(access.webhooks(request.user), pk=pk), request.user
    seen = request.POST.get("seen")
    with refusal_shown(request):
        guards.require_unchanged(seen, webhooks.state_of(webhook))
        match request.POST.get("action"):
            case "send-test":
                webhooks.send_test(webhook)
            case "send-again":
                messages.success(request, f"Queued {counted(webhooks.send_again(webhook), 'message')}.")
            case "replace-secret":
                webhooks.replace_secret(webhook, by=by, seen=seen)
                return _show_secret(request, webhook)
            case "switch-off":
                webhooks.switch_off(webhook, f"{by} switched it off.", by=by, seen=seen)
            case "switch-on":
                webhooks.switch_on(webhook, by=by, seen=seen)
            case "remove-webhook":
                webhooks.remove(webhook, by=by, seen=seen)
                messages.success(request, "Removed, with its log.")
                return redirect("webhooks")
            case _:
                raise BadRequest("No such action.")
    return redirect(webhook)


urlpatterns = [
    path("connections/", choose_nudges, name="nudges"),
    path("connections/tokens/", token_list, name="tokens"),
    path("connections/tokens/<int:pk>/revoke/", revoke_token, name="revoke-token"),
    path("connections/webhooks/", webhook_list, name="webhooks"),
    path("connections/webhooks/slack/", add_slack, name="add-slack"),
    path("connections/webhooks/<int:pk>/", webhook_detail, name="webhook"),
    path("connections/webhooks/<int:pk>/act/", act, name="act-on-webhook"),
]
