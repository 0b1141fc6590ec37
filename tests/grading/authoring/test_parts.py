"""The layouts in which teams keep a take-home, and what each part is taken to be."""

from pathlib import PurePosixPath

import pytest
from msgspec import convert

from grading.authoring.parts import files_of, read_drop, readmes_in, with_readme
from grading.authoring.plan import Plan, Role
from grading.errors import Refused
from tests.grading.uploads import zipped

RUBRIC = {"rows": [], "pass_mark": 1}


def plan_of(kind="hidden-tests", **fields):
    return convert({"kind": kind, "rules": {"assistants": "", "data": ""}, "rubric": RUBRIC, **fields}, Plan)


def tree_of(listing):
    """Each file holds its own path, unless the listing gives it other text after =."""
    pairs = (entry.partition("=") for entry in listing.split())
    return {PurePosixPath(path): (text or path).encode() for path, _, text in pairs}


def sorted_into(listing, **plan):
    found = files_of(plan_of(**plan), tree_of(listing))
    return [" ".join(sorted(map(str, found[role]))) for role in Role if role is not Role.GENERATOR]


@pytest.mark.parametrize(
    ("listing", "starter", "tests"),
    [
        ("starter/a.py solution/a.py tests/tests/test_b.py", "a.py", "tests/test_b.py"),
        ("r/README.md r/starter/a.py r/solution/a.py r/tests/test_b.py", "a.py", "test_b.py"),
        (
            "r/a.py r/tests/test_a.py r/reference_solution/a.py r/hidden_tests/test_b.py",
            "a.py tests/test_a.py",
            "tests/test_b.py",
        ),
        (
            "r/a.py r/tests/test_a.py r/tests/hidden/test_b.py r/solution/a.py",
            "a.py tests/test_a.py",
            "tests/hidden/test_b.py",
        ),
        ("r/a.js r-solution/a.js hidden/b.test.js=../a.js", "a.js", "tests/b.test.js"),
        ("r/a.go r/go.mod answer/a.go b_test.go", "a.go go.mod", "b_test.go"),
        (
            "r/src/main/java/A.java solution/src/main/java/A.java tests/src/test/java/BTest.java",
            "src/main/java/A.java",
            "src/test/java/BTest.java",
        ),
        (
            "one/a.py one/test_a.py=same two/a.py two/test_a.py=same two/test_b.py",
            "a.py test_a.py",
            "test_b.py",
        ),
    ],
)
def test_the_starter_never_holds_the_solution_or_the_hidden_tests(listing, starter, tests):
    *found, solution, _ = sorted_into(listing)
    assert found == [starter, tests]
    assert set(solution.split()) & set(starter.split())


def test_a_pick_overrules_a_guess_for_as_long_as_its_folder_is_there():
    listing = "r/x/a.py r/y/b.py r/z/test_c.py"
    picked = {"starter": "r/x", "solution": "r/y", "tests": "r/z"}
    assert sorted_into(listing, picked=picked, tests_at="t")[:2] == ["a.py", "t/test_c.py"]
    assert sorted_into("starter/a.py", picked=picked)[0] == "a.py"


def test_the_cases_and_the_solution_are_kept_from_candidates():
    assert sorted_into("r/main.py r/data/cases.jsonl r/solution.py", kind="function") == [
        "main.py",
        "",
        "solution.py",
        "cases.jsonl",
    ]
    assert sorted_into("main.py cases.jsonl solution.py", kind="function")[0] == "main.py"


@pytest.mark.parametrize("name", ["generator.py", "make_cases.py", "generator/main.go"])
def test_a_generator_is_kept_from_candidates_and_not_taken_for_the_cases(name):
    for top in ("", "r/"):
        listing = " ".join(top + each for each in ("id_generator.py", "solution.py", name))
        found = files_of(plan_of("function"), tree_of(listing))
        assert [
            [path.name for path in found[role]] for role in (Role.STARTER, Role.CASES, Role.GENERATOR)
        ] == [
            ["id_generator.py"],
            [],
            [PurePosixPath(name).name],
        ]


def test_answers_that_a_later_drop_has_replaced_stay_out_of_the_starter():
    first = "r/a.py r/solution/a.py r/hidden/test_b.py"
    assert sorted_into(f"{first} solution/a.py hidden/test_c.py")[:3] == ["a.py", "test_c.py", "a.py"]
    first = "r/a.py r/cases.jsonl r/solution.py"
    assert sorted_into(f"{first} cases.jsonl solution.py", kind="function")[0] == "a.py"


def test_a_starter_may_have_a_package_that_is_called_solution():
    assert sorted_into("r/solution/a.py solved/solution/a.py")[0] == "solution/a.py"


def test_the_starters_readme_is_the_brief_until_one_is_written():
    tree = tree_of("r/README.md=Answers r/starter/a.py")
    tree[PurePosixPath("r/starter/README.md")] = "# Café\r\nDo it.".encode("utf-16")
    plan = with_readme(plan_of(), tree, readmes_in(tree))
    assert (plan.title, plan.brief) == ("Café", "# Café\nDo it.")
    assert with_readme(plan_of(brief="Mine"), tree, readmes_in(tree)).brief == "Mine"


@pytest.mark.parametrize(
    ("name", "inside", "kept"),
    [
        ("repo-main.zip", "repo-main/src/a.py", "repo-main/src/a.py"),
        ("ours.ZIP", "Downloaded/a.py", "ours/a.py"),
        ("hidden.zip", "__tests__/a.js", "hidden/__tests__/a.js"),
        ("tests.zip", "tests/tests/a.py", "tests/tests/a.py"),
        ("../...zip", "a.py", "-/a.py"),
        ("...zip", "a.py", "zip/a.py"),
    ],
)
def test_an_archive_becomes_a_folder_of_its_name(tmp_path, name, inside, kept):
    (tmp_path / "upload").write_bytes(zipped({inside: b"x", "node_modules/b.js": b"x", ".DS_Store": b""}))
    assert list(map(str, read_drop(tmp_path / "upload", name)[0])) == [kept]


def test_an_empty_archive_is_refused(tmp_path):
    (tmp_path / "upload").write_bytes(zipped({}))
    with pytest.raises(Refused, match="ours holds no files"):
        read_drop(tmp_path / "upload", "ours.zip")
