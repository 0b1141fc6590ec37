"""Tells English from other languages by their small words, which works even on one paragraph."""

import re
from itertools import groupby

from grading.writing.prose import Sentence

ENGLISH = re.compile(
    r"the|and|to|it|that|this|not|with|are|be|but|i|my|we|you|have|has|when|then|from|by|on|if|at|an|or|should"
)
# Dutch, French, German, Indonesian, Italian, Polish, Portuguese, Spanish, Swedish and Turkish, without the
# words that English also has. Accents and other scripts give the rest away.
FOREIGN = re.compile(
    r"het|een|niet|geen|ik|zijn|wordt|voor|dat|dit|maar|met|le|les|une|des|est|et|je|pas|mais|pour|dans|qui"
    r"|der|das|und|nicht|ich|ist|wird|ein|eine|mit|den|dem|zu|aber|nie|wenn|yang|dan|tidak|saya|untuk|karena"
    r"|ini|ada|lalu|il|che|di|ho|poi|della|jest|ale|na|nao|com|uma|um|ao|mas|foi|de|la|el|que|en|se|los|las"
    r"|una|un|y|pero|por|con|para|es|och|att|jag|inte|har|ett|det|som|ve|bir|bu|ama"
)
# Code, markup, and anything joined like an address or a name.
NOT_PROSE = re.compile(r"`[^`]*`|<[^<>]*>|(?<![!-~])[!-~]*[a-z\d][/_=@.:][a-z\d/][!-~]*")
WORD = re.compile(r"[\u3040-\u9fff]|[^\W\d\u3040-\u9fff]+")  # Chinese and Japanese count by the character
FEWEST_SIGNS = 3


def not_english(sentences: list[Sentence], given: set[str]) -> set[Sentence]:
    """The sentences of each paragraph in another language, or all of them if the text as a whole is.

    The words `given` in the brief are no sign, so a packet in another language can use its own phrases.
    """
    paragraphs = [list(group) for _, group in groupby(sentences, key=lambda each: each.paragraph)]
    foreign = [part for part in [sentences, *paragraphs] if _is_foreign(part, given)]
    return {sentence for part in foreign for sentence in part}


def _is_foreign(sentences: list[Sentence], given: set[str]) -> bool:
    words = [word for each in sentences for word in WORD.findall(NOT_PROSE.sub(" ", each.text.lower()))]
    signs = [word for word in words if (FOREIGN.fullmatch(word) or not word.isascii()) and word not in given]
    english = sum(bool(ENGLISH.fullmatch(word)) for word in words)
    return len(set(signs)) >= FEWEST_SIGNS and len(signs) > max(2 * english, len(words) / 10)
