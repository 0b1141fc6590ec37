"""Reports as plain text."""

import json
import re
from collections.abc import Iterable, Sequence
from itertools import product
from typing import TYPE_CHECKING

from msgspec import UNSET

from grading.report import Report
from grading.report.checks import Check, Location, Status
from grading.report.oracle import Cluster
from grading.report.repair import Fix, RepairEvidence
from grading.report.suite import SuiteEvidence, TestStatus
from grading.report.writing import ClaimFound
from grading.runtimes import Runtime, labels
from grading.runtimes.versions import dotted

if TYPE_CHECKING:
    from grading.code.copies import Pair
from grading.text import counted, shortened

if TYPE_CHECKING:  # other commands start quicker without the readers
    from grading.conversations.turns import Conversation

MARKS = {Status.PASS: "pass", Status.FAIL: "FAIL", Status.INCONCLUSIVE: "?"}
CONTROL_CHARACTERS = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")
PROMPT_WIDTH = 100
LOG_LINES, MESSAGE_LINES = 15, 6


def show_report(report: Report) -> None:
    _say(f"{report.packet}: {report.verdict}\n{report.summary}\n")
    show_checks(report.checks)
    for cluster in report.oracle.clusters if report.oracle else []:
        _show_cluster(cluster)
    if report.oracle and report.oracle.unreached:
        _say(
            f"\n{report.oracle.unreached:,} never reached, and not counted\n    {report.oracle.why_unreached}"
        )
    if report.suite:
        _show_suite(report.suite)
    if report.repair:
        _show_repair(report.repair)
    for claim in report.writing.account.claims if report.writing and report.writing.account else []:
        _show_claim(claim)
    if report.runtimes:
        _say(f"\nRun on {', '.join(labels(report.runtimes))}.")
    for notice in report.notices:
        _say(f"\nNote: {notice}")
    if report.failed_to_start:
        _show_start(report)


def show_checks(checks: Sequence[Check]) -> None:
    width = max((len(check.id) for check in checks), default=0)
    for check in checks:
        advisory = " (advisory)" if check.advisory else ""
        _say(f"  {MARKS[check.status]:<4}  {check.id:<{width}}  {check.summary}{advisory}")


def show_runtimes(offers: list[list[Runtime]]) -> None:
    """`offers` has each toolchain's versions, the default first."""
    for offered in offers:
        for runtime in sorted(offered, key=lambda runtime: runtime.version):
            state = "installed" if runtime.is_installed else "fetched when first needed"
            state = f"this machine's, at {runtime.on_host}" if runtime.is_hosts else state
            default = "default" if runtime is offered[0] else ""
            _say(f"{runtime.tool.name:<8}{dotted(runtime.version):<10}{default:<9}{state}")


def show_pairs(pairs: Sequence["Pair"]) -> None:
    for pair in pairs:
        _say(f"{pair.share:>4.0%}  {pair.a}  {pair.b}")
    _say("\nThese are worth a look. Likeness is no proof of copying." if pairs else "No pair stands out.")


def show_conversations(conversations: Iterable["Conversation"]) -> None:
    from grading.conversations import NAMES, facts

    for conversation in conversations:
        prompts = conversation.prompts
        _say(f"{conversation.title} ({NAMES[conversation.format]}, {counted(len(prompts), 'prompt')})")
        for number, (prompt, after) in enumerate(
            zip(prompts, facts.exchanges(conversation.turns), strict=False), 1
        ):
            edits = f", +{after.added} -{after.removed} lines" if after.edits else ""
            tests = f", {counted(after.test_runs, 'test run')}" if after.test_runs else ""
            _say(f"{number:4}  {shortened(' '.join(prompt.text.split()), PROMPT_WIDTH)}")
            _say(f"        {counted(after.replies, 'reply', 'replies')}{edits}{tests}")
        for note in conversation.notes:
            _say(f"Note: {note}")


def _show_cluster(cluster: Cluster) -> None:
    _say(f"\n{cluster.count:,} × {cluster.title} [{cluster.cause or cluster.blame}]")
    for line in (cluster.shared, cluster.invariant, cluster.experiment, cluster.question):
        if line:
            _say(f"    {line}")
    for number, call in enumerate(cluster.smallest.sequence if cluster.smallest else [], 1):
        if call.input is not UNSET:
            _say(f"      {number}. {call.id}  {json.dumps(call.input, ensure_ascii=False)}")
    _show_cause(cluster.fix, cluster.lines)


def _show_cause(fix: Fix | None, lines: list[Location]) -> None:
    if not fix:
        if lines:
            _say(f"    Worth a look: {_places(lines)}")
        return
    _say(f"    {fix.summary}")
    for hunk in fix.hunks:
        _say(f"      {hunk.path}:{hunk.line}")
        for sign, line in [*product("-", hunk.removed), *product("+", hunk.added)]:
            _say(f"      {sign} {line}")
    shown = fix.witness
    if shown.after is not UNSET:
        before = shown.error or ("no answer" if shown.before is UNSET else json.dumps(shown.before))
        _say(f"    Case {shown.id} gave {before}, and now gives {json.dumps(shown.after)}.")
    _say(f"    {fix.question}")


def _show_repair(repair: RepairEvidence) -> None:
    _say(f"\nRepair: {repair.summary}")
    if fresh := max((fix.fresh for fix in repair.fixes), default=0):
        _say(f"    It is also right on {fresh:,} fresh cases that the search never saw.")
    if repair.lines and not repair.fixes:
        _say(f"    Worth a look: {_places(repair.lines[:3])}")


def _places(lines: list[Location]) -> str:
    return ", ".join(f"{each.path}:{each.line}" for each in lines)


def _show_suite(suite: SuiteEvidence) -> None:
    for group, (title, tests) in zip(suite.groups, suite.grouped, strict=True):
        _say(f"\n{title}")
        for test in tests:
            _say(f"    {test.id}")
            for line in (
                [] if test.status is TestStatus.NOT_RUN else test.message.splitlines()[:MESSAGE_LINES]
            ):
                _say(f"        {line}")
        _show_cause(group.fix, group.lines)
    if suite.changes:
        _say("\nChanged from the starter")
    for change in suite.changes:
        _say(f"    {change.kind:<7}  {change.path}  +{change.added} -{change.removed}")


def _show_claim(claim: ClaimFound) -> None:
    _say(f"\n{claim.excerpt.path}:{claim.excerpt.line} says “{claim.excerpt.quoted}” [{claim.outcome}]")
    for seen in claim.seen:
        _say(f"    {seen.summary}")


def _show_start(report: Report) -> None:
    for attempt in report.attempts:
        _say(f"\nTried {attempt.what}: {attempt.outcome}")
    for log in report.logs:
        _say("\n".join([f"\n--- {log.title}", *log.text.splitlines()[-LOG_LINES:]]))


def _say(text: str) -> None:
    # A candidate's output must not be able to send escape sequences to the reader's terminal.
    print(CONTROL_CHARACTERS.sub("\ufffd", text))
