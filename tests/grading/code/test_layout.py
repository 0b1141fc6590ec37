from pathlib import PurePath

import pytest

from grading.code import layout
from tests.grading.contexts import write


def tree(folder, names):
    return write(folder, dict.fromkeys(names.split(), ""))


def named(paths, folder):
    return " ".join(path.relative_to(folder).as_posix() for path in paths)


@pytest.mark.parametrize(
    ("names", "root"),
    [
        ("app.py lib/store.py", "."),
        ("README.md service/app.py service/requirements.txt", "service"),
        ("README.md work/gate/server.js docs/example.js", "work/gate"),
        ("README.md app/package.json app/index.js scripts/try.sh", "app"),
        ("README.md src/app.py", "."),
        ("gate/__init__.py gate/app.py", "."),
        ("gate/app.py tests/test_app.py", "."),
        ("first/app.py second/app.py", "."),
        ("README.md", "."),
    ],
)
def test_the_root_is_where_they_would_type_commands(tmp_path, names, root):
    assert layout.project_root(tree(tmp_path, names)) == tmp_path / root


@pytest.mark.parametrize(
    "name",
    ["test_a.py", "a_test.py", "tests.py", "conftest.py", "a.spec.js", "test/a.js", "t/a.t", "GateTest.java"],
)
def test_tests_are_known_by_name(name):
    assert layout.is_test(PurePath(name))


@pytest.mark.parametrize("name", ["latest.py", "contest.js", "testament.py", "inspect.py", "src/attest/a.py"])
def test_a_word_that_holds_test_is_not_one(name):
    assert not layout.is_test(PurePath(name))


def test_files_come_shallowest_first_without_links_or_installed_packages(tmp_path):
    tree(tmp_path, "z.py a/b.py .env node_modules/x/i.js .venv/lib/x.py a/__pycache__/b.pyc")
    (tmp_path / "link.py").symlink_to(tmp_path / "z.py")
    assert named(layout.files(tmp_path), tmp_path) == ".env z.py a/b.py"


def test_readmes_of_any_spelling(tmp_path):
    tree(tmp_path, "Readme README.rst docs/read_me.txt readme.py .pytest_cache/README.md")
    assert named(layout.readmes(tmp_path), tmp_path) == "README.rst Readme docs/read_me.txt"
