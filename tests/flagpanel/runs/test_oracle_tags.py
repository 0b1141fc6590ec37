import pytest
from django.template.loader import render_to_string

from flagpanel.templatetags.oracle import arrange
from flagpanel.templatetags.ui import with_code
from flagpanel.terminal import show_report
from tests.grading.stages.flags.evaluators import python
from tests.grading.stages.flags.unboxed import PACKET, judged, theirs


@pytest.fixture(scope="module")
def report():
    return judged(python("first-match-wins", "crash-on-missing-attribute", "the percentage is halved"))


def test_the_heat_map_holds_each_of_their_mismatches_once_and_no_stale_row(report):
    found = arrange(report.oracle)
    assert sum(cell.cases for _, cells in found.heat for cell in cells) == found.mismatches
    assert found.mismatches == sum(cluster.count for cluster in theirs(report))
    assert [cluster.blame for cluster in found.stale] == ["stale-oracle"]


def test_each_cluster_shows_its_experiment_and_only_proven_ones_a_cause(report):
    page = render_to_string("evidence/oracle.html", {"report": report, "spec": PACKET.spec})
    assert page.count("Their code") == len(theirs(report)) > page.count("Proven cause") == 2
    assert "plan <b>absent</b>" in page


def test_an_example_that_needs_earlier_calls_shows_them_on_the_page_and_in_the_terminal(capsys):
    stateful = judged(python("the answer is kept for each plan"))
    first, second = (call.id for call in stateful.oracle.clusters[0].smallest.sequence)
    page = render_to_string("evidence/oracle.html", {"report": stateful, "spec": PACKET.spec})
    assert f"Asked about <code>{second}</code> alone it says" in page
    assert "The 2 calls that reproduce it" in page
    show_report(stateful)
    assert f"; after `{first}` it says" in capsys.readouterr().out


@pytest.mark.parametrize(
    ("text", "html"),
    [("<b> `<i>`", "&lt;b&gt; <code>&lt;i&gt;</code>"), ("an odd ` <b>", "an odd ` &lt;b&gt;")],
)
def test_backticks_are_the_only_markup(text, html):
    assert with_code(text) == html
