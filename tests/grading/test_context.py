import pytest

from grading.code.setup import Setup
from tests.grading.contexts import context_for, run_in

TWO_ATTEMPTS = {
    "old/app.py": "",
    "new/app.py": "",
    "new/flagpanel.toml": 'run = "theirs"',
    "README.md": "top",
}


@pytest.mark.parametrize("root", ["old", "./old/", "/old", "old\\"])
def test_staff_can_set_the_root(tmp_path, root):
    context = context_for(tmp_path, TWO_ATTEMPTS, setup=Setup(root=root))
    assert (context.project, context.setup.run, context.notices) == (tmp_path / "old", None, [])


@pytest.mark.parametrize("root", ["..", "old/../..", "absent", "README.md"])
def test_a_root_that_is_no_folder_of_theirs_is_not_used(tmp_path, root):
    context = context_for(tmp_path, TWO_ATTEMPTS, setup=Setup(root=root))
    assert (context.project, context.setup.run) == (tmp_path / "new", "theirs")
    assert context.notices == [f"The submission has no folder “{root}”, so that root was not used."]


def test_commands_run_in_the_root_with_the_whole_submission_around_it(tmp_path):
    assert run_in(context_for(tmp_path, TWO_ATTEMPTS), "pwd; cat ../README.md").log == "/submission/new\ntop"


def test_our_files_replace_theirs_and_come_back_after_a_reset(tmp_path):
    with context_for(tmp_path, {"flags.json": "edited"}).sandbox(files={"flags.json": b"ours"}) as box:
        box.run("rm flags.json")
        box.reset()
        assert box.read("flags.json") == b"ours"
    assert (tmp_path / "flags.json").read_text() == "edited"


def test_a_submission_with_no_dependencies_records_none(tmp_path):
    context = context_for(
        tmp_path, {"app.py": "import json", "requirements.txt": "# none\n", "package.json": "{}"}
    )
    assert run_in(context, "python app.py").ok
    assert (context.dependencies, context.notices) == (None, [])


def test_an_empty_folder_is_there_to_write_in(tmp_path):
    (tmp_path / "data").mkdir()
    assert run_in(context_for(tmp_path, {"app.py": ""}), "touch data/counts").ok
