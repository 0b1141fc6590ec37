import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from grading.languages import installation
from grading.sandbox.outcome import MB, Limits
from tests.grading.contexts import run_in
from tests.grading.languages.packages.registry import buildable

VERSIONS = "python -c 'import top, under; print(top.VERSION, under.VERSION)'"


@pytest.fixture(autouse=True)
def packages(registry):
    registry.wheel("top", requires=["under"])
    registry.wheel("under")


def test_packages_and_their_commands_are_installed_and_recorded(submit):
    context = submit({"requirements.txt": "top"})
    assert run_in(context, f"{VERSIONS} && top").log == "1.0 1.0\n1.0"
    assert (context.dependencies, context.notices) == ({"python": ["top==1.0", "under==1.0"]}, [])


def test_a_source_package_and_a_local_one_are_built_in_the_sandbox(submit, registry, tripwire):
    registry.source_package("built", **buildable("built", first=f"open({str(tripwire)!r}, 'w')"))
    local = {f"local/{name}": text for name, text in buildable("local").items()}
    context = submit({"requirements.txt": "built\n./local", **local})
    assert run_in(context, "python -c 'import built, local'", cwd="/tmp").ok
    assert (context.dependencies, context.notices) == ({"python": ["built==1.0", "local==1.0"]}, [])


def test_an_index_or_an_address_of_their_own_is_out_of_reach(submit, registry):
    theirs = f"{registry.url}/theirs"
    registry.wheel("sly", requires=[f"inner @ {theirs}/inner-1.0.tar.gz"])
    context = submit(
        {
            "requirements.txt": f"--extra-index-url {theirs}\n-f {theirs}\nsly\nunder @ {theirs}/u.zip\ntop",
            "uv.toml": f'extra-index-url = ["{theirs}"]',
        }
    )
    assert run_in(context, VERSIONS).ok
    assert context.notices[1].startswith("sly was not installed")
    assert not [path for path in registry.requests if "theirs" in path]


def test_uvs_lock_file_is_followed(submit, registry):
    registry.wheel("under", "2.0")
    package = '[[package]]\nname = "{}"\nversion = "1.0"\nsource = {{ {} }}\ndependencies = [{}]\n'
    pypi = 'registry = "https://pypi.org/simple"'
    lock = [
        'version = 1\nrequires-python = ">=3.9"\n',
        package.format("gate", 'virtual = "."', '{ name = "top" }'),
        package.format("top", pypi, '{ name = "under" }'),
        package.format("under", pypi, ""),
    ]
    manifest = '[project]\nname = "gate"\nversion = "1.0"\ndependencies = ["top"]'
    context = submit({"pyproject.toml": manifest, "uv.lock": "".join(lock)})
    assert (run_in(context, VERSIONS).log, context.notices) == ("1.0 1.0", [])


def test_a_second_submission_is_served_from_the_cache(submit, registry):
    run_in(submit({"requirements.txt": "top"}), "true")
    registry.requests.clear()
    assert run_in(submit({"requirements.txt": "Top  # the same"}), VERSIONS).ok
    assert registry.requests == []


def test_two_workers_at_once_install_once(submit, tmp_path):
    contexts = [submit({"requirements.txt": "top"}) for _ in range(2)]
    with ThreadPoolExecutor() as pool:
        assert all(pool.map(lambda context: run_in(context, VERSIONS).ok, contexts))
    assert len(list(tmp_path.glob("cache/installs/*/*/"))) == 1


def test_a_regrade_gets_the_same_versions_on_another_worker(submit, registry, tmp_path):
    first = submit({"requirements.txt": "top"})
    run_in(first, "true")
    registry.wheel("under", "2.0")
    shutil.rmtree(tmp_path / "cache")
    assert run_in(submit({"requirements.txt": "top"}), VERSIONS).log == "1.0 2.0"
    assert run_in(submit({"requirements.txt": "top"}, pinned=first.dependencies), VERSIONS).log == "1.0 1.0"


def test_a_package_that_does_not_exist_costs_only_itself(submit):
    context = submit({"requirements.txt": "absent==3\ntop\nabsent-too"})
    assert run_in(context, VERSIONS).ok
    assert [notice.split(":")[0] for notice in context.notices] == [
        "`uv pip install` failed, so its packages were installed one by one",
        "absent==3 was not installed",
        "absent-too was not installed",
    ]


def test_a_version_with_no_wheel_gives_way_to_one_that_has(submit):
    context = submit({"requirements.txt": "top==0.1"})
    assert run_in(context, VERSIONS).ok
    assert context.notices[1].endswith("so 1.0 was used.")


def test_a_well_known_import_is_installed_though_unlisted(submit, registry):
    registry.wheel("flask")
    context = submit({"app.py": "import flask, json\nif False:\n    import flaks"})
    assert run_in(context, "python app.py").ok
    assert context.notices == ["Needed but in no manifest, so installed anyway: flask."]
    assert not [path for path in registry.requests if "flaks" in path]


def test_a_project_works_as_if_installed(submit):
    manifest = '[project]\nname = "gate"\n[project.scripts]\nserve = "gate.cli:go"'
    context = submit({"pyproject.toml": manifest, "src/gate/cli.py": "def go(): print('up')"})
    assert run_in(context, "serve").log == "up"


def test_each_member_of_a_workspace_is_importable_and_knows_its_version(submit):
    context = submit(
        {
            "pyproject.toml": '[project]\nname = "top"',
            "parts/a/pyproject.toml": '[project]\nname = "my-core"\nversion = "1.2"',
            "parts/a/src/core.py": "from importlib.metadata import version\nVERSION = version('my-core')",
            "parts/b/pyproject.toml": '[tool.poetry]\npackages = [{ include = "web", from = "lib" }]',
            "parts/b/lib/web.py": "from core import VERSION",
        }
    )
    assert run_in(context, "python -c 'import web; print(web.VERSION)'").log == "1.2"


def test_an_install_past_the_limit_is_stopped_and_not_kept(submit, registry, monkeypatch, tmp_path):
    monkeypatch.setattr(installation, "LIMITS", Limits(disk=MB))
    registry.wheel("large", files={"large/data": "0" * 2 * MB})
    context = submit({"requirements.txt": "large"})
    assert run_in(context, "true").ok
    assert context.notices[-1].startswith("large was not installed")
    assert not list(tmp_path.glob("cache/installs/**/data"))


@pytest.mark.parametrize(
    "script",
    [
        "python3 -m venv here && . here/bin/activate && pip install -r requirements.txt && top",
        "python3 -m venv .venv && .venv/bin/pip install top && .venv/bin/top",
        "uv venv && uv pip install top && .venv/bin/top",
        "venv/bin/python -c 'import top; top.main()'",
    ],
)
def test_their_virtual_environment_holds_the_packages(submit, script):
    assert run_in(submit({"requirements.txt": "top", "run.sh": script}), "sh run.sh").stdout == b"1.0\n"


def test_a_server_that_only_the_readme_names_is_installed(submit, registry):
    registry.wheel("gunicorn")
    readme = "Run `gunicorn -w 1 app:application`.\nI did not need uvicorn."
    context = submit({"app.py": "", "README.md": readme})
    assert run_in(context, "gunicorn").ok
    assert context.notices == ["Needed but in no manifest, so installed anyway: gunicorn."]
