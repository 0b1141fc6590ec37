"""Paging through a list whose order no single index holds."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from django.db.models import QuerySet

T = TypeVar("T")


@dataclass(frozen=True)
class Chain(Generic[T]):
    """Querysets end to end, each with its length. A slice asks only those that it touches."""

    parts: list[tuple[QuerySet[Any, T], int]]

    def __len__(self) -> int:
        return sum(length for _, length in self.parts)

    def __iter__(self) -> Iterator[T]:
        return (row for rows, _ in self.parts for row in rows)

    def __getitem__(self, wanted: slice) -> list[T]:
        start, stop, _ = wanted.indices(len(self))
        found: list[T] = []
        for rows, length in self.parts:
            if start < length and stop > 0:
                found += rows[max(start, 0) : min(stop, length)]
            start, stop = start - length, stop - length
        return found
