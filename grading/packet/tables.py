"""The short tables of packet.toml that each switch a stage on."""

from typing import Annotated, Literal

from msgspec import Meta

from grading.packet.strict import InnerPath, Slug, Strict

RECIPE = r"^(md5|sha1|sha256|sha512)\(([^()]*USER_ID[^()]*)\)\[(:8|-8:)\]$"
FUNCTION_NAME = r"\A[A-Za-z_][A-Za-z0-9_]{0,99}\Z"

FunctionName = Annotated[
    str, Meta(pattern=FUNCTION_NAME, description="a function's bare name, such as split_bill")
]
Recipe = Annotated[str, Meta(pattern=RECIPE)]
Approx = Literal["contains", "prefix", "suffix", "word"]


class FlagsSpec(Strict):
    """The semantics that the brief leaves to be inferred."""

    approx: Approx  # what `~=` means
    bucket: Recipe
    recipes: list[Recipe]  # those that the brief lists
    seed: int | None = None  # of a variant
    seconds: Annotated[int, Meta(ge=1, le=120)] = 30  # for all the decisions together


SEALED_CASES = "private/cases.jsonl"
PUBLISHED_CASES = "handout/cases.jsonl"
GENERATOR = "private/generator"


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
    reference: Slug | None = None  # the sample that is right on any input
    # With neither of these, the program speaks the line protocol.
    call: FunctionName | None = None
    command_line: bool = False

    def __post_init__(self) -> None:
        if self.call and self.command_line:
            raise ValueError("`call` and `command_line` are two ways to ask a case, so keep only one")


class ProjectSpec(Strict):
    expects: list[InnerPath] = []  # patterns for the files that the brief asks for


HIDDEN_TESTS = "private/tests"
TEST_LIST = "private/tests.txt"


class HiddenTestsSpec(Strict):
    command: Annotated[str, Meta(min_length=1)]
    seconds: Annotated[int, Meta(ge=1, le=1800)] = 120  # for one run of the tests
    partial_share: Annotated[float, Meta(gt=0, le=1)] = 0.75
    solution: Slug = "solution"  # the sample that passes every test
    # Patterns of paths, beyond what each language knows to be a test or to configure its runner.
    protected: list[str] = []  # the starter's copy is always used
    editable: list[str] = []  # the candidate's is


USUAL_SECONDS = 60

FaultId = Literal["limit", "refusal-counts", "amnesia"]
Request = Annotated[str, Meta(pattern=r"^[A-Z]+ /")]


class OwnTestsSpec(Strict):
    """With no faults, the candidate's tests are only run and read."""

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


class RepositorySpec(Strict):
    """It has no keys: its presence switches the checks on."""
