import pytest

from grading.languages.python import manifests
from tests.grading.contexts import run_in, write


def asked_for(folder, files):
    paths = [write(folder, files) / name for name in files]
    return [line.lower().replace(" ", "") for line in manifests.requirements(paths[0], paths)]


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": "# web\n\nFlask >= 3  # why\n"},
        {"requirements.txt": "Flask>=3\r\n".encode("utf-16")},
        {"requirements.txt": "flask>=3\r\n".encode("utf-8-sig")},
        {"requirements.txt": "flask>=3 \\\n  --hash=sha256:00\n"},
        {"requirements.txt": "flask>=3\n--no-binary :all:\n-e ."},
        {"requirements.txt": "-r more\\base.txt", "more/base.txt": "flask>=3\n-r ../requirements.txt"},
        {"pyproject.toml": '[project]\ndependencies = ["flask>=3"]'},
        {"pyproject.toml": '[dependency-groups]\ndev = ["flask>=3", {include-group = "x"}]'},
    ],
)
def test_every_way_to_write_it_reads_the_same(tmp_path, files):
    assert asked_for(tmp_path, files) == ["flask>=3"]


def test_an_include_cannot_leave_the_submission(tmp_path):
    (tmp_path / "planted.txt").write_text("planted")
    files = {"requirements.txt": f"-r ../planted.txt\n-r {tmp_path}/planted.txt"}
    assert asked_for(tmp_path / "submission", files) == []


@pytest.mark.parametrize(
    "files",
    [
        {"requirements.txt": "Top\r\n".encode("utf-16")},
        {"requirements.txt": "top\npywin32; sys_platform == 'win32'"},
        {"pyproject.toml": '[project]\nname = "a"\nversion = "1"\noptional-dependencies.test = ["top"]'},
        {"pyproject.toml": '[dependency-groups]\ndev = ["top"]'},
        {"pyproject.toml": '[project]\nname = "a"\nversion = "1"\n[tool.uv]\ndev-dependencies = ["top"]'},
    ],
)
def test_every_way_to_write_it_installs_the_same(submit, registry, files):
    registry.wheel("top")
    context = submit(files)
    assert (run_in(context, "top").log, context.notices) == ("1.0", [])


@pytest.mark.parametrize("text", ["[project", "project = 1"])
def test_a_broken_manifest_is_a_notice(submit, text):
    context = submit({"pyproject.toml": text})
    assert run_in(context, "true").ok
    assert context.notices[0].startswith("pyproject.toml could not be read")
