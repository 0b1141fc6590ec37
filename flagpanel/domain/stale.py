"""A write acts on what its caller saw, or is refused.

A page carries the `fingerprint` of the state that it shows. The domain function takes its lock, reads that
state again and calls `require`. Pages that save as you type carry a `Tab` instead.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Protocol

import msgspec
from django.utils.crypto import salted_hmac
from django.utils.text import capfirst

from flagpanel.domain.errors import NotAllowed
from grading.text import listed

State = Mapping[str, object]  # plain values, by the words that name them in a refusal: "the panel"


class Stale(NotAllowed):
    """What the caller saw has changed since."""


def fingerprint(state: State) -> str:
    return ".".join(map(digest, state.items()))


def require(seen: str | None, state: State) -> None:
    """Refuses, naming what changed. A caller with no page, such as a program, passes None."""
    if not seen or seen == fingerprint(state):
        return
    changed = [part[0] for part in state.items() if digest(part) not in seen.split(".")]
    what = capfirst(listed(changed)) or "Something"
    raise Stale(
        f"{what} changed while this page was open, so nothing was done. "
        "Check how things stand now, then press again."
    )


def digest(part: tuple[object, ...]) -> str:
    # Keyed, or the few values that a mark can have could be tried one by one.
    return salted_hmac(__name__, msgspec.json.encode(part, order="sorted"), algorithm="sha256").hexdigest()[
        :12
    ]


class Autosaved(Protocol):
    revision: int
    saved_from: str


@dataclass(frozen=True)
class Tab:
    """A browser tab that saves as you type. `saves` ends with this save, after those of earlier page loads.

    A save is named LOAD.COUNT. The count tells a tab from its duplicate, and a late request from a new one.
    """

    saves: str
    revision: int  # the last that it heard of

    @property
    def this_save(self) -> str:
        return self.saves.rpartition(" ")[2]

    def may_replace(self, row: Autosaved) -> bool:
        """Whether it has seen the stored revision, or wrote it and missed the reply."""
        load, count = _parsed(row.saved_from)
        own = dict(map(_parsed, self.saves.split()))
        return self.revision == row.revision or count <= own.get(load, -1)

    def is_overtaken(self, row: Autosaved) -> bool:
        """Whether a later save from the same page got here first."""
        (load, count), (stored_load, stored_count) = _parsed(self.this_save), _parsed(row.saved_from)
        return load == stored_load and count < stored_count


def _parsed(save: str) -> tuple[str, int]:
    load, _, count = save.partition(".")
    return load, int(count or 0)
