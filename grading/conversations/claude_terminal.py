"""Claude Code's screen, as `/export` writes it or as it is copied from a terminal."""

import re
from collections.abc import Iterator
from textwrap import dedent

from grading.conversations import claude_code, tools
from grading.conversations.source import Source
from grading.conversations.turns import Conversation, Role, Turn

FORMAT = "claude-terminal"
BANNER = re.compile(r"^[ ▐▛█▜▌▗▖╭─│✻]{3,40}(?:Claude Code v\d|Welcome to Claude Code)", re.MULTILINE)
SIGNATURE = re.compile(rf"{BANNER.pattern}|^[⏺●] \S|^  ⎿", re.MULTILINE)

MARKED = re.compile(r"([❯>!⏺●✻※∴])(?:\s(.*)|$)")
RULE = re.compile(r"[─╭╰]─{10}")
# What follows a prompt at the same indent as its own wrapped lines.
AFTER_PROMPT = re.compile(
    r"\s*⎿|.*\(ctrl\+[or] to expand\)|  (?:Thought for|Ran|Read|Searched for|Listed) \d"
)
CALL = re.compile(r"([\w:.-]{1,60}(?: [A-Z]\w+)?)\((.*)\)\s*", re.DOTALL)
NUMBERED = re.compile(r"\s+\d+(?: (.*))?")
ADDED = re.compile(r"(?:Added|Wrote) (\d{1,6}) line|(\d{1,6}) addition")
REMOVED = re.compile(r"[Rr]emoved (\d{1,6}) line|(\d{1,6}) removal")


def read(source: Source) -> Iterator[Conversation]:
    conversation, prompt_mark, after_rule = Conversation(FORMAT), "", False
    conversation.note("A copy of the screen shortens what tools did, and may leave some of it out.")
    for header, body in source.blocks(
        lambda line: MARKED.match(line) or BANNER.match(line) or RULE.match(line)
    ):
        if header and header.re is BANNER:
            prompt_mark = ""
            if all(turn.role is Role.CANDIDATE for turn in conversation.turns):
                conversation.take_from(0)  # the shell's own prompts, from before the tool started
        elif header and header.re is MARKED:
            mark, lines = header[1], [header[2] or "", *body]
            if mark in "⏺●":
                _reply(conversation, lines)
            elif mark == "!":
                _shell(conversation, tools.BY_HAND, *_split(lines))
            # Under a rule is the box in which the next prompt is still being typed.
            elif mark in (prompt_mark or "❯>") and not after_rule:
                prompt_mark = mark
                _prompt(conversation, lines)
        after_rule = bool(header and header.re is RULE and header[0][0] == "─" and not body)
    yield conversation


def _prompt(conversation: Conversation, lines: list[str]) -> None:
    end = next((number for number, line in enumerate(lines) if number and AFTER_PROMPT.match(line)), None)
    typed = "\n".join(line.removeprefix("  ").rstrip() for line in lines[:end]).strip()
    conversation.say(claude_code.role_of(typed), typed)


def _split(lines: list[str]) -> tuple[str, str]:
    """What a block says, and the result under it."""
    said, _, result = "\n".join(line.rstrip() for line in lines).partition("⎿")
    first, _, rest = said.partition("\n")
    return f"{first}\n{dedent(rest)}".strip(), result.strip()


def _reply(conversation: Conversation, lines: list[str]) -> None:
    said, result = _split(lines)
    if not (call := CALL.fullmatch(said)):
        conversation.say(Role.ASSISTANT, said)
        conversation.say(Role.SYSTEM, result)
    elif call[1] in ("Bash", "PowerShell"):
        _shell(conversation, call[1], call[2], result)
    elif call[1] in ("Update", "Write", "Edit", "Create"):
        conversation.add(_edit(call[1], call[2].replace("\n", ""), result))
    else:
        conversation.attach(conversation.add(Turn(Role.TOOL, call[2], tool=call[1])), result)


def _shell(conversation: Conversation, tool: str, line: str, result: str) -> None:
    turn = conversation.add(tools.command(tool, line, None))
    tools.answer(conversation, [turn], result, result.startswith("Error") or None)


def _edit(tool: str, path: str, result: str) -> Turn:
    summary, _, listing = result.partition("\n")
    shown = [found[1] or "" for line in listing.splitlines() if (found := NUMBERED.fullmatch(line))]
    is_whole_file = summary.startswith("Wrote")
    turn = tools.edit(tool, path, ("+" + line if is_whole_file else line for line in shown), None)
    added, removed = ADDED.search(summary), REMOVED.search(summary)
    turn.added = int(added[1] or added[2]) if added else turn.added
    turn.removed = int(removed[1] or removed[2]) if removed else turn.removed
    turn.failed = summary.startswith(("Error", "User rejected"))
    return turn
