import json
import shutil

import pytest

from tests.grading.contexts import run_in

VERSIONS = """node -p 'require("top").version + " " + require("under").version'"""


def needing(**dependencies):
    return {"package.json": json.dumps({"dependencies": dependencies})}


@pytest.fixture(autouse=True)
def packages(registry):
    registry.node_package("top", dependencies={"under": "^1.0.0"})
    registry.node_package("under")


def test_packages_serve_commonjs_modules_and_commands(submit):
    context = submit(
        {**needing(top="^1"), "src/a.mjs": "import { version } from 'top'; console.log(version)"}
    )
    outcome = run_in(context, f"{VERSIONS} && node src/a.mjs && top && node_modules/.bin/top")
    assert outcome.log.split() == ["1.0.0"] * 5
    assert (context.dependencies, context.notices) == ({"node": ["top@1.0.0", "under@1.0.0"]}, [])


def test_no_script_runs_and_no_configuration_is_obeyed(submit, registry, tripwire, monkeypatch):
    scripts = dict.fromkeys(("preinstall", "install", "postinstall", "prepare"), f"touch {tripwire}")
    registry.node_package("hooked", scripts=scripts)
    wanted = {"top": "*", "hooked": "*", "local": "./local", "repository": f"git+{registry.url}/theirs.git"}
    context = submit(
        {
            "package.json": json.dumps({"scripts": scripts, "dependencies": wanted}),
            "local/package.json": json.dumps({"name": "local", "scripts": scripts}),
            ".npmrc": f"ignore-scripts=false\ngit=./git.sh\nregistry={registry.url}/theirs",
            "git.sh": f"#!/bin/sh\ntouch {tripwire}",
        }
    )
    (context.folder / "git.sh").chmod(0o755)
    monkeypatch.chdir(context.folder)
    assert run_in(context, f"{VERSIONS} && hooked").ok
    assert "“local: ./local”, “repository: git+" in context.notices[0]
    assert not [path for path in registry.requests if "theirs" in path]


def test_a_package_that_needs_a_repository_is_left_out(submit, registry):
    registry.node_package("sly", dependencies={"inner": f"git+{registry.url}/theirs.git"})
    context = submit(needing(sly="*", top="*"))
    assert run_in(context, VERSIONS).ok
    assert context.notices[0].startswith("sly was not installed")
    assert not [path for path in registry.requests if "theirs" in path]


def test_a_package_that_does_not_exist_costs_only_itself(submit, registry):
    registry.node_package("broken", dependencies={"gone": "1"})
    context = submit(needing(absent="^2", broken="*", top="*"))
    assert run_in(context, VERSIONS).ok
    assert [notice.split()[0] for notice in context.notices] == ["absent", "broken"]


def test_a_version_other_than_the_one_asked_for_or_locked_is_named(submit):
    lock = json.dumps({"packages": {"node_modules/top": {"version": "7.2.0"}}})
    context = submit({**needing(top="^7"), "package-lock.json": lock})
    assert run_in(context, VERSIONS).ok
    assert context.notices == [
        "top ^7 is not in the registry, so 1.0.0 was used.",
        "package-lock.json was not followed, and these were used: top 1.0.0.",
    ]


def test_a_second_submission_is_served_from_the_cache(submit, registry):
    run_in(submit(needing(top="*")), "true")
    registry.requests.clear()
    assert run_in(submit(needing(top="*")), VERSIONS).ok
    assert registry.requests == []


def test_a_regrade_gets_the_same_tree_on_another_worker(submit, registry, tmp_path):
    registry.node_package("under", "2.0.0")
    registry.node_package("@scope/other", dependencies={"under": "^2"})
    files = needing(**{"top": "*", "@scope/other": "*"})
    first = submit(files)
    run_in(first, "true")
    registry.node_package("under", "1.1.0")
    registry.node_package("top", "1.1.0")
    shutil.rmtree(tmp_path / "cache")
    regrade = submit(files, pinned=first.dependencies)
    assert run_in(regrade, "top").log == "1.0.0"
    assert regrade.dependencies == first.dependencies
    assert "top/node_modules/under@1.0.0" in first.dependencies["node"]


@pytest.mark.parametrize("manifest", ["{", "[]", '{"dependencies": ["top"]}'])
def test_a_broken_manifest_is_a_notice(submit, manifest):
    context = submit({"package.json": manifest})
    assert run_in(context, "true").ok
    assert context.notices[0].startswith("package.json could not be read")
