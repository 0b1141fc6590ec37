"""Hides known values in text, also where a log has cut, wrapped or escaped them."""

import html
import json
import re
from array import array
from bisect import bisect_left
from collections.abc import Iterable, Iterator
from urllib.parse import quote

DOT = "•"
SHORTEST = 8  # a shorter piece gives little away, and would match innocent text
LONGEST = 0xFFFF  # far above any value that is found, even once it is escaped
MOST_PIECES = 10_000
PLAIN_WORDS = re.compile(r"[\W_]*(?:[A-Z]?[a-z]++[\W_]*+|[A-Z]++[\W_]*+){0,2}")


class Mask:
    """Hides any piece of the first values. Past MOST_PIECES, it hides a value only where it is whole."""

    def __init__(self, values: Iterable[str]) -> None:
        self._pieces: set[str] = set()
        # Whole forms are kept as hashes, since an upload may hold tens of thousands and this is cached.
        wholes, endings, alphabet = array("q"), array("q"), set[str]()
        for form in (form for value in values for form in _forms(value) if len(form) >= SHORTEST):
            wholes.append(hash(form))
            endings.append(_ending(form[-SHORTEST:]) + len(form))
            alphabet.update(form)
            if len(self._pieces) < MOST_PIECES:
                # "Password" is a piece of "Password9!x", but is no secret where it stands alone.
                self._pieces.update(piece for piece in _pieces(form) if not PLAIN_WORDS.fullmatch(piece))
        self._wholes, self._endings = (array("q", sorted(set(each))) for each in (wholes, endings))
        self._runs = re.compile(f"[{re.escape(''.join(alphabet))}]{{{SHORTEST},}}") if alphabet else None

    def apply(self, text: str) -> str:
        return self._runs.sub(self._hide, text) if self._runs else text

    def _hide(self, match: re.Match[str]) -> str:
        run = match[0]
        shown = list(run)
        for end, piece in enumerate(_pieces(run), SHORTEST):
            if piece in self._pieces:
                shown[end - SHORTEST : end] = DOT * SHORTEST
            ending = _ending(piece)
            at = bisect_left(self._endings, ending)
            while at < len(self._endings) and (length := self._endings[at] - ending) <= min(end, LONGEST):
                if self._is_whole(run[end - length : end]):
                    shown[end - length : end] = DOT * length
                at += 1
        return "".join(shown)

    def _is_whole(self, text: str) -> bool:
        at = bisect_left(self._wholes, hash(text))
        return at < len(self._wholes) and self._wholes[at] == hash(text)


def _ending(piece: str) -> int:
    """A hash of a form's last piece, with its low bits left free for the form's length."""
    return hash(piece) & ~LONGEST


def _forms(value: str) -> set[str]:
    in_json = json.dumps(value)[1:-1]
    in_url = quote(value, safe="", errors="replace")
    return {value, in_json, in_json.replace("/", "\\/"), html.escape(value), in_url}


def _pieces(text: str) -> Iterator[str]:
    return (text[start : start + SHORTEST] for start in range(len(text) - SHORTEST + 1))
