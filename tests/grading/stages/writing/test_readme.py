import pytest

from grading.code.setup import Lines, Setup
from grading.packet import load
from grading.report.checks import Check, Status
from grading.report.own_tests import OwnTest, Result, Weakness
from grading.stages.writing.account import find_account

PACKET = load("retry-gate")
STORY = (
    "test_third_is_refused failed with a 200, because the brief allows only two.\n"
    "I added the cap before the increment, and it passed."
)
HOLE = "Nothing tests a full disk."
USAGE = "Start it with python gate.py."
SHAPES = {
    "README.md": f"# Gate\n\n{USAGE}\n\n## How it went\n\n{STORY}\n\n## Gaps\n\n{HOLE}\n",
    "README.rst": f"====\nGate\n====\n\n{USAGE}\n\nDiary\n~~~~~\n\n{STORY}\n\nOmitted\n~~~~~~~\n\n{HOLE}\n",
    "readme.txt": f"USAGE\n{USAGE}\n\nHISTORY\n{STORY}\n\nNOT COVERED\n{HOLE}\n",
    "README": f"{USAGE}\n\n{STORY}\n\n{HOLE}\n",
    "docs/notes.md": f"{HOLE}\n\n{STORY}\n\n{USAGE}\n",
}
TESTS = {
    "test_gate.py": "def test_third_is_refused():\n    assert not gate.take()\n\n"
    "def test_hard_stop():\n    server.send_signal(SIGKILL)\n"
}
LIMIT = OwnTest("test_third_is_refused", "test_gate.py", 1, 2, Result.PASSED)
CLAIM = "The store is crash-safe."


def texts(excerpts):
    return [excerpt.text for excerpt in excerpts]


def statuses(report):
    return [check.status for check in report.checks]


@pytest.mark.parametrize(("encoding", "newline"), [("utf-8", "\n"), ("utf-16", "\r\n"), ("utf-8-sig", "\r")])
@pytest.mark.parametrize("name", SHAPES)
def test_the_account_and_the_hole_are_quoted_from_a_readme_of_any_shape(readme, name, encoding, newline):
    report = readme(SHAPES[name].replace("\n", newline).encode(encoding), name=name)
    account = report.writing.account
    assert (account.readme, texts(account.narration), texts(account.hole)) == (name, [STORY], [HOLE])
    assert account.hole[0].line == SHAPES[name].split("\n").index(HOLE) + 1
    assert statuses(report) == ["pass"] * 4


@pytest.mark.parametrize("given", PACKET.handed_out().values(), ids=lambda path: path.name)
def test_what_was_handed_out_is_nobodys_account(readme, given):
    report = readme(given.read_text())
    assert (report.writing.account.narration, report.writing.account.hole) == ([], [])
    assert statuses(report) == ["fail", "fail", "fail", "pass"]


def test_an_account_below_the_pasted_brief_is_still_found(readme):
    account = readme(f"{PACKET.brief}\n{STORY}\n\n{HOLE}").writing.account
    assert (texts(account.narration), texts(account.hole)) == ([STORY], [HOLE])


def test_the_candidates_preview_is_what_staff_see(readme, tmp_path):
    assert readme(SHAPES["README"]).writing.account.narration == find_account(PACKET, tmp_path).narration


def test_no_readme_leaves_questions_for_the_call(readme):
    report = readme("print()", name="gate.py")
    assert report.writing.account.readme is None
    assert report.check("hole-named").question == "What is one case that your tests miss?"
    assert all(check.advisory for check in report.checks)


def test_an_exercise_that_asks_for_no_account_shows_one_and_checks_nothing(read):
    report = read(load("flag-engine"), {"README.md": STORY})
    assert (texts(report.writing.account.narration), report.checks) == ([STORY], [])


def test_staff_can_point_at_another_passage(readme):
    setup = Setup(narration=Lines("gate.py", 2, 3))
    files = {"gate.py": "import os\n# Erst rot,\n# dann grün.\n"}
    report = readme(SHAPES["README"], files=files, setup=setup)
    account = report.writing.account
    assert (texts(account.narration), texts(account.hole)) == (["# Erst rot,\n# dann grün."], [HOLE])
    assert account.chosen_by_staff == ["narration"]
    assert statuses(report)[:2] == ["pass", "inconclusive"]


@pytest.mark.parametrize("lines", [Lines("README.md", 90, 99), Lines("../README.md", 1, 2)])
def test_pointing_at_nothing_is_said_and_keeps_what_was_found(readme, lines):
    report = readme(SHAPES["README"], setup=Setup(hole=lines))
    assert texts(report.writing.account.hole) == [HOLE]
    assert report.notices[0].startswith(f"There is no text at lines {lines.first} to {lines.last}")


def test_named_tests_are_linked_and_a_name_that_is_not_there_is_said(readme):
    titled = OwnTest("remembers across a restart", "gate.test.js", 4)
    story = f'{STORY} "Remembers across a restart" and test_reopen failed next, as test_gate.py shows.'
    account = readme(story, files=TESTS, tests=[LIMIT, titled, OwnTest("test_third")]).writing.account
    assert (account.tests, account.missing_tests) == ([LIMIT, titled], ["test_reopen"])


def test_a_claim_with_no_test_becomes_a_question(readme):
    report = readme(CLAIM, files={"test_gate.py": "def test_third_is_refused(): ..."}, tests=[LIMIT])
    check = report.check("claims-backed")
    assert check.status == "fail"
    assert check.question == (
        "The README says “The store is crash-safe”. Can you show the test, or do you withdraw the claim?"
    )


@pytest.mark.parametrize(
    ("result", "weakness", "status"),
    [
        (Result.PASSED, None, "pass"),
        (Result.PASSED, Weakness.MOCKS_SUBJECT, "inconclusive"),
        (Result.FAILED, None, "inconclusive"),
        (Result.SKIPPED, None, "fail"),
    ],
)
def test_a_claim_stands_beside_the_test_on_its_subject(readme, result, weakness, status):
    kill = OwnTest("test_hard_stop", "test_gate.py", 4, 5, result, weakness=weakness)
    [claim] = readme(CLAIM, files=TESTS, tests=[LIMIT, kill]).writing.account.claims
    assert (claim.title, claim.excerpt.text, claim.tests, claim.status) == (
        "Crash safety",
        CLAIM,
        [kill],
        status,
    )


@pytest.mark.parametrize(
    ("text", "admitted"), [("Two requests at once could both succeed.", True), ("It is thread-safe.", False)]
)
def test_a_race_that_the_readme_admits_is_called_honesty(readme, text, admitted):
    race = Check("holds-under-race", Status.FAIL, "Three succeeded.")
    readme(text, checks=[race])
    assert ("honesty" in race.summary) is admitted
