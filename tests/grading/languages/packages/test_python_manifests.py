import pytest

from grading.languages.python import manifests
from tests.grading.contexts import write

FLASK = {"flask": ">=3"}


def read(folder, files):
    notices = []
    first = write(folder, files) / next(iter(files))
    return manifests.wanted_by([first], folder, notices), notices


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": "# web\n\nFlask >= 3  # why\n"},
        {"requirements.txt": "Flask>=3\r\n".encode("utf-16")},
        {"requirements.txt": "flask>=3\r\n".encode("utf-8-sig")},
        {"requirements.txt": "flask>=3 \\\n  --hash=sha256:00\n"},
        {"requirements.txt": "flask>=3\npywin32; sys_platform == 'win32'\nsqlite3\nruff\n-e ."},
        {"requirements.txt": "-r more\\base.txt", "more/base.txt": "flask>=3\n-r ../requirements.txt"},
        {"pyproject.toml": '[project]\ndependencies = ["flask>=3"]'},
        {"pyproject.toml": '[dependency-groups]\ndev = ["flask>=3", {include-group = "x"}]'},
        {"pyproject.toml": '[tool.poetry.dependencies]\npython = "^3.11"\nflask = ">=3"'},
        {"Pipfile": '[packages]\nflask = {version = ">=3"}'},
        {"setup.cfg": "[options]\ninstall_requires =\n  flask>=3"},
        {"setup.py": "setup(install_requires=['flask>=3'])"},
    ],
)
def test_every_way_to_write_it_reads_the_same(tmp_path, files):
    assert read(tmp_path, files) == (FLASK, [])


@pytest.mark.parametrize(
    ("written", "meant"),
    [
        ("^3.1", "==3.*,>=3.1"),
        ("^0.9", "==0.9.*,>=0.9"),
        ("~3.1", "==3.1.*,>=3.1"),
        ("3.1", "==3.1"),
        ("*", ""),
    ],
)
def test_poetry_versions(tmp_path, written, meant):
    files = {"pyproject.toml": f'[tool.poetry.dependencies]\nflask = "{written}"'}
    assert read(tmp_path, files) == ({"flask": meant}, [])


@pytest.mark.parametrize(
    "line", ["./dir", "git+file:///x", "x @ file:///x", "--no-binary :all:", "x.whl", "x.tar.gz"]
)
def test_only_registry_names_are_taken(tmp_path, line):
    wanted, [notice] = read(tmp_path, {"requirements.txt": f"{line}\nflask>=3"})
    assert (wanted, f"“{line}”" in notice) == (FLASK, True)


def test_an_include_cannot_leave_the_submission(tmp_path):
    (tmp_path / "planted.txt").write_text("planted")
    files = {"requirements.txt": f"-r ../planted.txt\n-r {tmp_path}/planted.txt"}
    assert read(tmp_path / "submission", files)[0] == {}


@pytest.mark.parametrize(
    "files",
    [
        {"pyproject.toml": "[project"},
        {"pyproject.toml": "project = 1"},
        {"setup.py": "("},
        {"setup.cfg": "x"},
    ],
)
def test_a_broken_manifest_is_a_notice(tmp_path, files):
    wanted, [notice] = read(tmp_path, files)
    assert (wanted, "could not be read" in notice) == ({}, True)
