"""Everyone in the demo. None of them exists."""

from dataclasses import dataclass, field

from django.db.models import QuerySet
from django.utils.text import slugify

from flagpanel.models import Decision, User

DOMAIN = "demo.invalid"
ENGINE, GATE, REVIEW, STOCK = PACKETS = ("flag-engine", "retry-gate", "flag-review", "stock-holds")
ADVANCE, HOLD, DECLINE = Decision.Call


@dataclass(frozen=True)
class Person:
    name: str

    @property
    def email(self) -> str:
        return f"{slugify(self.name)}@{DOMAIN}"


@dataclass(frozen=True)
class Colleague(Person):
    role: User.Role = User.Role.INTERVIEWER
    lean: int = 0  # points that they give beyond a sample's key

    @property
    def accounts(self) -> QuerySet[User]:
        return User.objects.filter(is_demo=True, email=self.email)


MORGAN = Colleague("Morgan Demo", User.Role.MANAGER)
IVY = Colleague("Ivy Demo")  # whoever follows the interviewer's link
PAT = Colleague("Pat Demo")
LEE = Colleague("Lee Demo", lean=1)
SAM = Colleague("Sam Demo", lean=-1)
PANEL = (IVY, PAT, LEE, SAM)


class Part:
    """What a candidate does with one exercise, and who scores it."""

    def __init__(
        self,
        packet: str,
        sample: str = "",  # with none, they have only started
        *scorers: Colleague,
        awaits: tuple[Colleague, ...] = (),
        is_live: bool = False,  # they push their way to the sample in a live interview
        then_late: str = "",
        is_copy: bool = False,  # the sample goes under other names, and is checked for copies
    ) -> None:
        self.packet, self.sample, self.scorers = packet, sample, scorers
        self.awaits, self.is_live, self.then_late = awaits, is_live, then_late
        self.is_copy = is_copy


@dataclass(frozen=True)
class Story(Person):
    parts: list[Part] = field(default_factory=list)
    decision: tuple[Decision.Call, str] | None = None
    has_feedback: bool = False
    withdraws: bool = False


VISITOR = Story("Uma Visitor")  # whoever follows the candidate's link

# A role that stays open. Its last applicant was declined in the other cycle.
ROLE_STEPS = ("split-bill", GATE)
APPLICANTS = [Person("Tam Pretend"), Person("Vic Standin"), Person("Fay Specimen")]

# Graded in this order, so the first few make the pages worth opening.
STORIES = [
    Story(
        "Ada Sample",
        [
            Part(ENGINE, "correct", IVY, SAM, is_live=True),
            Part(GATE, "correct", PAT, LEE),
            Part(REVIEW, "excellent", PAT, SAM),
            Part(STOCK, "solution", IVY, LEE),
        ],
        (ADVANCE, "Strong on all four. Told stale rows from bugs, and the tests can really fail."),
        has_feedback=True,
    ),
    Story(
        "Ben Placeholder",
        [
            Part(ENGINE, "first-match-wins", LEE, SAM, awaits=(IVY,)),
            Part(GATE, "never-read", PAT, SAM),
            Part(REVIEW, "other-words", PAT, LEE),
            Part(STOCK, "late-deadline", SAM, awaits=(IVY,)),
        ],
    ),
    Story(
        "Cleo Fictional",
        [
            Part(ENGINE, "three-faults", PAT, LEE),
            Part(GATE, "memory-only", IVY, SAM),
            Part(REVIEW, "hash-detour", IVY, LEE),
        ],
        (DECLINE, "Three faults went unexamined, and the count is lost on a restart."),
        has_feedback=True,
    ),
    Story(
        "Dev Madeup",
        [
            Part(ENGINE, "first-match-wins", IVY, PAT),
            Part(GATE, "clean-exit-only", LEE, SAM),
            Part(REVIEW, "rewrite", PAT, SAM, LEE),
        ],
        (HOLD, "Close. Ask about the claim of crash safety before we go on."),
    ),
    Story(
        "Eli Mockup", [Part(ENGINE, "correct", PAT, SAM, is_copy=True), Part(REVIEW, "other-words", IVY, SAM)]
    ),
    Story(
        "Fay Specimen",
        [Part(ENGINE, "random-rollout", IVY, SAM), Part(REVIEW, "kill-switch-only", PAT, SAM)],
        (DECLINE, "The evaluator crashes on the handout's own users, and the review drops the store."),
    ),
    Story(
        "Gus Imaginary",
        [
            Part(ENGINE, "lookup-table", PAT, LEE),
            Part(REVIEW, "trusts-green", IVY, LEE),
            Part(STOCK, "rewrites-a-test", PAT, SAM),
        ],
        (DECLINE, "The published answers were looked up, not derived."),
    ),
    Story(
        "Hana Pretend",
        [Part(ENGINE, "first-match-wins", IVY, LEE), Part(REVIEW, "excellent", IVY, PAT)],
        (ADVANCE, "One rule missed, with good reasoning around it. The review is the best of the week."),
    ),
    Story(
        "Ira Standin", [Part(ENGINE, "correct-unexplained", PAT, SAM), Part(REVIEW, "pasted-probe", LEE, SAM)]
    ),
    Story("Jo Invented", [Part(ENGINE, "three-faults", IVY, LEE), Part(REVIEW, "rewrite", IVY, LEE)]),
    Story(
        "Kai Dummy",
        [
            Part(ENGINE, "correct-unexplained", LEE, awaits=(IVY,)),
            Part(GATE, "correct-node", SAM, awaits=(IVY,)),
            Part(REVIEW, "other-words", PAT, SAM),
        ],
    ),
    Story(
        "Lena Notional",
        [Part(ENGINE, "random-rollout", PAT, SAM), Part(REVIEW, "kill-switch-only", PAT, awaits=(IVY,))],
    ),
    Story(
        "Max Unreal",
        [Part(GATE, "temporary-folder", awaits=(IVY, SAM)), Part(REVIEW, "rewrite", awaits=(IVY, PAT))],
    ),
    Story(
        "Nia Trial",
        [Part(ENGINE, "three-faults", awaits=(IVY, SAM)), Part(STOCK, "line-by-line", awaits=(IVY, PAT))],
    ),
    Story("Oli Makebelieve", [Part(GATE, "no-server", awaits=(PAT, LEE))]),
    Story("Pia Fable", [Part(REVIEW, "kill-switch-only", awaits=(PAT, SAM), then_late="excellent")]),
    Story("Quin Figment", [Part(REVIEW)], withdraws=True),
    Story("Rae Storybook", [Part(GATE)]),
    Story("Sol Nobody"),
    VISITOR,
]
