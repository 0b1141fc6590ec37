"""The little of git's protocol that we speak ourselves: what a push asks for, and what its sender is told.

Git's own programs do the rest. gitprotocol-pack(5) describes the format.
"""

import gzip
import re
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, NamedTuple

from grading.errors import Refused
from grading.intake import limits

REQUEST, RESULT = "application/x-git-receive-pack-request", "application/x-git-receive-pack-result"
NO_COMMIT = "0" * 40
FLUSH = b"0000"
REPORT, MESSAGE = b"\1", b"\2"  # the side bands
LONGEST_PACKET = 995  # bytes of a side band in one packet, which every client takes
UPDATE = re.compile(rb"([0-9a-f]{40}) ([0-9a-f]{40}) ([^\0\n]{1,1000})(?:\0(.*))?\n?", re.DOTALL)
GARBLED = "The push could not be read. Try again, or drop your folder on the page."
TOO_MANY_REFS = (
    f"The limit is {limits.MAX_PUSHED_REFS} branches and tags. Push only the branch with your work."
)
TOO_LARGE = (
    f"The push is larger than {limits.megabytes(limits.MAX_UPLOAD_BYTES)}, which is the limit. "
    "Take dependencies and large files out of its commits, or drop your folder on the page."
)


class Update(NamedTuple):
    ref: str
    old: str
    new: str


@dataclass(frozen=True)
class Request:
    updates: list[Update]  # none when git only tries the address, as it does before a large push
    has_side_bands: bool = True

    def accepted(self, lines: Iterable[str]) -> bytes:
        return self.with_message(self._report(f"ok {each.ref}" for each in self.updates), lines)

    def refused(self, reason: str) -> bytes:
        # Editors show the short reason beside the branch, and often nothing else.
        brief = reason.partition(". ")[0].removesuffix(".")
        report = self._report(f"ng {each.ref} {brief}" for each in self.updates)
        return self.with_message(report, [f"Not taken. {reason}"])

    def with_message(self, reply: bytes, lines: Iterable[str]) -> bytes:
        """The reply, with lines that git prints after "remote:"."""
        if not self.has_side_bands:
            return reply
        text = "".join(f"{line}\n" for line in ["", *lines, ""])
        return reply.removesuffix(FLUSH) + _in_band(MESSAGE, text.encode()) + FLUSH

    def _report(self, statuses: Iterable[str], unpacking: str = "ok") -> bytes:
        lines = [f"unpack {unpacking}", *statuses]
        report = b"".join(_packet(f"{line}\n".encode(errors="surrogateescape")) for line in lines) + FLUSH
        return _in_band(REPORT, report) + FLUSH if self.has_side_bands else report


def refused_unread(reason: str) -> bytes:
    """For a push whose branches we do not know. Git shows no error page's text at this point, only this."""
    unread = Request([])
    return unread.with_message(unread._report([], unpacking="refused"), [f"Not taken. {reason}"])


def inflate(body: Path) -> None:
    """Unpacks a gzipped request where it lies. Raises Refused."""
    packed = body.rename(body.with_suffix(".gz"))
    try:
        with gzip.open(packed) as source, body.open("wb") as target:
            while piece := source.read(limits.MB):
                if target.tell() > limits.MAX_UPLOAD_BYTES:
                    raise Refused(TOO_LARGE)
                target.write(piece)
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise Refused(GARBLED) from None


def read_request(body: IO[bytes]) -> Request:
    """Reads up to the pack. Raises Refused."""
    updates, capabilities = [], b""
    for count, packet in enumerate(_packets(body)):
        if count == limits.MAX_PUSHED_REFS:
            raise Refused(TOO_MANY_REFS)
        if packet.startswith(b"shallow "):
            continue
        if not (found := UPDATE.fullmatch(packet)):
            raise Refused(GARBLED)
        updates.append(
            Update(found[3].decode(errors="surrogateescape"), found[1].decode(), found[2].decode())
        )
        capabilities += found[4] or b""
    return Request(updates, b"side-band-64k" in capabilities.split())


def _packets(body: IO[bytes]) -> Iterator[bytes]:
    while (head := body.read(4)) != FLUSH:
        if not re.fullmatch(rb"[0-9a-f]{4}", head) or int(head, 16) <= len(head):
            raise Refused(GARBLED)
        yield body.read(int(head, 16) - len(head))


def _packet(data: bytes) -> bytes:
    return b"%04x%b" % (len(data) + 4, data)


def _in_band(band: bytes, data: bytes) -> bytes:
    starts = range(0, len(data), LONGEST_PACKET)
    return b"".join(_packet(band + data[start : start + LONGEST_PACKET]) for start in starts)
