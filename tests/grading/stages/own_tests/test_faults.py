"""Where each fault is first tried, in the many ways that people write a limit."""

import pytest

from grading.code.source import sources_in
from grading.stages.own_tests.faults import amnesia, limit, refusal
from tests.grading.contexts import write


def first(fault, folder, name, text):
    mutation = next(fault.mutations(sources_in(write(folder, {name: text}), folder), 2))
    return mutation.files[f"/submission/{name}"].decode()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", "# at most 2\nsave(indent=2)\nMAX_RETRIES: int = @"),
        ("a.py", "sleep(2)\nCAP = int(os.getenv('CAP', '@'))"),
        ("a.py", "def gate(path, limit=@): print('only 2 tries')"),
        ("a.py", "key = parts[2]\nif used >= @: refuse()"),
        ("a.py", "db.execute('update t set n = n + 1 where n < @')"),
        ("a.js", "JSON.stringify(counts, null, 2); const allowed = Number(process.env.N ?? @)"),
        ("a.js", "const port = process.argv[2]\nif (@ <= used) refuse()"),
        ("a.pl", "use constant LIMIT => @;"),
        ("A.java", "static final int MAX = @;"),
    ],
)
def test_the_limit_is_raised_and_no_other_number(tmp_path, name, text):
    assert first(limit, tmp_path, name, text.replace("@", "2")) == text.replace("@", "3")


@pytest.mark.parametrize(
    ("name", "text", "added"),
    [
        (
            "a.py",
            "def f():\n  if n >= MAX:\n    @return 429\n  save(n + 1)\n  return 200",
            "save(n + 1)\n    ",
        ),
        ("a.py", "def f():\n  if n < MAX:\n    save(n + 1)\n  else:\n    @raise Spent", "save(n + 1)\n    "),
        ("a.js", "f(() => { if (n >= MAX) {@ return 429 }\n save(n + 1)\n res.end() })", " save(n + 1);"),
        ("a.js", "f(async () => { if (n >= MAX) {@ return 429 }\n save(n).then(done) })", " await save(n);"),
    ],
)
def test_the_branch_that_refuses_gains_the_write(tmp_path, name, text, added):
    assert first(refusal, tmp_path, name, text.replace("@", "")) == text.replace("@", added)


def test_amnesia_breaks_neither_a_typescript_build_nor_a_runners_settings(tmp_path):
    files = {
        "a.ts": "#!/usr/bin/env tsx\nexport class Store { load() {} }",
        "vitest.config.ts": "export default {}",
    }
    mutation = next(amnesia.mutations(sources_in(write(tmp_path, files), tmp_path)))
    assert mutation.files["/submission/a.ts"].startswith(b"#!/usr/bin/env tsx\n// @ts-nocheck\n")
    assert "/submission/vitest.config.ts" not in mutation.files
