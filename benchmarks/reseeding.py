"""Makes 25 variants of flag-engine. Each must pass `verify`, and fail the bundled correct sample."""

import sys
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.measure import show
from grading.authoring.verify import verify
from grading.engine import grade
from grading.intake import unpack
from grading.packet import load
from grading.report import Verdict
from grading.report.checks import Status
from grading.stages.flags.variant import write_variant

BUNDLED = load("flag-engine")
SEEDS = range(1, 26)


def try_seed(seed: int) -> tuple[bool, bool]:
    """Whether the variant holds, and whether it tells the leaked solution from a right one."""
    with TemporaryDirectory() as scratch:
        write_variant(BUNDLED, Path(scratch, "variant"), seed)
        variant = load(Path(scratch, "variant"))
        problems = [check.summary for check in verify(variant) if check.status != Status.PASS]
        leaked = grade(variant, unpack(BUNDLED.sample_folder("correct"), Path(scratch, "leaked")))
    print(f"seed {seed}: {' '.join(problems) or 'holds'}; the bundled sample: {leaked.verdict}", flush=True)
    return not problems, leaked.verdict in (Verdict.PARTIAL, Verdict.FAIL)


if __name__ == "__main__":
    held, caught = zip(*map(try_seed, SEEDS), strict=True)
    show(f"of {len(SEEDS)} variants, those that fail verify", held.count(False), "", at_most=0)
    show("those that do not catch the bundled correct sample", caught.count(False), "", at_most=0)
    sys.exit(not all(held + caught))
