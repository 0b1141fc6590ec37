"""Reads tests for the ways in which they can be green and prove nothing. In doubt, it finds no fault."""

import re
from collections.abc import Iterable, Iterator
from functools import cache, cached_property

from grading.code.source import Node, Role, Source
from grading.code.tests import CAN_FAIL, WrittenTest, tests_in
from grading.report.own_tests import Weakness

# What is called, to replace a function by its name, to make a mock, and to assert.
PATCHER = re.compile(r"\b(?:patch(?:\.object)?|setattr|mock\.method|spyOn|stub|replace)$")
MOCK_MAKER = re.compile(
    r"\b(?:\w*Mock|create_autospec|_?(?:Fake|Mock|Stub|Dummy)\w*|(?:mock|jest|vi)\.fn|sinon\.stub)$"
)
ASSERTER = re.compile(r"\bassert\b|\.assert\w*$|\bexpect(?:\(|$)|\braises$")
MOCK_SETTING = re.compile(r"return_value|side_effect|mock(?:Return|Resolved|Impl)\w+")
REQUESTS = {"get", "post", "fetch", "request", "urlopen", "inject"}
SET_UP = {"setUp", "setUpClass", "setup_method"}
STARTS_A_PROGRAM = re.compile(
    r"subprocess|child_process|localhost|127\.0\.0\.1|\bimportlib\b|runpy|os\.system"
    r"|CARGO_BIN_EXE|cargo_bin|exec\.Command|ProcessBuilder|@SpringBootTest"
)

# An assertion of a type or a presence, and of no value.
SHAPE = re.compile(
    r"isinstance\(|hasattr\(|callable\(|\btype\(|is not None|\.keys\("
    r"|typeof |instanceof |Array\.isArray|hasOwn"
    r"|assertIs(?:NotNone|Instance)|toBe(?:Defined|InstanceOf)|toHaveProperty\(\"+\)|!==? *(?:undefined|null)"
    r"|notStrictEqual\(.*, (?:undefined|null)\)|\bin [(\[{](?:\d+|True|False), |assertIn\(.+, [(\[{].+, "
    r"|(?:assert |\.ok\(|assert\(|assertIn\()\"+(?: in|,) "
    r"(?![\w.()]*\b(?:text|data|out|stdout|stderr|value)\b)"
    r"|(?:len\(.*\)|length) *> *0|status\w* *< *[56]00|\[\d{3}, [\d, ]+\]\.includes"
)
ABOUT_A_RESTART = re.compile(r"(?i)restart|reboot|surviv|persist|reload|reopen|disk")
CLEARS_MEMORY = re.compile(
    r"(?i)\.\w*(?:cache|count|state|mem|data|store|load)\w*(?:\.clear\(\)| *= *(?:\{\}|None|null|new Map))"
    r"|\.cache_clear\(|\._*(?:reset|clear|drop)_?(?:cache|mem)\w*\("
)


def acts_out_a_restart(file: Source) -> bool:
    """Whether a test clears the code's memory by hand after its first line, where that is only set-up."""
    tests = (test.node for test in tests_in([file]) if ABOUT_A_RESTART.search(test.node.text))
    return any(CLEARS_MEMORY.search(test.code.split("\n", 2)[-1]) for test in tests)


class Weaknesses:
    """Answers questions about a submission's tests from their source."""

    def __init__(self, sources: list[Source], tests: list[WrittenTest]) -> None:
        self._sources, self._tests = sources, tests
        self._theirs = [source for source in sources if not source.is_test]
        self._rest_of = cache(
            lambda file: list(_apart_from([each.node for each in tests if each.source is file]))
        )

    def of(self, test: WrittenTest) -> Weakness | None:
        support = self._support(test)
        if not self._uses_helper_elsewhere(test):
            if self._mocks_subject(test, support):
                return Weakness.MOCKS_SUBJECT
            if not any(CAN_FAIL.search(node.uncommented) for node in (test.node, *support)):
                return Weakness.NO_ASSERTION
        assertions = list(_assertions([test.node]))
        is_shape = assertions and all(map(SHAPE.search, assertions)) and not any(_assertions(support))
        return Weakness.SHAPE_ONLY if is_shape else None

    def replaces_own_code(self, test: WrittenTest) -> bool:
        nodes = [test.node, *self._support(test)]
        return bool(self._patched(nodes) or _mocks(nodes))

    def reaches_their_code(self) -> bool:
        """Whether any test file imports, starts or calls on the submission at all."""
        names = {name for source in self._theirs for name in (source.file.stem, source.file.parent.name)}
        # In these, a test need not name the file that it uses.
        sharing = (source for source in self._theirs if source.language in ("go", "java", "rust"))
        names |= _names(node for source in sharing for node in source.find("function", "class"))
        text = "\n".join(source.uncommented for source in self._sources if source.is_test)
        imports_a_folder = re.search(r"""["'](?:\.\./?)+["']""", text)
        is_inline = any(not test.source.is_test for test in self._tests)
        return bool(
            is_inline
            or imports_a_folder
            or STARTS_A_PROGRAM.search(text)
            or names & set(re.findall(r"[\w-]+", text))
        )

    @cached_property
    def _their_functions(self) -> set[str]:
        return _names(function for source in self._theirs for function in source.find("function"))

    @cached_property
    def _helpers(self) -> list[Node]:
        return [
            function for source in self._sources if source.is_test for function in source.find("function")
        ]

    def _patched(self, nodes: list[Node]) -> set[str]:
        """The names of their functions that are replaced."""
        names: set[str] = set()
        for node in _found(nodes, "call", "binding", "member"):
            target, value, owner = node.target, node.value, node.field("object")
            if node.role == "call" and _calls(node, PATCHER):
                paths = [each.text[1:-1] for each in node.arguments[:2] if each.role == "string"]
                names.update(path.rpartition(".")[2] for path in paths[:1])
            elif node.role == "binding" and target and target.role == "member" and value:
                names.update([node.name] if value.role == "function" or _calls(value, MOCK_MAKER) else [])
            elif owner and owner.role == "member" and MOCK_SETTING.fullmatch(node.name):
                names.add(owner.name)
        return names & self._their_functions

    def _mocks_subject(self, test: WrittenTest, support: list[Node]) -> bool:
        """Whether the test calls a mock itself, and nothing real."""
        patched, mocks = self._patched([test.node, *support]), _mocks([test.node, *support])
        body = test.node.field("definition") or test.node  # a decorator's calls are not the test's
        calls = body.find("call")
        faked = [call for call in calls if call.name in patched or mocks & {call.name, _receiver(call)}]
        real = _names(call for call in calls if call not in faked)
        if real & _names(self._helpers):
            real |= _names(_found(support, "call")) - patched
        calls_a_mock = any(not re.match(r"assert|mock|reset|configure", call.name) for call in faked)
        return calls_a_mock and real.isdisjoint(self._their_functions | REQUESTS)

    def _uses_helper_elsewhere(self, test: WrittenTest) -> bool:
        """A helper in another file may do the calling or the asserting, unseen."""
        seen = _names(helper for helper in self._helpers if _is_visible(helper, test))
        return not (_names(self._helpers) - seen).isdisjoint(re.findall(r"\w+", test.node.code))

    def _support(self, test: WrittenTest) -> list[Node]:
        """The fixtures and helpers that a test may use. Outside Python, that is the rest of its file."""
        if test.source.language != "python":
            return self._rest_of(test.source)
        words = SET_UP.union(re.findall(r"\w+", test.node.uncommented))
        functions = dict.fromkeys([*test.source.find("function"), *self._helpers])
        return [
            helper.with_decorators
            for helper in functions
            if _is_visible(helper, test) and not helper.name.startswith("test")
            if helper.name in words or "autouse" in helper.with_decorators.code
        ]


def _is_visible(helper: Node, test: WrittenTest) -> bool:
    return helper.source is test.source or helper.source.file.name == "conftest.py"


def _apart_from(tests: list[Node]) -> Iterator[Node]:
    """The largest nodes of a file that hold neither one of its tests nor an import."""
    pending = [root] if (root := tests[0].source.root) else []
    while pending:
        node = pending.pop()
        if not any(node.start <= test.start < node.end for test in tests):
            if node.type != "import_statement" and "require(" not in node.code.partition("\n")[0]:
                yield node
        elif node not in tests:
            pending += node.children


def _found(nodes: list[Node], *roles: Role) -> Iterator[Node]:
    return (found for node in nodes for found in node.find(*roles))


def _names(nodes: Iterable[Node]) -> set[str]:
    return {node.name for node in nodes} - {"", "constructor"}


def _calls(node: Node | None, callee: re.Pattern[str]) -> bool:
    return bool(node and node.role == "call" and node.target and callee.search(node.target.code))


def _receiver(call: Node) -> str:
    """Such as "gate" in `self.gate.take()`."""
    owner = call.target.field("object") if call.target else None
    return (owner.name if owner.role == "member" else owner.text) if owner else ""


def _mocks(nodes: list[Node]) -> set[str]:
    """The names that hold a mock, and those of fixtures that give one."""
    giving = (node for node in _found(nodes, "binding", "return") if _calls(node.value, MOCK_MAKER))
    return _names(node if node.role == "binding" else node.owner or node for node in giving)


def _assertions(nodes: list[Node]) -> Iterator[str]:
    """The code of each outermost assertion, on one line. One that joins two claims counts as two."""
    last = None
    for node in _found(nodes, "assert", "call"):
        is_inside = last and last.source is node.source and last.start <= node.start < last.end
        if not is_inside and (node.role == "assert" or _calls(node, ASSERTER)):
            last = node
            first, *rest = re.split(r" and | && ", " ".join(node.code.split()))
            yield from (first, *(f"assert {part}" for part in rest))
