"""Which pieces of work are so alike that it is worth asking why."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from statistics import quantiles
from typing import NamedTuple, TypeVar

from msgspec import Struct

from grading.code import fingerprints
from grading.code.fingerprints import Fingerprints, Place
from grading.packet import Packet

SHARE = 0.75  # of the smaller piece of work. Honest answers to one small exercise reach about 0.6
LUCK = 5  # fingerprints on top of that share, so that the smaller the work, the closer it must be
SAME, FEWEST = 0.85, 8  # a sample too small for that is matched only by work with little else in it
ABOVE_USUAL = 0.3
FEWEST_PEERS, MOST_PEERS = 8, 40  # from whom the usual likeness is taken

# An index holds a few fingerprints of each piece of work, and each of those for a few pieces of work.
ANCHORS = 96
COMMON = 20  # holders, from which on a fingerprint is an idiom and no evidence
FEWEST_RARE = 5
MOST_COMPARED = 5

Work = frozenset[int]
Key = TypeVar("Key")


class Likeness(NamedTuple):
    share: float
    usual: float | None  # how alike the same work is to most others, once there are enough of them


class Pair(Struct):
    a: str
    b: str
    share: float


class FilePair(NamedTuple):
    """Two files, each with the lines that it has in common with the other."""

    path: str
    lines: list[int]
    other_path: str
    other_lines: list[int]


def read(packet: Packet, folder: Path) -> Fingerprints:
    """A submission's fingerprints, less the handout's."""
    found = fingerprints.of_code(folder) if packet.spec.runs_code else fingerprints.of_prose(folder)
    given = _handed_out(packet.folder, runs_code=packet.spec.runs_code)
    return {value: places for value, places in found.items() if value not in given}


@lru_cache(maxsize=8)
def _handed_out(folder: Path, *, runs_code: bool) -> Work:
    if runs_code:
        return Work(fingerprints.of_code(folder / "handout"))
    quotable = [folder / "brief.md", *(file for file in (folder / "handout").rglob("*") if file.is_file())]
    return Work(fingerprints.of_prose(folder, quotable))


def samples_of(packet: Packet) -> dict[str, Fingerprints]:
    return {sample.name: read(packet, packet.sample_folder(sample.name)) for sample in packet.spec.samples}


def share_of(one: Work, other: Work) -> float:
    return len(one & other) / max(1, min(len(one), len(other)))


def to_work(work: Work, other: Work, peers: Sequence[Work]) -> Likeness | None:
    """How alike two submissions are, if that stands out. `peers` are other people's."""
    return _above_usual(share_of(work, other), work, peers) if _holds_most(work, other) else None


def to_samples(
    work: Work, samples: Mapping[str, Fingerprints], peers: Sequence[Work]
) -> tuple[str, Likeness] | None:
    """The closest sample, if it stands out. Samples are often variations on each other."""
    matched = [
        (len(work & part) / len(work | part), share_of(work, part), name)
        for name, sample in samples.items()
        for part in _parts(sample)
        if _holds_most(work, part) or len(work & part) >= max(FEWEST, SAME * max(len(work), len(part)))
    ]
    if not matched:
        return None
    _, share, name = max(matched)
    # A sample may be public. If many send it, that must not make it usual.
    likeness = _above_usual(share, work, peers, quartile=2)
    return likeness and (name, likeness)


def _parts(sample: Fingerprints) -> list[Work]:
    """All of a sample, and its main file alone, which a copy may surround with other things."""
    by_file: dict[str, set[int]] = defaultdict(set)
    for value, places in sample.items():
        for place in places:
            by_file[place.path].add(value)
    return [Work(sample), max(map(Work, by_file.values()), key=len)] if sample else []


def _holds_most(one: Work, other: Work) -> bool:
    return len(one & other) >= SHARE * min(len(one), len(other)) + LUCK


def _above_usual(share: float, work: Work, peers: Sequence[Work], quartile: int = 3) -> Likeness | None:
    shares = [len(work & peer) / len(work) for peer in peers if peer]
    usual = quantiles(shares)[quartile - 1] if len(shares) >= FEWEST_PEERS else None
    return Likeness(share, usual) if share - (usual or 0) >= ABOVE_USUAL else None


def anchors(work: Work) -> list[int]:
    """What an index keeps. Hashes fall at random, so the lowest are a sample that a copy would draw too."""
    return sorted(work)[:ANCHORS]


def closest(held: Sequence[tuple[int, Key]]) -> list[Key]:
    """Given each holder of each of a work's fingerprints, those who share enough rare ones to be compared."""
    holders = Counter(value for value, _ in held)
    rare = Counter(key for value, key in held if holders[value] < COMMON)
    return [key for key, count in rare.most_common(MOST_COMPARED) if count >= FEWEST_RARE]


def pairs(packet: Packet, works: Mapping[str, Work]) -> list[Pair]:
    """Among `works` and the packet's samples, the most alike first."""
    samples, index, found = samples_of(packet), defaultdict[int, list[str]](list), []
    some = list(works)[-MOST_PEERS:]

    def peers(*without: str) -> list[Work]:
        return [works[name] for name in some if name not in without]

    for name, work in works.items():
        if sample := to_samples(work, samples, peers(name)):
            found.append(Pair(name, str(packet.sample_folder(sample[0])), round(sample[1].share, 2)))
        for earlier in closest([(value, holder) for value in work for holder in index[value]]):
            if likeness := to_work(work, works[earlier], peers(name, earlier)):
                found.append(Pair(earlier, name, round(likeness.share, 2)))
        for value in anchors(work):
            index[value] += [name] * (len(index[value]) < COMMON)
    return sorted(found, key=lambda pair: -pair.share)


def side_by_side(one: Fingerprints, other: Fingerprints) -> Iterator[FilePair]:
    """Each file of `one` that has something in common with `other`, beside the file that has most of it."""
    shared: dict[tuple[str, str], list[int]] = defaultdict(list)
    for value in one.keys() & other.keys():
        for path in {place.path for place in one[value]}:
            shared[path, other[value][0].path].append(value)
    shown = set()
    for (path, other_path), values in sorted(shared.items(), key=lambda item: (-len(item[1]), item[0])):
        if path not in shown or len(values) >= FEWEST:
            shown.add(path)
            ours, theirs = ([place for value in values for place in each[value]] for each in (one, other))
            yield FilePair(path, _lines(ours, path), other_path, _lines(theirs, other_path))


def _lines(places: Iterable[Place], path: str) -> list[int]:
    return sorted({line for each in places if each.path == path for line in range(each.first, each.last + 1)})
