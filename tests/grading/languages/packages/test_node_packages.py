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


def test_scripts_run_in_the_sandbox_and_their_registry_is_not_used(submit, registry, tripwire):
    registry.node_package("hooked", scripts={"install": f"touch {tripwire}; echo built >built"})
    context = submit(
        {
            **needing(top="*", hooked="*", local="file:local"),
            "local/package.json": json.dumps({"name": "local"}),
            "local/index.js": "",
            ".npmrc": f"registry={registry.url}/theirs",
        }
    )
    assert run_in(context, f"{VERSIONS} && node -r local -e 0 && cat node_modules/hooked/built").ok
    assert context.notices == []
    assert not [path for path in registry.requests if "theirs" in path]


def test_a_well_known_import_is_installed_though_unlisted(submit, registry):
    registry.node_package("express")
    context = submit({"src/app.js": "require('express')"})
    assert run_in(context, "node src/app.js && express").ok
    assert context.notices == ["Needed but in no manifest, so installed anyway: express."]


def test_a_script_that_fails_does_not_cost_the_packages(submit):
    context = submit({"package.json": '{"scripts": {"prepare": "exit 1"}, "dependencies": {"top": "*"}}'})
    assert run_in(context, VERSIONS).ok
    assert context.notices[0].startswith("`npm install` failed, so scripts were left out")


@pytest.mark.slow
def test_a_package_that_cannot_be_had_costs_only_itself(submit, registry):
    registry.node_package("sly", dependencies={"inner": f"{registry.url}/theirs/inner.tgz"})
    context = submit(needing(sly="*", top="^7"))
    assert run_in(context, VERSIONS).ok
    assert context.notices[1].startswith("sly was not installed")
    assert context.notices[2:] == ["top ^7 is not in the registry, so 1.0.0 was used."]
    assert not [path for path in registry.requests if "theirs" in path]


def test_a_workspace_gets_its_locked_versions_whichever_mirror_they_came_from(submit, registry):
    registry.node_package("under", "1.1.0")
    api = {"name": "api", "dependencies": {"under": "^1"}}
    mirrored = "https://mirror.invalid/npm/remote/under/-/under-1.0.0.tgz"
    locked = {
        "": {"workspaces": ["packages/*"]},
        "packages/api": api,
        "node_modules/api": {"resolved": "packages/api", "link": True},
        "node_modules/under": {"version": "1.0.0", "resolved": mirrored},
    }
    context = submit(
        {
            "package.json": json.dumps(locked[""]),
            "package-lock.json": json.dumps({"lockfileVersion": 3, "packages": locked}),
            "packages/api/package.json": json.dumps(api),
            "packages/api/index.js": "console.log(require('under').version)",
        }
    )
    outcome = run_in(context, "touch node_modules/.cache/written && node -r api -e 0")
    assert (outcome.log, context.notices) == ("1.0.0", [])


def test_a_second_submission_is_served_from_the_cache(submit, registry):
    run_in(submit(needing(top="*")), "true")
    registry.requests.clear()
    renamed = {"name": "mine", "scripts": {"start": "node ."}, "dependencies": {"top": "*"}}
    context, steps = submit({"package.json": json.dumps(renamed, indent=2)}), []
    context.step = steps.append
    assert run_in(context, VERSIONS).ok
    assert (registry.requests, steps) == ([], [])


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
    assert {"under@1.0.0", "under@2.0.0"} < set(first.dependencies["node"])


@pytest.mark.parametrize("manifest", ["{", "[]", '{"dependencies": ["top"]}'])
def test_a_broken_manifest_is_a_notice(submit, manifest):
    context = submit({"package.json": manifest})
    assert run_in(context, "true").ok
    assert context.notices[0].startswith("package.json could not be read")
