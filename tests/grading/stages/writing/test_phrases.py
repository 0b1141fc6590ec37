import re
from importlib.resources import files

import msgspec
import pytest

from grading.packet.writing import WritingSpec
from grading.prose.phrases import Finder, check_phrases, english
from grading.prose.sentences import read_sentences

TERMS = {"cache": ["cache*", "memo table"]}

RELEASED_TERMS = """
    abstains admission already-fine approve approves approving assistant assurance blocks boast broken
    change changed-code cites-brief conditional consult corruption corruption-test crash crash-test
    deferring describing dismissal doubt edge-case fault full-trust gap gap-by-example gap-heading
    gap-hint injection injection-test lacking limits-heading merge must narration-heading neglected
    never-red no-gap no-objection no-proof no-reason none-to-name not not-a-gap not-an-event number
    observed overruling partial-view plain-doubt prompt proof race race-test reasoning refused reject
    sequence shortfall suite test test-run tested trust uncalled untested usage vague-end verdict-label
    went-green went-red wins
"""


@pytest.mark.parametrize(
    ("phrase", "matches", "misses"),
    [
        ("is stale", "It IS stale.", "It is not stale."),
        ("stale|old", "An old row.", "A bold row."),
        ("invalidat*", "Invalidation is hard.", "It is invalid."),
        ("the old? row", "Drop the row.", "Drop the new row."),
        ("@cache", "The memo table grows.", "The memo is on the table."),
        ("row .. stale", "The row is often stale.", "The row, sadly, is stale."),
        ("row ... stale", "The row, sadly, is stale.", f"The row is {'very ' * 12}stale."),
        ("^ no $", "Merge it? Well, no.", "There is no test."),
        ("+stale", "It is stale.", "It isn't stale."),
        ("-stale", "It is never stale.", "It is stale."),
        ("stale AND row", "The row is stale.", "It is stale. See the row."),
        ("stale NEAR row", "It is stale. See the row.", "It is stale.\n\nSee the row."),
        ("stale NEAR row", "# The row\n\nIt is stale.", "# The row\n\n# The rest\n\nIt is stale."),
        ("stale WITHOUT fine", "It is stale. That is fine.", "It is stale and fine."),
        ("stale UNLESS fine", "The rest is fine. It is stale.", "It is stale. That is fine."),
    ],
)
def test_each_part_of_the_phrase_language(phrase, matches, misses):
    assert Finder(TERMS).select(read_sentences(matches), phrase)
    assert not Finder(TERMS).select(read_sentences(misses), phrase)


@pytest.mark.parametrize(
    ("phrase", "terms", "message"),
    [
        ("can't", {}, 'write "can not"'),
        ("Stale", {}, 'write "stale"'),
        ("old?", {}, "needs a word that is not optional"),
        ("@cach", TERMS, "there is no term @cach (did you mean @cache?)"),
        ("@a", {"a": ["@b"], "b": ["x @a"]}, "is defined by itself"),
    ],
)
def test_a_mistake_in_a_phrase_is_explained(phrase, terms, message):
    with pytest.raises(ValueError, match=re.escape(message)):
        check_phrases([phrase], terms)


def test_a_packet_may_have_a_term_that_a_later_version_builds_in():
    terms = {"intent": ["purpose"], "must": ["@intent"]}
    check_phrases(["@intent"], terms)
    [purpose, must] = read_sentences("On purpose. It must be first.")
    assert Finder(terms).select([purpose, must], "@must") == [purpose]
    assert Finder(terms).select([purpose, must], "@wins") == [must]


def test_no_term_that_a_released_packet_may_use_is_gone():
    assert set(RELEASED_TERMS.split()) <= set(english())


def topic(check_id, **rule):
    return {
        "id": check_id,
        "not_found": "",
        "rules": [{"status": "pass", "summary": "", "find": ["x"], **rule}],
    }


@pytest.mark.parametrize(
    ("table", "message"),
    [
        ({"topics": [topic("a"), topic("a")]}, "two checks have the id a"),
        ({"topics": [topic("a", unless_passed=["b"]), topic("b")]}, "must name earlier topics"),
        ({"decision": "b", "topics": [topic("a")]}, "decision must name a topic"),
        ({"narration": {}, "word_cap": 400}, "narration reads a README"),
    ],
)
def test_a_mistake_in_the_table_is_explained(table, message):
    with pytest.raises(msgspec.ValidationError, match=message):
        msgspec.convert(table, WritingSpec)


def test_the_built_in_terms_are_sound_and_each_is_defined_once():
    renamed = {
        f"own-{name}": [phrase.replace("@", "@own-") for phrase in phrases]
        for name, phrases in english().items()
    }
    check_phrases([], renamed)
    topics = (files("grading.prose") / "english").iterdir()
    assert sum(len(msgspec.toml.decode(each.read_bytes())) for each in topics) == len(english())
