import pytest

from grading.code.source import sources_in
from grading.code.tests import tests_in as find_tests
from grading.languages import LANGUAGES
from grading.stages.own_tests.faults import amnesia, refusal
from tests.grading.contexts import write


@pytest.fixture
def source(tmp_path):
    return lambda name, text: sources_in(write(tmp_path, {name: text}), tmp_path)[0]


@pytest.mark.parametrize(
    "language", [each for each in LANGUAGES.values() if each.grammar], ids=lambda each: each.name
)
def test_a_language_names_only_node_types_that_its_grammar_has(language):
    grammar = language.parse("").language
    unknown = {
        kind
        for kinds in language.nodes.values()
        for kind in kinds.split()
        if not grammar.id_for_node_kind(kind, True)
    }
    assert "comment" in language.nodes
    assert unknown <= {"abstract_class_declaration", "field_definition", "public_field_definition"}


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.py", '"""hidden é"""\nx = "é # quoted"  # hidden\nshown()'),
        ("a.js", "x = `é // quoted` /* hidden */; shown()"),
        ("a.ts", "const x: string = 'é // quoted' // hidden\nshown()"),
        ("A.java", 'class A { String x = "é // quoted"; /* hidden */ void shown() {} }'),
        ("a.go", "package a\nvar x = `é // quoted` // hidden\nfunc shown() {}"),
        ("a.pl", 'my $x = "é # quoted"; # hidden\nshown();'),
        ("a.rb", "x = 'é # quoted' # hidden\nshown"),
        ("a.php", "<?php $x = 'é # quoted'; # hidden\nshown();"),
        ("a.sh", "x='é # quoted' # hidden\nshown"),
        ("a.c", 'char *x = "é // quoted"; /* hidden */ int shown;'),
    ],
)
def test_comments_and_strings_are_blanked_in_place(source, name, text):
    file = source(name, text)
    words = ["hidden", "quoted", "shown"]
    assert [file.uncommented.find(word) for word in words] == [-1, text.index("quoted"), text.index("shown")]
    assert [file.code.find(word) for word in words] == [-1, -1, text.index("shown")]


def test_deep_or_broken_code_is_read_without_a_crash(source):
    text = f"test('deep', () => {{ assert({'[' * 5000}{']' * 5000}) }})\ntest('broken', () => {{ ))"
    assert find_tests([source("a.test.js", text)])[0].name == "deep"


def test_python_that_is_newer_than_ours_still_shows_its_tests(source):
    [test] = find_tests(
        [source("test_a.py", "type Key = str\n\n@slow\ndef test_a[T]():\n    assert f(t'{x}')\n")]
    )
    assert (test.key, test.line, test.last_line) == ("test_a.py::test_a", 3, 5)


def test_a_statement_over_several_lines_is_copied_whole(source):
    text = "function f() {\n  if (n >= MAX)\n    return 429\n  store\n    .save(n + 1)\n}"
    [changed] = next(refusal.mutations([source("a.js", text)], 2)).files.values()
    assert "{ store .save(n + 1); return 429 }" in " ".join(changed.decode().split())


@pytest.mark.parametrize(
    "text",
    [
        "class Store:\n    def get(self): return open('file')\n    def reload(self): pass\n",
        '"""A store."""\nfrom __future__ import annotations\n@final\n'
        'class Store:\n\tdef load(self):\n\t\t"""é"""\n\t\tif 1: open("file")\n',
        "import os; path = 1\r\ndef create_app(path):\r\n    @route\r\n    def get(): pass\r\n",
    ],
)
def test_python_with_the_hooks_of_forgetting_is_still_python(source, text):
    changed = next(amnesia.mutations([source("a.py", text)])).files["/submission/a.py"].decode()
    compile(changed, "a.py", "exec")
    assert changed.index("module_began") < changed.index("object_began")
