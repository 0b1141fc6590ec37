"""Making a packet through the pages, for each kind. Hidden tests are in tests/browser."""

import json
from io import BytesIO
from zipfile import ZipFile

import pytest
from django.core.files.storage import default_storage
from django.core.files.uploadedfile import SimpleUploadedFile
from django.test import Client

from flagpanel import backups
from flagpanel.demo import setup as demo
from flagpanel.domain import drafts, privacy
from flagpanel.models import Build, LooseFile, PacketDraft, PacketVersion, Source
from grading.authoring.parts import IN_SOLUTION
from grading.authoring.starting import STARTERS
from grading.intake.packets import unpack_packet
from tests.grading.uploads import contents, zipped
from tests.support import factories
from tests.support.drafts import drop, service_draft
from tests.support.pages import Page
from tests.support.scenes import at

NEXT, VERIFY = "Save and continue", "Verify and add the packet"


class Author:
    """A manager at the pages of one draft."""

    def __init__(self, user, kind=None, draft=None):
        self.client = Client()
        self.client.force_login(user)
        if kind:
            Page.open(self.client, at("create-draft")).press("Continue", kind=kind)
        self.draft = draft or PacketDraft.objects.latest("pk")

    def open(self, tab, *more):
        return Page.open(self.client, at(f"draft-{tab}", self.draft, *more))

    def drop(self, files):
        return self.open("files").press("Add", dropped=[SimpleUploadedFile(*each) for each in files.items()])

    def save(self, tab, typed=None, button=NEXT):
        assert (answer := self.open(tab).press(button, **typed or {})).status_code == 302, alerts(answer)

    def refusal(self, tab, typed, button=NEXT):
        answer = self.open(tab).press(button, **typed)
        shown = Page(self.client, answer).values(button)
        assert {name: shown.get(name, [""])[0].replace("\r", "") for name in typed} == typed
        return alerts(answer)

    def verify(self, drain):
        self.open("verify").press(VERIFY)
        drain()
        self.draft.refresh_from_db()
        return " ".join(self.open("verify").html.get_element_by_id("proof").text_content().split())

    def downloaded(self, folder):
        answer = self.client.get(at("packet-download", self.draft.version))
        (folder / "packet.zip").write_bytes(answer.getvalue())
        return unpack_packet(folder / "packet.zip", folder / "packet")


def alerts(answer):
    return " ".join(each.text_content() for each in Page(None, answer).html.xpath("//main//*[@role='alert']"))


def cases(*pairs):
    lines = (
        {"id": str(number), "input": given, "expected": due} for number, (given, due) in enumerate(pairs)
    )
    return "\n".join(map(json.dumps, lines)).encode()


def test_a_function_is_explained_mended_and_downloaded(manager, drain, tmp_path):
    author = Author(manager, "function")
    assert "There is no file of cases" in author.open("verify").response.text
    author.drop({"cases.jsonl": cases(([1], 2), (2, 4)), "solution.py": b"def double(n): return n + 1"})
    author.save("files", {"call": "double", "examples": "1"})
    author.save("brief", {"title": "Double | it", "brief": "Double a number.", "minutes": "15"})
    assert "cases.jsonl, line 2" in author.verify(drain)

    author.drop({"cases.jsonl": cases(([1], 2), ([2], 4))})
    assert "The case 1 expects 4, and the solution gives 3" in author.verify(drain)
    assert "and the solution gives" in author.open("files").response.text
    assert not PacketVersion.objects.exists()

    author.drop({"solution.py": b"def double(n): return n * 2"})
    assert "Every check passed" in author.verify(drain)
    packet = author.downloaded(tmp_path)
    assert (packet.spec.name, packet.spec.minutes, packet.spec.oracle.call) == ("double-it", 15, "double")
    assert packet.brief.startswith("Double a number.\n\n## How your function is run")
    handed_out = b"".join(path.read_bytes() for path in packet.handed_out().values())
    assert b'"expected": 2' in handed_out
    assert b'"expected": 4' not in handed_out
    assert b"n * 2" not in handed_out
    assert author.draft.version.verifications.get().result == "holds"


def test_a_generator_and_a_solution_make_the_cases_and_a_missed_bug_is_only_advice(
    manager, drain, tmp_path, settings
):
    settings.REPAIRS = True
    generator = b"""import sys
for n in range(int(sys.argv[1]) % 9, 40): print('{"input": [%d]}' % n)
print('{"input": [%d]}' % (41 if sys.argv[1] == "1" else 1000))"""
    author = Author(manager, "function")
    author.drop({"make_cases.py": generator})
    author.save("files", {"call": "cap"})
    author.save("brief", {"title": "Cap", "brief": "Cap a number."})
    assert "The generator needs a solution" in author.open("verify").response.text
    author.drop({"solution.py": b"def cap(n):\n    return n if n < 999 else 999\n"})
    proof = author.verify(drain)
    assert ("Every check passed" in proof, "wrong on the input [1000]" in proof) == (True, True)
    assert set(author.downloaded(tmp_path).handed_out()) == {"brief.md", "solution.py", "cases.jsonl"}


@pytest.mark.parametrize(
    ("kind", "given", "due", "solution"),
    [
        ("command-line", {"args": ["a"]}, "A", b"import sys\nprint(sys.argv[1].upper())"),
        (
            "line-protocol",
            "a",
            "A",
            b"import json, sys\nfor case in map(json.loads, sys.stdin):\n"
            b"    print(json.dumps({'id': case['id'], 'output': case['input'].upper()}))",
        ),
    ],
)
def test_a_program_is_proven_by_its_solution(manager, drain, kind, given, due, solution):
    author = Author(manager, kind)
    files = {
        "README.md": b"# Shout\nShout it.",
        "cases.jsonl": cases((given, due)),
        "solution/main.py": solution,
    }
    author.drop({"ours.zip": zipped(files)})
    assert "The sample solution gets pass" in author.verify(drain)
    assert list(author.draft.version.packet.handed_out()) == ["brief.md", "README.md"]


def test_an_api_has_its_checks_typed_in_and_its_solution_tried(manager, drain):
    author = Author(manager, "service")
    author.drop({"solution.zip": zipped(contents(STARTERS / "service" / "samples" / "memory-only"))})
    author.save("brief", {"title": "Vouchers", "brief": "Redeem each once."})
    assert "no check that decides" in author.open("verify").response.text
    check = {
        "claim": "A restart keeps a redemption.",
        "step-1-send": "post /vouchers/{A}",
        "step-1-status": "2xx",
        "step-2-send": "Restart",
        "step-4-send": "GET /vouchers/{A}",
        "step-4-has": '{"redeemed": true}',
    }
    author.save("check", check, "Save the check")
    assert "A restart keeps a redemption: GET /vouchers/{A} gave 200" in author.verify(drain)

    author.drop({"solution.zip": zipped(contents(STARTERS / "service" / "samples" / "correct"))})
    assert "Every check passed" in author.verify(drain)
    assert author.draft.version.packet.spec.rubric.rows[0].checks == [
        "starts",
        "a-restart-keeps-a-redemption",
    ]

    author.open("checks").press("Remove A restart keeps a redemption.")
    assert PacketDraft.objects.get().plan.rubric.rows[0].checks == ["starts"]


def test_every_field_of_a_step_comes_back_as_it_was_saved(manager):
    author = Author(manager, "service")
    step = {
        "send": "POST /notes",
        "body": '{"text": "é {A}"}',
        "status": "201",
        "has": '{"done": false}',
        "capture": "id: note.id\r\naddress: header Location",
        "headers": "X-At: 12:30\r\nAuthorization: (none)",
        "has_headers": "ETag: (any)",
        "lacks": "password\r\nhash",
        "text": "yes",
        "lacks_text": "no",
        "length": "at least 1",
        "within": "1.5",
        "given": "on",
    }
    typed = {f"step-1-{key}": value for key, value in step.items()}
    typed |= {
        "claim": "Notes",
        "step-2-send": "wait 2",
        "step-3-send": "crash",
        "step-4-send": "GET {address}",
    }
    author.save("check", typed, "Save the check")
    shown = author.open("check", "notes").values("Save the check")
    assert {name: shown[name][0] for name in typed} == typed
    [first, *_] = PacketDraft.objects.get().plan.scripts[0].steps
    assert (first.json, first.capture_headers) == ({"text": "é {A}"}, {"address": "Location"})


@pytest.mark.parametrize(
    ("step", "cause"),
    [
        ({}, "at least one request"),
        ({"send": "/notes"}, "a method and a path"),
        ({"send": "GET /", "status": "OK"}, "A status reads like"),
        ({"send": "POST /", "body": "{text: 1}"}, "This is not JSON"),
        ({"send": "GET /", "has": '{"a": null}'}, "cannot hold null"),
        ({"send": "POST /", "body": r'["\u0000"]'}, "add a Content-Type header"),
        ({"send": "GET /", "headers": "X-User"}, "a colon"),
        ({"send": "GET {next}"}, "an earlier step that captures"),
        ({"send": "restart", "status": "200"}, "takes nothing else"),
        ({"send": "wait 500"}, "120"),
    ],
)
def test_a_wrong_step_is_named_and_nothing_typed_is_lost(manager, step, cause):
    typed = {"claim": "It works", **{f"step-1-{key}": value for key, value in step.items()}}
    assert cause in Author(manager, "service").refusal("check", typed, "Save the check")


def test_a_review_looks_for_what_the_manager_lists(manager, drain):
    author = Author(manager, "review")
    author.drop({"cache.py": b"CACHE = {}", "answer.md": b"In cache.py an entry goes stale."})
    author.save("brief", {"title": "A cache", "brief": "Review it."})
    topic = {"topic-1-title": "Old entries", "topic-1-find": "Stale"}
    assert "can never match" in author.refusal("checks", topic | {"topic-1-find": "stale!"})
    author.save("checks", topic | {"word_cap": "200", "cited": "cache.py"})
    assert "Every check passed" in author.verify(drain)

    packet = author.draft.version.packet
    assert list(packet.handed_out()) == ["brief.md", "cache.py"]
    assignment = factories.assignment(factories.cycle(packet.folder))
    submission = factories.submission(assignment, text="It goes stale.")
    drain()
    statuses = {check.id: check.status for check in submission.shown_run().report.checks}
    assert statuses == {"old-entries": "pass", "cites-files": "fail", "within-word-cap": "pass"}


@pytest.mark.parametrize("kind", ["project", "review"])
def test_a_brief_and_a_rubric_are_enough_and_each_change_is_a_new_version(manager, drain, kind):
    factories.cycle("flag-review")
    author = Author(manager, kind)
    author.save("brief", {"title": "Flag review", "brief": "Draw a page."})
    assert "Every check passed" in author.verify(drain)
    first = author.draft.version
    assert first.name == "flag-review-2"

    gone = f"row-{first.packet.spec.rubric.rows[0].id}"
    rows = {f"{gone}-title": "", f"{gone}-levels": "", "new-0-title": "Taste"}
    assert "clear both to remove" in author.refusal("rubric", rows)
    assert "add up to only 7" in author.refusal(
        "rubric", rows | {"new-0-levels": "No\nYes", "pass_mark": "8"}
    )
    author.save("rubric", rows | {"new-0-levels": "No\nYes"})
    assert "has changed since it was verified" in author.open("verify").response.text
    assert "Every check passed" in author.verify(drain)
    assert PacketVersion.objects.offered().get(name=first.name) == author.draft.version != first
    assert author.draft.version.packet.brief.endswith("| Taste | 1 |\n")
    form = Page.open(author.client, f"{at('create-cycle')}?packet={author.draft.version.pk}")
    assert form.values("Make the draft")[f"use-{author.draft.version.pk}"] == ["on"]


def test_a_starter_and_a_solution_are_fetched_from_two_branches(manager, drain, git_host):
    author, link = Author(manager, "hidden-tests"), git_host.push("team/ours", {"a.py": "stub"})
    git_host.push("team/ours", {"a.py": "solved", "test_a.py": "hidden"}, branch="solution")
    assert "example.com" in author.refusal("files", {"link": "https://example.com/team/ours"}, "Fetch")
    author.save("files", {"link": f"{link}-missing"}, "Fetch")
    assert "still being fetched" in author.open("verify").response.text
    drain()
    assert "Not fetched" in author.open("files").response.text

    for each in (link, f"{link}/tree/solution", link):
        author.save("files", {"link": each}, "Fetch")
    drain()
    assert [(each.name, len(each.commit)) for each in Source.objects.all()] == [
        ("ours-solution", 40),
        ("ours", 40),
    ]
    shown = author.open("files").values(NEXT)
    assert [shown[role] for role in ("starter", "solution", "tests")] == [
        ["ours"],
        ["ours-solution"],
        [IN_SOLUTION],
    ]


def test_a_bad_drop_is_named_and_replaces_nothing(manager):
    author = Author(manager, draft=service_draft(manager))
    before = Source.objects.get().archive.name
    answer = author.drop({"ours.zip": zipped({"a.py": b"new"}), "solution.zip": zipped({"a.py": b"a"})[:40]})
    assert "solution.zip: The archive is damaged" in alerts(answer)
    assert Source.objects.get().archive.name == before


def test_the_answers_cannot_be_picked_as_the_starter(manager):
    author = Author(manager, draft=service_draft(manager))
    author.save("files", {"solution": "ours"})
    assert "Candidates would receive the answers" in author.open("verify").response.text
    author.client.post(at("draft-verify", author.draft))
    assert not Build.objects.exists()


def test_the_demo_has_drafts_of_its_own_and_takes_them_with_it(manager, drain):
    ours, guest = service_draft(manager), factories.user(role="manager", is_demo=True)
    author = Author(guest, "project")
    drop(author.draft)
    assert "Every check passed" in author.verify(drain)
    assert author.draft.version.is_demo
    assert at("draft-files", ours) not in Page.open(author.client, at("packets")).response.text

    theirs = author.draft.sources.get().archive.name
    demo.remove(by=manager)
    assert (list(PacketDraft.objects.all()), PacketVersion.objects.count()) == ([ours], 0)
    assert not default_storage.exists(theirs)


def test_a_draft_is_backed_up_loses_erased_names_and_leaves_no_file(manager, transactional_db, tmp_path):
    draft, candidate = service_draft(manager), factories.candidate(factories.cycle(), "Zebulon Planted")
    drafts.change(draft, drafts.BRIEF, {"guide": "Zebulon Planted took an hour."})
    privacy.erase_candidate(candidate, by=manager)
    assert PacketDraft.objects.get().plan.guide == "[erased] took an hour."

    name = Source.objects.get().archive.name
    backups.write_backup(tmp_path / "backup.zip")
    with ZipFile(tmp_path / "backup.zip") as backup:
        assert ZipFile(BytesIO(backup.read(f"files/{name}"))).namelist() == ["ours/README.md"]

    LooseFile.objects.all().delete()
    Author(manager, draft=draft).open("verify").press("Discard the draft")
    assert not default_storage.exists(name)
    assert LooseFile.objects.get().name == name  # for the sweep, had the process died before deleting it
