"""Lines of code as short digests, so that one can be looked for in a log whatever its spacing."""

import re
from collections.abc import Iterator
from hashlib import blake2b

SHORTEST = 12  # characters other than spaces. Anyone would write a shorter line in the same way
DIGEST_BITS = 44
# What tools put before a line that they show: its number, grep's path, or a diff's sign.
GUTTER = re.compile(r"\s*(?:[\w./-]{1,200}[:-](?=\d+[:-]))?(?:\d+(?:[→\t:|-]| +))?\s*[+>-]?")


def digest(line: str) -> int | None:
    """None for a line that is too short to tell anything by."""
    packed = "".join(line.split())
    if len(packed) < SHORTEST:
        return None
    hashed = blake2b(packed.encode(errors="replace"), digest_size=8).digest()
    return int.from_bytes(hashed) >> (64 - DIGEST_BITS)


def digests_in_output(text: str) -> Iterator[int]:
    """Of each line both as it stands and without its gutter, as a log does not say whether it has one."""
    for line in text.splitlines():
        gutter = GUTTER.match(line)
        for form in (line, line[gutter.end() :]) if gutter and gutter[0].strip() else (line,):
            if (found := digest(form)) is not None:
                yield found
