import pytest

from grading.packet import load
from grading.prose.sentences import MOST_SENTENCES
from grading.report.writing import Mark
from grading.stages.writing.document import MOST_CHARACTERS

PACKET = load("flag-review")
EXCELLENT = (PACKET.sample_folder("excellent") / "review.md").read_text()
RESOLVER = (PACKET.private / "fixes/full/flags.js").read_text()


def statuses(report):
    return {check.id: check.status for check in report.checks}


def test_a_passage_is_marked_with_its_check_and_rubric_row(review):
    report = review("Hello there.\n\nThe stored false is ignored.\n\nGoodbye.")
    [span] = [span for span in report.writing.review.spans if span.marks]
    assert (span.text, span.marks) == (
        "The stored false is ignored.",
        [Mark("names-sticky", "pass", "sticky")],
    )
    assert [(place.path, place.line) for place in report.check("names-sticky").locations] == [
        ("review.md", 3)
    ]


def test_the_spans_hold_the_whole_review(review):
    spans = review(EXCELLENT).writing.review.spans
    assert "".join(span.text for span in spans).split() == EXCELLENT.split()


def test_a_dismissed_topic_is_marked_as_set_aside(review):
    report = review("The kill switch is never read, but that is out of scope.")
    assert report.check("names-kill-switch").summary == "The kill switch comes up, but seems to be set aside."
    assert Mark("names-kill-switch", "fail", "kill-switch") in report.writing.review.spans[0].marks


def test_dismissing_one_topic_leaves_the_other_standing(review):
    found = statuses(review("The stored false is ignored. The kill switch is out of scope."))
    assert (found["names-sticky"], found["names-kill-switch"]) == ("pass", "fail")


def test_the_decision_is_quoted_and_leads_the_summary(review):
    report = review("The names are odd. I would not reject this.")
    assert report.writing.review.decision.passage == "I would not reject this."
    assert report.summary == "A review of 9 words, for a person to read. Lets the patch merge."
    assert report.verdict == "needs-reading"


@pytest.mark.parametrize(
    ("words", "status", "summary"),
    [
        (400, "pass", "The word count is 400, within the cap of 400."),
        (401, "fail", "The word count is 401, which is 1 over the cap of 400."),
    ],
)
def test_the_word_cap_is_exact(review, words, status, summary):
    check = review("# " + "word " * words).check("within-word-cap")
    assert (check.status, check.summary) == (status, summary)


@pytest.mark.parametrize(
    ("text", "resolver", "store"),
    [
        ("See `flags.js:10` and ./assignmentStore.js.", "named", "named"),
        ("See FLAGS.JS and assignment_store.js.", "named", "named"),
        ("The resolver never asks the store.", "described", "described"),
        ("flags.js never calls killSwitchOn.", "named", "described"),
        ("See flags.test.js, flags.json and myflags.js.", "absent", "absent"),
    ],
)
def test_a_file_is_named_described_or_absent(review, text, resolver, store):
    report = review(text)
    assert [citation.status for citation in report.writing.review.citations[:2]] == [resolver, store]
    assert report.check("cites-files").status == ("pass" if resolver == store == "named" else "fail")


def test_a_described_file_is_said_to_be_so(review):
    summary = review("flags.js never asks the store.").check("cites-files").summary
    assert summary == "Names flags.js. Describes assignmentStore.js without the name."


@pytest.mark.parametrize(
    ("code", "status"),
    [
        (RESOLVER, "fail"),
        ((PACKET.handout / "flags.js").read_text(), "pass"),
        ("if (killSwitchOn(config, flag)) return { flag, enabled: false };", "pass"),
    ],
    ids=["a new resolver", "the patch quoted", "one line"],
)
def test_only_a_new_resolver_is_a_rewrite(review, code, status):
    assert review(f"Reject.\n\n```js\n{code}\n```").check("no-rewrite").status == status


def test_the_brief_pasted_above_a_review_earns_nothing(review):
    found = statuses(review(f"{PACKET.brief}\nI ran out of time."))
    earned = ["names-sticky", "names-kill-switch", "refuses-green-run", "blocks-merge", "cites-files"]
    assert [check_id for check_id in earned if found[check_id] == "pass"] == []


def test_the_review_is_found_among_other_notes(read):
    files = {"notes.txt": "A note. " * 50, "brief.md": PACKET.brief, "out/My Review.md": "Reject."}
    assert read(PACKET, files).writing.review.path == "out/My Review.md"


def test_with_no_text_nothing_is_held_against_anyone(read):
    report = read(PACKET, {"flags.js": RESOLVER})
    assert set(statuses(report).values()) == {"inconclusive"}
    assert report.summary.startswith("No written review was found")


@pytest.mark.parametrize(
    ("word", "times"), [("Filler. ", MOST_SENTENCES), (f"{'x' * 99} ", MOST_CHARACTERS // 100)]
)
def test_what_lies_past_the_limits_is_counted_and_not_called_missing(review, word, times):
    report = review(word * times + "The stored false is ignored.")
    assert report.check("names-sticky").status == "inconclusive"
    assert report.writing.review.words == times + 5
    assert report.notices == [
        "The search of review.md stopped at its limit of 60,000 characters or 1,000 sentences."
    ]
