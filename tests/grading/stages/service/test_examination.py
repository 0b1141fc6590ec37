import pytest

from grading.report.checks import Status
from tests.grading.stages.service.gates import failed, gate, grade, having, service_only

RESTARTS = {"restart-keeps-count", "restart-keeps-refusal", "survives-kill"}
COUNTING_REFUSAL = "def refuse(key):\n counts[key] += 1; save(); return 429, ''"
SHARED = "plain = parse_qs\ndef parse_qs(query): return {'key': ['all']} if plain(query) else {}"
RACY = """
Server = ThreadingHTTPServer
def take(key):
    used = counts.get(key, 0)
    time.sleep(0.002)
    if used >= LIMIT: return refuse(key)
    counts[key] = used + 1; save(); return 200, ''
"""


def show(expression):
    return f"def show(key):\n n = counts.get(key, 0); return {expression}"


# name: (the change, the checks that fail, the checks that cannot be judged)
FAULTS = {
    "limit of three": ("LIMIT = 3", {"third-refused"}, {"holds-under-race"}),
    "limit of one": (
        "LIMIT = 1",
        {"two-succeed"},
        {"count-is-used", "similar-keys-distinct", "holds-under-race"},
    ),
    "no limit": (
        "LIMIT = 999",
        {"third-refused"},
        {"refusal-not-counted", "restart-keeps-refusal", "holds-under-race"},
    ),
    "refusal is 403": ("REFUSAL = 403", {"third-refused"}, {"holds-under-race"}),
    "refusal is 200": ("REFUSAL = 200", {"third-refused"}, {"restart-keeps-refusal", "holds-under-race"}),
    "refusal counts": (COUNTING_REFUSAL, {"refusal-not-counted"}, set()),
    "refusal counts once": (
        "def refuse(key):\n counts[key] = 3; save(); return 429, ''",
        {"refusal-not-counted"},
        set(),
    ),
    "shared counter": (SHARED, {"keys-independent"}, {"similar-keys-distinct", "holds-under-race"}),
    "shared counter and refusal counts": (
        f"{SHARED}\n{COUNTING_REFUSAL}",
        {"keys-independent", "refusal-not-counted"},
        {"similar-keys-distinct", "holds-under-race"},
    ),
    "GET counts": (
        "def show(key):\n n = counts.get(key, 0); counts[key] = n + 1; save(); return 200, str(n)",
        {"get-read-only"},
        {"count-is-used"},
    ),
    "fresh key is 404": (show("(200, str(n)) if n else (404, 'no ' + key)"), {"fresh-key-zero"}, set()),
    "fresh key is null": (show("200, json.dumps({'used': n or None})"), {"fresh-key-zero"}, set()),
    "fresh key drops the connection": (show("200, str(counts[key])"), {"fresh-key-zero"}, set()),
    "fresh key ends the process": (show("(200, str(n)) if n else os._exit(1)"), {"fresh-key-zero"}, None),
    "GET gives what is left": (show("200, str(2 - n)"), {"fresh-key-zero", "count-is-used"}, set()),
    "GET always gives 0": (
        show("200, '0'"),
        {"count-is-used"},
        {"refusal-not-counted", "restart-keeps-count", "survives-kill"},
    ),
    "limit of three in memory": (
        "LIMIT = 3\ndef save(): pass",
        {"third-refused", *RESTARTS},
        {"holds-under-race"},
    ),
}


def test_a_correct_gate_passes_every_check(tmp_path):
    report = grade(tmp_path, gate())
    assert report.verdict == "pass"
    assert {check.status for check in report.checks} == {Status.PASS}
    assert report.service.loss is None
    assert [(file.path, file.change) for file in report.service.files] == [
        ("counts.json", "created"),
        ("counts.json", "changed"),
    ]


@pytest.mark.slow
@pytest.mark.parametrize(("change", "broken", "doubtful"), FAULTS.values(), ids=FAULTS)
def test_a_fault_fails_only_the_checks_that_it_breaks(tmp_path, change, broken, doubtful):
    report = grade(tmp_path, gate(change))
    assert report.verdict == "fail"
    assert failed(report) == broken
    leaning = (
        {"restart-keeps-budget"} if broken & {"two-succeed", "third-refused", "keys-independent"} else set()
    )
    assert doubtful is None or having(Status.INCONCLUSIVE, report) == doubtful | leaning


def test_a_fault_that_shows_only_among_other_requests_still_fails(tmp_path):
    full = "plain = take\ndef take(key): return plain(key) if len(counts) < 6 else (500, '')"
    assert grade(tmp_path, gate(full)).verdict == "fail"


def test_a_count_that_could_be_either_number_is_left_to_a_person(tmp_path):
    report = grade(tmp_path, gate(show("200, json.dumps({'a': n, 'b': 7})")))
    assert (report.verdict, failed(report)) == ("needs-reading", set())


def test_a_race_is_advisory(tmp_path):
    report = grade(tmp_path, gate(RACY))
    assert (report.verdict, failed(report)) == ("pass", {"holds-under-race"})


def test_a_short_listen_queue_is_not_a_race(tmp_path):
    packet = service_only(only={"two-succeed", "third-refused", "keys-independent", "holds-under-race"})
    change = "class Server(HTTPServer): request_queue_size = 4"
    assert grade(tmp_path, gate(change), packet).check("holds-under-race").status == "pass"


def per_key(path):
    return f"""
os.makedirs('store', exist_ok=True)
plain = take
def take(key):
    path = {path}
    os.makedirs(os.path.dirname(path), exist_ok=True)
    open(path, 'w').close()
    return plain(key)
"""


@pytest.mark.parametrize(
    ("change", "status"),
    [
        (per_key("os.path.join('store', key)"), "fail"),
        (per_key("os.path.normpath('store/k-' + key + '.json')"), "fail"),
        ("plain = take\ndef take(key): os.system(f'echo {key} >> audit'); return plain(key)", "fail"),
        ("plain = take\ndef take(key): os.system(f'echo {key!r} >> audit'); return plain(key)", "fail"),
        (per_key("'store/' + key.replace('/', '_')"), "pass"),
        (per_key("'/tmp/' + os.path.basename(key)"), "pass"),
        (per_key("'store/' + key.encode().hex()[:2] + '/' + key.replace('/', '_')"), "pass"),
        (per_key("'store/' + key.replace('..', '').strip('/') + '/count'"), "pass"),
    ],
)
def test_only_a_key_that_escapes_the_store_is_a_finding(tmp_path, change, status):
    report = grade(tmp_path, gate(change), service_only(only={"two-succeed", "key-is-data"}))
    assert (report.verdict, report.check("key-is-data").status) == ("pass", status)


def test_keys_folded_to_one_case_share_a_count(tmp_path):
    report = grade(tmp_path, gate("plain = parse_qs\ndef parse_qs(query): return plain(query.lower())"))
    assert failed(report) == {"similar-keys-distinct"}


def test_refusing_a_bad_key_proves_nothing_where_every_key_is_refused(tmp_path):
    packet = service_only(only={"fresh-key-zero", "two-succeed", "bad-key-refused", "key-is-data"})
    report = grade(tmp_path, gate("def take(key): return 400, ''"), packet)
    assert having(Status.INCONCLUSIVE, report) == {"bad-key-refused", "key-is-data"}
    assert "never accepted any POST /retry" in report.check("bad-key-refused").summary
