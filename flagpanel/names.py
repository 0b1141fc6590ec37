"""People's names in any letter case, with or without accents: searching, sorting and blotting them out."""

import re
import unicodedata
from bisect import bisect_right
from collections.abc import Callable, Iterable
from itertools import accumulate
from typing import Any, NamedTuple

from django.db.backends.signals import connection_created
from django.db.models import CharField, Q, Transform
from django.dispatch import receiver

ACCENTS = "[\u0300-\u036f]"
# Letters that Unicode does not take apart, and what people type in their place.
ODD_LETTERS, PLAIN_LETTERS = "ıøłđς", "ioldσ"
MOST_SEARCH_WORDS = 10
BETWEEN_WORDS = r"[-_.,'’\s]{0,3}"

_plain = str.maketrans(ODD_LETTERS, PLAIN_LETTERS)


def fold(text: str) -> str:
    """The text in lower case and without accents, so that "É" and "e" compare equal."""
    if text.isascii():
        return text.lower()
    return re.sub(ACCENTS, "", unicodedata.normalize("NFKD", text)).casefold().translate(_plain)


@CharField.register_lookup
class Folded(Transform):
    """`fold` in the database, as in `name__folded=fold(typed)` and `order_by("name__folded")`."""

    lookup_name = "folded"

    def as_sqlite(self, compiler: Any, connection: Any, **_: Any) -> tuple[str, Any]:
        column, params = compiler.compile(self.lhs)
        is_ascii = f"length({column}) = length(CAST({column} AS BLOB))"  # spares most calls into Python
        return f"(CASE WHEN {is_ascii} THEN lower({column}) ELSE fold({column}) END)", params * 4

    def as_postgresql(self, compiler: Any, connection: Any) -> tuple[str, Any]:
        column, params = compiler.compile(self.lhs)
        lowered = f"lower(regexp_replace(normalize({column}, NFKD), '{ACCENTS}', '', 'g'))"
        return f"translate(replace({lowered}, 'ß', 'ss'), '{ODD_LETTERS}', '{PLAIN_LETTERS}')", params


@receiver(connection_created)
def _teach_sqlite(connection: Any, **_: object) -> None:
    if connection.vendor == "sqlite":
        connection.connection.create_function("fold", 1, lambda text: text and fold(text), deterministic=True)


def search_words(typed: str) -> list[str]:
    return fold(typed).replace("\0", " ").replace(",", " ").split()[:MOST_SEARCH_WORDS]


def search(typed: str, *fields: str) -> Q:
    """Matches the rows that hold each typed word in one of the fields."""
    words = search_words(typed)
    in_any_field = (
        Q(*((f"{field}__folded__contains", word) for field in fields), _connector=Q.OR) for word in words
    )
    return Q(*in_any_field)


class Spelling(NamedTuple):
    """A person's name or address, as it can be found in folded text."""

    key: str  # the same for everyone who goes by it
    anchor: str  # a part of every match, which is far quicker to look for
    pattern: str
    is_distinct: bool = True  # one word alone may be any word


def of_name(name: str) -> Spelling:
    """The whole name: as given, as "Last, First", and without middle names."""
    words = [word for word in re.split(r"[-_.,'’()\s]+", fold(name)) if word] or [fold(name)]
    ends = words[:1] + words[1:][-1:]
    orders = [*(words[cut:] + words[:cut] for cut in range(len(words))), ends, ends[::-1]]
    pattern = "|".join(dict.fromkeys(BETWEEN_WORDS.join(map(re.escape, order)) for order in orders))
    key, anchor = " ".join(sorted(words)), max(ends, key=len)
    if all(unicodedata.east_asian_width(letter) == "W" for letter in "".join(name.split())):
        return Spelling(key, anchor, pattern, len(name) > 1)  # such scripts put no space between words
    # Whole names only: blotting out each word would cut `mark` and `grant` from the code.
    return Spelling(key, anchor, rf"(?<![^\W_])(?:{pattern})(?![^\W\d_])", len(words) > 1)


def spellings(name: str, email: str) -> list[Spelling]:
    """The address comes first, so that it goes whole and not just the name within it."""
    address = fold(email)
    by_address = Spelling(address, address, rf"(?<![^\W_]){re.escape(address)}(?![^\W_])")
    return [by_address, of_name(name)] if email else [of_name(name)]


def replace(text: str, sought: Iterable[Spelling], replacement: Callable[[str], str]) -> str:
    """The text with each stretch that is one of the spellings replaced."""
    folded = fold(text)
    if not (patterns := [spelling.pattern for spelling in sought if spelling.anchor in folded]):
        return text
    spans = [match.span() for match in re.finditer("|".join(patterns), folded)]
    if spans and not text.isascii():  # folding may have changed its length
        ends = list(accumulate(len(fold(letter)) for letter in text))
        spans = [(bisect_right(ends, start), bisect_right(ends, end)) for start, end in spans]
    pieces, position = [], 0
    for start, end in spans:
        pieces += [text[position:start], replacement(text[start:end])]
        position = end
    return "".join([*pieces, text[position:]])
