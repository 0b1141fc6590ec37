import os
import shutil
import subprocess
import sys

import pytest

from grading.authoring.verify import verify
from grading.errors import PacketError
from grading.packet import load
from grading.stages.flags.generator import reseed
from grading.stages.flags.variant import write_variant
from tests.grading.stages.flags.evaluators import python
from tests.grading.stages.flags.unboxed import PACKET

SEEDS = {"prefix": 1, "word": 2, "suffix": 4}


@pytest.fixture(scope="module")
def variants(tmp_path_factory):
    folders = {meaning: tmp_path_factory.mktemp(meaning) for meaning in SEEDS}
    for meaning, folder in folders.items():
        write_variant(PACKET, folder, SEEDS[meaning])
    return {meaning: load(folder) for meaning, folder in folders.items()}


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.mark.slow
@pytest.mark.parametrize("meaning", SEEDS)
def test_a_variant_passes_verify(variants, meaning):
    assert variants[meaning].spec.flags.approx == meaning
    assert [check.summary for check in verify(variants[meaning]) if check.status != "pass"] == []


def test_a_solution_to_the_bundled_packet_is_judged_against_the_variants_truth(variants, examined):
    report = examined({"evaluator.py": python()}, variants["prefix"])
    assert report.verdict != "pass"
    assert report.causes == ["rollout-unknown-bucket"]
    assert "`~=` is read as “contains”" in [cluster.title for cluster in report.oracle.clusters]


def test_no_seed_keeps_a_bundled_secret():
    bundled = PACKET.spec.flags
    for variant in (reseed(bundled, seed) for seed in range(-5, 500)):
        assert (variant.approx != bundled.approx, variant.bucket != bundled.bucket) == (True, True)
        assert variant.bucket in variant.recipes
        assert len(set(variant.recipes)) == 6


def test_one_seed_gives_the_same_bytes_in_another_process(variants, tmp_path):
    script = (
        "import pathlib, sys; from grading.stages.flags.variant import write_variant;"
        "from grading.packet import load;"
        "write_variant(load('flag-engine'), pathlib.Path(sys.argv[1]), 1)"
    )
    subprocess.run(
        [sys.executable, "-c", script, tmp_path], check=True, env={**os.environ, "PYTHONHASHSEED": "7"}
    )
    assert contents(tmp_path) == contents(variants["prefix"].folder) != contents(variants["word"].folder)


def test_a_variant_of_a_variant_is_that_of_the_original(variants, tmp_path):
    write_variant(variants["word"], tmp_path, SEEDS["suffix"])
    assert contents(tmp_path) == contents(variants["suffix"].folder)


def test_a_guide_that_cannot_be_brought_up_to_date_is_refused(tmp_path):
    source = shutil.copytree(PACKET.folder, tmp_path / "source")
    (source / "private/guide.md").write_text("Ask a colleague.")
    with pytest.raises(PacketError, match=r"private/guide\.md: to be reseeded"):
        write_variant(load(source), tmp_path / "variant", 1)
    assert not (tmp_path / "variant").exists()
