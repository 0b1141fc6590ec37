import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from grading.prose.blocks import Kind, unwrap
from grading.prose.sentences import LONGEST_SENTENCE, read_sentences
from grading.prose.words import Stance, count_words, read_words

MARKS = ["\n", "\n\n", " ", ". ", "# ", "```", "- ", "| ", "> ", "=====", '"', "not ", "Word", "é", "{", "\t"]
texts = st.lists(st.sampled_from(MARKS), max_size=60).map("".join)


def pieces(text):
    return [(sentence.kind, sentence.text) for sentence in read_sentences(text)]


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("", 0),
        ("Don't merge flags.js", 3),
        ("## Decision\n\n- **Reject** — for now\n\n---", 4),
        ("| File | Fault |\n|---|---|\n|flags.js|none|", 4),
        ("one\N{NO-BREAK SPACE}two\r\nthree\tfour", 4),
        ("```js\nreturn false;\n}\n```", 3),
    ],
)
def test_words_are_counted_and_marks_are_free(text, words):
    assert count_words(text) == words


def test_stops_in_names_code_and_abbreviations_end_no_sentence():
    first = "See flags.js, e.g. `a. b` at 99.5%."
    assert pieces(f"{first} Then stop.") == [(Kind.PROSE, first), (Kind.PROSE, "Then stop.")]


@pytest.mark.parametrize(
    "title", ["# Gaps", "**Gaps**", "Gaps\n====", "Gaps\n~~~~~~", "------\nGaps\n------", "GAPS\n", "Gaps:\n"]
)
def test_a_heading_of_any_kind_covers_what_follows(title):
    heading, body = read_sentences(f"{title}\nNothing tries a full disk.")
    assert (heading.kind, body.kind, body.heading) == (Kind.HEADING, Kind.PROSE, heading)


def test_wrapped_lines_are_one_sentence_and_terse_notes_are_not():
    wrapped = "The resolver answers from the bucket alone, and so it never\nreads the store."
    assert pieces(wrapped) == [(Kind.PROSE, wrapped)]
    assert len(pieces("store ignored\nkill switch ignored")) == 2


@pytest.mark.parametrize("fence", ["```\n", ""])
def test_code_is_told_from_prose_with_or_without_a_fence(fence):
    text = f"Try this.\n\n{fence}function off() {{\n  return false;\n}}\n{fence}\nIt is short."
    assert [kind for kind, _ in pieces(text)] == [Kind.PROSE, Kind.CODE, Kind.PROSE]


@pytest.mark.parametrize(
    ("text", "stance"),
    [
        ("I reject this.", Stance.ASSERTED),
        ("I wouldn’t reject this.", Stance.NEGATED),
        ("I can't not reject this.", Stance.ASSERTED),
        ("It is not bad, but I reject it.", Stance.ASSERTED),
        ("A panel with no time would reject it.", Stance.ASSERTED),
        ('They wrote "reject" on it.', Stance.DISTANCED),
        ("If I reject this, say so.", Stance.DISTANCED),
        ("I was tempted to reject it.", Stance.DISTANCED),
        ("Should I reject this?", Stance.DISTANCED),
    ],
)
def test_each_word_is_asserted_negated_or_held_at_a_distance(text, stance):
    assert next(word.stance for word in read_words(text) if word.text == "reject") is stance


@pytest.mark.parametrize("unit", ["word ", "w", "not, ", "| cell "])
def test_text_with_no_full_stop_is_matched_in_pieces_of_bounded_length(unit):
    sentences = read_sentences(unit * 5000)
    assert max(len(each.text) for each in sentences) <= LONGEST_SENTENCE + 1
    assert max(len(each.near) for each in sentences) <= 8


@settings(derandomize=True, max_examples=300, deadline=None)
@given(texts)
def test_sentences_keep_their_place_and_lose_no_letter(text):
    sentences = read_sentences(text)
    assert all(text[each.start : each.end] == each.text for each in sentences)
    assert all(each.line == text.count("\n", 0, each.start) + 1 for each in sentences)
    assert [*filter(str.isalpha, "".join(each.text for each in sentences))] == [*filter(str.isalpha, text)]
    assert unwrap(text).replace("\n", " ") == text.replace("\n", " ")
