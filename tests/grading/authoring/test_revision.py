import pytest
from msgspec.structs import replace

from grading.authoring.revision import with_new_points
from grading.packet import bundled_names, load

OLD = load("flag-review").spec.rubric
NEW = replace(
    OLD, pass_mark=8, rows=[replace(OLD.rows[0], levels=[*OLD.rows[0].levels, "More"]), *OLD.rows[1:]]
)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("People score it out of 10, and 7 passes.", "People score it out of 11, and 8 passes."),
        (
            "It is marked out\nof **ten**. The pass mark is 7.",
            "It is marked out\nof **11**. The pass mark is 8.",
        ),
        ("You need 7 of 10 points to pass.", "You need 8 of 11 points to pass."),
        ("A score of 7/10 is a pass.", "A score of 8/11 is a pass."),
        (
            "There are 10 points in all, on a 10-point scale.",
            "There are 11 points in all, on a 11-point scale.",
        ),
        ("| **Total** | **10** |", "| **Total** | **11** |"),
        ("We score it out of 12.", "We score it out of 11."),
    ],
)
def test_the_prose_follows_the_rubric(before, after):
    assert with_new_points(before, OLD, NEW) == after


@pytest.mark.parametrize(
    "text",
    [
        "7 out of 10 users have a plan. People give the points.",
        "The first row is scored out of 3, and is worth 3 points.",
        "A correct evaluator scores 1,390 out of 1,400.",
        "Scoring takes 10 minutes, and 7 passes over the data earn no more.",
    ],
)
def test_other_numbers_stay(text):
    assert with_new_points(text, OLD, NEW) == text


@pytest.mark.parametrize("name", bundled_names())
def test_each_bundled_packet_agrees_with_its_rubric(name):
    packet = load(name)
    for text in (packet.brief, packet.guide):
        assert with_new_points(text, packet.spec.rubric, packet.spec.rubric) == text
