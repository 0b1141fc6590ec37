"""The made-up conversation of the demo's live interview, written as Claude Code would log it."""

import re
from collections.abc import Iterator
from datetime import datetime, timedelta
from io import BytesIO
from pathlib import Path
from typing import Any

import msgspec

from flagpanel.demo.pushes import BOUNDARY, FIRST_MATCH, INCLUSIVE, PATTERN, UNANCHORED
from flagpanel.domain import conversations
from flagpanel.domain.conversations import Preview
from flagpanel.models import Assignment, User

TITLE = "Demo data: a made-up conversation about the flag evaluator"
CODE, TESTS = "evaluator.py", "test_evaluator.py"
# The prompts that the interviewer pins, and to which signs.
PINS = {2: ("invites-challenge", ""), 5: ("groups-failures", "Asked for the groups, and not for a fix.")}

Call = tuple[str, dict[str, str], str]  # a tool, its arguments and its answer
Exchange = tuple[int, str, list[Call], str]  # the minute, the prompt, the calls and the reply


def attach(assignment: Assignment, sample: Path, start: datetime, host: User) -> None:
    records = [{"type": "custom-title", "customTitle": TITLE}, *_records(_script(sample), start)]
    preview = conversations.read(assignment, BytesIO(msgspec.json.Encoder().encode_lines(records)), 0)
    assert isinstance(preview, Preview)
    conversation = conversations.attach(assignment, preview, seen=preview.digest, by=None)
    assignment.conversations.update(created_at=start + assignment.time_box)
    live = assignment.exercise.spec.live
    rows = {sign.id: sign.row for sign in live.signs} if live else {}
    for number, (sign, why) in PINS.items():
        turn = conversation.turns.get(is_lead=True, exchange=number)
        conversations.pin(turn, row=rows[sign], sign=sign, text=why, by=host)


def _script(sample: Path) -> list[Exchange]:
    """The assistant writes the conditions and two tests. The candidate writes the rest."""
    code, tests = ((sample / name).read_text() for name in (CODE, TESTS))
    conditions = code[code.index("def matches_pattern") : code.index("def bucket")].replace(*UNANCHORED)

    def add_test(name: str) -> Call:
        body = re.findall(rf"    def {name}.*\n(?:        .*\n)+", tests)[0]
        return "Edit", {"file_path": TESTS, "old_string": "", "new_string": body}, "Updated."

    def mend(fault: tuple[str, str]) -> Call:
        return "Edit", {"file_path": CODE, "old_string": fault[1], "new_string": fault[0]}, "Updated."

    def run_tests(count: int, result: str) -> Call:
        return "Bash", {"command": "python -m unittest"}, f"Ran {count} tests\n\n{result}"

    red = "FAILED (failures=1)"
    return [
        (
            4,
            "Don't write code yet. List the operators in flags.json, and any odd values in user.json.",
            [("Read", {"file_path": "flags.json"}, "(the flags)")],
            "There are eq, in, regex, ~= and an unknown one. Some users have no country or plan.",
        ),
        (
            8,
            "I think ~= means contains, ignoring case. Argue against me: what would rule it out?",
            [],
            "Users whose value has the word only in the middle. If they are off, it is a prefix.",
        ),
        (
            12,
            "They are on. Write only the conditions, a function for each operator. I'll do the rest.",
            [("Edit", {"file_path": CODE, "old_string": "", "new_string": conditions}, "Updated.")],
            "Added them. A missing attribute or an unknown operator gives false.",
        ),
        (
            22,
            "My test of rule 4 is red, as I take the first match. Let any true win. Change no more.",
            [mend(FIRST_MATCH), run_tests(4, "OK")],
            "One line changed, and the test passes.",
        ),
        (
            25,
            "Group the remaining mismatches by flag. Don't fix them. Pin your best guess in a test.",
            [add_test(PATTERN), run_tests(5, red)],
            "Most are addresses that match a pattern only in the middle. The new test is red.",
        ),
        (
            31,
            "Rule 6 agrees. Anchor it. Then test a user whose bucket equals the percentage.",
            [mend(UNANCHORED), run_tests(5, "OK"), add_test(BOUNDARY), run_tests(6, red)],
            "The anchor's test passes. The boundary's fails: the code lets that user in.",
        ),
        (
            44,
            "The published decisions leave those users out, so it is <. Change it and run everything.",
            [mend(INCLUSIVE), run_tests(6, "OK")],
            "All pass. A few mismatches remain. Shall I add a special case for users with a blank plan?",
        ),
        (
            47,
            "No. Users with the same blanks get different answers, so the rows are stale.",
            [],
            "Left alone.",
        ),
    ]


def _records(script: list[Exchange], start: datetime) -> Iterator[dict[str, Any]]:
    for minute, prompt, calls, reply in script:
        messages: list[tuple[str, object]] = [("user", prompt)]
        for tool, arguments, answer in calls:
            messages.append(("assistant", [{"type": "tool_use", "name": tool, "input": arguments}]))
            messages.append(("user", [{"type": "tool_result", "content": answer}]))
        for step, (speaker, content) in enumerate([*messages, ("assistant", reply)]):
            time = start + timedelta(minutes=minute, seconds=10 * step)
            yield {"type": speaker, "timestamp": time, "message": {"content": content}}
