"""The `[oracle]` table of a packet. See docs/packets.md."""

from typing import Annotated

from msgspec import Meta

from grading.strict import InnerPath, Strict

SEALED_CASES = "private/cases.jsonl"
PUBLISHED_CASES = "handout/cases.jsonl"


class Cause(Strict):
    """What to say about a cause that one of the packet's wrong samples has."""

    invariant: str
    question: str | None = None


class OracleSpec(Strict):
    tolerance: Annotated[float, Meta(ge=0, le=1)] = 1e-9  # relative, and absolute near zero
    partial_share: Annotated[float, Meta(gt=0, le=1)] = 0.9  # of the sealed cases
    seconds: Annotated[float, Meta(gt=0, le=120)] = 20  # for all the cases together
    data: list[InnerPath] = []  # handout files that replace the submission's copies for the run
    causes: dict[str, Cause] = {}
