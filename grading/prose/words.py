"""Counts words, and gives each word of a sentence its clause and whether the writer asserts it."""

import re
import unicodedata
from collections.abc import Iterator
from enum import Enum, auto
from typing import NamedTuple

# A file's name is one word, so that citing assignments.js is not taken for speaking of assignments.
TOKEN = re.compile(r"""[^\W_]+(?:\.(?:[cm]?[jt]s|py|java|go|rb)\b)?|[,;:()"|]|[.!?](?!\w)|(?<!\S)-(?!\S)""")
SPELLINGS = [
    (re.compile(pattern), replacement)
    for pattern, replacement in [
        ("[’‘]", "'"),
        ("[“”«»]", '"'),
        (r'\{\s*"[^{}]{0,400}\}', " "),  # pasted JSON is nobody's words
        (r"—|–|--", " - "),
        (r"[-=]>|→|⇒", " then "),
        (r"!==?|≠", " is not "),
        (r"(?<=[\w`]) > (?=[\w`])", " beats "),
        (r"\?\?", " otherwise "),
        (r"(?<!\S)-1\b|👎", " nack "),
        (r"(?<!\S)\+1\b|👍", " lgtm "),
        ("[❌✗✘🔴]", " - failed - "),
        ("[✅✓✔🟢]", " - passed - "),
        ("%|per cent", " percent "),
        (r"\b(?:can'?t|cannot)\b", "can not"),
        (r"\b(?:won'?t|shan't)\b", "will not"),
        (r"\b(do|does|did|is|are|was|were|has|have|had|would|should|could|must|need|ai)n'?t\b", r"\1 not"),
        (r"\b(it(?=')|that|there|here|what|this)'?s\b", r"\1 is"),
        (r"'d\b", " would"),
        (r"'ll\b", " will"),
        (r"'m\b", " am"),
        (r"'re\b", " are"),
        (r"'ve\b", " have"),
        (r"'s\b", ""),
        (r"\b(\d{1,2})/\1\b", " all passed "),
        (r"\b0/\d{1,2}\b", " all failed "),
        (r"\bw/o\b", "without"),
        (r"\bppl\b", "people"),
        (r"\biff\b", "only if"),
        (r"\b(?:refrain\w* from|by no means|in no way|at no (?:point|time|stage))\b", "not"),
        (r"\bno[- ]one\b", "nobody"),
        (r"\b(neither|none) of which\b", r"\1"),
        (r"\bno (worries|doubts?|concerns?|problems?) (?=on|about|with|that)", r"no \1 - "),
        (r"(?<=[a-z])-less\b", "less"),
        (r"\bno[- ]op\b", "noop"),
        (r"\bnot (only|just)\b", r"beyond \1"),
        (r"\b(?:rather than|instead of)\b", "instead not"),
    ]
]
JOINS = frozenset({"and", "but", "because", "so", "although", "though", "whereas", "which", "since", "then"})
NEGATIONS = frozenset(
    {"not", "no", "never", "nothing", "none", "neither", "nor", "without", "nobody", "hardly"}
)
NOTHINGS = frozenset({"nothing", "neither", "nobody"})  # as objects, they negate the verb before them
VERBS = frozenset({"is", "are", "was", "were", "do", "does", "did", "can", "could", "will", "would"})
CONDITIONS = frozenset({"if", "once", "unless", "until", "before", "whether", "after", "when"})
SHORTEST_CONDITION = 2  # words after the one that opens it
# What follows one of these is someone else's view, or one that the writer has left behind.
REPORTS = re.compile(
    r"""\b(?:
        (?:assistant|author|ai|agent|bot|model|description|summary|report|pr|someone|they|people)
        \s (?:\w+\s){0,2} (?:says?|said|claim\w*|report\w*|argu\w+|thinks?|thought|wrote|conclud\w+|treat\w+)
      | (?:tempt\w+|wanted|about|going|easy|love)\sto | (?:instinct|reaction|impression|thought)\swas
      | normally | ordinarily | at\sfirst | initially | nearly | almost | considered
      | (?:claim|idea)\sthat | about\sbeing
    )$""",
    re.VERBOSE,
)


class Stance(Enum):
    ASSERTED = auto()
    NEGATED = auto()
    DISTANCED = auto()  # quoted, reported, supposed or asked


class Word(NamedTuple):
    text: str
    clause: int
    stance: Stance


def spell(text: str) -> list[str]:
    """Words and punctuation in one spelling: lower case, with contractions written out."""
    text = unicodedata.normalize("NFKC", text).lower()
    for pattern, replacement in SPELLINGS:
        text = pattern.sub(replacement, text)
    return TOKEN.findall(text)


def is_word(token: str) -> bool:
    return token[0].isalnum()


def read_words(text: str, *, quoted: bool = False) -> list[Word]:
    tokens = spell(text)
    words = list(_with_stances(tokens))
    if not quoted and "?" not in tokens[-2:]:
        return words
    return [
        word._replace(stance=Stance.DISTANCED) if word.stance is Stance.ASSERTED else word for word in words
    ]


def _with_stances(tokens: list[str]) -> Iterator[Word]:
    clause, stance, quoted, lacking = 0, Stance.ASSERTED, False, False
    for index, token in enumerate(tokens):
        if token == '"':
            quoted = not quoted
            continue
        if not is_word(token) or token in JOINS or (clause == 0 and _ends_condition(tokens, index)):
            clause, stance, lacking = clause + 1, Stance.ASSERTED, False
        elif lacking and token in VERBS:  # "a test with no store | can not show it"
            stance, lacking = Stance.ASSERTED, False
        if is_word(token):
            lacking |= stance is Stance.ASSERTED and _lacks(tokens[max(index - 1, 0) : index + 1])
            emptied = stance is Stance.ASSERTED and not NOTHINGS.isdisjoint(tokens[index + 1 : index + 2])
            yield Word(token, clause, Stance.DISTANCED if quoted else Stance.NEGATED if emptied else stance)
            stance = _stance_after(tokens[max(index - 3, 0) : index + 1], stance)


def _ends_condition(tokens: list[str], index: int) -> bool:
    """Whether the main clause starts here with no comma: "until it is fixed | I am blocking"."""
    if tokens[0] not in CONDITIONS or tokens[index] not in ("i", "we"):
        return False
    return index > SHORTEST_CONDITION and tokens[index - 1] not in ("that", "think", "say", "mean", "what")


def _lacks(recent: list[str]) -> bool:
    """Whether a negation starts here that covers one noun phrase, and not the verb after it."""
    return recent[-1] == "without" or recent == ["with", "no"]


def _stance_after(recent: list[str], stance: Stance) -> Stance:
    if stance is Stance.DISTANCED or (recent[-1] in CONDITIONS and recent[-2:] != ["at", "once"]):
        return Stance.DISTANCED
    if recent[-1] in NEGATIONS:
        return Stance.ASSERTED if stance is Stance.NEGATED and recent[-1] == "not" else Stance.NEGATED
    return Stance.DISTANCED if REPORTS.search(" ".join(recent)) else stance


def count_words(text: str) -> int:
    """Counts runs between spaces or table bars that hold a letter or digit, so Markdown's marks are free.

    The candidate's counter and the report both use it.
    """
    return sum(any(map(str.isalnum, run)) for run in text.replace("|", " ").split())
