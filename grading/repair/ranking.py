"""Ranks lines by how likely they are to hold a fault. A rank is a hint, and proves nothing."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from math import sqrt

from grading.code.source import Source
from grading.repair.sample import Seen, Tried
from grading.report.checks import Location

# What each kind of evidence adds to a line's score, beside at most 1 for being run by the failing cases.
CRASH, EDITS, WORDS = 0.8, 1.0, 0.25
COMMON_WORDS = {"that", "with", "than", "then", "this", "true", "false", "where", "case", "cases", "from"}


def suspicion(failing: Sequence[Seen], passing: Sequence[Seen]) -> dict[Location, float]:
    """Ochiai's measure of each line that a failing question ran, and more for a line where one crashed."""
    failed, passed = (Counter(line for each in seen for line in each.lines) for seen in (failing, passing))
    scores = {line: count / sqrt(len(failing) * (count + passed[line])) for line, count in failed.items()}
    for each in failing:
        if each.result.crashed and each.last in scores:
            scores[each.last] += CRASH / len(failing)
    return scores


def swayed_by(tried: Iterable[Tried], seen: Sequence[Seen], failing: Sequence[int]) -> dict[Location, float]:
    """For each line, how near the best edit to it came to mending these questions and breaking no other."""
    best: dict[Location, float] = {}
    for edit, results, _ in tried:
        mended = sum(at in results and not results[at].wrong for at in failing)
        broken = sum(bool(result.wrong and not seen[at].result.wrong) for at, result in results.items())
        if mended:
            line = Location(edit.path, edit.line)
            share = mended / sqrt(len(failing) * (mended + 2 * broken)) - 0.05 * edit.cost
            best[line] = max(best.get(line, 0), share)
    return best


def ranked(
    scores: Mapping[Location, float], swayed: Mapping[Location, float], hint: str, sources: Sequence[Source]
) -> list[Location]:
    """The likeliest first. `hint` names the proven cause, whose words may be on its line."""
    words = {word[:6] for word in re.findall(r"[a-z]{3,}", hint.lower()) if len(word) > 3} - COMMON_WORDS
    texts = {source.path: source.uncommented.lower().split("\n") for source in sources}

    def score(place: Location) -> float:
        text = "".join(texts[place.path][(place.line or 1) - 1 : place.line])
        is_named = any(word in text for word in words)
        return scores.get(place, 0) + EDITS * swayed.get(place, 0) + WORDS * is_named

    return sorted({*scores, *swayed}, key=lambda place: (-round(score(place), 9), place.path, place.line))
