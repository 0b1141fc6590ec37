"""Decides each of a packet's topics from the passages that its rules find."""

from typing import NamedTuple

from grading.checks import Check, Status
from grading.writing.document import Document
from grading.writing.finder import Finder
from grading.writing.prose import Sentence
from grading.writing.spec import Rule, Topic

EDGE = 2  # sentences that count as a text's opening, or its close


class Finding(NamedTuple):
    check: Check
    passages: list[Sentence]


def find_topics(topics: list[Topic], document: Document, finder: Finder) -> list[Finding]:
    findings: list[Finding] = []
    for topic in topics:
        earlier = {check.id: check.status for check, _ in findings}
        rules = [rule for rule in topic.rules if _applies(rule, earlier)]
        findings.append(_first_finding(topic, rules, document, finder))
    return findings


def _applies(rule: Rule, earlier: dict[str, Status]) -> bool:
    passed = any(earlier[each] is Status.PASS for each in rule.unless_passed)
    return not passed and not any(earlier[each] is Status.FAIL for each in rule.unless_failed)


def _first_finding(topic: Topic, rules: list[Rule], document: Document, finder: Finder) -> Finding:
    for rule in rules:
        if passages := _passages(rule, document, finder):
            places = document.locate(passages)
            check = Check(topic.id, rule.status, rule.summary, locations=places, question=rule.question)
            return Finding(check, passages)
    if document.unread:
        return Finding(Check(topic.id, Status.INCONCLUSIVE, f"Nothing was found, but {document.unread}."), [])
    return Finding(Check(topic.id, topic.otherwise, topic.not_found, question=topic.question), [])


def _passages(rule: Rule, document: Document, finder: Finder) -> list[Sentence]:
    if finder.select(document.prose, *rule.unless_found):
        return []
    if rule.within == "code":
        found = finder.select(document.code, *rule.find)
        amount = sum(len(_lines_of_code(block.text)) for block in found)
    else:
        prose = document.prose
        scope = prose if rule.within == "prose" else prose[:EDGE] + prose[EDGE:][-EDGE:]
        found = finder.select(scope, *rule.find)
        amount = len(found)
    return found if amount >= rule.at_least else []


def _lines_of_code(text: str) -> list[str]:
    return [
        line for line in text.split("\n") if line.strip() and not line.lstrip().startswith(("```", "~~~"))
    ]
