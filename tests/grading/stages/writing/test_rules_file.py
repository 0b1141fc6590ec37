import shutil

import pytest

from grading.errors import PacketError
from grading.packet import load

RULES = "private/prose-rules.toml"


@pytest.fixture
def folder(tmp_path):
    return shutil.copytree(load("flag-review").folder, tmp_path / "packet")


def test_rules_mean_the_same_in_packet_toml(folder):
    rules = (
        (folder / RULES).read_text().replace("\n[[", "\n[[writing.").replace("\n[terms]", "\n[writing.terms]")
    )
    text = (folder / "packet.toml").read_text().replace(f'rules_file = "{RULES}"', rules)
    (folder / "packet.toml").write_text(text)
    (folder / RULES).unlink()
    assert load(folder).spec == load("flag-review").spec


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (None, f"{RULES} is missing"),
        ('\ndecison = "x"', f"{RULES}, line 2, decison: There is no such key. Did you mean decision?"),
        ("decision = ", f"{RULES}, end of document"),
        ("word_cap = 5", "word_cap is also given in packet.toml"),
        ('terms.a = ["@nowhere"]', f"{RULES}.*no term @nowhere"),
    ],
)
def test_a_mistake_is_placed_in_the_rules_file(folder, text, message):
    (folder / RULES).unlink() if text is None else (folder / RULES).write_text(text)
    with pytest.raises(PacketError, match=message):
        load(folder)
