import json
from contextlib import suppress
from random import Random

import pytest

from grading.conversations import facts, limits
from grading.errors import Refused
from tests.flagpanel.test_cli import flagpanel
from tests.grading.conversations import samples
from tests.grading.conversations.samples import FIRST, LOGS, PROMPTS, SECOND, WITH_TOOLS, prompts, read
from tests.grading.uploads import zipped
from tests.support.logs import NOON, chatgpt, claude, claude_call, lines, session


@pytest.mark.parametrize("name", LOGS)
def test_only_what_a_person_typed_is_a_prompt(name):
    [conversation] = read(LOGS[name])
    assert conversation.format == name.split()[0]
    assert [turn.text.removeprefix("/code\n") for turn in conversation.prompts] == PROMPTS
    assert "Hm." not in [turn.text for turn in conversation.turns]


@pytest.mark.parametrize("name", WITH_TOOLS)
def test_an_edit_and_a_failing_test_run_are_each_seen_once(name):
    [conversation] = read(LOGS[name])
    [edit] = [turn for turn in conversation.turns if turn.action == "edit"]
    [run] = [turn for turn in conversation.turns if turn.action == "tests"]
    removed = 0 if name.startswith("copilot") else 1  # which its log does not have
    assert (edit.path[-4:], edit.added, edit.removed, run.failed) == ("a.py", 2, removed, True)


@pytest.mark.parametrize("name", ["claude-code", "codex", "gemini", "specstory", "copilot", "chatgpt"])
def test_times_are_read_whatever_their_form(name):
    assert abs((read(LOGS[name])[0].began_at - NOON).total_seconds()) < 5


@pytest.mark.parametrize("name", LOGS)
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_log_that_windows_has_saved_reads_the_same(name, encoding):
    assert prompts(LOGS[name].replace("\n", "\r\n").encode(encoding)) == prompts(LOGS[name])


def test_aider_s_history_with_its_spaces_trimmed_still_has_its_prompts():
    assert prompts(samples.AIDER.replace("  \n", "\n")) == prompts(samples.AIDER)


def test_a_command_is_a_prompt_only_if_it_goes_to_the_model():
    skill = "<command-message>review</command-message>\n<command-name>/review</command-name>"
    log = lines(
        claude("user", f"{skill}\n<command-args>a.py</command-args>"),
        claude("user", "The skill's own text.", isMeta=True),
        claude("user", "<command-name>/compact</command-name><command-args>keep the tests</command-args>"),
        claude("user", "<bash-input>pytest</bash-input>"),
        claude("user", "<bash-stdout>3 passed</bash-stdout><bash-stderr></bash-stderr>"),
        claude("user", "/tmp/notes.md is the brief"),
        claude("user", [{"type": "image"}]),
    )
    assert prompts(log) == ["/review a.py", "/tmp/notes.md is the brief", "[A picture or a document]"]
    assert [(turn.tool, turn.failed) for turn in read(log)[0].turns if turn.action] == [("By hand", False)]
    copied = "\n\n".join([samples.USER, skill, samples.USER, "The skill's own text.", samples.USER, FIRST])
    assert prompts(copied) == ["/review", FIRST]


def test_a_helper_s_log_has_no_prompts():
    assert prompts(samples.CODEX.replace(b'"cli"', b'{"subagent": "review"}')) == []
    assert prompts(lines(samples.SESSION | {"kind": "subagent"}, *samples.MESSAGES)) == []


def test_a_zip_gives_each_conversation_once_and_nothing_else():
    export = {f"conversations-00{n}.json": json.dumps([chatgpt(f"Talk {n}", "Hi")]).encode() for n in (1, 0)}
    assert [each.title for each in read(zipped(export | {"other.jsonl": samples.CODEX}))] == [
        "Talk 0",
        "Talk 1",
    ]
    folder = {"a.md": samples.SPECSTORY.encode(), "copy.md": samples.SPECSTORY.encode(), "todo.txt": b"Milk"}
    assert prompts(zipped(folder)) == PROMPTS


@pytest.mark.parametrize(
    "text", ["I asked it for a parser.\n> It said no.", '{"events": [1, 2]}', "[1] A note", "User: alone"]
)
def test_an_unknown_format_is_kept_as_text_with_a_note(text):
    [conversation] = read(text)
    assert (conversation.format, conversation.prompts) == ("text", [])
    assert [turn.text for turn in conversation.turns] == [text]
    assert "do not know this format" in conversation.notes[0]


def test_a_damaged_line_costs_only_itself():
    log = session(FIRST, "Half an emoji \ud83d and a \0", SECOND)
    [conversation] = read(log[40:] + log[:40])
    assert [turn.text for turn in conversation.prompts] == ["Half an emoji  and a", SECOND]
    assert conversation.notes == ["2 lines of the file could not be read: damaged, cut short or too long."]
    assert prompts(json.dumps([chatgpt("", "a \ud83d b", "", "c \udc00 d")])) == ["a  b", "c  d"]


@pytest.mark.parametrize(
    ("data", "reason"),
    [
        (b" \n", "no conversation"),
        (b"\x89PNG\r\n\x1a\n" + bytes(range(256)) * 9, "not text"),
        (zipped({"word/document.xml": b"<w/>"}), "no conversation"),
        (zipped({"a.jsonl": samples.CODEX})[:-30], "zip is damaged"),
        (json.dumps([chatgpt("One", "Hi"), chatgpt("Two", "Hi")]).encode()[:-30], "cut short"),
        (b"[" * 5000, "nested over 100"),
    ],
    ids=range(6),
)
def test_a_refusal_names_its_cause(data, reason):
    with pytest.raises(Refused, match=reason):
        read(data)


@pytest.mark.parametrize(
    ("limit", "log"),
    [("MAX_LOG_BYTES", "codex"), ("MAX_TURNS", "codex"), ("MAX_RECORD_VALUES", "chatgpt")],
)
def test_each_limit_refuses(monkeypatch, limit, log):
    monkeypatch.setattr(limits, limit, 3)
    with pytest.raises(Refused, match="over"):
        read(zipped({"log.json": LOGS[log].encode()}))


def test_one_endless_value_is_refused_before_it_ends(monkeypatch):
    monkeypatch.setattr(limits, "MAX_RECORD_CHARACTERS", 1000)
    with pytest.raises(Refused, match="One record"):
        read('[{"title": "' + "a" * 2**19)


def test_a_long_conversation_keeps_every_prompt_in_bounded_room(monkeypatch):
    monkeypatch.setattr(limits, "MAX_KEPT_CHARACTERS", 10_000)
    turns = (
        [claude("user", f"Step {n}"), *claude_call("Read", "word " * 2000, path="a")] for n in range(100)
    )
    [conversation] = read(lines(*(record for records in turns for record in records)))
    assert len(conversation.prompts) == 100
    assert sum(len(turn.text + turn.output) for turn in conversation.turns) < 25_000
    assert "very long" in conversation.notes[0]


ODD = [None, 7, -1.5, True, "", "text", [], {}, [None], [[1]], {"type": []}, [{"type": {}}], 1e300]


def mangled(value, chance):
    if chance.random() < 0.04:
        return chance.choice(ODD)
    if isinstance(value, dict):
        return {key: mangled(item, chance) for key, item in value.items() if chance.random() > 0.02}
    return [mangled(item, chance) for item in value] if isinstance(value, list) else value


@pytest.mark.parametrize("name", LOGS)
def test_no_change_to_a_log_crashes_its_reader(name):
    chance, log, counted = Random(name), LOGS[name], 0
    is_lines = log.startswith('{"') and "\n" in log
    for _ in range(40):
        if is_lines:
            changed = lines(*(mangled(json.loads(line), chance) for line in log.splitlines()))
        elif log[0] in "{[":
            changed = json.dumps(mangled(json.loads(log), chance))
        else:
            changed = "\n".join(
                line[: chance.choice([999, 999, 9])] for line in log.split("\n") if chance.random() > 0.1
            )
        with suppress(Refused):
            for conversation in read(changed):
                counted += facts.totals(conversation, facts.exchanges(conversation.turns)).prompts
                facts.reply_lines(conversation)
    assert counted


def test_the_command_prints_every_conversation(tmp_path):
    (log := tmp_path / "log").write_text(json.dumps([chatgpt("One", FIRST), chatgpt("Two", SECOND, "Done.")]))
    one, two = json.loads(flagpanel("conversation", log, "--json").stdout)
    turn = {"role": "candidate", "text": FIRST, "time": "2031-03-09T12:00:00Z"}
    assert one == {"format": "chatgpt", "title": "One", "notes": [], "turns": [turn]}
    assert [each["role"] for each in two["turns"]] == ["candidate", "assistant"]
    assert (
        f"Two (ChatGPT, 1 prompt)\n   1  {SECOND}\n        1 reply\n" in flagpanel("conversation", log).stdout
    )
    assert flagpanel("conversation", tmp_path / "missing").returncode == 2
