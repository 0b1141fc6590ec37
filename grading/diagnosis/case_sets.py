"""Sets of cases as the bits of one integer, so that comparing two sets of 70,000 takes microseconds."""

from collections.abc import Collection, Iterable, Iterator
from functools import reduce
from operator import or_

Cases = int  # bit n stands for case n

AS_DIGITS = bytes.maketrans(b"\0\1", b"01")
FEW = 50


def as_bits(truths: Iterable[bool]) -> Cases:
    """The set of the places at which a sequence is true."""
    return int(b"0" + bytes(truths).translate(AS_DIGITS)[::-1], 2)


def set_of(indexes: Collection[int]) -> Cases:
    if len(indexes) < FEW:  # much quicker than writing out every digit
        return union(1 << index for index in indexes)
    truths = bytearray(max(indexes) + 1)
    for index in indexes:
        truths[index] = 1
    return int(truths.translate(AS_DIGITS)[::-1], 2)


def members(cases: Cases) -> Iterator[int]:
    """The indexes in a set, in ascending order."""
    digits = f"{cases:b}"[::-1]
    index = -1
    while (index := digits.find("1", index + 1)) >= 0:
        yield index


def union(sets: Iterable[Cases]) -> Cases:
    return reduce(or_, sets, 0)
