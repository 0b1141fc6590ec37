import pytest

from tests.grading.stages.service.gates import failed, gate, grade, service_only

RESTARTS = {"restart-keeps-count", "restart-keeps-refusal", "survives-kill"}
PACKET = service_only(only=RESTARTS)
ON_EXIT = "write = save\ndef save(): pass\nsignal.signal(signal.SIGTERM, lambda *_: (write(), sys.exit()))"
PLAIN = "plain = load\n"
ATOMIC = "def save(): json.dump(counts, open('new', 'w')); os.rename('new', FILE)"
HASHED = """from hashlib import sha256
def save(): json.dump({sha256(key.encode()).hexdigest(): n for key, n in counts.items()}, open(FILE, 'w'))"""
NAMED_LIKE_A_LOG = """FILE = tempfile.mkdtemp() + '/tries.log'
open(FILE, 'w').write('{}')
def show(key): return 200, str(load().get(key, 0))"""
IN_THIS_PROCESS = """
seen = []
def take(key):
    if key in spent or seen.count(key) == 2: return refuse(key)
    seen.append(key); counts[key] = counts.get(key, 0) + 1; save(); return 200, ''
"""


@pytest.mark.parametrize(
    ("change", "how"),
    [
        ("def save(): pass", "never-written"),
        ("def save(): pass\nsys.stderr = open('access.log', 'a', 1)", "never-written"),
        ("def load(): return {}", "never-read"),
        (f"def load(): return {{}}\n{ATOMIC}", "never-read"),
        (f"def load(): return {{}}\n{HASHED}", "never-read"),
        ("def load(): return {}\nopen(f'started-{os.getpid()}', 'w').write('up')", "never-read"),
        ("def save(): json.dump({}, open(FILE, 'w'))", "written-empty"),
        ("def save(): open(FILE, 'w').close()\ndef load(): return {}", "written-empty"),
        (f"{PLAIN}def load(): return plain().get('counts', {{}})", "not-restored"),
        (
            f"{PLAIN}json.dump(plain(), open('new', 'w'), indent=1); os.rename('new', FILE)\nload = dict",
            "not-restored",
        ),
        (
            "signal.signal(signal.SIGTERM, lambda *_: (open(FILE, 'w').write('{}'), sys.exit()))",
            "wiped-at-stop",
        ),
        ("open(FILE, 'w').write('{}')", "wiped-at-start"),
        ("os.path.exists(FILE) and os.rename(FILE, 'old.json')", "wiped-at-start"),
        ("signal.signal(signal.SIGTERM, lambda *_: (os.remove(FILE), sys.exit()))", "wiped-at-stop"),
        ("FILE = tempfile.mkdtemp() + '/counts'", "moved-at-start"),
        (NAMED_LIKE_A_LOG, "moved-at-start"),
        ("FILE = f'counts-{os.getpid()}.json'", "moved-at-start"),
        ("def save(): json.dump(dict([*counts.items()][-1:]), open(FILE, 'w'))", "partly-written"),
        ("def save(): json.dump(dict.fromkeys(counts, 1), open(FILE, 'w'))", "partly-written"),
    ],
)
def test_how_state_was_lost_is_named(tmp_path, change, how):
    report = grade(tmp_path, gate(change), PACKET)
    assert (report.verdict, report.service.loss.how) == ("partial", how)
    assert report.service.loss.title in report.summary


@pytest.mark.parametrize(
    "change",
    [
        "def save(): open('metrics', 'w').write(f'requests {len(counts)}')",
        "def save(): print('granted', *counts, file=open('app.log', 'a'))",
    ],
    ids=["a file that holds no key", "a file that may be a log or a store"],
)
def test_no_cause_is_named_without_proof(tmp_path, change):
    report = grade(tmp_path, gate(change), PACKET)
    assert (report.verdict, report.service.loss) == ("partial", None)


def test_a_service_that_saves_at_every_request_is_not_said_to_save_on_exit(tmp_path):
    stale_lock = """
os.path.exists("running") and os.remove(FILE)
open("running", "w").close()
def stop(*_): json.dump(counts, open(FILE, "w"), indent=1); os.remove("running"); sys.exit()
signal.signal(signal.SIGTERM, stop)
"""
    report = grade(tmp_path, gate(stale_lock), PACKET)
    assert (failed(report), report.service.loss) == ({"survives-kill"}, None)


@pytest.mark.parametrize(
    ("change", "broken"),
    [
        ("def load(): return {key: n for key, n in plain().items() if n == 2}", {"count", "budget"}),
        ("spent = {key for key, n in plain().items() if n == 2}\n" + IN_THIS_PROCESS, {"budget"}),
        ("spent = ()\n" + IN_THIS_PROCESS, {"refusal", "budget"}),
    ],
)
def test_counts_refusals_and_what_is_left_are_judged_apart(tmp_path, change, broken):
    report = grade(tmp_path, gate(f"plain = load\n{change}"))
    assert report.verdict == "partial"
    assert failed(report) - {"survives-kill"} == {f"restart-keeps-{what}" for what in broken}


def test_a_write_that_had_not_happened_at_the_kill_is_late(tmp_path):
    batched = """
write = save
def save(): pass
def take(key, plain=take):
    reply = plain(key)
    os.path.exists("restarted") or write()
    return reply
os.path.exists(FILE) and open("restarted", "w")
"""
    report = grade(tmp_path, gate(batched), PACKET)
    assert (report.verdict, report.service.loss.how) == ("pass", "written-late")


def test_saving_only_on_a_clean_exit_meets_the_brief(tmp_path):
    report = grade(tmp_path, gate(ON_EXIT), PACKET)
    assert (report.verdict, failed(report)) == ("pass", {"survives-kill"})
    assert report.service.loss.how == "clean-exit-only"
    assert report.service.files[0].when == "while it stopped"


@pytest.mark.parametrize("place", ["/tmp/counts", "/var/lib/counts", "/home/candidate/.counts"])
def test_state_may_live_outside_the_project(tmp_path, place):
    report = grade(tmp_path, gate(f"FILE = {place!r}"), PACKET)
    assert (failed(report), report.service.files[0].path) == (set(), place)


def test_a_service_that_cannot_read_its_own_file_fails_with_its_log(tmp_path):
    report = grade(tmp_path, gate("def load(): return 1 / 0 if os.path.exists(FILE) else {}"), PACKET)
    assert report.verdict == "partial"
    assert "on the second start it exited with status 1" in report.check("restart-keeps-count").summary
    assert "ZeroDivisionError" in report.logs[0].text
