import re

import msgspec

from grading import engine
from grading.code.secrets import find_secrets
from grading.intake.received import Received
from grading.report.checks import Location
from tests.grading.stages.service.gates import RETRY_GATE, service_only


def examine(sample):
    packet = service_only(only={"two-succeed"})
    packet = type(packet)(
        packet.folder, msgspec.structs.replace(packet.spec, repository=RETRY_GATE.spec.repository)
    )
    return engine.grade(packet, Received(RETRY_GATE.folder / "samples" / sample))


def test_a_secret_is_pointed_at_but_not_shown_and_leaves_the_verdict_alone():
    report = examine("shared-counter")
    secret = re.search(r"\w{32}", (RETRY_GATE.sample_folder("shared-counter") / "settings.js").read_text())[0]
    check = report.check("no-secrets")
    assert (report.verdict, check.status, check.locations) == ("pass", "fail", [Location("settings.js", 3)])
    assert secret[:8].encode() not in msgspec.json.encode(report)


def test_a_transcript_is_pointed_at():
    report = examine("temporary-folder")
    assert report.check("no-transcript").locations == [Location("notes.md", 1)]
    assert (report.check("no-transcript").status, report.check("no-secrets").status) == ("fail", "pass")


def test_their_own_link_is_masked_and_is_no_finding(tmp_path):
    token = "5f0c9b7e21d84a63" * 2 + "c41e7b90"
    (tmp_path / "README.md").write_text(line := f"git clone https://hiring.test/c/{token}/3/retry-gate.git")
    assert examine(tmp_path).check("no-secrets").status == "pass"
    assert find_secrets(tmp_path).mask(line) == line.replace(token, "•" * 40)
