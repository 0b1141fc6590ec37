"""The smallest unit of evidence."""

from enum import StrEnum

from msgspec import Struct


class Status(StrEnum):
    PASS = "pass"
    FAIL = "fail"
    INCONCLUSIVE = "inconclusive"


class Location(Struct, frozen=True):
    """A place in a submission. The path is relative to its root and lines count from 1."""

    path: str
    line: int | None = None


class Check(Struct, omit_defaults=True):
    id: str
    status: Status
    summary: str
    advisory: bool = False  # informs the scorer and never moves the verdict
    locations: list[Location] = []
    question: str | None = None  # worth asking on the call
