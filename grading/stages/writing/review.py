"""Finds the passages of a written review that bear on each topic, and the files that it cites."""

import re
from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from grading.packet import Packet
from grading.packet.rubric import Rubric
from grading.packet.writing import CITES_FILES, WITHIN_WORD_CAP, File, Rule, Topic, WritingSpec
from grading.prose.blocks import Kind, unwrap
from grading.prose.phrases import Finder
from grading.prose.sentences import Sentence
from grading.prose.words import count_words
from grading.report.checks import Check, Status
from grading.report.writing import Citation, Decision, Mark, Review, Span
from grading.stages.writing.document import Document, open_documents, prose_files

EDGE = 2  # sentences that count as a text's opening, or its close

CITATIONS = {
    "named": "Names {}.",
    "described": "Describes {} without the name.",
    "absent": "No mention of {} was found.",
}


class Marked(NamedTuple):
    """A check, with the sentences to highlight for it."""

    check: Check
    passages: list[Sentence]


def _find_topics(topics: list[Topic], document: Document, finder: Finder) -> list[Marked]:
    marked: list[Marked] = []
    for topic in topics:
        earlier = {check.id: check.status for check, _ in marked}
        rules = [rule for rule in topic.rules if _applies(rule, earlier)]
        marked.append(_decide(topic, rules, document, finder))
    return marked


def _applies(rule: Rule, earlier: dict[str, Status]) -> bool:
    passed = any(earlier[each] is Status.PASS for each in rule.unless_passed)
    return not passed and not any(earlier[each] is Status.FAIL for each in rule.unless_failed)


def _decide(topic: Topic, rules: list[Rule], document: Document, finder: Finder) -> Marked:
    for rule in rules:
        if passages := _passages(rule, document, finder):
            places = document.locate(passages)
            check = Check(topic.id, rule.status, rule.summary, locations=places, question=rule.question)
            return Marked(check, passages)
    if document.unread:
        return Marked(Check(topic.id, Status.INCONCLUSIVE, f"Nothing was found, but {document.unread}."), [])
    return Marked(Check(topic.id, topic.otherwise, topic.not_found, question=topic.question), [])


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


def find_review(packet: Packet, folder: Path) -> Document | None:
    """The file called a review or, failing that, the one with most of the candidate's own words."""
    paths = sorted(prose_files(folder), key=lambda path: "review" not in path.name.lower())
    written = [document for document in open_documents(packet, folder, paths) if document.own]
    return max(
        written, key=lambda each: ("review" in Path(each.path).name.lower(), len(each.own)), default=None
    )


def read_review(spec: WritingSpec, rubric: Rubric, document: Document) -> tuple[list[Check], Review]:
    finder, words = Finder(spec.terms), count_words(document.whole)
    citations, cited = _find_citations(spec.files, document, finder)
    marked = _find_topics(spec.topics, document, finder)
    if any(file.required for file in spec.files):
        marked.append(cited)
    if spec.word_cap:
        marked.append(Marked(_length(words, spec.word_cap), []))
    decision = next((_decision(each) for each in marked if each.check.id == spec.decision), None)
    spans = [span for span in _spans(document, _marks(marked, rubric)) if span.text]
    review = Review(document.path, spans, words, spec.word_cap, citations, decision)
    return [each.check for each in marked], review


def _length(words: int, cap: int) -> Check:
    if words <= cap:
        return Check(WITHIN_WORD_CAP, Status.PASS, f"The word count is {words:,}, within the cap of {cap:,}.")
    summary = f"The word count is {words:,}, which is {words - cap:,} over the cap of {cap:,}."
    return Check(WITHIN_WORD_CAP, Status.FAIL, summary)


def _decision(marked: Marked) -> Decision:
    check, passages = marked
    return Decision(check.status, check.summary, passages[0].text if passages else None)


def _marks(marked: list[Marked], rubric: Rubric) -> dict[Sentence, list[Mark]]:
    rows = {check_id: row.id for row in reversed(rubric.rows) for check_id in row.checks}
    marks = defaultdict(list)
    for check, passages in marked:
        for passage in dict.fromkeys(passages):
            marks[passage].append(Mark(check.id, check.status, rows.get(check.id)))
    return marks


def _spans(document: Document, marks: dict[Sentence, list[Mark]]) -> Iterator[Span]:
    text, shown = unwrap(document.text), 0
    for sentence in document.sentences:
        if sentence in marks or sentence.kind is Kind.CODE:
            yield Span(text[shown : sentence.start])
            yield Span(
                text[sentence.start : sentence.end], marks.get(sentence, []), sentence.kind is Kind.CODE
            )
            shown = sentence.end
    yield Span(text[shown:].rstrip())


def _find_citations(files: list[File], document: Document, finder: Finder) -> tuple[list[Citation], Marked]:
    cited = [_cite(file, document, finder) for file in files]
    required = [(citation, passages) for citation, passages in cited if citation.required]
    passages = [passage for _, first in required for passage in first]
    status = Status.PASS if all(citation.status == "named" for citation, _ in required) else Status.FAIL
    summary = _citations_summary([citation for citation, _ in required])
    check = Check(CITES_FILES, status, summary, locations=document.locate(passages))
    return [citation for citation, _ in cited], Marked(check, passages)


def _cite(file: File, document: Document, finder: Finder) -> tuple[Citation, list[Sentence]]:
    name = _spellings(file.name)
    if named := [sentence for sentence in document.own if name.search(sentence.text)]:
        return Citation(file.name, "named", file.required, named[0].text), named[:1]
    if described := finder.select(document.prose, *file.described_as):
        return Citation(file.name, "described", file.required, described[0].text), described[:1]
    return Citation(file.name, "absent", file.required, None), []


def _spellings(name: str) -> re.Pattern[str]:
    """Any letter case, with or without a separator between the name's words."""
    parts = re.split(r"(?<=[a-z])(?=[A-Z])|[-_ ]|(?=\.)", name)
    return re.compile(
        r"(?<![^\W_])" + r"[-_\\\s]{0,2}".join(map(re.escape, parts)) + r"(?![^\W_])", re.IGNORECASE
    )


def _citations_summary(citations: list[Citation]) -> str:
    names = {how: [citation.name for citation in citations if citation.status == how] for how in CITATIONS}
    return " ".join(CITATIONS[how].format(" and ".join(each)) for how, each in names.items() if each)
