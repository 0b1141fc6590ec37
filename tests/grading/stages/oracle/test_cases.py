import pytest

from grading.errors import PacketError
from grading.stages.oracle import cases
from grading.stages.oracle.cases import Case, cases_in, read_cases
from tests.grading.uploads import as_bytes, write

ONE = '{"id": "a", "input": "café\u2028", "expected": null, "tags": {"topic": "x"}}'
TWO = '{"id": 2, "input": [1], "expected": 1.5}'


@pytest.fixture
def read(tmp_path):
    return lambda data: read_cases(write(tmp_path, {"cases": as_bytes(data)}) / "cases", "cases.jsonl", {})


@pytest.mark.parametrize(
    "data",
    [
        f"{ONE}\n{TWO}",
        f"\ufeff{ONE}\r\n{TWO}\r\n",
        f"\n\n{ONE}\n  \t\n\n  {TWO}  \n\n",
        f"{ONE}\r{TWO}\r",
        f"\ufeff{ONE}\n\ufeff{TWO}\n",
        f"{ONE}\r\n{TWO}\r\n".encode("utf-16"),
    ],
    ids=["plain", "bom-crlf", "blank-lines", "cr", "joined-files", "powershell"],
)
def test_a_file_loads_the_same_however_it_was_saved(read, data):
    assert read(data) == [Case("a", "café\u2028", None, {"topic": "x"}), Case(2, [1], 1.5)]


@pytest.mark.parametrize(
    ("line", "said"),
    [
        (TWO.replace("2", '"2"'), "the id 2 is already on line 1"),
        ('{"id": 3, "input": 1, "expected"', "this is not valid JSON"),
        ('{"id": 3, "input": NaN, "expected": 1}', "this is not valid JSON"),
        (f"[{ONE}]", "this starts a JSON list"),
        ('{\n  "id": 3,', "this case is spread over several lines"),
        ('{"id": 3, "input": 1}', 'the key "expected" is missing'),
        ('{"id": 3, "input": 1, "Expected": 1}', 'there is no key "Expected". Did you mean expected?'),
        ('{"id": 3, "input": 1, "expected": 1, "tags": {"a": {"b": 1}}}', "tags must be flat"),
        ('{"id": null, "input": 1, "expected": 1}', "the id must be text or a whole number"),
        ('{"id": 3, "expected": 1, "input": ' + "[" * 150 + "]" * 150 + "}", "it is nested more than 100"),
        (ONE.encode("cp1252", "ignore"), "this is not UTF-8"),
    ],
)
def test_a_mistake_is_named_by_its_line(read, line, said):
    with pytest.raises(PacketError) as mistake:
        read(f"{TWO}\r\n\r\n".encode() + as_bytes(line))
    assert str(mistake.value).startswith(f"cases.jsonl, line 3: {said}")


def test_a_published_case_may_not_share_an_id_with_a_sealed_one(tmp_path):
    write(tmp_path, {"handout/cases.jsonl": TWO, "private/cases.jsonl": f"{ONE}\n{TWO}"})
    with pytest.raises(PacketError, match=r"line 2: the id 2 is already on line 1 of handout/cases\.jsonl"):
        cases_in(tmp_path)


def test_too_few_or_too_many_cases_are_refused(read, monkeypatch):
    with pytest.raises(PacketError, match="holds no case"):
        read("\n")
    monkeypatch.setattr(cases, "MAX_CASES", 1)
    with pytest.raises(PacketError, match="which is the limit"):
        read(f"{ONE}\n{TWO}")
