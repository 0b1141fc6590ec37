"""A mistake in a packet is named by its file, its line, its key and the fix."""

import tomllib
from contextlib import suppress

import pytest
import tomli_w
from hypothesis import given, settings
from hypothesis import strategies as st

from grading.authoring import new
from grading.authoring.starting import STARTERS
from grading.errors import PacketError
from grading.packet import BUNDLED, load, parse_spec
from grading.stages.oracle.cases import read_cases
from tests.grading.seeded import seeded

TEXT = (STARTERS / "oracle" / "packet.toml").read_text()
EVERY_TEXT = [path.read_text() for path in sorted(BUNDLED.glob("**/packet.toml"))]


@pytest.fixture
def folder(tmp_path):
    return new(tmp_path / "durations").folder


@pytest.mark.parametrize(
    ("right", "wrong", "key", "fix"),
    [
        ("minutes = 30", "minuts = 30", "minuts", "Did you mean minutes?"),
        ("minutes = 30", 'minutes = "30"', "minutes", "a whole number without quotes"),
        ("minutes = 30", "minutes = 0", "minutes", "from 1 to 10080"),
        ('name = "durations"', 'name = "../My Packet"', "name", "lower-case letters, digits and hyphens"),
        ('kind = "oracle"', 'kind = "Oracle"', "kind", "Did you mean oracle?"),
        ("tolerance = 1e-9", "epsilon = 1e-9", "oracle.epsilon", "The keys here are tolerance,"),
        ("tolerance = 1e-9", 'data = ["../private/x"]', "oracle.data[1]", "no .. in it"),
        ("pass_mark = 7", "pass_mark = 70", "rubric.pass_mark", "from 1 to 10"),
        ('id = "checked"', 'id = "clear"', "rubric.rows[3].id", "clear is already taken"),
        ('verdict = "partial"', 'verdict = "partly"', "samples[2].verdict", "Did you mean partial?"),
        ('title = "Parse a duration"', "title = Parse", "column 9", 'straight "quotes"'),
        ('title = "Parse a duration"', "title = “Parse”", "column 9", 'straight "quotes"'),
        ("minutes = 30", "minutes =\xa030", "column 10", "Type a plain one"),
        ("minutes = 30", "minutes: 30", "column 8", "key = value"),
        ("minutes = 30", 'kind = "review"', "column 16", "already given"),
    ],
)
def test_a_mistake_in_packet_toml(right, wrong, key, fix):
    line = TEXT.splitlines().index(right) + 1
    with pytest.raises(PacketError) as mistake:
        parse_spec(TEXT.replace(right, wrong))
    place, _, advice = str(mistake.value).partition(": ")
    assert (place, fix in advice) == (f"packet.toml, line {line}, {key}", True), advice


@pytest.mark.parametrize(
    ("right", "wrong", "said"),
    [
        ('title = "Clear code"', "", r"line \d+, rubric.rows\[2\]: The key title is missing. Add it as text"),
        ('kind = "oracle"', 'kind = "service"', r"oracle: This table does not go with kind"),
        ("[rules]", "x = " + "[" * 5_000, "nested too deeply"),
        ("[rules]", "#" * 300_000, "over the limit of 256 KB"),
    ],
    ids=["missing", "kind", "deep", "large"],
)
def test_a_mistake_that_spans_lines(right, wrong, said):
    with pytest.raises(PacketError, match=said):
        parse_spec(TEXT.replace(right, wrong))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_packet_toml_loads_the_same_from_windows(folder, encoding):
    text = TEXT.replace("Parse a duration", "Durée")
    (folder / "packet.toml").write_text(text, encoding, newline="\r\n")
    assert load(folder).spec == parse_spec(text)


@pytest.mark.parametrize("name", ["packet.toml", "brief.md", "private/guide.md"])
def test_a_missing_file_is_named(folder, name):
    (folder / name).unlink()
    with pytest.raises(PacketError, match=f"^{name} is missing"):
        load(folder)


def test_a_link_cannot_hand_out_the_sealed_cases(folder):
    (folder / "handout" / "extra").symlink_to(folder / "private" / "cases.jsonl")
    with pytest.raises(PacketError, match="handout/extra is a link"):
        load(folder)


scalars = st.booleans() | st.integers(-2, 10**6) | st.floats() | st.text(max_size=8)
values = st.recursive(
    scalars, lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(), inner), max_leaves=3
)


def places(value):
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


def assert_loads_or_explains(text):
    try:
        parse_spec(text)
        return
    except PacketError as mistake:
        said = str(mistake)
    assert (said.startswith("packet.toml"), said[-1] in ".?", len(said) < 1_000) == (True, True, True), said


@settings(seeded, max_examples=200)
@given(st.sampled_from(EVERY_TEXT), st.randoms(use_true_random=True), st.none() | values)
def test_any_value_anywhere_loads_or_is_explained(text, dice, value):
    table = tomllib.loads(text)
    holder, key = dice.choice(list(places(table)))
    if value is None:
        del holder[key]
    else:
        holder[key] = value
    assert_loads_or_explains(tomli_w.dumps(table))


@seeded
@given(st.integers(0, len(TEXT)), st.integers(0, 30), st.text("[]{}\"'=.,#\n\\ a1\0é", max_size=4))
def test_any_slip_of_the_keyboard_loads_or_is_explained(at, removed, typed):
    assert_loads_or_explains(TEXT[:at] + typed + TEXT[at + removed :])


@seeded
@given(at=st.integers(0, 120), removed=st.integers(0, 9), noise=st.binary(max_size=4))
def test_any_cases_file_loads_or_is_explained(tmp_path, at, removed, noise):
    data = (STARTERS / "oracle" / "handout" / "cases.jsonl").read_bytes()
    (tmp_path / "cases").write_bytes(data[:at] + noise + data[at + removed :])
    with suppress(PacketError):
        assert read_cases(tmp_path / "cases", "cases.jsonl", {})
