"""Every page fits a phone, and the longest names break no table."""

import pytest

from flagpanel.domain.submissions import clock
from flagpanel.models import Candidate, Cycle, User
from tests.browser.test_accessibility import SAMPLES
from tests.support import factories
from tests.support.addresses import EVERYONE, TABLE, furnish, request_for
from tests.support.scenes import at

PHONE, LAPTOP = {"width": 390, "height": 844}, {"width": 1280, "height": 800}
IN_WORDS, UNBROKEN = ("Maria de la Longname " * 9)[:175], ("Longname" * 22)[:175]

FAULTS = """(isPhone) => {
  const screen = document.documentElement.clientWidth;
  const box = (element) => element.getBoundingClientRect();
  const faults = new Set();
  const report = (fault, selector, test) => {
    const found = [...document.querySelectorAll(selector)].findLast((it) => it.checkVisibility() && test(it));
    if (found) faults.add(`${fault} ${found.tagName} ${found.textContent.trim().slice(0, 30)}`);
  };
  const hasName = (cell) => cell.textContent.includes("Longname");
  const isCovered = (button) => {
    button.scrollIntoView({ block: "center" });
    const { x, y, width, height } = box(button);
    return !button.contains(document.elementFromPoint(x + width / 2, y + height / 2));
  };
  const pushesOthersOut = (cell) => {
    const table = cell.closest("table");
    const overflows = box(table).width > box(table.parentElement).width + 1;
    return overflows && box(cell).width > (isPhone ? 0.8 : 0.2) * screen;
  };
  if (document.documentElement.scrollWidth > screen) {
    faults.add("scrolls sideways");
    report("sticks out:", "body *", (it) => box(it).right > screen && !it.closest(".scroll, .tabs, pre"));
  }
  report("hides", "main :is(button, .button)", (it) => box(it).left < 0 || box(it).right > screen);
  report("covers", "main .primary", isCovered);
  report("widens", "th, td", (cell) => hasName(cell) && pushesOthersOut(cell));
  report("squeezes", "th, td", (cell) => hasName(cell) && box(cell).width < 70);
  report("spills", "th, td", (cell) => cell.scrollWidth > cell.clientWidth + 1);
  return [...faults];
}"""


def faults_of(page):
    page.evaluate("document.querySelectorAll('details').forEach((each) => (each.open = true))")
    found = []
    for size in (LAPTOP, PHONE):
        page.set_viewport_size(size)
        found += [f"{size['width']}: {fault}" for fault in page.evaluate(FAULTS, size is PHONE)]
    return found


@pytest.mark.slow
def test_no_page_scrolls_sideways_or_hides_a_button(visit, drain):
    site = furnish(drain, *SAMPLES)
    manager, cycle = site.users["manager"], site.candidate.cycle
    rival = Candidate.objects.get(pk=site.blanks["rival"])
    clock.start(review := site.candidate.assignments.get(exercise__version__name="flag-review"))
    unscored = [
        factories.submission(assignment, sample=SAMPLES.get(assignment.exercise.version.name, "correct"))
        for assignment in [*site.candidate.assignments.filter(submission=None), *rival.assignments.all()]
    ]
    drain()
    for rows in (Candidate.objects.order_by("pk"), User.objects.order_by("pk"), Cycle.objects.all()):
        for row, name in zip(rows, (UNBROKEN, IN_WORDS), strict=False):
            row.name = name
            row.save(update_fields=["name"])
    Candidate.objects.filter(pk=rival.pk).update(email=f"{UNBROKEN[:60]}@example.com".lower())

    paths = {"anonymous": [], "candidate": [f"/c/{site.tokens['candidate']}/{review.pk}/"], "manager": []}
    for row, roles in TABLE.items():
        role = "anonymous" if roles == EVERYONE else "manager" if "manager" in roles else "candidate"
        method, path = request_for(row, site, role)
        paths[role] += [path] * (method == "GET")
    paths["manager"] += [at("compare-exercise", cycle, each) for each in cycle.exercises.all()[1:]]
    paths["manager"] += [f"{at('extra-time', cycle)}?candidate={rival.pk}", at("candidate", rival)]
    paths["interviewer"] = ["/queue/", "/queue/scored/", *(each.get_absolute_url() for each in unscored[:4])]

    faults = {}
    for role, own_paths in paths.items():
        page = visit("/healthz", site.users.get(role))
        for path in own_paths:
            if page.request.get(path).body().lstrip().startswith(b"<!doctype"):  # no fragment or download
                page.goto(path)
                faults[role, path] = faults_of(page)

    page = visit(at("invitations", cycle), manager)
    page.get_by_label("Tick everyone").check()
    faults["links"] = after_pressing(page, "Make links to copy")
    page.goto(at("staff"))
    faults["password link"] = after_pressing(page, "Password link")
    page.goto(at("add-candidates", cycle))
    page.get_by_label("Or paste them").fill(f"{UNBROKEN}, new@example.com\n{IN_WORDS}, no address@")
    faults["roster"] = after_pressing(page, "Preview")
    assert len(faults) > 60
    assert "\n".join(f"{where}: {found}" for where, found in faults.items() if found) == ""


def after_pressing(page, name):
    with page.expect_navigation():
        page.get_by_role("button", name=name).first.click()
    return faults_of(page)
