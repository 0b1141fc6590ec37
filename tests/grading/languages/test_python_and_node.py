"""Notebooks, TypeScript and workspaces, graded as they were sent."""

import json

import pytest

from grading.languages import notebooks
from grading.languages.base import RESULTS
from grading.languages.javascript import runners
from grading.stages.own_tests.results import cases_in
from tests.grading.contexts import context_for, run_in
from tests.grading.launch.test_causes import FLAGS, TESTS, doubling, graded  # noqa: F401
from tests.grading.stages.flags.evaluators import ESM, PYTHON
from tests.grading.stages.own_tests.submissions import examine


def notebook(*cells):
    code = [{"cell_type": "code", "source": cell.splitlines(keepends=True)} for cell in cells]
    return json.dumps({"cells": [{"cell_type": "markdown", "source": "# Notes"}, *code]})


def test_a_notebook_is_graded_past_its_magics_and_failed_cells_and_before_the_starter(tmp_path):
    cells = ["%load_ext autoreload\n!ls", "%%bash\nls -l", "open('scratch.csv')", f"%%time\n{PYTHON}"]
    starter = (FLAGS.handout / "evaluator.py").read_text()
    report = graded(tmp_path, {"solution.ipynb": notebook(*cells), "evaluator.py": starter})
    assert report.verdict == "pass", report.summary


def test_a_notebook_runs_as_a_program(tmp_path, doubling):  # noqa: F811
    loop = "for case in map(json.loads, sys.stdin):\n"
    loop += "    print(json.dumps(dict(id=case['id'], output=twice(case['input']))))"
    cells = ["%%writefile sums.py\ntwice = lambda n: 2 * n", "import json, sys\nfrom sums import twice", loop]
    assert graded(tmp_path, {"my answer.ipynb": notebook(*cells)}, doubling).verdict == "pass"


def test_a_notebook_names_its_packages():
    script = notebooks.script(notebook("%pip install -q Rich tabulate==0.9 -r more.txt"))
    assert notebooks.packages_named(script) == {"rich", "tabulate"}


@pytest.mark.parametrize("text", ["", "{}", "[]", '{"cells": [1]}', '{"cells": [{"cell_type": "code"}]}'])
def test_a_broken_notebook_has_no_code(text):
    assert notebooks.script(text) == ""


@pytest.mark.slow
def test_a_typescript_evaluator_needs_no_build_and_no_manifest(tmp_path):
    files = {
        "evaluator.ts": f'import {{ Kind }} from "./kinds";\nconst kind: Kind = Kind.On;\n{ESM}',
        "kinds.ts": "export enum Kind { On }",
    }
    report = graded(tmp_path, files)
    assert report.verdict == "pass", report.summary


def test_each_package_of_a_workspace_has_its_tests_run(tmp_path):
    test = 'require("node:test")("{}", () => require("node:assert").ok({}))'
    scripts = json.dumps({"scripts": {"test": "npm run test:unit", "test:unit": "node --test"}})
    files = {
        "package.json": json.dumps({"scripts": {"test": "pnpm -r test"}}),
        "api/package.json": scripts,
        "api/a.test.js": test.format("red", "false"),
        "web/package.json": scripts,
        "web/b.test.js": test.format("green", "true"),
    }
    report = examine(tmp_path, files, packet=TESTS)
    assert {row.name: row.result for row in report.own_tests.tests} == {"red": "failed", "green": "passed"}


def test_tests_in_a_component_file_are_found_and_get_rows(tmp_path):
    files = {
        "package.json": json.dumps({"scripts": {"test": "corepack npm run unit", "unit": "sh tap.sh"}}),
        "tap.sh": "echo 'ok 1 - renders'",
        "src/App.test.tsx": 'test("renders", () => { expect(render(<App n={1 as Id} />)).toBe(1) })',
    }
    [row] = examine(tmp_path, files, packet=TESTS).own_tests.tests
    assert (row.name, row.path, row.result) == ("renders", "src/App.test.tsx", "passed")


@pytest.mark.parametrize(
    ("node", "argument"), [((20, 1), " ./test/"), ((22, 1), " 'test/**/*.{js,cjs,mjs}'")]
)
def test_a_folder_of_tests_is_given_as_each_version_of_node_takes_it(node, argument):
    assert runners.with_results("node --test ./test/", node).endswith(argument)


MOCHA = """describe("sums", () => {
  it("wrong", () => { throw new Error("got 3") });
  it("right", () => {});
  describe("stored", () => { before(() => { throw new Error("no store") }); it("kept", () => {}); });
  describe("last", () => it("leaves", () => process.kill(process.pid, "SIGKILL")));
});"""


@pytest.mark.slow
def test_mocha_goes_on_after_a_failure_and_keeps_its_results_if_it_is_killed(tmp_path):
    context = context_for(tmp_path, {"test/sums.js": MOCHA})
    with context.sandbox(test_command="mocha") as box:
        box.run(runners.with_results("mocha --bail -R dot", (20,)), env={"FLAGPANEL_RESULTS": RESULTS})
        cases = cases_in(box.read(RESULTS), "")
    assert [(case.id, case.result, case.message) for case in cases] == [
        ("test/sums.js::sums > wrong", "failed", "Error: got 3"),
        ("test/sums.js::sums > right", "passed", ""),
        ("test/sums.js::sums > stored > kept", "failed", "Error: no store"),
    ]


POETRY_LOCK = """[[package]]
name = "six"
version = "1.15.0"
description = ""
optional = false
python-versions = "*"
files = []
[metadata]
lock-version = "2.0"
python-versions = "^3.10"
content-hash = "of an earlier manifest"
"""


@pytest.mark.slow
def test_poetrys_lock_file_is_followed_even_if_it_is_stale(tmp_path):
    manifest = '[tool.poetry]\npackage-mode = false\n[tool.poetry.dependencies]\npython = "^3.10"\nsix = "*"'
    context = context_for(tmp_path, {"pyproject.toml": manifest, "poetry.lock": POETRY_LOCK})
    assert (run_in(context, "python -c 'import six; print(six.__version__)'").log, context.notices) == (
        "1.15.0",
        [],
    )
