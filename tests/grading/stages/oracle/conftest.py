import json
from itertools import count

import pytest

from grading.authoring import new
from grading.engine import grade
from grading.intake import unpack
from grading.packet import load
from tests.grading.uploads import write


@pytest.fixture
def doubling(tmp_path):
    """A packet of 40 cases, each of which expects twice its input."""
    cases = ({"id": f"n{n}", "input": n, "expected": 2 * n, "tags": {"secret": "TAG"}} for n in range(40))
    (tmp_path / "cases.jsonl").write_text("\n".join(map(json.dumps, cases)))
    return new(tmp_path / "doubling", cases=tmp_path / "cases.jsonl")


@pytest.fixture
def run(doubling, tmp_path):
    """Grades these files. `oracle` holds lines that replace `seconds` in the packet's [oracle] table."""
    serial = count()

    def graded(files, oracle="seconds = 60", **options):
        spec = doubling.folder / "packet.toml"
        spec.write_text(spec.read_text().replace("seconds = 60", oracle))
        packet, number = load(doubling.folder), next(serial)
        received = unpack(write(tmp_path / f"sent{number}", files), tmp_path / f"kept{number}", packet=packet)
        return grade(packet, received, **options)

    return graded
