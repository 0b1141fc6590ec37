import re
from io import BytesIO
from zipfile import ZipFile

import pytest
from django.core.files.base import ContentFile

from flagpanel.domain import submissions
from grading.stages.own_tests import stage as own_tests
from tests.grading.code.test_secrets import KEY
from tests.grading.stages.service.gates import gate
from tests.grading.stages.service.test_server import ADMIN_PORT, IN_MEMORY
from tests.support import factories
from tests.support.review import unzipped
from tests.support.visitor import text_of, zipped


@pytest.fixture
def upload(client, manager, drain):
    client.force_login(manager)
    assignment = factories.assignment(factories.cycle("retry-gate"))
    return lambda files: submissions.receive(assignment, ContentFile(zipped(files), "work.zip"))


def test_the_restart_verdict_is_on_the_page_before_their_tests_run(client, upload, drain, monkeypatch):
    submission, examine, meanwhile = upload({"server.py": gate(IN_MEMORY)}), own_tests.examine, []
    polled = f"{submission.get_absolute_url()}evidence/?seen={submission.latest_run().progress}"
    monkeypatch.setattr(
        own_tests, "examine", lambda *job: (meanwhile.append(client.get(polled)), examine(*job))
    )
    drain()
    early, late = text_of(meanwhile[0]), text_of(client.get(polled))
    assert "Running their tests" in early
    assert "the count does not survive a restart: its state is never written" in early
    assert ("Has tests" in early, "Has tests" in late) == (False, True)
    assert "Running their tests" not in late


def test_the_restart_divides_two_processes_and_the_changed_files_follow(client, upload, drain):
    submission = upload({"server.py": gate("def load(): return {}")})
    drain()
    page = client.get(submission.get_absolute_url())
    old, new = re.search(r"process (\d+) Restart by SIGTERM New process (\d+)", text_of(page)).groups()
    assert old != new
    assert "count 2 Wrong: 200 with count 0" in text_of(page)
    assert "counts.json Created No change No change Changed" in text_of(page)
    assert page.text.count('<details class="timeline" open>') == 1
    links = set(re.findall('href="#(requests-.*?)"', page.text))
    assert "requests-restart-keeps-count" in links
    assert links <= set(re.findall('id="(requests-.*?)"', page.text))


def test_staff_read_what_was_tried_then_give_the_root_command_and_port(client, upload, drain):
    source = gate(f"sys.argv[1:] or sys.exit('<b>say go</b>')\n{ADMIN_PORT}")
    submission = upload({"Procfile": "web: python v2/server.py", "v2/server.py": source})
    drain()
    tried = "python v2/server.py from Procfile It stops with <b>say go</b> . <b>say go</b>"
    assert submission.shown_run().verdict == "needs-setup"
    assert tried in text_of(client.get(submission.get_absolute_url()))
    client.post(
        f"{submission.get_absolute_url()}setup/", {"root": "v2", "run": "python server.py go", "port": 4321}
    )
    drain()
    report = submission.shown_run().report
    assert (report.verdict, report.service.port) == ("pass", "port 4321")


def test_a_secret_is_in_no_page_log_or_report_but_only_in_the_download(client, upload, drain, capfd, caplog):
    leaky = f"API_TOKEN = '{KEY}'\nprint(API_TOKEN)\ndef refuse(key): return 500, API_TOKEN"
    submission = upload(
        {
            "server.py": gate(leaky),
            "Procfile": f"web: echo {KEY}",
            "test_gate.py": f"from unittest import *\nclass T(TestCase):\n def test_a(t): t.fail('{KEY}')",
            "README.md": f"test_a failed with {KEY}, so I fixed it and it passed. No test covers {KEY}.",
        }
    )
    drain()
    run, home = submission.latest_run(), submission.get_absolute_url()
    pages = ["", "evidence/", "setup/", "runs/", f"runs/{run.pk}/", f"runs/{run.pk}/report.json", "files/"]
    pages += [f"files/{name}" for name in unzipped(client.get(f"{home}download/"))]
    responses = {page: client.get(home + page) for page in pages}
    shown = {page: response.text for page, response in responses.items()}
    assert {response.status_code for response in responses.values()} == {200}
    assert [page for page, text in shown.items() if "•" * 8 not in text] == []

    candidate = f"/candidates/{submission.candidate.pk}/"
    shown |= {page: client.get(candidate + page).text for page in ("debrief/", "feedback/", "history/")}
    with ZipFile(BytesIO(client.get(f"{candidate}hiring-file.zip").getvalue())) as hiring_file:
        names = [name for name in hiring_file.namelist() if not name.endswith(".zip")]  # the upload itself
        shown |= {name: hiring_file.read(name).decode() for name in names}
    shown |= {"stored": f"{run.report_json} {run.summary}", "logs": f"{capfd.readouterr()} {caplog.text}"}
    assert [place for place, text in shown.items() if KEY[:8] in text] == []
    assert KEY in unzipped(client.get(f"{home}download/"))["server.py"]
