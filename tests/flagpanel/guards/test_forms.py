"""Every form in tests/support/forms.py is sent twice, and sent from a stale page."""

import inspect
import re
from copy import deepcopy

import lxml.html
import pytest
from django.apps import apps
from django.conf import settings
from django.db import transaction
from django.forms import model_to_dict
from django.test import Client
from django.urls import URLResolver, get_resolver

from flagpanel.models import (
    AssignmentSummary,
    CandidateSummary,
    Change,
    LooseFile,
    Press,
    Tally,
    UploadTry,
    Wait,
)
from tests.support.forms import TABLE, TYPED
from tests.support.pages import CHOOSES_THE_DEED, Page

BOOKKEEPING = ["last_login", "revision"]
DERIVED = [Change, CandidateSummary, AssignmentSummary, Wait, Tally]
REFUSAL = "//main//*[@role='alert' and not(@hidden)] | //*[contains(@class, 'notice error') and not(@hidden)]"
# Back would put older input into a page that has seen newer things.
REFILLED_BY_BACK = "//form[not(@autocomplete='off')][.//*[@name='seen']][.//textarea or .//*[@type='text']]"
WARNING = "//main/*[contains(@class, 'notice warning')]"


@pytest.fixture(autouse=True)
def _mail_is_set_up(settings):
    settings.EMAIL_URL = "memorymail://"  # some buttons show only then


def stored():
    return {
        (model.__name__, row.pk): model_to_dict(
            row, exclude=BOOKKEEPING + [each.name for each in model._meta.many_to_many]
        )
        for model in apps.get_app_config("flagpanel").get_models(include_auto_created=True)
        if model not in (LooseFile, Press, UploadTry, *DERIVED)
        for row in model._default_manager.all()
    }


def destination(response):
    return response.get("Location") or response.get("HX-Redirect")


def shown(page, response):
    return page.client.get(destination(response), follow=True) if destination(response) else response


def is_refusal(response, pattern=REFUSAL):
    return response.status_code >= 400 or bool(lxml.html.fromstring(response.text).xpath(pattern))


@pytest.mark.slow
@pytest.mark.parametrize("scene", TABLE, ids=lambda scene: scene.__name__)
def test_a_form_acts_once_and_only_on_what_its_page_showed(scene, manager, request):
    form, client = scene(manager), Client()
    if form.signed_in:
        client.force_login(manager)
    page = Page(client, form.page(client)) if callable(form.page) else Page.open(client, form.page)
    assert page.deed(page.sender(form.button)) == TABLE[scene]
    assert set(map(page.deed, page.senders())) <= set(TABLE.values())
    assert not page.html.xpath(REFILLED_BY_BACK)
    cookies = deepcopy(client.cookies)
    typed = {
        name: each(request.getfixturevalue) if callable(each) else each for name, each in form.typed.items()
    }

    def press():
        client.cookies = deepcopy(cookies)  # a browser drops the reply that it has stopped waiting for
        return page.press(form.button, **typed)

    with transaction.atomic():
        check_sent_twice(form, page, press)
        transaction.set_rollback(True)
    check_sent_from_a_stale_page(form, page, press)


def check_sent_twice(form, page, press):
    before, first, once, second = stored(), press(), stored(), press()
    assert (once != before) == form.writes
    assert (stored() != once) == form.counts_each_press
    assert not is_refusal(shown(page, second))
    if form.writes and not form.refusal:
        assert (second.status_code, destination(second)) == (first.status_code, destination(first))


def check_sent_from_a_stale_page(form, page, press):
    before = stored()
    (form.refused_after or form.harmless_after)()
    newer, response = stored(), shown(page, press())
    assert newer != before
    if form.refused_after:
        assert stored() == newer
        assert (
            form.refusal in response.text if form.refusal else is_refusal(response, f"{REFUSAL} | {WARNING}")
        )
        assert TYPED in response.text or TYPED not in str(form.typed)
    else:
        now = stored()
        assert not is_refusal(response)
        assert all(now.get(key) == row for key, row in newer.items() if before.get(key) != row)


def test_the_table_holds_every_view_that_takes_a_post():
    listed = {deed.split()[0] for deed in TABLE.values()} | {"file"}  # the same view as "files"
    listed |= {"portal-git-clone", "portal-git-push"}  # git sends these, and no form does
    assert listed == set(routes_that_take_a_post(get_resolver()))


def test_the_table_holds_every_button_that_chooses_a_deed():
    [folder] = settings.TEMPLATES[0]["DIRS"]
    markup = "".join(path.read_text() for path in folder.rglob("*.html"))
    buttons = re.findall(rf'name="({"|".join(CHOOSES_THE_DEED)})" value="([^"]+)"', markup)
    assert set(map("=".join, buttons)) == {deed.split()[1] for deed in TABLE.values() if "=" in deed}


def routes_that_take_a_post(resolver):
    for pattern in resolver.url_patterns:
        if isinstance(pattern, URLResolver):
            yield from (
                routes_that_take_a_post(pattern) if pattern.namespace != "api" else []
            )  # it has no forms
        elif view_class := getattr(pattern.callback, "view_class", None):
            yield from [pattern.name] * hasattr(view_class, "post")
        elif re.search(r"POST|_form\(", inspect.getsource(pattern.callback)):
            yield pattern.name
