import csv
from io import BytesIO, StringIO
from zipfile import ZipFile

from django.urls import reverse

from flagpanel.domain import privacy
from flagpanel.models import Run
from flagpanel.queries import feedback, results
from grading.packet import load
from tests.grading.uploads import contents
from tests.support import factories
from tests.support.visitor import Visitor, text_of, zipped

STARTER = contents(load("stock-holds").handout)
HIDDEN_NAMES = ("test_rules", "AllOrNothing", "deadline_is_too_late")
# It stops with the names of the tests that it finds beside it, in the one error that a report repeats.
TELLS = "import os\nraise ImportError(f\"No module named '{'_'.join(sorted(os.listdir('tests')))}'\")\n"


def test_staff_see_the_tests_the_diff_and_the_tampering_and_can_compare_by_test(client, manager, drain):
    cycle = factories.cycle("stock-holds")
    late, weakened = (
        factories.submission(factories.assignment(cycle, name=name), sample=sample)
        for name, sample in (("Late Sample", "late-deadline"), ("Weak Sample", "rewrites-a-test"))
    )
    drain()
    client.force_login(manager)
    page = text_of(client.get(late.get_absolute_url()))
    assert "“deadline” is in their names, and in no passing test's 2 tests" in page
    assert "lamp (on hand, available) is (3, 0), not (3, 3)" in page
    assert "now <= hold.ends" in page
    assert "is one of the starter's tests, and was rewritten" in text_of(
        client.get(weakened.get_absolute_url())
    )
    assert "Changed the tests" in text_of(client.get(f"/candidates/{weakened.candidate.pk}/debrief/"))

    compared = reverse("compare-exercise", args=[cycle.pk, late.exercise_id])
    shares = client.get(compared).context["tallies"].failed_tests
    assert (shares[0].count, "at_the_deadline" in shares[0].title) == (2, True)
    assert [
        row.candidate.name for row in client.get(f"{compared}?test={shares[-1].key}").context["rows"]
    ] == ["Weak Sample"]
    exported = client.get(reverse("export-results", args=[cycle.pk])).getvalue().decode("utf-8-sig")
    first = next(csv.DictReader(StringIO(exported)))
    assert (first["hidden_tests_passed"], first["hidden_tests_total"]) == ("18", "20")


def test_nothing_of_the_hidden_tests_reaches_the_candidate(manager, drain):
    visitor = Visitor(factories.cycle("stock-holds")).start()
    work = zipped(STARTER | {"stockroom/errors.py": TELLS})
    visitor.upload(work, "work.zip", practice="on")
    drain()
    seen = {"practice": visitor.get("practice/").text}
    assert "test_stockroom" in seen["practice"]
    seen["receipt"] = visitor.upload(work, "work.zip").text
    drain()
    run = Run.objects.latest("pk")
    assert "test_rules" in run.report.check("starts").summary

    candidate, export = run.submission.candidate, BytesIO()
    privacy.export(candidate, export, by=manager)
    seen |= {
        "page": visitor.get("").text,
        "export": ZipFile(export).read("records.json").decode(),
        "feedback": feedback.draft(results.row_of(manager, candidate)),
    }
    assert [place for place, text in seen.items() if any(name in text for name in HIDDEN_NAMES)] == []
