"""Reads an assistant's log, in any tool's format, into conversations. docs/conversations.md lists them."""

import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from itertools import islice
from os import SEEK_END
from typing import IO
from zipfile import BadZipFile, ZipFile, ZipInfo

from msgspec.json import encode
from msgspec.structs import replace

from grading.conversations import (
    aider,
    chatgpt,
    claude_ai,
    claude_code,
    claude_terminal,
    codex,
    copilot,
    cursor,
    gemini,
    limits,
    pasted,
    specstory,
)
from grading.conversations.source import Damaged, Record, Source
from grading.conversations.turns import Conversation
from grading.errors import Refused
from grading.intake.limits import megabytes
from grading.text import counted

# A format of JSON is known by one record, and a format of text by a signature near its start.
RecordReader = Callable[[Iterator[Record]], Iterator[Conversation]]
JSON_READERS: list[tuple[Callable[[Record], bool], RecordReader]] = [
    *((tool.recognises, tool.read) for tool in (claude_code, codex, gemini, copilot, chatgpt, claude_ai)),
    (cursor.recognises, cursor.read_records),
]
TEXT_READERS = (cursor, specstory, aider, claude_terminal, pasted)
NAMES = {
    claude_code.FORMAT: "Claude Code",
    claude_terminal.FORMAT: "Claude Code",
    codex.FORMAT: "Codex",
    gemini.FORMAT: "Gemini CLI",
    cursor.FORMAT: "Cursor",
    specstory.FORMAT: "SpecStory",
    copilot.FORMAT: "Copilot Chat",
    chatgpt.FORMAT: "ChatGPT",
    claude_ai.FORMAT: "claude.ai",
    aider.FORMAT: "Aider",
    pasted.FORMAT: "Pasted text",
    pasted.UNKNOWN: "Plain text",
}

RECORDS_TRIED = 500
ACCOUNT_EXPORT = re.compile(r"(?:^|/)conversations(?:-\d+)?\.json$")
LOG_FILE = re.compile(r"(?!__MACOSX/).*\.(?:jsonl|json|md|txt)$", re.IGNORECASE)
EMPTY = "There is no conversation in this file."


def read(file: IO[bytes]) -> Iterator[Conversation]:
    """Each conversation in a log or in a zip of logs, one at a time. Raises Refused if there is none."""
    _require_size(file.seek(0, SEEK_END))
    file.seek(0)
    is_zip = file.read(4) == b"PK\x03\x04"
    file.seek(0)
    is_empty = True
    for conversation in _zipped(file) if is_zip else _in_file(file):
        if conversation.turns:
            is_empty = False
            yield conversation
    if is_empty:
        raise Refused(f"{EMPTY} Send the log itself, or paste it." if is_zip else EMPTY)


def as_json(conversations: Iterator[Conversation]) -> Iterator[bytes]:
    """A JSON list, in pieces, so that no more than one conversation is ever held."""
    for number, conversation in enumerate(conversations):
        about = {"format": conversation.format, "title": conversation.title, "notes": conversation.notes}
        yield (b",\n" if number else b"[\n") + encode(about).removesuffix(b"}") + b',"turns":['
        for position, turn in enumerate(conversation.turns):
            yield (b",\n  " if position else b"\n  ") + encode(replace(turn, cut_lines=b""))
        yield b"\n]}"
    yield b"\n]\n"


def _require_size(size: int) -> None:
    if size > limits.MAX_LOG_BYTES:
        raise Refused(
            f"This log is over the limit of {megabytes(limits.MAX_LOG_BYTES)}. Paste the conversation."
        )


def _in_file(file: IO[bytes]) -> Iterator[Conversation]:
    with closing(Source(file)) as source:
        if not source.head.strip():
            return
        is_json = source.head.lstrip().startswith(("{", "["))
        if not is_json and (conversation := _from_text(source)):
            yield conversation
        elif reader := _json_reader(source):
            for conversation in reader(source.records()):
                if source.skipped:
                    lines = counted(source.skipped, "line")
                    conversation.note(
                        f"{lines} of the file could not be read: damaged, cut short or too long."
                    )
                yield conversation
        else:
            yield (is_json and _from_text(source)) or pasted.as_text(source)


def _json_reader(source: Source) -> RecordReader | None:
    with suppress(Damaged):  # it only starts as JSON does
        for record in islice(source.records(), RECORDS_TRIED):
            if reader := next((reader for recognises, reader in JSON_READERS if recognises(record)), None):
                return reader
    return None


def _from_text(source: Source) -> Conversation | None:
    """One format may quote another, so the earliest signature is tried first."""
    signed = [(found.start(), tool) for tool in TEXT_READERS if (found := tool.SIGNATURE.search(source.head))]
    for _, tool in sorted(signed, key=lambda pair: (pair[1] is pasted and pair[0] > 0, pair[0])):
        reader: Callable[[Source], Iterator[Conversation]] = tool.read
        for conversation in reader(source):
            if conversation.prompts or any(turn.tool for turn in conversation.turns):
                return conversation
    return None


def _zipped(file: IO[bytes]) -> Iterator[Conversation]:
    try:
        with ZipFile(file) as archive:
            members = _logs_in(archive)
            for member in members:
                with archive.open(member) as log:
                    is_alone = len(members) == 1
                    yield from (each for each in _in_file(log) if is_alone or each.format != pasted.UNKNOWN)
    except (BadZipFile, zlib.error, EOFError, NotImplementedError, RuntimeError) as problem:
        raise Refused(
            "This zip is damaged or has a password. Unpack it, and send the log itself."
        ) from problem


def _logs_in(archive: ZipFile) -> list[ZipInfo]:
    """In an account's export, only its conversations. A file that is there twice counts once."""
    files = {(each.CRC, each.file_size): each for each in archive.infolist() if LOG_FILE.match(each.filename)}
    logs = [each for each in files.values() if ACCOUNT_EXPORT.search(each.filename)] or list(files.values())
    if len(logs) > limits.MAX_FILES:
        raise Refused(f"This zip has over {limits.MAX_FILES:,} files that could be logs. Send only the one.")
    _require_size(sum(each.file_size for each in logs))
    return sorted(logs, key=lambda each: each.filename)
