from zipfile import ZipFile, is_zipfile

import psycopg
import pytest
import redis

from tests.support.installation import hand_in, sample_zip

pytestmark = [pytest.mark.slow, pytest.mark.postgres]

NAME, EMAIL, CONTENT = "Zebulon Plantedname", "plantedmail@example.com", "plantedcontent"


def traces(installation):
    """Each planted word with the places that hold it."""
    places = {"the log": installation.output.encode(), "Redis": redis_contents(installation)}
    if url := installation.environment.get("DATABASE_URL"):
        places |= postgres_tables(url)
    for path in installation.data.rglob("*"):
        if path.is_file():
            places[str(path.relative_to(installation.data))] = path.read_bytes() + unzipped(path)
    words = (b"plantedname", b"plantedmail", CONTENT.encode())
    return {word: found for word in words if (found := [at for at in places if word in places[at].lower()])}


def unzipped(path):
    if not is_zipfile(path):
        return b""
    with ZipFile(path) as archive:
        return b"".join(map(archive.read, archive.namelist()))


def redis_contents(installation):
    client = redis.Redis(unix_socket_path=str(installation.data / "redis.sock"))
    client.config_set("rdbcompression", "no")
    return b"".join(key + (client.dump(key) or b"") for key in client.scan_iter())


def postgres_tables(url):
    """Live rows only: the server's own files keep dead ones until it vacuums."""
    with psycopg.connect(url) as database:
        tables = database.execute("SELECT tablename FROM pg_tables WHERE schemaname = 'public'").fetchall()
        return {name: repr(database.execute(f'TABLE "{name}"').fetchall()).encode() for (name,) in tables}


def test_nothing_planted_outlives_an_erasure(installation):
    manager = installation.serve().first_manager()
    [page] = installation.candidates_at_work(["flag-review"])
    installation.evaluate(f"""
        from flagpanel.domain import candidates, submissions
        candidate, manager = Candidate.objects.get(), User.objects.get()
        candidates.correct(candidate, {NAME!r}, {EMAIL!r}, Exercise.objects.all(), by=manager)
        Draft.objects.create(assignment=candidate.assignments.first(), text={CONTENT!r})
        result = None
    """)
    assert hand_in(page, f"Reject, as {CONTENT} shows. Regards, {NAME}".encode(), "plantedname.md")
    installation.await_reports()
    installation.evaluate(f"""
        from flagpanel.domain import submissions
        submissions.choose(Submission.objects.get(), by=User.objects.get(), reason={NAME!r})
        result = Scorecard.objects.update(notes={CONTENT!r})
    """)
    assert len(traces(installation)) == 3

    manager.upload("retry-gate", NAME, sample_zip("retry-gate", "correct"), "plantedname.zip")
    manager.fill("/candidates/1/erase/").raise_for_status()
    manager.verdict(manager.upload("flag-review", "Next In Line", b"Reject.", "review.md").url)
    assert traces(installation) == {}
    assert "Erased a candidate on request." in manager.get("/cycles/1/history/").text
    assert installation.evaluate("result = Submission.objects.count()") == 1
