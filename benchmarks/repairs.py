"""How often the search finds the line of a planted slip, and a whole repair for it.

python benchmarks/repairs.py [NAME...]
"""

import resource
import subprocess
import sys
import tomllib
from difflib import SequenceMatcher
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

from grading import engine
from grading.intake.received import Received
from grading.packet import load
from grading.report import Verdict

CORPUS = Path(__file__).parent / "corpus" / "slips"
PACKET = load("flag-engine")


def cpu_seconds():
    usages = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    return sum(usage.ru_utime + usage.ru_stime for usage in usages)


def measure(file, swaps):
    """Whether the line was among the first three, whether the diff passed, the CPU seconds, and a summary."""
    right = text = (CORPUS / file).read_text()
    for old, new in swaps:
        assert text.count(old) == 1, old
        text = text.replace(old, new)
    changes = SequenceMatcher(None, right.split("\n"), text.split("\n")).get_opcodes()
    near = {line for tag, _, _, first, last in changes if tag != "equal" for line in range(first, last + 2)}
    with TemporaryDirectory() as scratch:
        Path(scratch, f"evaluator{Path(file).suffix}").write_text(text)
        received = Received(Path(scratch))
        report, began = engine.grade(PACKET, received), cpu_seconds()
        repair = engine.repair(PACKET, received, report).repair
        seconds = cpu_seconds() - began
        if not repair:
            return False, False, seconds, report.summary
        is_whole = bool(repair.diff) and not repair.remaining
        if is_whole:
            subprocess.run(["git", "apply"], cwd=scratch, input=repair.diff.encode(), check=True)
            assert engine.grade(PACKET, received).verdict is Verdict.PASS
    return any(place.line in near for place in repair.lines[:3]), is_whole, seconds, repair.summary


def main():
    results = []
    for file, slips in tomllib.loads((CORPUS / "slips.toml").read_text()).items():
        for name in (name for name in slips if name in sys.argv[1:] or not sys.argv[1:]):
            results.append(result := measure(file, slips[name]))
            print(f"{name}: line {result[0]}, whole {result[1]}, {result[2]:.1f} s. {result[3]}", flush=True)
    lines, wholes, seconds, _ = zip(*results, strict=True)
    print(f"Of {len(results)}: the line in {sum(lines)}, a whole repair in {sum(wholes)}.")
    print(f"CPU seconds: median {median(seconds):.1f}, most {max(seconds):.1f}.")


if __name__ == "__main__":
    main()
