"""The stages of grading. Each adds its checks and evidence to the report; see CONTRIBUTING.md."""

from collections.abc import Callable, Iterable
from typing import TYPE_CHECKING, NamedTuple

from grading.context import Context
from grading.packet import Packet
from grading.report import Report
from grading.report.checks import Check

if TYPE_CHECKING:
    from grading.repair.subject import Subject


class Code(NamedTuple):
    examine: Callable[[Context, Report], None]
    prove: Callable[[Packet], Iterable[Check]] = lambda packet: ()  # for `flagpanel verify`


class Stage(NamedTuple):
    table: str  # in packet.toml, which switches the stage on
    step: str  # what pages say while it runs
    load: Callable[[], Code]  # imports on use: no packet needs every stage, and imports are much of a run


# In the order that they run. The first that a packet has gives the verdict, so that it can be shown while
# slower ones run. Writing comes last, as it sets the README against what the others saw.
STAGES: list[Stage] = []
REPAIRABLE = ("flags", "oracle", "hidden_tests")


def stages_of(packet: Packet) -> list[Stage]:
    return [stage for stage in STAGES if getattr(packet.spec, stage.table) is not None]


def subject_of(context: Context, report: Report) -> "Subject":
    """For the search for a repair, under a packet with one of the `REPAIRABLE` tables."""
    if context.packet.spec.flags:
        from grading.stages.flags.repairing import FlagSubject

        return FlagSubject(context, report)
    if context.packet.spec.oracle:
        from grading.stages.oracle.repairing import OracleSubject

        return OracleSubject(context, report)
    from grading.stages.hidden_tests.repairing import SuiteSubject

    return SuiteSubject(context, report)


def _register(table: str, step: str) -> Callable[[Callable[[], Code]], None]:
    return lambda load: STAGES.append(Stage(table, step, load))


@_register("flags", "Running their evaluator")
def _flags() -> Code:
    from grading.stages.flags import proof, stage

    return Code(stage.examine, proof.prove)


@_register("oracle", "Running their program")
def _oracle() -> Code:
    from grading.stages.oracle import proof, stage

    return Code(stage.examine, proof.prove)


@_register("hidden_tests", "Running the tests")
def _hidden_tests() -> Code:
    from grading.stages.hidden_tests import proof, stage

    return Code(stage.examine, proof.prove)


@_register("service", "Checking their service")
def _service() -> Code:
    from grading.stages.service import stage

    return Code(stage.examine)


@_register("project", "Listing their files")
def _project() -> Code:
    from grading.stages import project

    return Code(project.examine, project.prove)


@_register("repository", "Looking through their files")
def _repository() -> Code:
    from grading.stages import repository

    return Code(repository.examine)


@_register("own_tests", "Running their tests")
def _own_tests() -> Code:
    from grading.stages.own_tests import stage

    return Code(stage.examine)


@_register("writing", "Reading their writing")
def _writing() -> Code:
    from grading.stages.writing import proof, stage

    return Code(stage.examine, proof.prove)
