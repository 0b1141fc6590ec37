import json

import pytest

from grading.code.transcripts import transcript_in

ASK, REPLY = "why does my third post succeed", "The comparison comes after the write."
MESSAGES = [{"role": "user", "content": ASK}, {"role": "assistant", "content": REPLY}]


def twice(layout):
    return layout.format(ASK, REPLY) * 2


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("a.txt", twice("You said:\r\n{}\r\nChatGPT said:\r\n{}\r\n")),
        ("a.md", twice("**Me:** {}\n\n**Claude 3.5 Sonnet:** {}\n\n")),
        ("a.md", twice("## 👤 User\n{}\n### Assistant (10:02)\n{}\n")),
        (
            "a.md",
            twice("_**User**_\n{}\n---\n_**Agent (model auto)**_\nSure! {} Let me know if that helps.\n"),
        ),
        ("a.log", twice("[2025-01-02 10:00] <me> {}\n[2025-01-02 10:01] <gpt-4o> {}\n")),
        ("a.log", twice("USER> {}\nMODEL> {}\n")),
        ("a.md", twice("## Prompt:\n{}\n## Response:\n{}\n")),
        ("a.md", twice("sam_dev: {}\n\nGitHub Copilot: {}\n\n")),
        ("a.py", twice("# Human: {}\n# AI: {}\n")),
        ("a.csv", twice('user,"{}"\nassistant,"{}"\n')),
        ("a.yml", twice("- role: user\n  text: {}\n- role: assistant\n  text: {}\n")),
        ("a.html", twice("<div><b>You</b><p>{}</p></div><div><b>Gemini</b><p>{}</p></div>")),
        ("a.html", twice('<div class="message user">{}</div><div class="message assistant">{}</div>')),
        ("a.json", json.dumps({"messages": MESSAGES}, indent=2)),
        ("a.dat", json.dumps([{"sender": "human", "text": ASK}, {"sender": "assistant", "text": REPLY}])),
        ("a.json", json.dumps([{"role": "user", "parts": [ASK]}, {"role": "model", "parts": [REPLY]}])),
        ("a.jsonl", "\n".join(json.dumps({"type": one["role"], "message": one}) for one in MESSAGES)),
        ("a.jsonl", (json.dumps({"prompt": ASK, "response": REPLY}) + "\n") * 2),
        (".history.md", f"# aider chat started at 2025-01-02\n#### {ASK}\n{REPLY}"),
        ("scratch.md", f"#### {ASK}\n{REPLY}\n> Tokens: 1.2k sent, 80 received."),
        ("out.txt", f"OpenAI Codex v0.4\nuser\n{ASK}\ncodex\n{REPLY}"),
        ("session", f"> {ASK}\n⏺ Read(app.py)\n  ⎿ 30 lines"),
        ("README.md", "Sure! Here is a write-up that you can paste in.\n\nThe test was red, then green."),
        ("a.txt", f"Q: {ASK}\nA: Great question! {REPLY} Would you like me to fix it?"),
        ("a.txt", f"{ASK}\nYou're right, I apologize. Here's the fix:\nCopy code\nx = 1\nHope this helps!"),
    ],
)
def test_a_transcript_is_found_whatever_its_format(path, text):
    assert transcript_in(path, text).sure


@pytest.mark.parametrize(
    ("path", "text"),
    [
        ("design.md", "Q: Do keys expire?\nA: No.\nQ: Why a file?\nA: It is simple.\n"),
        ("design.md", "User: a job runner.\nSystem: this service.\nAssistant: the deputy on call.\n"),
        ("flow.md", "User: POST /retry\nServer: 200\nUser: POST /retry\nServer: 429\n"),
        ("api.md", "Request: POST /retry\nResponse: 200 OK\nRequest: GET /retry\nResponse: One retry.\n" * 2),
        (
            "README.md",
            "Me: wrote the test\nChatGPT: drafted the handler\nMe: fixed it\nChatGPT: added a lock\n",
        ),
        (
            "README.md",
            "I asked Claude for a draft. Here is the result.\n## AI\nCopilot completed some lines.",
        ),
        ("CLAUDE.md", twice("User: {}\nAssistant: {}\n")),
        (".github/copilot-instructions.md", "You are an assistant. Sure, ask if you want me to."),
        ("README.md", "Here is how to run it. Here is the test. Let me know if it fails; hope this helps."),
        ("a.json", json.dumps([{"type": "user"}, {"model": "Estate car, five doors"}])),
        ("client.py", f"messages = {MESSAGES * 2}"),
        ("users.json", json.dumps([{"name": "a", "role": "user"}, {"name": "b", "role": "agent"}] * 2)),
        ("types.ts", "user: User;\nmodel: Model;\n" * 2),
    ],
)
def test_a_look_alike_is_not_a_transcript(path, text):
    assert transcript_in(path, text) is None


def test_one_quoted_exchange_is_left_to_a_person():
    found = transcript_in("README.md", f"Notes\nMe: {ASK}\nChatGPT: {REPLY}")
    assert (found.sure, found.location.line) == (False, 2)
