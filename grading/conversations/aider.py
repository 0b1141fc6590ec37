"""Aider's chat history. Every run in a folder adds to one file, which is one conversation here."""

import re
from collections.abc import Iterator
from itertools import groupby, islice

from grading.conversations import tools
from grading.conversations.source import Source
from grading.conversations.turns import Conversation, Role, Turn

FORMAT = "aider"
SIGNATURE = re.compile(r"^# aider chat started at ", re.MULTILINE)

TO_THE_MODEL = re.compile(r"/(?:ask|code|architect|context|ok)\s+(\S.*)", re.DOTALL)
RUN = re.compile(r"(?:/run |/test |!)\s*(.+)", re.DOTALL)
OWN_COMMAND = re.compile(r"/[\w-]*(?:\s|$)")
INJECTED = re.compile(
    r"<blank>$|# Fix any errors below|# Question: |I ran this command:"
    r"|I've written your instructions in comments|.{0,80}\? \(Y\)es/\(N\)o"
)
ADDED_OUTPUT = re.compile(r"> Add(?:ed)? .*(?:to the chat|output)")
APPLIED = re.compile(r"^Applied edit to (.+)$", re.MULTILINE)
RAN = re.compile(r"^Running (.+)$", re.MULTILINE)
BLOCK = re.compile(
    r"^<{5,9} SEARCH\n(.*?)(?:^={5,9}\n(.*?)(?:^>{5,9} REPLACE|\Z)|\Z)", re.MULTILINE | re.DOTALL
)
MOST_LINES, MOST_FILES = 20_000, 100  # of one turn
TYPED, PRINTED, REPLY = "typed", "printed", "reply"


def read(source: Source) -> Iterator[Conversation]:
    reader = _Reader()
    for kind, group in groupby(_classified(source), key=lambda pair: pair[0]):
        text = "\n".join(line for _, line in islice(group, MOST_LINES)).strip("\n")
        if text.strip():
            {TYPED: reader.typed, PRINTED: reader.printed, REPLY: reader.reply}[kind](text)
    yield reader.conversation


def _classified(source: Source) -> Iterator[tuple[str, str]]:
    """Aider ends its own lines with two spaces, which tells a prompt from a reply's heading.

    Where an editor has trimmed them, a prompt is a heading that follows one of Aider's own lines.
    """
    has_spaces = bool(re.search(r"^> .*  $", source.head, re.MULTILINE))
    last, in_command = PRINTED, False
    for line in source.lines():
        is_ours = line.endswith("  ") if has_spaces else last != REPLY or line.startswith("#### /")
        if is_ours and (line.startswith("#### ") or line == "####"):
            kind, text = TYPED, line[5:].rstrip()
            if last != TYPED:
                in_command = bool(RUN.match(text) or OWN_COMMAND.match(text)) and not TO_THE_MODEL.match(text)
        elif line.startswith("> ") or line == ">" or SIGNATURE.match(line):
            kind, text = PRINTED, line.removeprefix(">").removeprefix(" ").rstrip()
            in_command = in_command and not ADDED_OUTPUT.match(line)
        else:  # only the first line of a command's output is marked
            kind, text = (PRINTED if in_command else REPLY), line
        last = kind if line.strip() or kind == TYPED else (PRINTED if last == TYPED else last)
        yield kind, text


class _Reader:
    def __init__(self) -> None:
        self.conversation = Conversation(FORMAT)
        self.echo = ""  # what Aider will log as typed, though it only passes it on
        self.last_reply = ""
        self.running: list[Turn] = []

    def typed(self, text: str) -> None:
        text, self.running = text.strip(), []
        echo, self.echo = self.echo, ""
        if echo and _squeezed(text).startswith(echo):
            return
        if found := TO_THE_MODEL.match(text):
            self.echo = _squeezed(found[1])
            self.conversation.say(Role.CANDIDATE, text)
        elif found := RUN.match(text):
            self.running = [self.conversation.add(tools.command(tools.BY_HAND, found[1], None))]
        else:
            is_ours = OWN_COMMAND.match(text) or INJECTED.match(text)
            self.conversation.say(Role.SYSTEM if is_ours else Role.CANDIDATE, text)
        self.last_reply = ""

    def reply(self, text: str) -> None:
        self.conversation.say(Role.ASSISTANT, text)
        if not self.last_reply:  # an architect's reply goes on to the editing model, as if typed
            self.echo = start if len(start := _squeezed(text)[:200]) > 30 else ""
        self.last_reply = text

    def printed(self, text: str) -> None:
        if self.running:
            tools.answer(self.conversation, self.running, text)
            self.running = []
            return
        for path in APPLIED.findall(text)[:MOST_FILES]:
            self.conversation.add(tools.edit("edit", path, _changes(self.last_reply, path), None))
        for line in RAN.findall(text):
            self.conversation.add(tools.command("shell", line, None))
        self.conversation.say(Role.SYSTEM, text)


def _squeezed(text: str) -> str:
    return "".join(text[:5000].split())


def _changes(reply: str, path: str) -> Iterator[str]:
    """The signed lines of the reply's blocks that come under this path."""
    for block in BLOCK.finditer(reply):
        above = reply[max(block.start() - 300, 0) : block.start()].splitlines()[-2:]
        if any(path in line for line in above):
            yield from tools.diff(block[1], block[2] or "")
