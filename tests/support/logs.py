"""Assistants' logs, made up record by record."""

import json
from datetime import UTC, datetime, timedelta
from io import BytesIO
from itertools import count

from flagpanel.domain import conversations

NOON = datetime(2031, 3, 9, 12, tzinfo=UTC)
serial = count(1)


def lines(*records):
    return "".join(f"{json.dumps(record)}\n" for record in records).encode()


def claude(kind, content, time=NOON, **fields):
    message = {"role": kind, "content": content}
    return {
        "type": kind,
        "uuid": f"u{next(serial)}",
        "timestamp": time.isoformat(),
        "message": message,
        **fields,
    }


def claude_call(tool, output="Done.", time=NOON, failed=False, **arguments):
    """A call's record and its result's."""
    key = f"call{next(serial)}"
    result = {"type": "tool_result", "tool_use_id": key, "content": output, "is_error": failed}
    return [
        claude("assistant", [{"type": "tool_use", "id": key, "name": tool, "input": arguments}], time),
        claude("user", [result], time),
    ]


def session(*prompts, start=NOON):
    """A Claude Code log with a prompt each minute, and a reply to each."""
    records = []
    for number, prompt in enumerate(prompts):
        time = start + timedelta(minutes=number)
        records += [claude("user", prompt, time), claude("assistant", f"Reply {number + 1}.", time)]
    return lines(*records)


def chatgpt(title, *texts, time=NOON):
    """One conversation of an account's export. The texts take turns, from a prompt."""
    mapping, parent = {"root": {"message": None, "parent": None}}, "root"
    for number, text in enumerate(texts):
        message = {
            "author": {"role": "assistant" if number % 2 else "user"},
            "create_time": time.timestamp() + number,
            "content": {"content_type": "text", "parts": [text]},
        }
        mapping[f"n{number}"], parent = {"message": message, "parent": parent}, f"n{number}"
    return {"title": title, "mapping": mapping, "current_node": parent}


def attach(assignment, log, by=None):
    preview = conversations.read(assignment, BytesIO(log), 0)
    return conversations.attach(assignment, preview, seen=preview.digest, by=by)
