import pytest

from grading.conversations import facts, masking, tools
from grading.conversations.lines import digest
from tests.grading.conversations.samples import RED, read
from tests.support.logs import claude, claude_call, lines, session

TOKEN = "ghp_" + "x7Kq2LmZ9vRt4WbN8cYp3HdF6jGs1AeU5oIk"


@pytest.mark.parametrize(
    ("line", "runs_tests"),
    [
        ("cd w && CI=1 npm run test -- --watch=false", True),
        (".venv/bin/python3 -m unittest discover", True),
        ("uv run pytest -q 2>&1 | tail", True),
        ("node --test", True),
        ("./gradlew clean test", True),
        ("python test_evaluator.py", True),
        ("pip install pytest", False),
        ("pytest --version", False),
        ("cat pytest.ini; test -f a.py", False),
        ("git commit -m 'Mend; pytest passes'", False),
        ("cat > README.md <<'EOF'\npytest -q\nEOF", False),
    ],
)
def test_a_test_run_is_told_from_a_mention_of_one(line, runs_tests):
    assert (tools.command("Bash", line, None).action == "tests") == runs_tests


def test_each_prompt_has_the_size_of_what_followed_and_whether_it_was_tested():
    [conversation] = read(
        lines(
            claude("user", "One"),
            *claude_call("Write", file_path="a.py", content="a\nb\nc"),
            *claude_call("Edit", failed=True, file_path="a.py", old_string="z", new_string="y"),
            *claude_call("Bash", command="cat > b.py <<'EOF'\nd\ne\nEOF"),
            *claude_call("Bash", RED, command="pytest"),
            claude("user", "Two"),
            *claude_call("Bash", "", command="pytest | head -0"),
            *claude_call(
                "MultiEdit", file_path="a.py", edits=[{"old_string": "a\nb", "new_string": "a\nx\ny"}]
            ),
            claude("user", "Three"),
            claude("assistant", "Try:\n```python\nx = 1\ny = 2\n```"),
        )
    )
    first, second, _ = found = facts.exchanges(conversation.turns)
    assert [(step.paths, step.added, step.failed) for step in first.steps] == [
        (["a.py", "b.py"], 5, None),
        ([], 0, True),
    ]
    assert (second.steps[0].failed, second.is_tested) == (None, False)
    assert facts.totals(conversation, found) == facts.Totals(
        prompts=3, calls=6, code_lines=2, added=7, removed=1, largest=5, test_runs=2, changing=2, tested=1
    )


def test_a_line_is_a_reply_s_only_if_nothing_had_shown_it_before():
    pasted, was_read, replaced, quoted, written, suggested = (
        f"{name} = compute(user, flag)" for name in "abcdef"
    )
    filler = "".join(f"{number:6}→# A line of a long file\n" for number in range(200))
    everything = "\n".join([pasted, was_read, replaced, quoted, written])
    [conversation] = read(
        lines(
            claude("user", f"Is this right?\n{pasted}"),
            *claude_call("Read", f"{filler}   201→    {was_read}\n{filler}", file_path="a.py"),
            *claude_call("Edit", file_path="a.py", old_string=replaced, new_string="pass"),
            claude("assistant", f"<<<<<<< SEARCH\n{quoted}\n=======\n    {suggested}\n>>>>>>> REPLACE"),
            *claude_call("Write", file_path="a.py", content=everything),
            *claude_call("Read", everything, file_path="a.py"),
        )
    )
    assert was_read not in conversation.turns[1].output
    index = facts.reply_lines(conversation)
    asked = (pasted, was_read, replaced, quoted, written, suggested.replace(" ", ""), "never = in_the_log()")
    assert [facts.first_reply(index, digest(line)) for line in asked] == [None, None, None, None, 4, 3, None]


def test_secrets_links_and_the_account_s_name_are_masked_everywhere():
    listing = (
        "-rw-r--r--  1 mark  staff  9 a.py\nmark@laptop % git push https://host/c/"
        + "5f3a9c1e" * 5
        + "/1/x.git"
    )
    log = session(f"Use {TOKEN}") + lines(
        *claude_call("Bash", listing, command="ls -l /Users/mark/w"),
        *claude_call(
            "Write", file_path="C:\\Users\\mark\\a.py", content=f"@pytest.mark.slow\n# {TOKEN[10:30]}"
        ),
    )
    [conversation] = read(log)
    assert masking.mask(conversation) == 2
    kept = conversation.title + "".join(turn.text + turn.output + turn.path for turn in conversation.turns)
    assert (kept.count("mark"), "pytest.mark.slow" in kept) == (1, True)
    assert TOKEN[12:24] not in kept
    assert "5f3a9c1e" not in kept


def test_cutting_a_long_output_leaves_no_half_of_a_secret():
    for before in range(1470, 1500, 5):
        [conversation] = read(
            lines(*claude_call("Bash", f"{'a ' * (before // 2)}{TOKEN} {'b ' * 999}", command="env"))
        )
        masking.mask(conversation)
        assert "ghp_" not in conversation.turns[0].output
