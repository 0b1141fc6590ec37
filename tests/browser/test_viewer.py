from django.urls import reverse
from playwright.sync_api import expect

from tests.browser.axe import serious_faults
from tests.support import factories
from tests.support.review import upload

# Its addresses are on the test's own server, where a fetch would be seen and do no harm.
MARKUP = '</div><script>window.ran = 1</script><img src="/fetched" onerror="window.ran = 1">'
README = f"{MARKUP}\n\n![x](/fetched) [x](javascript:window.ran=1)\n\n| a | b |\n|:-:|--:|\n| 1 | 2 |\n"


def test_candidate_content_is_inert(visit, interviewer, drain):
    assignment = factories.assignment(factories.cycle("flag-engine", panel=[interviewer]), name=MARKUP)
    upload(assignment, {"flags.py": "x = 1"})
    code = f"print({MARKUP!r})\ndef evaluate_flag(user, flag):\n    raise ValueError({MARKUP!r})"
    files = {
        "README.md": README,
        "flags.py": code,
        "a.html": MARKUP,
        "a.svg": MARKUP,
        '"><img src=x>.txt': MARKUP,
    }
    pk = upload(assignment, files).pk
    drain()
    page, requested = visit("/queue/", interviewer), []
    page.on("request", lambda request: requested.append(request.url))
    urls = [reverse("file", args=[pk, path]) for path in files]
    for url in [*urls, *(reverse(name, args=[pk]) for name in ("changes", "submission", "runs"))]:
        assert page.goto(url).ok
        expect(page.get_by_role("main")).to_contain_text("<script>window.ran = 1</script>")
        assert page.locator("main :is(script, img, [href^=javascript], [onerror])").count() == 0
        assert page.evaluate("window.ran") is None
    assert [url for url in requested if url.endswith("/fetched")] == []
    for url in (urls[1], reverse("changes", args=[pk])):
        page.goto(url)
        assert serious_faults(page) == []


def test_commenting_on_a_line_far_down_a_file(visit, interviewer):
    assignment = factories.assignment(factories.cycle("flag-engine", panel=[interviewer]))
    submission = upload(assignment, {"flags.py": "x = 1\n" * 1000})
    page = visit(reverse("file", args=[submission.pk, "flags.py"]) + "#L750", interviewer)
    expect(page.locator("#L750")).to_be_in_viewport()
    page.locator("#L751").click(position={"x": 40, "y": 10})
    page.keyboard.type("Said 3 times")
    page.keyboard.press("Control+Enter")
    expect(page.locator("article.comment")).to_be_in_viewport()
    assert submission.comments.values_list("line", "text").get() == (751, "Said 3 times")
    assert interviewer.scorecards.get().revision == 0  # the keys went to the comment alone
