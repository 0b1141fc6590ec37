import pytest

from grading.code.source import Source
from grading.repair.edits import small_edits
from grading.repair.versions import Version

# A slip in context, and what one edit must be able to make of it.
PYTHON = {
    "def f(a, b):\n    return a < b\n": "a <= b",
    "def f(text):\n    return text[:7]\n": "text[:8]",
    "def f(a, b):\n    return g(a, b)\n": "g(b, a)",
    "def f(a, b):\n    return a.lower() in b\n": "in b.lower()",
    "def f(d):\n    return d.get('n') or 100\n": "d.get('n', 100)",
    "def f(n):\n    if not n:\n        return 1\n": "if n is None:",
    "def f(date):\n    return day + day\n": "date + date",
    "def f(xs):\n    for x in xs:\n        g(x)\n        return 1\n": "        g(x)\n    return 1\n",
    "def f(xs):\n  for x in xs:\n    if x:\n      return 1\n    else:\n      return 0\n": (
        "      return 1\n  return 0\n"
    ),
    "def f(xs):\n    n = 0\n    for x in xs:\n        n += x\n": "xs:\n        n = 0\n        n += x",
    "def f(a, b):\n    if a not in C:\n        C[a] = g(a, b)\n    return C[a]\n": "return C[(b, a)]",
    "def f(x, xs):\n    for x in xs:\n        g(x)\n    return x\n": "g(inner_x)\n    return x",
    "def f(seen=[]):\n\tseen.append(1)\n": "seen=None):\n\tif seen is None:\n\t\tseen = []\n",
    "def f(a, b):\n    return '{a}:{b}'\n": "f'{a}:{b}'",
    "def f(a, b):\n    return a + ':' + b\n": "b + ':' + a",
    "def f(xs, d):\n    return any(xs) or d\n": "any(xs) if xs else d",
    "def f(rule):\n    return rule['name'], True\n": "rule['name'], rule[\"value\"]",
    "def f(text):\n    return int(text, 16)\n": "int(text[:8], 16)",
    "def f(xs):\n  for x in xs:\n    if x:\n      break\n    else:\n      g()\n": "break\n  else:\n    g()",
    "def f(xs):\n    return xs.sort()\n": "    xs.sort()\n    return xs\n",
    "def f(é):  # 🙂\n    return é + 1\n": "é + 2",
}
JAVASCRIPT = {
    "const f = (a, b) => a in b;\n": "b.includes(a)",
    "const f = (a) => a.n || 100;\n": "a.n ?? 100",
    "const f = (a) => parseInt(a);\n": "parseInt(a, 16)",
    "const f = (a, b) => `${a}:${b}`;\n": "`${b}:${a}`",
    "function f(a) {\n  if (a = 1) return 2;\n}\n": "a === 1",
    "function f(a) {\n  switch (a) {\n    case 1:\n      g();\n    case 2:\n  }\n}\n": "g();\n      break;",
}


def source(folder, name, text):
    (folder / name).write_text(text)
    return Source(folder / name, name)


def results(of, **options):
    return [of.edited(edit.splices) for edit in small_edits(of, **options)]


@pytest.mark.parametrize(("name", "table"), [("a.py", PYTHON), ("a.js", JAVASCRIPT), ("a.ts", JAVASCRIPT)])
def test_one_edit_undoes_each_common_slip(tmp_path, name, table):
    made = {slip: results(source(tmp_path, name, slip), words=["name", "value", "8"]) for slip in table}
    assert [slip for slip, mended in table.items() if not any(mended in text for text in made[slip])] == []


def test_no_edit_makes_a_condition_constant_or_empties_a_branch(tmp_path):
    made = results(source(tmp_path, "a.py", "def f(a):\n    if a > 1:\n        g(a)\n    return a\n"))
    assert made
    assert not [
        text for text in made if "if True" in text or "if False" in text or "1:\n    return a" in text
    ]


def test_a_reference_lends_a_line_in_their_names_but_not_a_solution(tmp_path):
    theirs = source(tmp_path, "a.py", "def f(n, size):\n    pages = ceil(n / size)\n    return pages\n")
    ours = "def f(a, b):\n    count = max(9, ceil(a / b))\n    return sorted(set(range(a)))[b]\n"
    made = results(theirs, reference=[source(tmp_path, "b.py", ours)])
    assert "def f(n, size):\n    pages = max(9, ceil(n / size))\n    return pages\n" in made
    assert not [text for text in made if "sorted(set" in text]


def test_other_languages_and_broken_files_give_no_error(tmp_path):
    assert small_edits(source(tmp_path, "a.go", "package main\nfunc f() int { return 1 }\n")) == []
    for name, table in (("a.py", PYTHON), ("a.ts", JAVASCRIPT)):
        for text in table:
            for end in range(5, len(text), 9):
                assert all(edit.splices for edit in small_edits(source(tmp_path, name, text[:end])))


def test_an_early_edit_can_be_undone_under_later_ones(tmp_path):
    version = Version([source(tmp_path, "a.py", "a = 9\nb = 19\nc = 99\n")])
    for told in ("`20` in place of `19`", "`100` in place of `99`", "`10` in place of `9`"):
        version = version.after(next(edit for edit in small_edits(version.sources[0]) if edit.told == told))
    assert [version.without(at).texts["a.py"].split()[2::3] for at in range(3)] == [
        ["10", "19", "100"],
        ["10", "20", "99"],
        ["9", "20", "100"],
    ]
