import pytest

from grading.code.setup import Setup, declared_in
from tests.grading.contexts import write

CLEAN = 'run = "python app.py"\ntest = "pytest"\n'


@pytest.mark.parametrize(
    "files",
    [
        {"flagpanel.toml": CLEAN},
        {"FlagPanel.TOML": CLEAN},
        {"flagpanel.toml": CLEAN.replace("\n", "\r\n").encode("utf-8-sig")},
        {"flagpanel.toml": CLEAN.encode("utf-16")},
        {"flagpanel.toml": "# mine\n\nRun = ' python app.py '\nTEST='pytest'"},
    ],
)
def test_however_it_was_saved_it_reads_the_same(tmp_path, files):
    assert declared_in(write(tmp_path, files)) == (Setup(run="python app.py", test="pytest"), [])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("run = python app.py", "line 1, column 7"),
        ("run = “python app.py”", "line 1, column 7"),
        ('run = ["python", "app.py"]', "one quoted command"),
        ('start = "python app.py"', "the keys are run and test"),
        ("port = 80", "the keys are run and test"),
    ],
)
def test_a_mistake_is_named_and_not_obeyed(tmp_path, text, cause):
    setup, [notice] = declared_in(write(tmp_path, {"flagpanel.toml": text}))
    assert (setup, cause in notice) == (Setup(), True)


def test_staff_outrank_the_file_one_entry_at_a_time():
    assert Setup(run="staff").over(Setup(run="theirs", test="pytest")) == Setup(run="staff", test="pytest")


def test_an_entry_point_from_staff_sets_their_command_aside():
    assert Setup(entry="a.py").over(Setup(run="theirs")) == Setup(entry="a.py")
