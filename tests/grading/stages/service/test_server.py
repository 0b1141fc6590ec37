from concurrent.futures import ThreadPoolExecutor

import msgspec
import pytest

from grading.code.setup import Setup
from grading.report.service import Restart
from tests.grading.stages.service.gates import failed, gate, grade, service_only

IN_MEMORY = "def save(): pass"
QUICK = service_only(only={"fresh-key-zero", "two-succeed", "restart-keeps-count"}, stop_seconds=1)
IMPATIENT = service_only(start_seconds=1, reply_seconds=0.3)
ADMIN_PORT = """
import threading
class Admin(Handler):
    def do_GET(self): self.send_response(200); self.end_headers(); self.wfile.write(b'healthy')
threading.Thread(target=HTTPServer(('', 1234), Admin).serve_forever, daemon=True).start()
time.sleep(0.3)
PORT = 4321
"""
WARMING_UP = (
    "plain, early = show, [1, 1, 1]\ndef show(key): return (503, '') if early and early.pop() else plain(key)"
)


def restart_of(report):
    return next(event for event in report.service.across_restarts[0].events if isinstance(event, Restart))


@pytest.mark.parametrize(
    "run", ["sh -c 'python server.py; true'; true", "setsid python server.py &", "python server.py & wait"]
)
def test_a_server_that_would_outlive_its_shell_is_really_restarted(tmp_path, run):
    report = grade(tmp_path, gate(IN_MEMORY), QUICK, setup=Setup(run=run))
    restart = restart_of(report)
    assert (report.verdict, failed(report)) == ("partial", {"restart-keeps-count"})
    assert restart.old_pid in restart.ended
    assert restart.new_pid not in restart.ended


def test_a_server_without_reuseaddr_finds_its_port_free(tmp_path):
    report = grade(tmp_path, gate("Server, PORT = socketserver.TCPServer, 9000"))
    assert {check.status for check in report.checks} == {"pass"}


def test_two_services_on_one_port_are_graded_at_once(tmp_path):
    sources = {"kept": gate("PORT = 5000"), "lost": gate(f"PORT = 5000\n{IN_MEMORY}")}
    with ThreadPoolExecutor(2) as pool:
        reports = list(pool.map(lambda name: grade(tmp_path / name, sources[name]), sources))
    assert [(report.verdict, report.service.port) for report in reports] == [
        ("pass", "port 5000"),
        ("partial", "port 5000"),
    ]


@pytest.mark.parametrize(
    ("change", "port"),
    [
        ("PORT = 0", "a port that the system chose"),
        ("time.sleep(0.7)", "the port given in PORT"),
        ("os.fork() and sys.exit()\nos.setsid()", "the port given in PORT"),
        (WARMING_UP, "the port given in PORT"),
        (ADMIN_PORT, "port 4321"),
    ],
)
def test_the_port_that_it_really_serves_on_is_found(tmp_path, change, port):
    report = grade(tmp_path, gate(change), QUICK)
    assert (report.verdict, report.service.port) == ("pass", port)


def test_staff_can_say_which_port(tmp_path):
    report = grade(tmp_path, gate(ADMIN_PORT), QUICK, setup=Setup(port=1234))
    assert (report.service.port, report.check("fresh-key-zero").status) == ("port 1234", "fail")


def test_a_server_that_never_listens_needs_setup(tmp_path):
    report = grade(tmp_path, gate("print('loading'); time.sleep(999)"), IMPATIENT)
    assert report.verdict == "needs-setup"
    assert [attempt.outcome for attempt in report.attempts] == [
        "It kept running but opened no port within 1 s."
    ]
    assert report.logs[0].text == "loading"


def test_a_server_that_hangs_fails_and_is_given_up_on(tmp_path):
    report = grade(tmp_path, gate("def show(key): time.sleep(999)\ntake = show"), IMPATIENT)
    assert report.verdict == "fail"
    assert "no whole reply within 0.3 s" in report.check("fresh-key-zero").summary
    assert "8 requests unanswered" in report.check("key-is-data").summary


def test_a_hang_on_one_request_does_not_fail_the_others(tmp_path):
    packet = service_only(only={"third-refused", "get-read-only", "restart-keeps-count"}, reply_seconds=1)
    report = grade(tmp_path, gate("def refuse(key): time.sleep(999)"), packet)
    assert [check.status for check in report.checks] == ["pass", "fail", "pass", "pass"]


@pytest.mark.parametrize(
    ("write", "said"),
    [
        ("self.wfile.write(b'x' * 65536)", "a reply of more than 1 MB"),
        ("self.wfile.write(b'x'); time.sleep(0.01)", "no whole reply within 1 s"),
    ],
)
def test_an_endless_reply_is_cut_off(tmp_path, write, said):
    endless = f"def pour(self):\n self.send_response(200); self.end_headers()\n while True: {write}"
    packet = service_only(only={"two-succeed"}, reply_seconds=1)
    report = grade(tmp_path, gate(f"{endless}\nHandler.do_POST = pour"), packet)
    assert report.verdict == "fail"
    assert said in report.check("two-succeed").summary


def test_a_server_that_ignores_sigterm_is_killed_and_still_judged(tmp_path):
    report = grade(tmp_path, gate("signal.signal(signal.SIGTERM, signal.SIG_IGN)"), QUICK)
    assert (report.verdict, restart_of(report).forced) == ("pass", True)
    assert report.notices == ["The service outlasted SIGTERM by 1 s and was killed."]


def test_no_random_key_name_or_time_reaches_the_report(tmp_path):
    noisy = gate(
        "import datetime, uuid\nFILE = tempfile.mkdtemp() + '/' + uuid.uuid4().hex\n"
        "def refuse(key): return 500, f'{key} {datetime.datetime.now().isoformat()} {uuid.uuid4()}'"
    )
    first, second = (msgspec.json.encode(grade(tmp_path, noisy)) for _ in range(2))
    assert first == second
    assert "500 “{A} [time] [id]”" in first.decode()


def test_practice_shows_only_that_it_starts(tmp_path):
    report = grade(tmp_path, gate("LIMIT = 9"), practice=True)
    assert [(check.id, check.status) for check in report.checks] == [("starts", "pass")]
