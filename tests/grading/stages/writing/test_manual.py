import re
from pathlib import Path

import msgspec
import pytest

from grading.packet import Packet, load
from grading.packet.writing import WritingSpec

PAGE = (Path(__file__).parents[4] / "docs/prose-rules.md").read_text(encoding="utf-8")
REVIEW, README = re.findall(r"```toml\n(.*?)```", PAGE, re.DOTALL)


def packet_with(example):
    bundled = load("flag-review")
    writing = msgspec.toml.decode(example, type=dict[str, WritingSpec])["writing"]
    return Packet(bundled.folder, msgspec.structs.replace(bundled.spec, writing=writing))


@pytest.mark.parametrize(("text", "status"), re.findall(r"^\| (.*\.) \| `(\w+)` \|$", PAGE, re.MULTILINE))
def test_the_review_example_gives_the_results_beside_it(read, text, status):
    assert read(packet_with(REVIEW), {"review.md": text}).check("names-stale-cache").status == status


def test_the_readme_example_finds_its_claim(read):
    [claim] = read(packet_with(README), {"README.md": "It survives a crash."}).writing.account.claims
    assert claim.title == "Crash safety"


@pytest.mark.parametrize(
    ("key", "text", "status"),
    [
        ("unless_passed", "A cache. A lock.", "fail"),
        ("unless_passed", "A lock.", "pass"),
        ("unless_failed", "A cache. A lock.", "pass"),
        ("unless_failed", "A lock.", "fail"),
    ],
)
def test_a_rule_can_be_skipped_by_how_an_earlier_topic_went(read, key, text, status):
    topics = f"""
        [[writing.topics]]
        id = "cache"
        not_found = "No cache."
        rules = [{{ status = "pass", summary = "A cache.", find = ["cache"] }}]
        [[writing.topics]]
        id = "lock"
        not_found = "No lock."
        rules = [{{ status = "pass", summary = "A lock.", find = ["lock"], {key} = ["cache"] }}]
    """
    assert read(packet_with(topics), {"review.md": text}).check("lock").status == status
