"""A log in each format, holding that format's traps. In every one, a person typed exactly the PROMPTS."""

import json
from io import BytesIO

from grading import conversations
from tests.support.logs import NOON, chatgpt, claude, claude_call, lines

FIRST, SECOND = PROMPTS = ["Write the café's conditions.", "Now run the tests."]
TIME = NOON.isoformat()
OLD, NEW = "return False", "value = user.get(name)\nreturn value is not None"
RED = "1 failed, 2 passed in 0.1s"


def read(data):
    return list(conversations.read(BytesIO(data.encode() if isinstance(data, str) else data)))


def prompts(data):
    return [turn.text for conversation in read(data) for turn in conversation.prompts]


def text_parts(*texts):
    return [{"type": "text", "text": text} for text in texts]


def queued(prompt, **fields):
    return {"type": "attachment", "attachment": {"type": "queued_command", "prompt": prompt, **fields}}


ASKED = claude("user", text_parts("<ide_opened_file>They opened a.py</ide_opened_file>", FIRST))
CLAUDE_CODE = lines(
    {"type": "file-history-snapshot", "snapshot": {}},
    claude("user", "Warmup", isSidechain=True),
    claude("user", "<local-command-caveat>Caveat.</local-command-caveat>", isMeta=True),
    claude("user", "<command-name>/model</command-name>\n<command-args>opus</command-args>"),
    claude("user", "<local-command-stdout>Set the model</local-command-stdout>"),
    ASKED,
    claude("assistant", [{"type": "thinking", "thinking": "Hm."}, *text_parts("I will.")]),
    *claude_call("Edit", file_path="/w/a.py", old_string=OLD, new_string=NEW),
    ASKED,
    claude("user", text_parts("[Request interrupted by user]")),
    claude("user", "<system-reminder>Be brief.</system-reminder>"),
    claude("user", "<task-notification>Done</task-notification>"),
    claude("user", "Look at this.", origin={"kind": "peer"}),
    claude("user", "What came before.", isCompactSummary=True),
    claude("user", "Implement the following plan:\n\n# A plan"),
    queued("A task ended.", commandMode="task-notification"),
    {"type": "queue-operation", "operation": "enqueue", "content": SECOND},
    queued(text_parts(SECOND), commandMode="prompt"),
    *claude_call("Bash", RED, command="cd /w && python -m pytest -q | tail -3"),
)

CLAUDE_TERMINAL = f"""\
❯ cd work && claude

 ▐▛███▜▌   Claude Code v2.1.0
▝▜█████▛▘  A model

> /model
  ⎿  Set the model

> {FIRST}

  Read 2 files (ctrl+o to expand)

● I will. The brief says:
  > A rule matches only if all of its conditions hold.

● Update(a.py)
  ⎿  Added 2 lines, removed 1 line
      1 -return False
      1 +value = user.get(name)
      2 +return value is not None

> {SECOND}

● Bash(python -m pytest
      -q)
  ⎿  Error: Exit code 1
     {RED}

────────────────────────────────
> Try "fix the lint errors"
────────────────────────────────
"""


def codex(kind, payload_type, **payload):
    return {"timestamp": TIME, "type": kind, "payload": {"type": payload_type, **payload}}


def sent(role, text):
    return codex("response_item", "message", role=role, content=[{"type": "input_text", "text": text}])


def item(kind, **fields):
    return codex("event_msg", "item_completed", item={"type": kind, "id": f"{kind}-1", **fields})


SIGNED = f"-{OLD}\n+" + NEW.replace("\n", "\n+")
PATCH = f"*** Begin Patch\n*** Update File: a.py\n@@\n{SIGNED}\n*** End Patch"
CHANGES = {"/w/a.py": {"type": "update", "unified_diff": f"@@ -1 +1,2 @@\n{SIGNED}"}}
IN_EDITOR = f"# Context from my IDE setup:\n\n## Active file: a.py\n\n## My request for Codex:\n{FIRST}"
OPENING = [
    {"timestamp": TIME, "type": "session_meta", "payload": {"source": "cli"}},
    sent("developer", "<permissions instructions>"),
    sent("user", "# AGENTS.md instructions for /w"),
    sent("user", "<environment_context>\n</environment_context>"),
]
CALLS = [
    codex("response_item", "custom_tool_call", name="apply_patch", input=PATCH, call_id="1"),
    codex("event_msg", "patch_apply_end", call_id="1", changes=CHANGES),
    codex("response_item", "function_call", name="shell", arguments='{"command": ["bash", "-lc", "pytest"]}'),
    codex("response_item", "function_call_output", output=json.dumps({"output": RED, "exit_code": 1})),
]
CODEX = lines(
    *OPENING,
    sent("user", "<unheard_of>Something new.</unheard_of>"),
    sent("user", IN_EDITOR),
    codex("event_msg", "user_message", message=IN_EDITOR),
    codex("event_msg", "agent_message", message="I will."),
    sent("assistant", "I will."),
    {"type": "compacted", "payload": {"replacement_history": [sent("user", FIRST)["payload"]]}},
    codex("event_msg", "user_message", message=SECOND),
    sent("user", SECOND),
    *CALLS,
)
CODEX_UNWRAPPED = lines(
    {"id": "1", "timestamp": TIME},
    {"record_type": "state"},
    *(
        each["payload"]
        for each in (*OPENING[2:], sent("user", FIRST), sent("user", SECOND), CALLS[0], *CALLS[2:])
    ),
)
SCRIPT = 'const r = await tools.exec_command({"cmd":"pytest -q"});'
CODEX_PAGINATED = lines(
    *OPENING,
    sent("user", FIRST),
    item("UserMessage", content=text_parts(FIRST)),
    item("FileChange", changes=CHANGES),
    sent("user", SECOND),
    item("UserMessage", content=text_parts(SECOND)),
    codex("response_item", "custom_tool_call", name="exec", input=SCRIPT, call_id="2"),
    item("CommandExecution", command=["/bin/zsh", "-lc", "pytest -q"], aggregated_output=RED, exit_code=1),
    codex("response_item", "custom_tool_call_output", call_id="2", output=text_parts(RED)),
)


def gemini(key, kind, content, **fields):
    return {"id": key, "timestamp": TIME, "type": kind, "content": content, **fields}


def answered(output):
    return {"functionResponse": {"response": {"output": output}}}


REPLACE = {"name": "replace", "args": {"file_path": "a.py", "old_string": OLD, "new_string": NEW}}
SHELL = {"name": "run_shell_command", "args": {"command": "pytest"}}
MESSAGES = [
    gemini("0", "user", [{"text": "<session_context>Linux</session_context>"}]),
    gemini(
        "1", "user", [{"text": FIRST}, {"text": "\n--- Content from referenced files ---"}, {"text": "x"}]
    ),
    gemini("2", "gemini", "I will.", toolCalls=[REPLACE]),
    gemini("3", "info", "An update is out."),
    gemini("4", "user", "The long text of a saved prompt.", displayContent=[{"text": SECOND}]),
    gemini("5", "gemini", "", toolCalls=[SHELL | {"result": [answered(RED)]}]),
    gemini("6", "user", [answered(RED)]),
    gemini("7", "user", "System: Please continue."),
]
SESSION = {"sessionId": "s", "projectHash": "p"}
GEMINI = lines(
    SESSION,
    gemini("x", "user", "Replaced with all the rest."),
    {"$set": {"messages": MESSAGES[:2]}},
    gemini("2", "gemini", "I will."),
    MESSAGES[3],
    MESSAGES[2],
    gemini("y", "user", "Taken back."),
    gemini("z", "gemini", "So is this."),
    {"$rewindTo": "y"},
    {"$set": {"lastUpdated": TIME}},
    *MESSAGES[4:],
)
GEMINI_SHARED = [
    {
        "role": "user",
        "parts": [{"text": "This is the Gemini CLI. We are setting up the context for our chat."}],
    },
    {"role": "user", "parts": [{"text": FIRST}]},
    {"role": "model", "parts": [{"text": "Hm.", "thought": True}, {"functionCall": REPLACE}]},
    {"role": "user", "parts": [answered("Done.")]},
    {"role": "user", "parts": [{"text": SECOND}]},
    {"role": "model", "parts": [{"functionCall": SHELL}]},
    {"role": "user", "parts": [answered(RED)]},
]

PLAN_BUTTON = (
    "Implement the plan as specified, it is attached for your reference. Do NOT edit the plan file itself."
)
CURSOR = "\n\n---\n\n".join(
    [
        "# Conditions\n_Exported on 09.03.2031 at 12:00:00 GMT+3 from Cursor (2.1.0)_",
        f"**User**\n\n{FIRST}",
        "**Cursor**\n\nThere are two models.\n\n**User**\n\nhas a plan.\n\n---\n\nMore below the rule.",
        f"**User**\n\nConditions\n\n{PLAN_BUTTON}",
        "**User**\n\n",
        f"**User**\n\n{SECOND}",
        "**Cursor**\n\nThey pass.",
    ]
)
CURSOR_AGENT = lines(
    *(
        {"role": "user", "message": {"content": text_parts(f"<user_query>{each}</user_query>")}}
        for each in PROMPTS
    )
)

USER, AGENT = "_**User (2031-03-09 12:00:00Z)**_", "_**Agent (a-model 2031-03-09 12:00:05Z)**_"
SPECSTORY = "\n\n".join(
    [
        "<!-- Generated by SpecStory, Markdown v2.1.0 -->",
        *(USER, "<command-name>/clear</command-name>", "_**User**_", FIRST, "---"),
        *(USER, "[Image: source: /tmp/a.png]", "_**User - sidechain**_", "Search the code."),
        *(
            AGENT,
            '<tool-use data-tool-type="read" data-tool-name="Read"><details>',
            USER.replace("03-09", "03-01"),
            "Quoted.",
        ),
        "</details></tool-use>",
        *(AGENT, '<tool-use data-tool-type="write" data-tool-name="Edit"><details>', "Edit file: a.py"),
        *(f"```diff\n{SIGNED}\n```\n</details></tool-use>", USER, "[Request interrupted by user]"),
        *(AGENT, '<tool-use data-tool-name="Task"><details>', "Never closed."),
        *(
            USER.replace("00Z", "09Z"),
            SECOND,
            "_**Assistant**_",
            '<tool-use data-tool-type="shell" data-tool-name="Bash"><details>',
        ),
        *("`pytest -q`", f"```text\n{RED}\n```\n</details></tool-use>"),
    ]
)


def request(text, *response, **fields):
    return {
        "message": {"text": text},
        "timestamp": NOON.timestamp() * 1000,
        "response": list(response),
        **fields,
    }


EDITED = {"kind": "textEditGroup", "uri": {"path": "/w/a.py"}, "edits": [[{"text": NEW}], []]}
TERMINAL = {"commandLine": {"original": "pytest"}, "terminalCommandState": {"exitCode": 1}}
RAN = {"kind": "toolInvocationSerialized", "toolId": "run_in_terminal", "toolSpecificData": TERMINAL}
REQUESTS = [
    request(FIRST, {"value": "I will."}, {"kind": "thinking", "value": "Hm."}, EDITED),
    request('@agent Continue: "Continue to iterate?"', confirmation="Continue"),
    request("A terminal has finished.", isSystemInitiated=True),
    request(SECOND, RAN),
]
COPILOT_STORED = lines(
    {"kind": 0, "v": {"requests": REQUESTS[:2]}},
    {"kind": 1, "k": ["inputState", "inputText"], "v": "Never sent."},
    {"kind": 2, "k": ["requests"], "v": [request("Taken back.")]},
    {"kind": 2, "k": ["requests"], "i": 2, "v": [request(SECOND, {"value": "Half a"})]},
    {"kind": 2, "k": ["requests", 2, "response"], "i": 0, "v": [RAN]},
    {"kind": 1, "k": ["requests", 2, "result"], "v": {}},
    {"kind": 1, "k": ["requests", 9, "response"], "v": []},
    {"kind": 3, "k": ["requests", 2, "timestamp"]},
)

CHATGPT = chatgpt("Conditions", "My instructions", "", FIRST, "I will.", SECOND, "print(1)", "1")
_nodes = {key: node["message"] for key, node in CHATGPT["mapping"].items()}
_nodes["n0"]["metadata"] = {"is_visually_hidden_from_conversation": True}
_nodes["n1"] |= {"author": {"role": "user"}, "content": {"content_type": "user_editable_context"}}
_nodes["n2"]["content"] = {"content_type": "multimodal_text", "parts": [{"asset_pointer": "x"}, FIRST]}
_nodes["n5"] |= {"recipient": "python", "content": {"content_type": "code", "text": "print(1)"}}
_nodes["n6"] |= {"author": {"role": "tool"}, "content": {"content_type": "execution_output", "text": "1"}}
CHATGPT["mapping"]["edited"] = chatgpt("", "Edited away.")["mapping"]["n0"] | {"parent": "n3"}


def said(key, parent, sender, text, **fields):
    return {"uuid": key, "parent_message_uuid": parent, "sender": sender, "text": text, **fields}


CLAUDE_AI = {
    "name": "Conditions",
    "chat_messages": [
        said("a", "root", "human", "", content=text_parts(FIRST), attachments=[{"extracted_content": OLD}]),
        said("b", "a", "assistant", "I will.", created_at=TIME),
        said("c", "b", "human", "Edited away."),
        said("d", "b", "human", SECOND),
        said(
            "e", "d", "assistant", "", content=[{"type": "tool_use", "name": "repl"}, {"type": "tool_result"}]
        ),
    ],
}

ADVICE = "Here is what I would change, in a reply that is passed on."
AIDER = "\n".join(
    [
        *("", "# aider chat started at 2031-03-09 12:00:00", "", "> Aider v0.86  ", ""),
        *("#### /add a.py  ", "> Added a.py to the chat  ", "", "#### /code  ", f"#### {FIRST}  ", ""),
        *(f"#### {FIRST}  ", "", ADVICE, "", "#### A heading in a reply", "", "> Tokens: 1k sent  ", ""),
        *(
            f"#### {ADVICE}  \n####   \n#### #### A heading in a reply  ",
            "",
            "a.py",
            "```",
            "<<<<<<< SEARCH",
            OLD,
            "=======",
            NEW,
            ">>>>>>> REPLACE",
            "```",
        ),
        *(
            "",
            "> Applied edit to a.py  ",
            "",
            "#### # Fix any errors below, if possible.  ",
            "",
            "Fixed.",
            "",
        ),
        *(
            "# aider chat started at 2031-03-09 12:30:00",
            "",
            "#### <blank>  \n\n#### Run shell commands? (Y)es/(N)o [Yes]: skip  ",
            "",
            "#### /test pytest  ",
        ),
        *("> collected 3 items", f"{RED}  ", "", f"#### {SECOND}  ", "", "I cannot."),
    ]
)

WITH_TOOLS = {
    "claude-code": CLAUDE_CODE,
    "claude-terminal": CLAUDE_TERMINAL,
    "codex": CODEX,
    "codex unwrapped": CODEX_UNWRAPPED,
    "codex paginated": CODEX_PAGINATED,
    "gemini": GEMINI,
    "gemini older": json.dumps(SESSION | {"messages": MESSAGES}, indent=2),
    "gemini shared": json.dumps(GEMINI_SHARED),
    "specstory": SPECSTORY,
    "copilot": json.dumps({"responderUsername": "GitHub Copilot", "requests": REQUESTS}, indent=2),
    "copilot stored": COPILOT_STORED,
    "aider": AIDER,
}
LOGS = WITH_TOOLS | {
    "cursor": CURSOR,
    "cursor agent": CURSOR_AGENT,
    "chatgpt": json.dumps([CHATGPT], ensure_ascii=False),
    "claude-ai": json.dumps([CLAUDE_AI]),
    "pasted": f"Skip to content\nYou said:\n{FIRST}\nChatGPT said:\n```\nUser: a\nYou said:\n{SECOND}\n",
    "pasted from a prompt on": f"{FIRST}\nChatGPT said:\n## Prompt\nA heading.\nYou\xa0said:\n{SECOND}",
    "pasted labels": f"**User:** {FIRST}\n\n## Assistant\n\nuser: User\nPrompt: a heading\n\nUser: {SECOND}",
    "pasted from copilot": f"dev-7: {FIRST}\n\nGitHub Copilot: I will.\nNote: this.\n\ndev-7: {SECOND}",
}
LOGS = {name: log.decode() if isinstance(log, bytes) else log for name, log in LOGS.items()}
