import subprocess
from random import Random

import pytest

from grading.code.source import Source
from grading.repair.patches import diff, hunks, saved

LINES = [f"line{number} = 'é'" for number in range(20)]


def applied(folder, path, original, change, mask=lambda text: text):
    """The file once git has applied the diff, the file as the search ran it, and the diff."""
    (file := folder / path).parent.mkdir(exist_ok=True)
    file.write_bytes(original)
    text = change(Source(file, path).text)
    patch = diff(folder, {path: text}, mask)
    subprocess.run(["git", "apply"], cwd=folder, input=patch.encode(), check=True, capture_output=True)
    return file.read_bytes(), saved(original, text), patch


@pytest.mark.parametrize("path", ["a.py", "my app/é.py", 'a"b.py'])
@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(("mark", "is_ended"), [("", True), ("\ufeff", False)])
def test_git_applies_a_diff_however_the_file_was_saved(tmp_path, path, ending, mark, is_ended):
    dice = Random(1)

    def as_saved(lines):
        return (mark + ending.join(lines) + ending * is_ended).encode()

    for places in ([0], [19], [3, 5], [2, 17], [0, 9, 19]):
        lines = list(LINES)
        for at in reversed(places):
            lines[at : at + 1] = dice.choice([[], ["new"], [lines[at], "new"], ["new", lines[at]]])
        text = "\n".join(lines) + "\n" * is_ended
        by_git, as_run, _ = applied(tmp_path, path, as_saved(LINES), lambda _, text=text: text)
        assert by_git == as_run == as_saved(lines)


def test_the_context_leaves_out_secrets_and_bytes_of_other_encodings(tmp_path):
    original = b"key = 'SECRET'\na = 1\nb = 2\nc = 3\n# caf\xe9 cr\xe8me\n"
    by_git, _, patch = applied(
        tmp_path,
        "a.py",
        original,
        lambda text: text.replace("2", "5"),
        lambda text: text.replace("SECRET", "•"),
    )
    assert by_git == original.replace(b"2", b"5")
    assert patch.splitlines()[2:] == ["@@ -2,3 +2,3 @@", " a = 1", "-b = 2", "+b = 5", " c = 3"]


def test_a_later_hunk_has_the_line_that_the_candidate_wrote():
    (hunk,) = hunks("a.py", "a\nb\nc\nd", "new\nnew\na\nb\nc\nd", "new\nnew\na\nb\nC\nd")
    assert (hunk.line, hunk.removed, hunk.added, hunk.above, hunk.below) == (
        3,
        ["c"],
        ["C"],
        ["a", "b"],
        ["d"],
    )
