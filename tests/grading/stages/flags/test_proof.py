import json
import shutil

import pytest

from grading.errors import PacketError
from grading.packet import load
from grading.stages.flags.proof import prove
from tests.grading.stages.flags.unboxed import PACKET, WHOLE


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(PACKET.folder, tmp_path / "packet")


def failures(folder):
    return {check.id: check.summary for check in prove(load(folder)) if check.status != "pass"}


def edit(path, before, after):
    path.write_text(path.read_text().replace(before, after))


def test_the_bundled_packet_is_fair():
    assert failures(PACKET.folder) == {}


def test_too_few_published_decisions_leave_a_rival_standing(folder):
    few = dict(list(WHOLE.decisions.items())[:3])
    (folder / "handout/expected_decisions.json").write_text(json.dumps(few))
    assert set(failures(folder)) == {"rivals-ruled-out", "causes-exposed"}


def test_data_that_hides_a_cause_is_named(folder):
    flags = json.loads((folder / "handout/flags.json").read_text())
    for flag in flags:
        flag["rules"] = flag["rules"] if flag["enabled"] else []
    (folder / "handout/flags.json").write_text(json.dumps(flags))
    assert failures(folder) == {
        "causes-exposed": "The published or the sealed decisions cannot show disabled-ignored."
    }


def test_a_truth_that_the_published_decisions_contradict_fails(folder):
    edit(folder / "packet.toml", 'approx = "contains"', 'approx = "prefix"')
    assert "published-are-right" in failures(folder)


def test_a_recipe_that_the_brief_omits_fails(folder):
    edit(folder / "brief.md", "first 8 hex digits of SHA-256 of `FLAG_KEY:USER_ID`", "a secret")
    assert set(failures(folder)) == {"recipe-is-listed"}


def test_broken_data_names_its_file(folder):
    (folder / "handout/flags.json").write_text('[{"key": 1}]')
    with pytest.raises(PacketError, match=r"handout/flags\.json: Expected `str`"):
        prove(load(folder))
