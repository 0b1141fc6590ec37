from pathlib import Path

import pytest

from grading.authoring import new, write_handout
from grading.authoring.verify import verify
from grading.errors import PacketError
from grading.packet import load
from tests.grading.uploads import contents, write


@pytest.mark.parametrize("kind", ["oracle", "service", "review", "hidden-tests", "project"])
def test_a_new_packet_of_each_kind_passes_verify(tmp_path, kind):
    new(tmp_path / "Our Exercise", kind=kind)
    packet = load(tmp_path / "Our Exercise")
    assert (packet.spec.name, packet.spec.kind, len(packet.spec.samples)) == ("our-exercise", kind, 2)
    assert {check.status for check in verify(packet)} == {"pass"}


def test_a_copy_differs_only_in_its_name(tmp_path):
    original = contents(load("split-bill").folder)
    original["packet.toml"] = original["packet.toml"].replace(b'name = "split-bill"', b'name = "ours"')
    assert contents(new(tmp_path / "ours", source="split-bill").folder) == original


def test_a_packet_from_cases_passes_verify_and_hands_out_none_of_them(tmp_path):
    write(tmp_path, {"ours.jsonl": '{"id": 1, "input": "SEALED", "expected": "SEALED"}'})
    packet = new(tmp_path / "ours", cases=tmp_path / "ours.jsonl")
    assert [check.status for check in verify(packet)] == ["pass"]
    write_handout(packet, tmp_path / "handout")
    handed_out = contents(tmp_path / "handout")
    assert (list(handed_out), b"SEALED" in b"".join(handed_out.values())) == (["brief.md", "main.py"], False)


def test_one_seed_gives_the_same_bytes_under_a_name_that_hides_it(tmp_path):
    one, other = (new(tmp_path / name, source="flag-engine", seed=987654321) for name in "ab")
    assert contents(one.folder) == contents(other.folder)
    assert (one.spec.name.startswith("flag-engine-"), "987654321" in one.spec.name) == (True, False)


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"seed": 1}, "Add --from flag-engine"),
        ({"source": "retry-gate", "seed": 1}, "cannot be reseeded"),
        ({"source": "split-bill", "kind": "review"}, "does not go with --kind"),
        ({"call": "add"}, "Add --cases FILE"),
        ({"call": "add", "command_line": True}, "Give one of them"),
        ({"call": "add(a, b)", "cases": Path("cases.jsonl")}, "is not a function's name"),
        ({"source": "splitbill"}, "Did you mean split-bill"),
    ],
)
def test_a_wrong_call_leaves_nothing_behind(tmp_path, options, said):
    with pytest.raises(PacketError, match=said):
        new(tmp_path / "ours", **options)
    assert list(tmp_path.iterdir()) == []


def test_a_folder_with_files_in_it_is_never_overwritten(tmp_path):
    with pytest.raises(PacketError, match="already exists"):
        new(write(tmp_path, {"brief.md": "Mine"}))
    assert contents(tmp_path) == {"brief.md": b"Mine"}
