"""Each file in backups/ holds demo data, as the first version of its format wrote it. None may change."""

import json
from pathlib import Path
from zipfile import ZipFile

import pytest

from flagpanel import backups
from tests.support.installation import YEARS_LATER, Visitor

pytestmark = [pytest.mark.slow, pytest.mark.postgres]

BACKUPS = sorted(Path(__file__).with_name("backups").glob("*.zip"))
RESTORED = """
    from hashlib import sha256
    from django.apps import apps
    from flagpanel.demo import entry
    models = apps.get_app_config("flagpanel").get_models(include_auto_created=True)
    pages = [f"/submissions/{run.submission_id}/runs/{run.pk}/" for run in Run.objects.all()]
    for kind, model, tabs in [
        ("submissions", Submission, ["", "files/"]),
        ("candidates", Candidate, ["", "history/", "hiring-file.zip"]),
        ("packets", PacketVersion, ["preview/"]),
        ("cycles", Cycle, ["pipeline/", "compare/", "consistency/", "regrades/", "results.csv"]),
    ]:
        pages += [f"/{kind}/{each.pk}/{tab}" for each in model.objects.all() for tab in tabs]
    result = {
        "rows": {model._meta.model_name: model._default_manager.count() for model in models},
        "checksums": [sha256(each.upload.read()).hexdigest() for each in Submission.objects.order_by("pk")],
        "pages": pages,
        "sign_in": entry.paths()["manager"],
    }
"""


def test_there_is_a_backup_of_each_format():
    assert [path.name for path in BACKUPS] == [f"format-{n}.zip" for n in range(1, backups.FORMAT + 1)]


@pytest.mark.parametrize("backup", BACKUPS, ids=lambda path: path.stem)
def test_it_opens_whole(backup, installation):
    with ZipFile(backup) as archive:
        tables = {
            Path(name).stem: [json.loads(line) for line in archive.read(name).splitlines()]
            for name in archive.namelist()
            if name.startswith("rows/")
        }
    assert installation.command("restore", backup).returncode == 0
    restored = installation.evaluate(RESTORED)
    assert restored["rows"].items() >= {table: len(rows) for table, rows in tables.items()}.items()
    assert restored["checksums"] == [row["sha256"] for row in tables["submission"]]
    kept, by_the_new_rule, _ = installation.evaluate(YEARS_LATER)
    assert kept == len(tables["candidate"]) >= by_the_new_rule > 0

    manager = Visitor(installation.serve(workers=0).url)
    manager.fill(restored["sign_in"])
    assert [
        page for page in restored["pages"] if manager.get(page, allow_redirects=False).status_code != 200
    ] == []


@pytest.mark.parametrize("backup", BACKUPS, ids=lambda path: path.stem)
def test_its_frozen_packets_still_give_the_same_verdicts(backup, installation):
    assert installation.command("restore", backup).returncode == 0
    before, after = installation.evaluate("""
        from flagpanel.domain import runs
        first = [exercise.assignments.exclude(run=None).first().run for exercise in Exercise.objects.all()]
        again = [runs.report_of(run.submission, run.version, run.setup) for run in first]
        result = [[run.verdict for run in first], [report.verdict for report in again]]
    """)
    assert after == before != []
