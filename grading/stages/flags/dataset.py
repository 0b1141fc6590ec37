"""A packet's data, and the right answers for it."""

from collections.abc import Iterator
from functools import cached_property, lru_cache
from pathlib import Path
from typing import TypeVar

import msgspec

from grading.diagnosis.case_sets import Cases, as_bits
from grading.errors import PacketError
from grading.packet.tables import FlagsSpec
from grading.stages.flags.case_matrix import CaseMatrix
from grading.stages.flags.faults import truth_of
from grading.stages.flags.model import (
    DATA_FILES,
    FLAGS_FILE,
    PUBLISHED_FILE,
    USERS_FILE,
    Decisions,
    Flag,
    User,
)
from grading.stages.flags.reference import decide

T = TypeVar("T")

KEPT = 4  # parsed packets, of about 10 MB each
REMEDY = "Make the data afresh with `flagpanel new --from` and `--seed`."


class Dataset:
    def __init__(self, spec: FlagsSpec, matrix: CaseMatrix, decisions: Decisions) -> None:
        self.spec, self.matrix, self.decisions = spec, matrix, decisions
        self.truth = truth_of(spec)

    @cached_property
    def right(self) -> Cases:
        """The cases that are true for each row as it stands."""
        return decide(self.matrix, self.truth)

    @cached_property
    def published(self) -> Cases:
        return self.matrix.of_users(as_bits(map(self.decisions.__contains__, self.matrix.user_ids)))

    @property
    def published_users(self) -> list[User]:
        return [user for user in self.matrix.users if user["user_id"] in self.decisions]

    @property
    def sealed(self) -> Cases:
        return self.matrix.cases & ~self.published

    @cached_property
    def expected(self) -> Cases:
        """The cases that the oracle says are true: as published where they are, and `right` elsewhere."""
        places = {user_id: index for index, user_id in enumerate(self.matrix.user_ids)}
        said = self.matrix.stack(
            sum(1 << places[user_id] for user_id, row in self.decisions.items() if row[flag.key])
            for flag in self.matrix.flags
        )
        return said | self.right & self.sealed

    @property
    def stale(self) -> Cases:
        return self.expected ^ self.right

    def said(self, matrix: CaseMatrix) -> Cases:
        """The published answers for a matrix of published users and real flags."""
        return as_bits(
            self.decisions[user_id][flag.key] for flag in matrix.flags for user_id in matrix.user_ids
        )

    @cached_property
    def published_user(self) -> User:
        """A published user with nothing blank or missing."""
        return next(user for user in self._full_users() if user["user_id"] in self.decisions)

    def ordinary_users(self) -> Iterator[User]:
        """Unpublished users with nothing blank or missing, on whom neither dirt nor a look-up can act."""
        return (user for user in self._full_users() if user["user_id"] not in self.decisions)

    def prepare(self) -> None:
        """Works out the answers now, for a caller with time on its hands."""
        _ = self.expected, self.matrix.dirty

    def _full_users(self) -> Iterator[User]:
        width = len(self.matrix.attributes) + 1
        return (user for user in self.matrix.users if len(user) == width and all(user.values()))


def read_data(handout: Path) -> dict[str, bytes]:
    try:
        return {name: (handout / name).read_bytes() for name in DATA_FILES}
    except OSError as error:
        raise PacketError(f"handout/{Path(error.filename).name}: {error.strerror}. {REMEDY}") from error


def parse_data(spec: FlagsSpec, data: dict[str, bytes]) -> Dataset:
    """Keyed by content, so every frozen copy of a packet shares what has been worked out for one."""
    return _parse(msgspec.json.encode(spec), data[USERS_FILE], data[FLAGS_FILE], data[PUBLISHED_FILE])


@lru_cache(maxsize=KEPT)
def _parse(spec: bytes, users: bytes, flags: bytes, published: bytes) -> Dataset:
    matrix = CaseMatrix(
        _decode(USERS_FILE, users, list[dict[str, str | None]]), _decode(FLAGS_FILE, flags, list[Flag])
    )
    decisions = _decode(PUBLISHED_FILE, published, Decisions)
    return Dataset(msgspec.json.decode(spec, type=FlagsSpec), matrix, decisions)


def _decode(name: str, data: bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(data, type=shape)
    except (msgspec.DecodeError, UnicodeError) as error:
        raise PacketError(f"handout/{name}: {error}. {REMEDY}") from error
