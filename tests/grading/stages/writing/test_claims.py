"""Each claim against what the earlier stages put in the report."""

import msgspec
import pytest

from grading.packet import Packet
from grading.packet.writing import Narration, WritingSpec
from grading.report.checks import Check, Status
from grading.report.own_tests import Fault, Finding, OwnTest, OwnTestsEvidence, Result
from tests.grading.stages.writing.conftest import GATE

SOURCE = "def test_limit():\n    assert take()\n\ndef test_reopen():\n    assert reopen()\n"
RACE = "def test_together():\n    ThreadPoolExecutor(8).map(take, 'kkk')\n"
LOST = Check("restart-keeps-count", Status.FAIL, "GET gave 0, where 2 was expected.")
KEPT = Check("restart-keeps-count", Status.PASS, "Keys read the same.")
NOT_TRIED = Check("restart-keeps-count", Status.INCONCLUSIVE, "It did not start.")
GREEN = Check("tests-pass", Status.PASS, "2 tests passed.")
RED = Check("tests-pass", Status.FAIL, "1 of 2 tests failed.")
NO_RACE = Check("holds-under-race", Status.PASS, "Two of six succeeded.")
UNNOTICED = Check("tests-catch-amnesia", Status.FAIL, "The tests stayed green.")


@pytest.fixture
def compare(read):
    def compare(text, *checks, reopen=Result.PASSED, source=SOURCE, more=(), packet=GATE):
        tests = [
            OwnTest("test_limit", "test_gate.py", 1, 2, Result.PASSED),
            OwnTest("test_reopen", "test_gate.py", 4, 5, reopen),
            *more,
        ]
        faults = [Fault("amnesia", "Forgets", Finding.MISSED, UNNOTICED.summary, UNNOTICED.id)]
        files = {"README.md": text, "test_gate.py": source}
        return read(packet, files, checks=list(checks), own_tests=OwnTestsEvidence("pytest", tests, faults))

    return compare


def outcomes(report):
    return {claim.title: claim.outcome for claim in report.writing.account.claims}


@pytest.mark.parametrize(
    ("seen", "outcome", "status"),
    [(LOST, "contradicted", "fail"), (KEPT, "confirmed", "pass"), (NOT_TRIED, "unclear", "inconclusive")],
)
def test_a_claim_about_restarts_is_settled_by_our_restart(compare, seen, outcome, status):
    report = compare("The counts survive a restart.", seen)
    [claim] = report.writing.account.claims
    assert (claim.outcome, report.check("claims-backed").status) == (outcome, status)
    assert [(each.id, each.summary) for each in claim.seen] == [(seen.id, seen.summary)]


def test_the_check_quotes_the_claim_and_the_observation(compare):
    check = compare("# Gate\n\nAll tests pass. The counts survive a restart.", LOST, GREEN).check(
        "claims-backed"
    )
    assert (
        check.summary == "The README says “The counts survive a restart”. GET gave 0, where 2 was expected."
    )
    assert [place.line for place in check.locations] == [3]


def test_a_packet_that_lists_no_claims_still_has_its_restart_compared(compare):
    packet = Packet(
        GATE.folder, msgspec.structs.replace(GATE.spec, writing=WritingSpec(narration=Narration()))
    )
    assert (
        compare("Counts persist across restarts.", LOST, packet=packet).check("claims-backed").status
        == "fail"
    )


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("The tests prove that counts survive a restart.", "contradicted"),
        ("Counts survive a restart.", "confirmed"),
    ],
)
def test_tests_that_are_given_as_proof_must_notice_the_fault(compare, text, outcome):
    assert outcomes(compare(text, KEPT, UNNOTICED)) == {"State survives a restart": outcome}


def test_a_rule_of_the_brief_is_settled_by_its_own_check(compare):
    shared = Check("keys-independent", Status.FAIL, "Using one key affects another.")
    assert outcomes(compare("Keys are independent. Counts survive a restart.", shared, KEPT)) == {
        "Each key has its own count": "contradicted",
        "State survives a restart": "confirmed",
    }


def test_all_tests_pass_is_set_beside_the_red_one(compare):
    [claim] = compare("All tests pass.", RED, reopen=Result.FAILED).writing.account.claims
    assert (claim.outcome, [test.name for test in claim.tests]) == ("contradicted", ["test_reopen"])


@pytest.mark.parametrize(
    ("seen", "outcome"),
    [
        (GREEN, "confirmed"),
        (Check("tests-pass", Status.INCONCLUSIVE, "Go is not installed."), "unclear"),
        (Check("tests-present", Status.FAIL, "No tests were found."), "contradicted"),
    ],
)
def test_only_a_proven_failure_contradicts_that_the_tests_pass(compare, seen, outcome):
    assert outcomes(compare("All tests pass.", seen)) == {"The tests pass": outcome}


@pytest.mark.parametrize(
    ("ending", "found"),
    [("", {"test_reopen passes": "contradicted"}), ("\n\nIt is currently failing again.", {})],
)
def test_a_test_that_the_story_turns_green_is_red_as_sent(compare, ending, found):
    story = "test_reopen failed with 0. I added the file and it passed."
    assert outcomes(compare(story + ending, RED, reopen=Result.FAILED)) == found


@pytest.mark.parametrize(
    ("text", "source", "found"),
    [
        ("There are twelve tests.", SOURCE, {"There are 12 tests": "contradicted"}),
        ("There are twelve tests.", f"{SOURCE}# parametrize", {}),
        ("There are two tests.", SOURCE, {}),
        ("I would like to have 12 tests.", SOURCE, {}),
    ],
)
def test_more_tests_are_claimed_than_were_sent(compare, text, source, found):
    assert outcomes(compare(text, source=source)) == found


@pytest.mark.parametrize(
    ("source", "more", "outcome"),
    [
        (SOURCE, [], "contradicted"),
        (f"{SOURCE}\n{RACE}", [OwnTest("test_together", "test_gate.py", 7, 8, Result.PASSED)], "confirmed"),
        (f"{SOURCE}\n{RACE.replace('test_together', 'hammer')}", [], "unclear"),
    ],
    ids=["absent", "there", "in a helper"],
)
def test_a_claimed_race_test_must_exist(compare, source, more, outcome):
    report = compare("A test sends ten requests at once.", NO_RACE, source=source, more=more)
    assert outcomes(report) == {"Safety under concurrent requests": outcome}


def test_their_green_test_does_not_outweigh_our_check(compare):
    race = Check("holds-under-race", Status.FAIL, "Three succeeded.")
    together = OwnTest("test_together", "test_gate.py", 7, 8, Result.PASSED)
    report = compare("It is thread-safe.", race, source=f"{SOURCE}\n{RACE}", more=[together])
    [claim] = report.writing.account.claims
    assert ([each.outcome for each in claim.seen], claim.tests) == (["contradicted", "tested"], [together])


def test_a_promise_beyond_the_brief_needs_their_test_even_where_ours_held(compare):
    [claim] = compare("It is thread-safe.", NO_RACE).writing.account.claims
    assert [each.outcome for each in claim.seen] == ["untested", "confirmed"]


@pytest.mark.parametrize(
    ("text", "found"),
    [
        ("`test_empty_key` checks the 400.", {"test_empty_key exists": "contradicted"}),
        ("`test_limit` checks the 429.", {}),
        ("`test_cap` failed at first, until I added the limit.", {}),
    ],
)
def test_a_test_that_is_given_as_proof_must_exist(compare, text, found):
    assert outcomes(compare(text)) == found


def test_a_troubleshooting_page_is_no_narration(read):
    page = "The tests failed with a 404 because the route was missing. It was added, and then they passed."
    report = read(GATE, {"README.md": "Run it with npm start.", "docs/TROUBLESHOOTING.md": page})
    assert report.check("narration-present").status == "fail"


@pytest.mark.parametrize(
    ("claim", "step"),
    [
        ("It is crash-safe.", "server.send_signal(SIGKILL)"),
        ("It is crash-safe.", "run('kill -9 $pid')"),
        ("It is crash-safe.", "os._exit(1)"),
        ("It is crash-safe.", "hard_stop(server)"),
        ("It is crash-safe.", "fake_a_partial_write()"),
        ("It is crash-safe.", "it('holds when killed', () => {"),
        ("It is thread-safe.", "await asyncio.gather(*posts)"),
        ("It is thread-safe.", "await Promise.all(posts)"),
        ("It is thread-safe.", "[Thread(target=post) for _ in range(9)]"),
        ("It is thread-safe.", "Executors.newFixedThreadPool(9)"),
        ("It is thread-safe.", "with multiprocessing.Pool() as pool:"),
        ("It prevents path traversal.", "post('../../etc/passwd')"),
        ("It prevents path traversal.", "def test_key_with_slashes():"),
        ("It recovers from a corrupt store.", "store.write('garbage')"),
        ("It recovers from a corrupt store.", "store.write('not json')"),
    ],
)
def test_a_test_on_a_claims_subject_is_known_by_its_steps(compare, claim, step):
    third = OwnTest("test_third", "test_gate.py", 7, 7, Result.PASSED)
    assert list(outcomes(compare(claim, source=f"{SOURCE}\n{step}", more=[third])).values()) == ["tested"]
