import os
import shutil

import pytest
from django.test import Client
from playwright.sync_api import expect

# Playwright's event loop runs in the tests' thread, which Django takes for async code.
os.environ["DJANGO_ALLOW_ASYNC_UNSAFE"] = "true"
expect.set_options(timeout=60_000)

# The shell is far quicker, as it draws no toolbar for each profile.
CHROMIUMS = ("chromium-headless-shell", "chromium", "chromium-browser")
# A test can click sooner than any person: before the page's scripts have run. This makes the click wait.
NO_CLICK_BEFORE_SCRIPTS = """{
    const sheet = new CSSStyleSheet();
    sheet.replaceSync("html { pointer-events: none }");
    document.adoptedStyleSheets = [sheet];
    addEventListener("DOMContentLoaded", () => sheet.replaceSync(""));
}"""


@pytest.fixture(scope="session")
def browser_type_launch_args(browser_type_launch_args):
    chromium = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, CHROMIUMS)), None)
    return {**browser_type_launch_args, "executable_path": chromium}


@pytest.fixture
def visit(browser, live_server, transactional_db, redis, settings):
    """Opens a path in a new browser profile, signed in as `user` if given. Script errors fail the test."""
    settings.SITE_URL = live_server.url
    contexts, errors = [], []

    def open_page(path, user=None, **options):
        context = browser.new_context(base_url=live_server.url, **options)
        context.set_default_timeout(60_000)
        if options.get("java_script_enabled", True):
            context.add_init_script(NO_CLICK_BEFORE_SCRIPTS)
        contexts.append(context)
        if user:
            client = Client()
            client.force_login(user)
            context.add_cookies(
                [{"name": "sessionid", "value": client.session.session_key, "url": live_server.url}]
            )
        page = context.new_page()
        page.on("pageerror", errors.append)
        page.on(
            "console",
            lambda message: "Content Security Policy" in message.text and errors.append(message.text),
        )
        page.goto(path)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert errors == []
