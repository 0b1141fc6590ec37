import shutil
from concurrent.futures import ThreadPoolExecutor

import pytest

from grading.languages import store
from grading.languages.python.packages import PYTHON_VERSION
from tests.grading.contexts import run_in, write

TOO_LARGE = "No Python dependency was installed: they pass the limit of 300 packages or {:,} MB."
VERSIONS = "python -c 'import top, under; print(top.VERSION, under.VERSION)'"


@pytest.fixture(autouse=True)
def packages(registry):
    registry.wheel("top", requires=["under"])
    registry.wheel("under")


def test_packages_and_their_commands_are_installed_and_recorded(submit):
    context = submit({"requirements.txt": "top"})
    assert run_in(context, f"{VERSIONS} && top").log == "1.0 1.0\n1.0"
    assert (context.dependencies, context.notices) == ({"python": ["top==1.0", "under==1.0"]}, [])


def test_no_code_of_theirs_or_of_a_package_runs_outside(submit, registry, tripwire):
    trip = f"import os; open({str(tripwire)!r}, 'w')"
    registry.source_package("built", setup=trip)
    registry.wheel("hooked", files={"hook.pth": trip, "sitecustomize.py": trip, "compileall.py": trip})
    lines = ["./local", "-e ./local", "-e .", "local @ file:///local", "built", "hooked", "top"]
    context = submit({"requirements.txt": "\n".join(lines), "local/setup.py": trip, "setup.py": trip})
    assert run_in(context, VERSIONS).ok
    assert context.notices == [
        "Left out of requirements.txt, as only packages named in the registry are installed: "
        "“./local”, “-e ./local”, “local @ file:///local”.",
        f"built was not installed: the registry has no wheel of that name for Python {PYTHON_VERSION}.",
    ]


def test_their_configuration_is_not_obeyed(submit, registry, monkeypatch, tmp_path):
    monkeypatch.delenv("UV_NO_CONFIG")
    for name in ("XDG_CONFIG_HOME", "XDG_CONFIG_DIRS"):
        monkeypatch.setenv(name, str(write(tmp_path / "settings", {"uv/uv.toml": ""})))
    theirs = f"{registry.url}/theirs"
    context = submit(
        {
            "requirements.txt": f"--extra-index-url {theirs}\n-f {theirs}\ntop",
            "uv.toml": f'extra-index-url = ["{theirs}"]',
            "pyproject.toml": f'[tool.uv.sources]\ntop = {{ url = "{theirs}/top.whl" }}',
        }
    )
    monkeypatch.chdir(context.folder)
    assert run_in(context, VERSIONS).ok
    assert not [path for path in registry.requests if "theirs" in path]


def test_a_package_that_needs_an_address_is_left_out(submit, registry, tripwire):
    registry.source_package("built", setup=f"open({str(tripwire)!r}, 'w')")
    registry.wheel("sly", requires=[f"built @ {registry.url}/files/built-1.0.tar.gz"])
    context = submit({"requirements.txt": "sly\ntop"})
    assert run_in(context, VERSIONS).ok
    assert context.notices[0].startswith("sly was not installed")


def test_a_second_submission_is_served_from_the_cache(submit, registry):
    run_in(submit({"requirements.txt": "top"}), "true")
    registry.requests.clear()
    assert run_in(submit({"requirements.txt": "Top  # the same"}), VERSIONS).ok
    assert registry.requests == []


def test_two_workers_at_once_install_once(submit, tmp_path):
    contexts = [submit({"requirements.txt": "top"}) for _ in range(2)]
    with ThreadPoolExecutor() as pool:
        assert all(pool.map(lambda context: run_in(context, VERSIONS).ok, contexts))
    assert len(list(tmp_path.glob("cache/*/*/*/packages"))) == 1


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
        "absent==3 was not installed",
        "absent-too was not installed",
    ]


def test_a_version_with_no_wheel_gives_way_to_one_that_has(submit):
    context = submit({"requirements.txt": "top==0.1"})
    assert run_in(context, VERSIONS).ok
    assert context.notices[0].endswith("so 1.0 was used.")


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


def test_too_many_packages_are_refused_before_any_is_fetched(submit, registry):
    context = submit({"requirements.txt": "\n".join(f"p{n}" for n in range(store.MOST_PACKAGES + 1))})
    assert run_in(context, "true").ok
    assert (context.notices, registry.requests) == ([TOO_LARGE.format(store.MOST_BYTES >> 20)], [])


def test_too_many_bytes_are_refused_and_not_kept(submit, monkeypatch, tmp_path):
    monkeypatch.setattr(store, "MOST_BYTES", 100)
    context = submit({"requirements.txt": "top"})
    assert run_in(context, "true").ok
    assert (context.notices, list(tmp_path.glob("cache/*/*/*/"))) == (
        [TOO_LARGE.format(store.MOST_BYTES >> 20)],
        [],
    )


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
