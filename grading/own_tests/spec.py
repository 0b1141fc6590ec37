"""The `[own_tests]` table of a packet. With no faults, the tests are only run and read."""

from typing import Annotated, Literal

from msgspec import Meta

from grading.strict import Strict

USUAL_SECONDS = 60

FaultId = Literal["limit", "refusal-counts", "amnesia"]
Request = Annotated[str, Meta(pattern=r"^[A-Z]+ /")]


class OwnTestsSpec(Strict):
    faults: list[FaultId] = []
    limit: Annotated[int, Meta(ge=1, le=100)] | None = None  # how many uses the brief allows a key
    # The requests that use a key once and read its count. With them, a fault is proven to change behaviour.
    use: Request | None = None
    read: Request | None = None
    seconds: Annotated[int, Meta(ge=1, le=600)] = USUAL_SECONDS  # for one run of their tests

    def __post_init__(self) -> None:
        if self.limit is None and {"limit", "refusal-counts"} & set(self.faults):
            raise ValueError("The faults `limit` and `refusal-counts` need `limit`, the brief's number")
        if (self.use or self.read) and not (self.use and self.read and self.limit):
            raise ValueError("`use`, `read` and `limit` go together")
