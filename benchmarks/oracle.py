"""How grading a team's own oracle grows with its cases, and how long clustering takes."""

import json
from functools import partial
from pathlib import Path
from random import Random
from tempfile import TemporaryDirectory

from benchmarks.measure import medians, show
from grading.authoring import new
from grading.engine import grade
from grading.intake.received import Received
from grading.packet import Packet
from grading.packet.tables import OracleSpec
from grading.stages.oracle.cases import Case, as_lines
from grading.stages.oracle.clusters import CaseReplayer, OracleClustering
from grading.stages.oracle.stage import mismatches_in

PROGRAM = """
import json, sys

def price(order):
    net = order["cents"] * order["count"]
    return {"net": net, "tax": 0 if order["country"] == "c3" or order["count"] > 18 else net // 5}

for line in sys.stdin:
    case = json.loads(line)
    print(json.dumps({"id": case["id"], "output": price(case["input"])}))
"""


def orders(count: int) -> list[Case]:
    dice = Random(1)

    def case(number: int) -> Case:
        order = {
            "cents": dice.randint(5, 99_999),
            "count": dice.randint(1, 20),
            "country": f"c{dice.randrange(10)}",
            "buyer": {"email": f"buyer{number}@example.com", "labels": dice.sample("abcdef", 2)},
        }
        net = order["cents"] * order["count"]
        return Case(f"order-{number}", order, {"net": net, "tax": net // 5}, {"shop": f"s{number % 7}"})

    return [case(number) for number in range(count)]


def packet_of(count: int, scratch: Path) -> Packet:
    (scratch / "cases.jsonl").write_bytes(as_lines(orders(count)))
    return new(scratch / f"orders-{count}", cases=scratch / "cases.jsonl")


def grade_whole(packet: Packet, folder: Path) -> None:
    report = grade(packet, Received(folder))
    assert report.oracle, report.summary
    assert len(report.oracle.clusters) == 2, json.dumps([cluster.title for cluster in report.oracle.clusters])


def growth() -> None:
    with TemporaryDirectory() as name:
        scratch = Path(name)
        (folder := scratch / "submission").mkdir()
        (folder / "main.py").write_text(PROGRAM)
        works = [partial(grade_whole, packet_of(count, scratch), folder) for count in (10_000, 100_000)]
        small, large = medians(*works, rounds=3)
    show("A whole grade of 10,000 cases, a fifth of them wrong", small, "s")
    show("The same of 100,000 cases", large, "s")
    show("100,000 cases against 10,000", large / small, "times", at_most=12)


def clustering() -> None:
    cases, spec, dice = orders(30_000), OracleSpec(), Random(2)
    patterned = [case for case in cases if case.input["country"] in ("c3", "c4") or case.input["count"] > 16]
    for what, failing in (("with a pattern", patterned[:10_000]), ("at random", dice.sample(cases, 10_000))):
        answers = {str(case.id): case.expected for case in cases}
        answers |= {str(case.id): {**case.expected, "tax": 0} for case in failing}
        mismatches = mismatches_in(cases, answers, spec)
        assert len(mismatches) == 10_000
        replayer = CaseReplayer(lambda asked, case, said=answers: said[str(case.id)], {}, spec)
        search = OracleClustering(cases, mismatches, spec, replayer)
        [took] = medians(lambda search=search: search.clusters([]), rounds=3)
        show(f"Clustering 10,000 mismatches in 30,000 cases, {what}", took, "s", at_most=2)


if __name__ == "__main__":
    growth()
    clustering()
