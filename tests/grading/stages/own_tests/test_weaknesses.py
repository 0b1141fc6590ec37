import pytest

from grading.code.source import sources_in
from grading.code.tests import tests_in as find_tests
from grading.stages.own_tests.weaknesses import Weaknesses
from tests.grading.contexts import write
from tests.grading.stages.own_tests.submissions import examine, in_javascript, in_python, statuses

MOCKED = "patch.object(Gate, 'take', return_value=False).start(); self.assertFalse(self.gate.take('k'))"
JS_MOCKED = (
    "const gate = new Gate(fresh()); t.mock.method(gate, 'take', () => false); assert(!gate.take('k'))"
)


def weakness_in(folder, files):
    sources = sources_in(write(folder, files), folder)
    [test] = find_tests(sources)
    return Weaknesses(sources, [test]).of(test)


@pytest.mark.parametrize(
    ("body", "weakness"),
    [
        (MOCKED, "mocks-subject"),
        ("gate = MagicMock(); gate.take.return_value = False; assert not gate.take('k')", "mocks-subject"),
        ("self.gate.take = lambda key: False; assert not self.gate.take('k')", "mocks-subject"),
        ("patch('os.path.exists').start(); assert self.gate.take('k')", None),
        ("patch.object(Gate, 'used', return_value=2).start(); assert not self.gate.take('k')", None),
        ("assert isinstance(self.gate.used('k'), int)", "shape-only"),
        ("self.assertIn(self.gate.take('k'), (True, False))", "shape-only"),
        ("assert self.gate is not None; assert self.gate.used('k') == 0", None),
        ("assert isinstance(self.gate.used('k'), int) and self.gate.used('k') == 0", None),
        ("self.gate.take('k')  # assert nothing", "no-assertion"),
    ],
)
def test_python(tmp_path, body, weakness):
    assert weakness_in(tmp_path, in_python(f"it: {body}")) == weakness


@pytest.mark.parametrize(
    ("body", "weakness"),
    [
        (JS_MOCKED, "mocks-subject"),
        ("const gate = { take: t.mock.fn(() => false) }; assert(!gate.take('k'))", "mocks-subject"),
        ("t.mock.method(require('fs'), 'writeFileSync'); assert(new Gate(fresh()).take('k'))", None),
        ("assert.equal(typeof new Gate(fresh()).used('k'), 'number')", "shape-only"),
        ("assert.equal(new Gate(fresh()).used('k'), 0)", None),
        ("new Gate(fresh()).take('k')", "no-assertion"),
    ],
)
def test_javascript(tmp_path, body, weakness):
    assert weakness_in(tmp_path, in_javascript(f"it: {body}")) == weakness


@pytest.mark.parametrize(
    ("files", "status"),
    [
        (in_python(f"mocked: {MOCKED}"), "fail"),
        (in_javascript(f"mocked: {JS_MOCKED}"), "fail"),
        (in_python("real: assert [self.gate.take('k') for _ in 'abc'][2] is False", f"z: {MOCKED}"), "pass"),
        (in_python() | {"test_gate.py": "def take(n): return n < 2\nassert not take(2)"}, "fail"),
    ],
    ids=["python", "javascript", "one-among-real-tests", "a-copy-of-the-logic"],
)
def test_only_a_suite_that_never_runs_their_code_fails_the_check(tmp_path, files, status):
    assert statuses(examine(tmp_path, files))["use-real-code"] == status
