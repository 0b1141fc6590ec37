import json

import pytest

from grading.authoring import new
from grading.context import Context
from grading.engine import grade, repair
from grading.errors import PacketError
from grading.intake.received import Received
from grading.packet import load
from grading.runtimes import hosts
from grading.sandbox.outcome import Ending, Outcome
from grading.stages.oracle import known_faults, proof
from grading.stages.oracle.cases import cases_in
from grading.stages.oracle.program import Start
from grading.stages.oracle.reference import fresh_cases, generated
from grading.stages.oracle.shrinking import UsualInputs
from tests.grading.uploads import write

GENERATOR = """
import json, random, sys
dice = random.Random(int(sys.argv[1]))
for _ in range(int(sys.argv[2])):
    numbers = dice.sample(range(1, 1000), dice.choice([0, 2] + [6, 7, 8] * 6))
    print(json.dumps({"input": [numbers], "tags": {"size": len(numbers)}}))
"""
LARGEST = "def largest(numbers):\n    return max(numbers)\n"


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("FLAGPANEL_CACHE_DIR", str(tmp_path / "cache"))


@pytest.fixture
def make(tmp_path):
    def made(reference=LARGEST, generator=GENERATOR, **options):
        given = write(tmp_path / "given", {"largest.py": reference, "make_tests.py": generator})
        programs = {"reference": given / "largest.py", "generator": given / "make_tests.py"}
        return new(tmp_path / "largest", **programs, **{"call": "largest", "count": 60, **options})

    return made


def inputs(cases):
    return {json.dumps(case.input) for case in cases}


def test_the_reference_answers_what_the_generator_makes_and_a_seed_makes_a_fresh_set(make, tmp_path):
    packet = make()
    sealed = cases_in(packet.folder).sealed
    assert [case.expected for case in sealed] == [
        max(case.input[0], default={"raises": True}) for case in sealed
    ]
    assert (len(inputs(sealed)), sealed[0].tags) == (len(sealed), {"size": len(sealed[0].input[0])})

    variant = new(tmp_path / "variant", source=packet.folder, seed=2**40 + 7)
    assert inputs(cases_in(variant.folder).sealed) & inputs(sealed) <= {"[[]]"}
    assert variant.spec.name != packet.spec.name
    with pytest.raises(PacketError, match="sealed cases already"):
        new(tmp_path / "same", source=packet.folder, seed=1)

    fresh = fresh_cases(Context(packet, packet.handout), 30)
    assert (len(fresh) > 20, inputs(fresh) & inputs(sealed)) == (True, set())
    assert [case.expected for case in fresh] == [max(case.input[0]) for case in fresh]


def test_a_command_line_expects_what_the_reference_prints_or_its_refusal(make):
    generator = "import sys\nfor word in ['ab', 'cd', '']: print('{\"input\": [\"%s\"]}' % word)"
    reference = "import sys\nprint(sys.argv[1][0].upper())"
    packet = make(reference, generator, call=None, command_line=True)
    assert [case.expected for case in cases_in(packet.folder).sealed] == ["A\n", "C\n", {"exit": "not 0"}]


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"generator": "print([1, 2])"}, r"Line 1 of the generator's output, `\[1, 2\]`, is no input"),
        ({"generator": "print('{\"input\": 1}')"}, "must be the list of arguments"),
        ({"generator": "import sys; sys.argv[3]"}, "The generator does not work.*IndexError"),
        ({"reference": "def other(): pass"}, "The reference solution does not start"),
        ({"reference": "def largest(numbers): return biggest"}, "gives no answer to the input.*NameError"),
        ({"reference": "def largest(a, b): return a"}, "refuses .* inputs"),
        ({"count": 0}, "--count must be from 1"),
    ],
)
def test_a_broken_program_is_named_and_leaves_nothing(make, tmp_path, given, said):
    with pytest.raises(PacketError, match=said):
        make(**given)
    assert not (tmp_path / "largest").exists()


def test_verify_fails_a_generator_that_its_seed_does_not_fix(make):
    packet = make(generator=GENERATOR.replace("int(sys.argv[1])", ""))
    assert [check.id for check in proof.prove(packet) if check.status == "fail"] == ["generator"]


def test_the_bundled_generator_makes_the_bundled_cases():
    packet = load("split-bill")
    cases = cases_in(packet.folder)
    assert inputs(generated(Context(packet, packet.handout), 1, 520)) == inputs(
        cases.published + cases.sealed
    )


def test_a_failing_input_is_shrunk_as_far_as_the_packets_inputs_go(make, tmp_path):
    theirs = "def largest(numbers):\n    return max(numbers[:5]) if numbers else max(numbers)\n"
    report = grade(make(), Received(write(tmp_path / "work", {"work.py": theirs})))
    example = report.oracle.clusters[0].smallest
    [numbers] = example.shrunk.input
    assert (len(numbers), len(set(numbers))) == (6, 6)  # the generator never repeats a number
    assert len(json.dumps(example.shrunk.input)) < len(json.dumps(example.input))
    assert (example.shrunk.expected, example.shrunk.actual) == (numbers[5], max(numbers[:5]))


BOOKINGS = [
    {"n": n, "days": list(range(n)), "guests": ["al", "bo", "cy"][:n], "host": host, "on": f"2030-01-1{n}"}
    for n, host in [(1, "al"), (2, "bo"), (3, "al"), (3, "cy")]
]


@pytest.mark.parametrize(
    ("change", "is_usual"),
    [
        ({"n": 2, "days": [0, 1], "guests": ["al", "cy"]}, True),
        ({"n": 2}, False),
        ({"days": [2, 1, 0]}, False),
        ({"n": 2, "days": [0, 1], "guests": ["al", "bo"]}, False),
        ({"on": "2030-01"}, False),
        ({"n": 0, "days": [], "guests": []}, False),
    ],
)
def test_a_smaller_input_does_nothing_that_the_packets_own_never_do(change, is_usual):
    assert UsualInputs(BOOKINGS, are_arguments=False).admits(BOOKINGS[-1] | change) == is_usual


def test_a_wrong_sample_is_run_once_until_the_packet_changes(tmp_path, monkeypatch):
    packet, runs, run = new(tmp_path / "packet"), [], known_faults._run
    monkeypatch.setattr(known_faults, "_run", lambda *given: runs.append(1) or run(*given))

    def causes_and_runs():
        return grade(packet, Received(packet.sample_folder("first-part-only"))).causes, len(runs)

    assert causes_and_runs() == causes_and_runs() == (["first-part-only"], 1)
    write(packet.folder, {"samples/first-part-only/notes.md": "Changed."})
    assert causes_and_runs() == (["first-part-only"], 2)


GO = """package main
import ("fmt"; "os")
func part(n int) int {
	return 100 / (n % 3)
}
func main() {
	fmt.Println(part(len(os.Args[1])))
}
"""


@pytest.mark.slow
@pytest.mark.skipif(not hosts("go"), reason="needs Go")
def test_a_panic_in_a_language_that_is_not_repaired_gives_its_message_and_lines(make, tmp_path):
    generator = "for n in range(1, 4): print('{\"input\": [\"%s\"]}' % ('x' * n))"
    packet = make(
        "import sys\nprint([0, 100, 50][len(sys.argv[1]) % 3])", generator, call=None, command_line=True
    )
    work = Received(write(tmp_path / "work", {"main.go": GO}))
    [cluster] = repair(packet, work, grade(packet, work)).oracle.clusters
    assert cluster.smallest.error == "panic: runtime error: integer divide by zero"
    assert ([each.line for each in cluster.lines], cluster.fix) == ([4, 7], None)


def test_a_rust_panic_is_told_by_its_message():
    stderr = (
        b"thread 'main' (7) panicked at src/main.rs:2:5:\nno such key\nnote: run with `RUST_BACKTRACE=1`\n"
    )
    assert Start(Outcome(Ending.EXIT, 101, b"", stderr, b"", cut=False), {}, "").error == "no such key"
